"""Text in, text out: the same stages in the gateway and in `tolka.Translator`.

plan.py       parses each text, finds its route, protects spans and splits it into sentences
resolve.py    gets a model for each leg of the routes
remembered.py takes a sentence from the translation memory, if that has it
sentence.py   takes one sentence through each model of its route
adapter.py    is all that is known of a model here
checking/     the faults that an adapter checks its candidates for, and the warning of each
assemble.py   puts the translated sentences back into their text
review.py     lists them beside their sources, and gives warnings their places
"""

import asyncio
import copy
from bisect import bisect_right
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import accumulate, count, islice

from tolka.errors import TolkaError
from tolka.formats import encode, file_format, read
from tolka.formats.document import Document
from tolka.memory.memory import Memory
from tolka.pipeline.adapter import Adapter, AdaptersOf, Models
from tolka.pipeline.assemble import assemble, nothing_translated
from tolka.pipeline.backend import Backend
from tolka.pipeline.compute import compute, map_concurrently
from tolka.pipeline.options import Options
from tolka.pipeline.outcome import Outcome
from tolka.pipeline.plan import OVERHEAD, Plan, Sentence, parse_text, plan_texts, planning_size
from tolka.pipeline.remembered import recall
from tolka.pipeline.resolve import Waiting, resolve
from tolka.pipeline.sentence import translate_sentence
from tolka.pipeline.session import Session
from tolka.pipeline.stream import Stream
from tolka.pipeline.window import Window
from tolka.results import Reply, TranslatedFile, Translation, Usage
from tolka.text.draft import Draft
from tolka.text.printf import is_format_string, with_signs_doubled

OnDelta = Callable[[int, str], None]  # which text, and how its translation goes on
OnProgress = Callable[[int, int], None]  # sentences done, and in all


class Pipeline:
    """`window` is how many beams of one request, over all its sentences, may be in flight.

    All jobs share one window. More would make the engines' steps longer, and hardly more efficient.
    """

    def __init__(
        self, models: Models, backend: Backend, beam_size: int = 1, window: int = 128
    ) -> None:
        self.router = models.router
        self._models = models
        self.backend = backend
        self._beam_size = beam_size
        self._window = window
        self._background_window = Window(window)

    def with_backend(self, backend: Backend) -> "Pipeline":
        """For a wrapper of this one's backend. The two share what is known of the models."""
        other = copy.copy(self)
        other.backend = backend
        return other

    async def translate(
        self,
        texts: Sequence[str],
        options: Options,
        on_delta: OnDelta | None = None,
        on_progress: OnProgress | None = None,
        waiting: Waiting = nullcontext,
    ) -> Reply:
        """Invalid input raises before `on_delta` is first called."""
        session = self._open(options)
        if options.alignment and options.format != "text":
            raise TolkaError("alignment is only given for the format text.", "invalid_request")
        sources = (parse_text(text, options) for text in texts)
        size = planning_size(texts, options.format, options)
        plans = await compute(size, plan_texts, sources, self.router, options)
        plans, adapters_of = await resolve(plans, self._models, options, waiting)
        translations = await self._translate_plans(
            plans, adapters_of, session, on_delta, on_progress
        )
        return Reply(translations, session.usage(sum(map(len, texts))))

    async def translate_file(
        self,
        content: bytes,
        filename: str,
        options: Options,
        on_progress: OnProgress | None = None,
        waiting: Waiting = nullcontext,
    ) -> tuple[TranslatedFile, Usage]:
        session = self._open(options)
        options.check_for_file()
        size = planning_size([content], file_format(filename, options.format), options)
        document = await compute(size, _read_file, content, filename, options)
        plans = await compute(size, plan_texts, [document], self.router, options)
        [plan], adapters_of = await resolve(plans, self._models, options, waiting)
        [result] = await self._translate_plans([plan], adapters_of, session, None, on_progress)
        written = await compute(size, encode, document, result.text)
        warnings = (*nothing_translated(plan, result, document.has_translations), *result.warnings)
        file = TranslatedFile(written, warnings, result.confidence, result.sentences, result.models)
        return file, session.usage(plan.characters)

    def _open(self, options: Options) -> Session:
        self.router.check(options.source_lang, options.target_lang, options.model)
        options.check()
        window = self._background_window if options.background else Window(self._window)
        return Session(self.backend, options, self._beam_size, window)

    async def _translate_plans(
        self,
        plans: list[Plan],
        adapters_of: AdaptersOf,
        session: Session,
        on_delta: OnDelta | None,
        on_progress: OnProgress | None,
    ) -> tuple[Translation, ...]:
        streams = [Stream(plan, on_delta and partial(on_delta, i)) for i, plan in enumerate(plans)]
        total, done = sum(plan.sentence_count for plan in plans), count(1)
        memory, raw = session.options.memory, session.options.raw
        size = sum(plan.characters + OVERHEAD for plan in plans) + OVERHEAD * total
        if raw:
            await compute(size, _check_fit, plans, adapters_of)
        if memory and session.options.sentences and not memory.words.is_current:
            await asyncio.to_thread(memory.words.update)  # not `compute`, as the index is shared

        async def translate(item: tuple[Stream, Sentence, bool]) -> Outcome:
            stream, sentence, is_printf = item
            adapters = adapters_of(sentence.route)
            if memory:
                outcome = await _translate_with_memory(sentence, adapters, session, memory)
            else:
                on_text = stream.listener(sentence)
                outcome = await translate_sentence(sentence, adapters, session, on_text)
            if is_printf and adapters and not (outcome.is_remembered or raw):
                outcome = outcome.changed(partial(with_signs_doubled, source=sentence.draft))
            stream.update(sentence.index, outcome.best.text, finished=True)
            if on_progress:
                on_progress(next(done), total)
            return outcome.changed(Draft.packed) if sentence.align else outcome

        def assemble_all(outcomes: list[Outcome]) -> tuple[Translation, ...]:
            rest = iter(outcomes)
            return tuple(
                assemble(plan, list(islice(rest, plan.sentence_count)), adapters_of)
                for plan in plans
            )

        if on_progress:
            on_progress(0, total)
        in_printf = iter(await compute(size, _in_format_strings, plans))
        items = ((s, each, next(in_printf)) for s in streams for each in s.plan.sentences())
        outcomes = await map_concurrently(translate, items, max(1, self._window // session.beams))
        translations = await compute(size * session.hypotheses, assemble_all, outcomes)
        for stream, translation in zip(streams, translations, strict=True):
            stream.finish(translation.text)
        return translations


def _read_file(content: bytes, filename: str, options: Options) -> Document:
    """A message that the memory has is needed whole, so its markup is not parsed."""
    memory, arguments = options.memory, (content, filename, options.target_lang, options.format)
    document = read(*arguments)
    known = frozenset(each for each in document.messages if memory and memory.find(Draft(each)))
    return read(*arguments, known) if known else document


def _check_fit(plans: list[Plan], adapters_of: AdaptersOf) -> None:
    for sentence in (each for plan in plans for each in plan.sentences()):
        if adapters := adapters_of(sentence.route):
            adapters[0].check_fits(sentence.draft.text)


def _in_format_strings(plans: list[Plan]) -> list[bool]:
    """For each sentence, whether a percent sign in its translation must be written `%%`."""
    answers: list[bool] = []
    for plan in plans:
        for each in plan.passages:
            text, is_printf = each.passage.text, each.passage.is_printf
            if is_printf is not None or "%" not in text:
                answers += [bool(is_printf)] * len(each.spans)
                continue
            # A text is one string. A text file has one on each line.
            strings = [text] if isinstance(plan.source, str) else text.splitlines(keepends=True)
            ends, found = list(accumulate(map(len, strings))), list(map(is_format_string, strings))
            answers += (found[bisect_right(ends, start)] for start, _ in each.spans)
    return answers


async def _translate_with_memory(
    sentence: Sentence, adapters: Sequence[Adapter], session: Session, memory: Memory
) -> Outcome:
    await session.yield_if_due()
    if outcome := recall(memory, sentence.draft, sentence.offset, sentence.align):
        return outcome
    outcome = await translate_sentence(sentence, adapters, session)
    if not session.options.sentences:
        return outcome
    await session.yield_if_due()
    return replace(outcome, near_match=memory.find_near(sentence.draft.text))
