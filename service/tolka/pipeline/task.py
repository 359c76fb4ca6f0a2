"""One text or file of a request, from its passages to its translation."""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial

from tolka.formats.passage import Document, Passage, TranslatedPassage
from tolka.languages.router import Route
from tolka.pipeline.outcome import Outcome, assemble
from tolka.pipeline.passage import PassageTranslator
from tolka.pipeline.stream import Stream
from tolka.results import Span, Translation
from tolka.text.draft import Draft, Mark
from tolka.text.warnings import summarised
from tolka.text.words import has_letters


class Task:
    """Building it and `finish` only compute, so they may run in a thread. Its jobs do not."""

    def __init__(
        self,
        source: str | Document,
        route: Route,
        translator: PassageTranslator,
        *,
        raw: bool,
        align: bool,
    ) -> None:
        self._source = source
        self._route = route
        self._translator = translator
        self._align = align
        self._passages = [Passage(source)] if isinstance(source, str) else source.passages
        self._plans = [self._plan(passage, raw) for passage in self._passages]
        self._outcomes: list[dict[int, Outcome]] = [{} for _ in self._passages]
        self._stream: Stream | None = None
        self.size = sum(len(passage.text) for passage in self._passages)
        self.sentences = sum(len(spans) for _, spans in self._plans)

    def _plan(self, passage: Passage, raw: bool) -> tuple[Draft, list[Span]]:
        kept = tuple(Mark(*span, "kept", origin=span) for span in passage.kept)
        draft = Draft(passage.text, kept)
        if not self._route.legs or not passage.text.strip():
            return draft, []
        return (draft, [(0, len(draft.text))]) if raw else self._translator.split(draft)

    def stream_to(self, send: Callable[[str], None]) -> bool:
        """Whether it will. Markup cannot be sent before its tags are back."""
        if isinstance(self._source, str) and self.sentences:
            self._stream = Stream(self._source, self._plans[0][1], send)
        return self._stream is not None

    def jobs(self) -> Iterator[Callable[[], Awaitable[None]]]:
        for passage, (_, spans) in enumerate(self._plans):
            for sentence in range(len(spans)):
                yield partial(self._translate, passage, sentence)

    async def _translate(self, passage: int, sentence: int) -> None:
        draft, spans = self._plans[passage]
        start, end = spans[sentence]
        outcome = await self._translator.translate(
            draft.cut(start, end),
            start if self._align or self._passages[passage].align else None,
            partial(self._stream.update, sentence) if self._stream else None,
        )
        self._outcomes[passage][sentence] = outcome
        if self._stream:
            self._stream.update(sentence, outcome.best.text, finished=True)

    def finish(self, alternatives: int) -> Translation:
        outcomes = [
            assemble(draft, spans, [done[i] for i in range(len(spans))], respace=True)
            if spans
            else Outcome((draft.linked(0) if self._align or passage.align else draft,))
            for passage, (draft, spans), done in zip(
                self._passages, self._plans, self._outcomes, strict=True
            )
        ]
        ranks = range(1, max((len(outcome.drafts) for outcome in outcomes), default=1))
        others = [self._render(outcomes, rank) for rank in ranks]
        text = self._render(outcomes, 0)  # last, since a document's warnings are about its last
        warnings = [*self._route.warnings, *(w for each in outcomes for w in each.warnings)]
        if not isinstance(self._source, str):
            warnings += self._source.warnings
        had_words = any(has_letters(passage.text) for passage in self._passages)
        return Translation(
            text=text,
            source_lang=self._route.source_lang,
            target_lang=self._route.target_lang,
            models=tuple(leg.checkpoint.name for leg in self._route.legs) if had_words else (),
            warnings=summarised(warnings),
            alternatives=tuple(dict.fromkeys([text, *others]))[1:] if alternatives else None,
            alignment=outcomes[0].best.links if self._align else None,
        )

    def _render(self, outcomes: list[Outcome], rank: int) -> str:
        drafts = [outcome.draft(rank) for outcome in outcomes]
        if isinstance(self._source, str):
            return drafts[0].text
        translated = []
        for passage, draft in zip(self._passages, drafts, strict=True):
            now = {m.origin: (m.start, m.end) for m in draft.marks if m.kind == "kept"}
            kept = tuple(now[span] for span in passage.kept)
            translated.append(TranslatedPassage(draft.text, kept, draft.links))
        return self._source.render(translated)
