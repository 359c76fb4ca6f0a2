"""Text in, text out: the same stages in the gateway and in `tolka.Translator`.

documents.py  reads markup and files, and writes them at the end
plan.py       finds each text's route, protects spans and splits it into sentences
resolve.py    gets a model for each leg of the routes
remembered.py takes a sentence from the translation memory, if that has it
sentence.py   takes one sentence through each model of its route
adapter.py    is all that is known of a model here
context.py    is what a model may be told beside the sentence
escalation.py sends a doubtful sentence to a larger model
checking/     the faults that an adapter checks its candidates for, and the warning of each
corrections.py puts a reviewer's sentences in place of the model's
assemble.py   puts the translated sentences back into their text
review.py     lists them beside their sources, and gives warnings their places
"""

import asyncio
import copy
from bisect import bisect_right
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from itertools import accumulate, count

from tolka.errors import TolkaError
from tolka.formats import file_format, read
from tolka.formats.document import Document
from tolka.memory.memory import Memory
from tolka.pipeline.adapter import AdaptersOf, Models, OnText
from tolka.pipeline.assemble import Joined, assemble, join_sentences, nothing_translated
from tolka.pipeline.backend import Backend
from tolka.pipeline.compute import cancellable, compute, map_concurrently
from tolka.pipeline.corrections import apply_corrections
from tolka.pipeline.documents import Runner, read_texts, render_texts, write_file
from tolka.pipeline.escalation import Escalation, Escalator
from tolka.pipeline.options import Options
from tolka.pipeline.outcome import Outcome
from tolka.pipeline.plan import (
    OVERHEAD,
    Plan,
    Sentence,
    find_markup,
    plan_texts,
    planning_size,
    reading_size,
)
from tolka.pipeline.remembered import recall
from tolka.pipeline.resolve import Waiting, resolve
from tolka.pipeline.sentence import translate_sentence
from tolka.pipeline.session import Session
from tolka.pipeline.stream import Stream
from tolka.pipeline.window import Window
from tolka.results import Reply, TranslatedFile, Usage
from tolka.text.draft import Draft
from tolka.text.printf import is_format_string, with_signs_doubled

OnDelta = Callable[[int, str], None]  # which text, and how its translation goes on
OnProgress = Callable[[int, int], None]  # sentences done, and in all
# Gets the characters of each pair, before any model does. It may refuse them.
OnPlanned = Callable[[Mapping[tuple[str, str], int]], Awaitable[None]]

_LARGE_MARKUP = 100_000  # by `reading_size`. Less is parsed sooner than a worker starts.


class Pipeline:
    """`window` is how many beams of one request, over all its sentences, may be in flight.

    All jobs share one window. More would make the engines' steps longer, and hardly more efficient.
    `run_in_worker` reads and writes files and large markup. Without it, this process does.
    """

    def __init__(
        self,
        models: Models,
        backend: Backend,
        beam_size: int = 1,
        window: int = 128,
        run_in_worker: Runner | None = None,
        escalation: Escalation | None = None,
    ) -> None:
        self.router = models.router
        self._models = models
        self.backend = backend
        self._beam_size = beam_size
        self._window = window
        self._background_window = Window(window)
        self._run_in_worker = run_in_worker
        self._escalation = escalation

    def with_backend(self, backend: Backend) -> "Pipeline":
        """For a wrapper of this one's backend. The two share what is known of the models."""
        other = copy.copy(self)
        other.backend = backend
        return other

    def with_escalation(self, escalation: Escalation | None) -> "Pipeline":
        other = copy.copy(self)
        other._escalation = escalation
        return other

    async def translate(
        self,
        texts: Sequence[str],
        options: Options,
        on_delta: OnDelta | None = None,
        on_progress: OnProgress | None = None,
        waiting: Waiting = nullcontext,
        on_planned: OnPlanned | None = None,
    ) -> Reply:
        """Invalid input raises before `on_delta` is first called."""
        session = self._open(options)
        if options.alignment and options.format != "text":
            raise TolkaError("alignment is only given for the format text.", "invalid_request")
        if options.bilingual:
            raise TolkaError("Only a PDF can be made bilingual.", "invalid_request")
        if options.corrections and len(texts) != 1:
            raise TolkaError("corrections are for one text at a time.", "invalid_request")
        size = planning_size(texts, options.format, options)
        markup = await compute(size, find_markup, texts, options)
        markup_size = reading_size(markup, options.format)
        run = self._runner(markup_size * session.hypotheses, markup_size > _LARGE_MARKUP)
        documents = await _read_markup(run, markup, options) if markup else {}
        sources = [documents.get(text, text) for text in texts]
        plans = await compute(size, plan_texts, sources, self.router, options)
        plans, adapters_of = await resolve(plans, self._models, options, waiting)
        if on_planned:
            await on_planned(_by_pair(plans, map(len, texts)))
        streams = [Stream(plan, on_delta and partial(on_delta, i)) for i, plan in enumerate(plans)]
        joined = await self._translate_plans(streams, adapters_of, session, on_progress)
        if options.corrections:
            joined = [await _corrected(run, joined[0])]
        ranked = [(each.plan.source, each.ranked) for each in joined]
        rendered = await run(render_texts, ranked, options.sentences)
        assembled = map(partial(assemble, adapters_of=adapters_of), joined, rendered)
        translations = await compute(_size(plans), lambda: tuple(assembled))
        for stream, translation in zip(streams, translations, strict=True):
            stream.finish(translation.text)
        return Reply(translations, session.usage(sum(map(len, texts))))

    async def translate_file(
        self,
        content: bytes,
        filename: str,
        options: Options,
        on_progress: OnProgress | None = None,
        waiting: Waiting = nullcontext,
        on_planned: OnPlanned | None = None,
    ) -> tuple[TranslatedFile, Usage]:
        session = self._open(options)
        options.check_for_file()
        size = planning_size([content], file_format(filename, options.format), options)
        run = self._runner(size, in_worker=True)
        for forms_apart in (False, True):  # only a model that takes context can tell forms apart
            document = await _read_file(run, content, filename, options, forms_apart)
            plans = await compute(size, plan_texts, [document], self.router, options)
            [plan], adapters_of = await resolve(plans, self._models, options, waiting)
            if not (document.shares_forms and _ends_with_context(plan, adapters_of)):
                break
        if on_planned:
            await on_planned(_by_pair([plan], [plan.characters]))
        [joined] = await self._translate_plans(
            [Stream(plan, None)], adapters_of, session, on_progress
        )
        if options.corrections:
            joined = await _corrected(run, joined)
        written, rendered = await run(write_file, document, joined.ranked[0], options.sentences)
        result = await compute(_size([plan]), assemble, joined, [rendered], adapters_of)
        warnings = (*nothing_translated(plan, result, document.has_translations), *result.warnings)
        file = TranslatedFile(written, warnings, result.confidence, result.sentences, result.models)
        return file, session.usage(plan.characters)

    def _open(self, options: Options) -> Session:
        self.router.check(options.source_lang, options.target_lang, options.model)
        options.check()
        window = self._background_window if options.background else Window(self._window)
        return Session(self.backend, options, self._beam_size, window)

    def _runner(self, size: int, in_worker: bool) -> Runner:
        return (in_worker and self._run_in_worker) or partial(compute, size)

    async def _translate_plans(
        self,
        streams: list[Stream],
        adapters_of: AdaptersOf,
        session: Session,
        on_progress: OnProgress | None,
    ) -> list[Joined]:
        plans = [stream.plan for stream in streams]
        total, done = sum(plan.sentence_count for plan in plans), count(1)
        options = session.options
        memory, raw = options.memory, options.raw
        size = _size(plans)
        if raw:
            await compute(size, _check_fit, plans, adapters_of)
        wants_near = options.sentences or self._models.has_chat_models
        if memory and wants_near and not memory.words.is_current:
            await asyncio.to_thread(memory.words.update)
        escalator = None
        if self._escalation and not raw and options.model is None:
            escalator = Escalator(self._escalation, self._models, session)

        async def by_model(sentence: Sentence, on_text: OnText | None = None) -> Outcome:
            adapters = adapters_of(sentence.route)
            outcome = await translate_sentence(sentence, adapters, session, on_text)
            return await escalator.improve(sentence, outcome, adapters) if escalator else outcome

        async def translate(item: tuple[Stream, Sentence, bool]) -> Outcome:
            stream, sentence, is_printf = item
            await session.yield_if_due()
            if memory:
                outcome = await _translate_with_memory(sentence, by_model, session, memory)
            else:
                outcome = await by_model(sentence, stream.listener(sentence))
            if is_printf and adapters_of(sentence.route) and not (outcome.is_remembered or raw):
                outcome = outcome.changed(partial(with_signs_doubled, source=sentence.draft))
            stream.update(sentence.index, outcome.best.text, finished=True)
            if on_progress:
                on_progress(next(done), total)
            return outcome

        if on_progress:
            on_progress(0, total)
        in_printf = iter(await compute(size, _in_format_strings, plans))
        items = ((s, each, next(in_printf)) for s in streams for each in s.plan.sentences())
        outcomes = await map_concurrently(translate, items, max(1, self._window // session.beams))
        return await compute(size * session.hypotheses, join_sentences, plans, outcomes)


def _by_pair(plans: list[Plan], sizes: Iterable[int]) -> Counter[tuple[str, str]]:
    characters: Counter[tuple[str, str]] = Counter()
    for plan, size in zip(plans, sizes, strict=True):
        characters[plan.route.source_lang, plan.route.target_lang] += size
    return characters


def _size(plans: list[Plan]) -> int:
    """What a pass over their sentences will cost, in characters."""
    return sum(plan.characters + OVERHEAD * (1 + plan.sentence_count) for plan in plans)


async def _read_markup(
    run: Runner, texts: list[str], options: Options
) -> dict[str, str | Document]:
    documents = await run(
        read_texts,
        texts,
        options.format,
        options.target_lang,
        ignore_tags=options.ignore_tags,
        splitting_tags=options.splitting_tags,
        non_splitting_tags=options.non_splitting_tags,
    )
    return dict(zip(texts, documents, strict=True))


async def _corrected(run: Runner, joined: Joined) -> Joined:
    """A correction spells code and images as the reviewer saw them, which rendering tells."""
    plan, size = joined.plan, _size([joined.plan]) + OVERHEAD * len(joined.plan.options.corrections)
    [[rendered]] = await run(render_texts, [(plan.source, joined.ranked[:1])], True)
    outcomes, warnings = await compute(size, apply_corrections, plan, joined.sentences, rendered)
    [joined] = await compute(size, join_sentences, [plan], outcomes)
    return replace(joined, warnings=warnings)


def _ends_with_context(plan: Plan, adapters_of: AdaptersOf) -> bool:
    routes = {id(route): route for each in plan.passages for route in each.routes}.values()
    return any(last.takes_context for route in routes for last in adapters_of(route)[-1:])


async def _read_file(
    run: Runner, content: bytes, filename: str, options: Options, forms_apart: bool
) -> Document:
    """A message that the memory has is needed whole, so its markup is not parsed."""
    memory, arguments = options.memory, (content, filename, options.target_lang, options.format)
    document = await run(read, *arguments, forms_apart=forms_apart, bilingual=options.bilingual)
    if not memory or not (messages := document.messages):
        return document
    known = await compute(
        sum(map(len, messages)),
        lambda: frozenset(each for each in cancellable(messages) if memory.find(Draft(each))),
    )
    return await run(read, *arguments, known, forms_apart=forms_apart) if known else document


def _check_fit(plans: list[Plan], adapters_of: AdaptersOf) -> None:
    for sentence in cancellable(each for plan in plans for each in plan.sentences()):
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
    sentence: Sentence,
    by_model: Callable[[Sentence], Awaitable[Outcome]],
    session: Session,
    memory: Memory,
) -> Outcome:
    if outcome := recall(memory, sentence.draft, sentence.offset, sentence.align):
        return outcome
    outcome = await by_model(sentence)
    if not session.options.sentences:
        return outcome
    await session.yield_if_due()
    return replace(outcome, near_match=next(iter(memory.find_near(sentence.draft.text)), None))
