"""Other ways to translate a sentence whose first answer has a fault. `checks.py` says when."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from tolka.pipeline.checking.answer import Answer
from tolka.pipeline.checking.candidate import Candidate, Repair
from tolka.pipeline.outcome import Outcome, join_outcomes
from tolka.results import Span
from tolka.text.day_periods import find_times
from tolka.text.draft import Draft, Mark
from tolka.text.sentences import as_clause, split_in_two
from tolka.text.separators import label_items, split_off_outer_values
from tolka.text.standins import LETTERS, hidden_spans
from tolka.text.warnings import LOW_CONFIDENCE, PROTECTED_SPAN_MOVED, UNTRANSLATED, WarningKind
from tolka.text.words import has_ideographs, trimmed

if TYPE_CHECKING:
    from tolka.pipeline.leg import LegTranslator

_BEAMS = 4
_INVENTED = WarningKind(
    "untranslated", "{} was left untranslated, since the model invented another text."
)


def _with_marker(marker: str) -> Repair:
    """Translates the sentence as an item of a list, whose marker the output must begin with.

    Beams repeat an invention, since the model is sure of it from the first word. The marker gives
    it another beginning, and a context in which its training text was faithfully translated.
    """

    async def repair(leg: "LegTranslator", source: Draft, best: Candidate) -> list[Candidate]:
        return await leg.retry(source, marker=marker)

    return repair


WITH_MARKERS = tuple(map(_with_marker, ("(b)", "(2)", "-")))


async def more_beams(leg: "LegTranslator", source: Draft, best: Candidate) -> list[Candidate]:
    return await leg.retry(source, beams=_BEAMS)


async def other_standins(leg: "LegTranslator", source: Draft, best: Candidate) -> list[Candidate]:
    return await leg.retry(source, letter=LETTERS[1], beams=_BEAMS) if source.marks else []


async def protect_numbers(leg: "LegTranslator", source: Draft, best: Candidate) -> list[Candidate]:
    """They then keep the source's notation. Not to or from Chinese, which counts in other units."""
    numbers = best.answer.missing_numbers if best.answer else []
    if not numbers or has_ideographs(source.text + best.draft.text):
        return []
    return await leg.retry(source.marked(Mark(*span, "verbatim") for span in numbers))


async def with_24_hours(leg: "LegTranslator", source: Draft, best: Candidate) -> list[Candidate]:
    """Shown `16:10` in place of `4:10 PM`, the model has only to copy it."""
    if not (best.answer and best.answer.changed_times):
        return []
    times = find_times(source.blanked(), best.answer.leg.source_lang)
    return await leg.retry(source.splice((*t.span, Draft(str(t))) for t in times if t.is_certain))


async def protect_names(leg: "LegTranslator", source: Draft, best: Candidate) -> list[Candidate]:
    names = await lost_names(leg, best.answer) if best.answer else []
    return await leg.retry(source.marked(Mark(*span, "verbatim") for span in names))


async def lost_names(leg: "LegTranslator", answer: Answer) -> list[Span]:
    text = answer.source.text
    return [(a, b) for a, b in answer.missing_names if await leg.is_name(text[a:b])]


async def hide_terms(leg: "LegTranslator", source: Draft, best: Candidate) -> list[Candidate]:
    """Gives stand-ins to the terms that the model did not copy, or to all if it went astray."""
    missing = best.answer.restored.missing_terms if best.answer else ()
    marks = tuple(
        replace(mark, term=replace(mark.term, is_shown=False))
        if mark.term and (mark in missing or not missing)
        else mark
        for mark in source.marks
    )
    return _candidates(await leg.translate_part(replace(source, marks=marks)))


async def item_by_item(leg: "LegTranslator", source: Draft, best: Candidate) -> list[Candidate]:
    items = label_items(source)
    return _candidates(await translate_parts(leg, source, items)) if items else []


async def without_outer_values(
    leg: "LegTranslator", source: Draft, best: Candidate
) -> list[Candidate]:
    parts = split_off_outer_values(source)
    return _candidates(await translate_parts(leg, source, parts)) if parts else []


async def in_parts(leg: "LegTranslator", source: Draft, best: Candidate) -> list[Candidate]:
    """The items of a label, or two halves of a sentence, each by itself."""
    parts = label_items(source) or split_in_two(source)
    return _candidates(await translate_parts(leg, source, parts)) if parts else []


async def in_doubtful_parts(
    leg: "LegTranslator", source: Draft, best: Candidate
) -> list[Candidate]:
    """After an invention, a model that is sure of the parts is still not to be trusted."""
    doubt = (LOW_CONFIDENCE.about(source.text),)
    return [
        each if each.warnings else Candidate(each.draft, (each.confidence or 0) / 2, doubt)
        for each in await in_parts(leg, source, best)
    ]


async def keep_source(leg: "LegTranslator", source: Draft, best: Candidate) -> list[Candidate]:
    return [] if best.usable else [Candidate(source, 0, (_INVENTED.about(source.text),))]


async def last_resort(leg: "LegTranslator", source: Draft, best: Candidate) -> list[Candidate]:
    """Always gives a candidate that can be shipped, with a warning."""
    if best.usable:
        return []
    if source.marks:
        return _candidates(await translate_around_marks(leg, source))
    return [Candidate(source, 0, (UNTRANSLATED.about(source.text),))]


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
    return [Candidate(draft, outcome.confidence, outcome.warnings) for draft in outcome.drafts]
