"""Text in, text out: the same steps in the gateway and in `tolka.Translator`."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from tolka.errors import TolkaError
from tolka.formats import count_elements, file_format, parse_file, parse_markup
from tolka.formats.passage import Document
from tolka.languages.router import Leg, Router
from tolka.pipeline.alphabet import Alphabet
from tolka.pipeline.backend import Backend
from tolka.pipeline.compute import compute
from tolka.pipeline.options import Options
from tolka.pipeline.passage import PassageTranslator, Step
from tolka.pipeline.raw import RawTranslator
from tolka.pipeline.sentence import SentenceTranslator
from tolka.pipeline.session import Session, run_windowed
from tolka.pipeline.task import Task
from tolka.results import Reply, TranslatedFile, Translation, Usage
from tolka.text.draft import Draft
from tolka.text.glossary import Glossary
from tolka.text.words import OBJECT

OnDelta = Callable[[int, str], None]  # which text, and how its translation goes on
OnProgress = Callable[[int, int], None]  # sentences done, and in all

_OVERHEAD = 100  # what a text, an element or a term costs beyond its length, in characters


class Pipeline:
    """`window` is how many beams of one request, over all its segments, may be in flight."""

    def __init__(
        self, router: Router, backend: Backend, beam_size: int = 1, window: int = 128
    ) -> None:
        self.router = router
        self._backend = backend
        self._beam_size = beam_size
        self._window = window
        self._alphabets = {each.name: Alphabet(each.tokenizer) for each in router.checkpoints}

    async def translate(
        self,
        texts: Sequence[str],
        options: Options,
        on_delta: OnDelta | None = None,
        on_progress: OnProgress | None = None,
    ) -> Reply:
        """Every fault of the input is raised before the first delta."""
        session = self._open(options)
        if options.alignment and options.format != "text":
            raise TolkaError("alignment is only given for the format text.", "invalid_request")

        def plan() -> list[Task]:
            glossary = _glossary(options)
            return [self._plan(_parse(text, options), glossary, session) for text in texts]

        characters = sum(map(len, texts))
        elements = sum(count_elements(text, options.format) for text in texts)
        size = characters + _OVERHEAD * (len(texts) + elements) + _glossary_size(options)
        tasks = await compute(size, plan)
        streamed = [
            on_delta is not None and task.stream_to(partial(on_delta, index))
            for index, task in enumerate(tasks)
        ]
        translations = await self._run(tasks, session, on_progress)
        for index, translation in enumerate(translations):
            if on_delta and translation.text and not streamed[index]:
                on_delta(index, translation.text)
        return Reply(translations, Usage(characters, session.source_tokens, session.target_tokens))

    async def translate_file(
        self,
        content: bytes,
        filename: str,
        options: Options,
        on_progress: OnProgress | None = None,
    ) -> tuple[TranslatedFile, Usage]:
        session = self._open(options)
        if options.alignment or options.alternatives:
            raise TolkaError("A file has no room for alignment or alternatives.", "invalid_request")
        elements = count_elements(content, file_format(filename, options.format))
        size = len(content) + _OVERHEAD * elements + _glossary_size(options)
        document = await compute(
            size, parse_file, content, filename, options.target_lang, options.format
        )
        task = await compute(size, lambda: self._plan(document, _glossary(options), session))
        [translation] = await self._run([task], session, on_progress)
        return (
            TranslatedFile(document.encode(translation.text), translation.warnings),
            Usage(task.size, session.source_tokens, session.target_tokens),
        )

    def _open(self, options: Options) -> Session:
        self.router.check(options.source_lang, options.target_lang, options.model)
        return Session(self._backend, options, self._beam_size)

    def _plan(self, source: str | Document, glossary: Glossary, session: Session) -> Task:
        options = session.options
        texts = [source] if isinstance(source, str) else [each.text for each in source.passages]
        sample = "\n".join(texts).replace(OBJECT, " ")
        _check_unicode(sample)
        route = self.router.route(sample, options.source_lang, options.target_lang, options.model)
        if options.raw and route.legs:
            if not isinstance(source, str) and any(each.kept for each in source.passages):
                raise TolkaError("raw cannot keep this file's markup.", "invalid_request")
            for text in texts:
                RawTranslator(route.legs[0], session).segment(Draft(text))
        steps = [self._step(leg, session) for leg in route.legs]
        translator = PassageTranslator(steps, route.source_lang, glossary, options.split)
        return Task(source, route, translator, raw=options.raw, align=options.alignment)

    def _step(self, leg: Leg, session: Session) -> Step:
        if session.options.raw:
            return RawTranslator(leg, session)
        return SentenceTranslator(leg, self._alphabets[leg.checkpoint.name], session)

    async def _run(
        self, tasks: list[Task], session: Session, on_progress: OnProgress | None
    ) -> tuple[Translation, ...]:
        done, total = 0, sum(task.sentences for task in tasks)

        async def counted(job: Callable[[], Awaitable[None]]) -> None:
            nonlocal done
            await job()
            done += 1
            if on_progress:
                on_progress(done, total)

        if on_progress:
            on_progress(0, total)
        jobs = (partial(counted, job) for task in tasks for job in task.jobs())
        await run_windowed(jobs, max(1, self._window // session.beams))
        size = (
            sum(task.size + _OVERHEAD * (1 + task.sentences) for task in tasks) * session.hypotheses
        )
        alternatives = session.options.alternatives
        return await compute(size, lambda: tuple(task.finish(alternatives) for task in tasks))


def _parse(text: str, options: Options) -> str | Document:
    if options.format == "text":
        return text
    _check_unicode(text)
    return parse_markup(
        text,
        options.format,
        ignore_tags=options.ignore_tags,
        splitting_tags=options.splitting_tags,
        non_splitting_tags=options.non_splitting_tags,
    )


def _glossary(options: Options) -> Glossary:
    _check_unicode("".join(options.glossary.values()), "glossary")
    return Glossary(options.glossary, *options.stored_glossaries)


def _glossary_size(options: Options) -> int:
    return sum(len(term) + _OVERHEAD for term in options.glossary)


def _check_unicode(text: str, name: str = "text") -> None:
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise TolkaError(
            f"The {name} has half a surrogate pair, {text[error.start]!r}. Send valid Unicode.",
            "invalid_request",
        ) from None
