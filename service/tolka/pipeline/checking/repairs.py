"""Other ways to translate a sentence whose first answer has a fault. `checks.py` says when."""

from functools import partial
from typing import TYPE_CHECKING

from tolka.pipeline.checking.candidate import Candidate
from tolka.pipeline.outcome import Outcome, join_outcomes
from tolka.results import Span
from tolka.text.draft import Draft, Mark
from tolka.text.sentences import as_clause, split_in_two
from tolka.text.separators import label_items
from tolka.text.standins import LETTERS, hidden_spans
from tolka.text.warnings import PROTECTED_SPAN_MOVED, UNTRANSLATED
from tolka.text.words import has_ideographs, trimmed

if TYPE_CHECKING:
    from tolka.pipeline.leg import LegTranslator

_BEAMS = 4


async def more_beams(leg: "LegTranslator", source: Draft, best: Candidate) -> list[Candidate]:
    return await leg.retry(source, LETTERS[0], _BEAMS)


async def other_standins(leg: "LegTranslator", source: Draft, best: Candidate) -> list[Candidate]:
    return await leg.retry(source, LETTERS[1], _BEAMS) if source.marks else []


async def protect_numbers(leg: "LegTranslator", source: Draft, best: Candidate) -> list[Candidate]:
    """They then keep the source's notation. Not to or from Chinese, which counts in other units."""
    numbers = best.answer.missing_numbers if best.answer else []
    if not numbers or has_ideographs(source.text + best.draft.text):
        return []
    protected = source.marked(Mark(*span, "verbatim") for span in numbers)
    return await leg.retry(protected, LETTERS[0], 1)


async def in_parts(leg: "LegTranslator", source: Draft, best: Candidate) -> list[Candidate]:
    """The items of a label, or two halves of a sentence, each by itself."""
    parts = label_items(source) or split_in_two(source)
    return _candidates(await translate_parts(leg, source, parts)) if parts else []


async def last_resort(leg: "LegTranslator", source: Draft, best: Candidate) -> list[Candidate]:
    """Always gives a candidate that can be shipped, with a warning."""
    if best.usable:
        return []
    if source.marks:
        return _candidates(await translate_around_marks(leg, source))
    return [Candidate(source, (UNTRANSLATED.about(source.text),))]


async def translate_parts(leg: "LegTranslator", source: Draft, spans: list[Span]) -> Outcome:
    parts = [source.cut(*span) for span in spans]
    outcomes = [await leg.translate_part(part) for part in parts]
    for index, part in enumerate(parts[:-1]):
        outcomes[index] = outcomes[index].changed(partial(as_clause, part.text))
    return join_outcomes(source, spans, outcomes, respace=True)


async def translate_around_marks(leg: "LegTranslator", source: Draft) -> Outcome:
    """Marks stay in place, and the words between them are translated one run at a time."""
    edges = [0, *(edge for span in hidden_spans(source) for edge in span), len(source.text)]
    spans = [trimmed(source.text, *run) for run in zip(edges[::2], edges[1::2], strict=True)]
    outcomes = [await leg.translate_part(source.cut(*span)) for span in spans]
    return join_outcomes(source, spans, outcomes).warned(PROTECTED_SPAN_MOVED.about(source.text))


def _candidates(outcome: Outcome) -> list[Candidate]:
    return [Candidate(draft, outcome.warnings, outcome.scores) for draft in outcome.drafts]
