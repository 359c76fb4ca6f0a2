"""Every fault that a model's answer is checked for. A new check is a new row of `CHECKS`."""

from typing import TYPE_CHECKING

from tolka.pipeline.checking import repairs
from tolka.pipeline.checking.answer import Answer
from tolka.pipeline.checking.candidate import Candidate, Check, Severity
from tolka.pipeline.checking.confidence import INVENTED, SURE, UNSURE
from tolka.pipeline.decoding import resuming
from tolka.text import plausibility, warnings
from tolka.text.day_periods import swaps_day_period
from tolka.text.numbers import invents_number
from tolka.text.separators import lost_part, moved_outer_value
from tolka.text.warnings import WarningKind
from tolka.text.words import WORD

if TYPE_CHECKING:
    from tolka.pipeline.leg import LegTranslator

_LEAST_INVENTION = 8  # the least surprisal of an invented answer; one uncertain word stays below it
_LEAST_STOCK_PHRASE = 6  # the same, for the likeliest invention that a wide search can find


def may_be_stock_phrase(answer: Answer) -> bool:
    """Whether an answer from a wide search is too doubtful to compete with the greedy one.

    A model gives some fluent sentences a fair probability whatever the source is. Beams find them,
    and they pass the checks. A marker, or stand-ins that must be copied, keep them out.
    """
    is_anchored = bool(answer.marker or answer.source.marks)
    return not is_anchored and answer.surprisal >= _LEAST_STOCK_PHRASE and answer.confidence < SURE


def _is_invented(answer: Answer) -> bool:
    if answer.surprisal < _LEAST_INVENTION:
        return False
    if answer.confidence >= UNSURE:
        return answer.is_other_text_in_source_language
    return answer.confidence < INVENTED or answer.is_wrong_language


def _is_copy(answer: Answer) -> bool:
    return plausibility.is_copy(answer.asked, answer.written)


def _changes_number(answer: Answer) -> bool:
    from_english = answer.leg.source_lang.partition("-")[0] == "en"
    return bool(answer.missing_numbers) or (
        from_english and invents_number(answer.source_words, answer.target_words)
    )


def _changes_time_of_day(answer: Answer) -> bool:
    texts = answer.source_words, answer.target_words
    return bool(answer.changed_times) or swaps_day_period(*texts, *answer.languages)


def _has_implausible_length(answer: Answer) -> bool:
    return (
        plausibility.is_implausible_length(answer.asked, answer.written)
        or plausibility.breaks_off(answer.asked, answer.written)
        or plausibility.seems_incomplete(answer.asked, answer.written, answer.scale.length_ratio)
        or lost_part(answer.source, answer.restored.draft)
    )


async def _has_lost_name(leg: "LegTranslator", answer: Answer) -> bool:
    return bool(await repairs.lost_names(leg, answer))


# The gravest fault comes first, and its repairs are the ones that are tried.
CHECKS = (
    Check(
        finds=_is_invented,
        repairs=(*repairs.WITH_MARKERS, repairs.in_doubtful_parts, repairs.keep_source),
        warning=None,
        severity=Severity.FATAL,
    ),
    Check(
        finds=lambda answer: answer.restored.lost or not WORD.search(answer.target_words),
        repairs=(repairs.more_beams, repairs.other_standins, repairs.in_parts, repairs.last_resort),
        warning=None,
        severity=Severity.FATAL,
    ),
    Check(
        finds=lambda answer: answer.restored.missing_terms,
        repairs=(repairs.more_beams,),  # `leg.py` then tries `hide_terms`, after any fault
        warning=warnings.TERM_MISSING,
    ),
    Check(
        finds=lambda answer: answer.restored.mended,
        repairs=(repairs.more_beams, repairs.other_standins, repairs.in_parts),
        warning=warnings.PROTECTED_SPAN_MOVED,
    ),
    Check(
        finds=lambda answer: moved_outer_value(answer.source, answer.restored.draft),
        repairs=(repairs.without_outer_values,),
        warning=warnings.PROTECTED_SPAN_MOVED,
    ),
    Check(
        finds=_is_copy,
        repairs=(repairs.more_beams, *repairs.WITH_MARKERS, repairs.other_standins),
        warning=warnings.UNTRANSLATED,
    ),
    Check(  # The source's own words are often right for a label, so there is no warning.
        finds=lambda answer: plausibility.has_same_words(answer.asked, answer.written),
        repairs=(repairs.item_by_item, repairs.WITH_MARKERS[0]),
        warning=None,
        severity=Severity.SUSPICIOUS,
    ),
    Check(
        finds=lambda answer: answer.is_wrong_language and not _is_copy(answer),
        repairs=(*repairs.WITH_MARKERS, repairs.in_parts),
        warning=WarningKind(
            "wrong_language", "The translation of {} is not in the target language."
        ),
    ),
    Check(
        finds=lambda answer: answer.hypothesis.truncated,
        resume=resuming.with_more_tokens,
        repairs=(repairs.protect_numbers, repairs.in_parts),
        warning=warnings.TRUNCATED,
    ),
    Check(
        finds=_changes_time_of_day,
        repairs=(repairs.with_24_hours, repairs.more_beams, repairs.WITH_MARKERS[0]),
        warning=WarningKind("number_changed", "A time of day in {} differs in its translation."),
    ),
    Check(
        finds=_changes_number,
        repairs=(repairs.protect_numbers, repairs.in_parts),
        warning=WarningKind(
            "number_changed",
            "The numbers or currencies of {} differ from those of its translation.",
        ),
    ),
    Check(
        finds=lambda answer: answer.dropped_word,
        resume=resuming.with_another_word,
        repairs=(repairs.in_parts,),
        warning=warnings.UNWRITABLE_WORD,
    ),
    Check(
        finds=lambda answer: answer.dropped_loop,
        resume=resuming.without_repeats,
        repairs=(repairs.in_parts,),
        warning=WarningKind(
            "repetition",
            "The model repeated itself while translating {}; the repetition was removed.",
        ),
    ),
    Check(
        finds=_has_implausible_length,
        repairs=(repairs.WITH_MARKERS[0], repairs.in_parts),
        warning=WarningKind(
            "implausible_length",
            "The translation of {} is too short or too long to be complete and true.",
        ),
    ),
    Check(
        finds=lambda answer: answer.missing_names,
        confirm=_has_lost_name,
        repairs=(repairs.protect_names,),
        warning=WarningKind("low_confidence", "A name in {} is missing from its translation."),
    ),
    Check(
        finds=lambda answer: answer.confidence < UNSURE,
        repairs=(repairs.WITH_MARKERS[0],),
        warning=warnings.LOW_CONFIDENCE,
        severity=Severity.UNSURE,
    ),
)


async def check(leg: "LegTranslator", answer: Answer) -> Candidate:
    """A model may be sure of a faulty answer, so each fault halves the confidence."""
    faults = [
        each
        for each in CHECKS
        if each.finds(answer) and (not each.confirm or await each.confirm(leg, answer))
    ]
    wrong = [each for each in faults if each.severity is Severity.WRONG]
    kinds = (each.warning for each in wrong or faults)  # a definite fault replaces low_confidence
    found = tuple(kind.about(answer.source.text) for kind in kinds if kind)
    confidence = answer.confidence / 2 ** len(wrong)
    return Candidate(answer.restored.draft, confidence, found, tuple(faults), answer)
