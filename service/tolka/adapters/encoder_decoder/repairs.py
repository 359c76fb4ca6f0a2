"""Other ways to translate a segment whose first candidate has a fault. `_REPAIRS` says when."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial

from tolka.adapters.encoder_decoder.attempts import Attempts
from tolka.adapters.encoder_decoder.placeholders import LETTERS, hidden_spans
from tolka.pipeline.checking.candidate import Candidate, Fault
from tolka.pipeline.outcome import Outcome, join_outcomes
from tolka.results import Span
from tolka.text.day_periods import find_times
from tolka.text.draft import Draft, ProtectedSpan
from tolka.text.sentences import as_clause, split_in_two
from tolka.text.separators import label_items, split_off_outer_values
from tolka.text.warnings import LOW_CONFIDENCE, PROTECTED_SPAN_MOVED, UNTRANSLATED, WarningKind
from tolka.text.words import has_ideographs, trimmed

Translate = Callable[[Draft], Awaitable[Outcome]]  # a part of a sentence, with its own repairs

_BEAMS = 4
_INVENTED = WarningKind(
    "untranslated", "{} was left untranslated, since the model invented another text."
)


@dataclass
class Repairs:
    """Each repair starts the source afresh, and offers more candidates."""

    attempts: Attempts
    translate: Translate
    source: Draft
    found: list[Candidate]

    @property
    def best(self) -> Candidate:
        return min(self.found, key=lambda candidate: candidate.rank)

    async def run(self) -> list[Candidate]:
        """Tries the repairs of the gravest fault until a candidate has none. Best first."""
        for repair in _REPAIRS[self.best.faults[0]] if self.best.faults else ():
            self.found += await repair(self)
            if not self.best.severity:
                break
        if self.best.warnings and any(mark.is_shown for mark in self.source.marks):
            self.found += await self.hide_terms()
        return sorted(self.found, key=lambda candidate: candidate.rank)

    async def with_marker(self, index: int) -> list[Candidate]:
        """Translates the source as an item of a list, whose marker the output must begin with.

        Beams repeat an invention, since the model is sure of it from the first word. The marker
        gives it another beginning, and a context in which its training text was faithful.
        """
        markers = self.attempts.model.habits.markers
        if index >= len(markers):
            return []
        return await self.attempts.retry(self.source, marker=markers[index])

    async def more_beams(self) -> list[Candidate]:
        return await self.attempts.retry(self.source, beams=_BEAMS)

    async def other_placeholders(self) -> list[Candidate]:
        if not self.source.marks:
            return []
        return await self.attempts.retry(self.source, letter=LETTERS[1], beams=_BEAMS)

    async def protect_numbers(self) -> list[Candidate]:
        """They keep the source's notation. Not to or from Chinese, which counts in other units."""
        numbers = self.best.missing_numbers()
        if not numbers or has_ideographs(self.source.text + self.best.draft.text):
            return []
        return await self._protect(numbers)

    async def protect_names(self) -> list[Candidate]:
        return await self._protect(await self.attempts.lost_names(self.best))

    async def with_24_hours(self) -> list[Candidate]:
        """Shown `16:10` in place of `4:10 PM`, the model has only to copy it."""
        if not self.best.changed_times():
            return []
        times = find_times(self.source.blanked(), self.attempts.model.source_lang)
        edits = ((*time.span, Draft(str(time))) for time in times if time.is_certain)
        return await self.attempts.retry(self.source.splice(edits))

    async def hide_terms(self) -> list[Candidate]:
        """Gives placeholders to the terms that the model did not copy, or to all if it strayed."""
        missing = self.best.missing_terms
        marks = tuple(
            replace(mark, term=replace(mark.term, is_shown=False))
            if mark.term and (mark in missing or not missing)
            else mark
            for mark in self.source.marks
        )
        return self._rivals(await self.translate(replace(self.source, marks=marks)))

    async def item_by_item(self) -> list[Candidate]:
        return await self._apart(label_items(self.source))

    async def without_outer_values(self) -> list[Candidate]:
        return await self._apart(split_off_outer_values(self.source))

    async def in_parts(self) -> list[Candidate]:
        """The items of a label, or two halves of a sentence, each by itself."""
        return await self._apart(label_items(self.source) or split_in_two(self.source))

    async def in_doubtful_parts(self) -> list[Candidate]:
        """After an invention, a model that is sure of the parts is still not to be trusted."""
        doubt = LOW_CONFIDENCE.about(self.source.text)
        return [
            each if each.warnings else each.rival(each.draft, (each.confidence or 0) / 2, doubt)
            for each in await self.in_parts()
        ]

    async def keep_source(self, warning: WarningKind = _INVENTED) -> list[Candidate]:
        if self.best.usable:
            return []
        return [self.best.rival(self.source, 0, warning.about(self.source.text))]

    async def last_resort(self) -> list[Candidate]:
        """Always leaves a candidate that can be shipped, with a warning."""
        if self.source.marks and not self.best.usable:
            return self._rivals(await translate_around_marks(self.translate, self.source))
        return await self.keep_source(UNTRANSLATED)

    async def _protect(self, spans: list[Span]) -> list[Candidate]:
        return await self.attempts.retry(
            self.source.marked(ProtectedSpan(*s, "verbatim") for s in spans)
        )

    async def _apart(self, parts: list[Span]) -> list[Candidate]:
        if not parts:
            return []
        return self._rivals(await translate_parts(self.translate, self.source, parts))

    def _rivals(self, outcome: Outcome) -> list[Candidate]:
        return [self.best.rival(d, outcome.confidence, *outcome.warnings) for d in outcome.drafts]


_MARKERS = tuple(partial(Repairs.with_marker, index=index) for index in range(3))
_PLACEHOLDERS = Repairs.more_beams, Repairs.other_placeholders, Repairs.in_parts

# The most fluent comes first. `resuming.py` has tried to mend a cut, a hole or a loop already.
_REPAIRS: dict[Fault, tuple[Callable[[Repairs], Awaitable[list[Candidate]]], ...]] = {
    Fault.INVENTED: (*_MARKERS, Repairs.in_doubtful_parts, Repairs.keep_source),
    Fault.LOST_SPAN: (*_PLACEHOLDERS, Repairs.last_resort),
    Fault.MISSING_TERM: (Repairs.more_beams,),
    Fault.MOVED_SPAN: _PLACEHOLDERS,
    Fault.MOVED_VALUE: (Repairs.without_outer_values,),
    Fault.COPY: (Repairs.more_beams, *_MARKERS, Repairs.other_placeholders),
    Fault.SAME_WORDS: (Repairs.item_by_item, _MARKERS[0]),
    Fault.WRONG_LANGUAGE: (*_MARKERS, Repairs.in_parts),
    Fault.TRUNCATED: (Repairs.protect_numbers, Repairs.in_parts),
    Fault.CHANGED_TIME: (Repairs.with_24_hours, Repairs.more_beams, _MARKERS[0]),
    Fault.CHANGED_NUMBER: (Repairs.protect_numbers, Repairs.in_parts),
    Fault.DROPPED_WORD: (Repairs.in_parts,),
    Fault.DROPPED_LOOP: (Repairs.in_parts,),
    Fault.IMPLAUSIBLE_LENGTH: (_MARKERS[0], Repairs.in_parts),
    Fault.LOST_NAME: (Repairs.protect_names,),
    Fault.LOW_CONFIDENCE: (_MARKERS[0],),
}


async def translate_parts(translate: Translate, source: Draft, spans: list[Span]) -> Outcome:
    parts = [source.cut(*span) for span in spans]
    outcomes = [await translate(part) for part in parts]
    for index, part in enumerate(parts[:-1]):
        outcomes[index] = outcomes[index].changed(partial(as_clause, part.text))
    return join_outcomes(source, spans, outcomes, respace=True)


async def translate_around_marks(translate: Translate, source: Draft) -> Outcome:
    """Marks stay in place, and the words between them are translated one run at a time."""
    edges = [0, *(edge for span in hidden_spans(source) for edge in span), len(source.text)]
    spans = [trimmed(source.text, *run) for run in zip(edges[::2], edges[1::2], strict=True)]
    outcomes = [await translate(source.cut(*span)) for span in spans]
    return join_outcomes(source, spans, outcomes).warned(PROTECTED_SPAN_MOVED.about(source.text))
