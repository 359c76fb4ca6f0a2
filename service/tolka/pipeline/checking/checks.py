"""Every fault that a candidate is checked for, whatever model wrote it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from tolka.pipeline.checking.candidate import Candidate, Fault, Severity
from tolka.pipeline.checking.confidence import UNSURE
from tolka.text import plausibility, warnings
from tolka.text.day_periods import swaps_day_period
from tolka.text.numbers import invents_number
from tolka.text.separators import lost_part, moved_outer_value
from tolka.text.warnings import WarningKind
from tolka.text.words import WORD


@dataclass(frozen=True)
class Check:
    fault: Fault
    warning: WarningKind | None  # given if the fault remains
    finds: Callable[[Candidate], object] | None = None  # None: only the adapter can tell
    severity: Severity = Severity.WRONG


def _is_copy(candidate: Candidate) -> bool:
    return plausibility.is_copy(candidate.asked, candidate.written)


def _changes_number(candidate: Candidate) -> bool:
    from_english = candidate.languages[0].partition("-")[0] == "en"
    return bool(candidate.missing_numbers()) or (
        from_english and invents_number(candidate.source_words, candidate.target_words)
    )


def _changes_time_of_day(candidate: Candidate) -> bool:
    texts = candidate.source_words, candidate.target_words
    return bool(candidate.changed_times()) or swaps_day_period(*texts, *candidate.languages)


def _has_implausible_length(candidate: Candidate) -> bool:
    texts = candidate.asked, candidate.written
    return (
        plausibility.is_implausible_length(*texts)
        or plausibility.breaks_off(*texts)
        or plausibility.seems_incomplete(*texts, candidate.usual_length_ratio)
        or lost_part(candidate.source, candidate.draft)
    )


# The gravest fault comes first.
CHECKS = (
    Check(Fault.INVENTED, None, severity=Severity.FATAL),
    Check(Fault.REFUSED, None, severity=Severity.FATAL),
    Check(Fault.LOST_SPAN, None, lambda each: not WORD.search(each.target_words), Severity.FATAL),
    Check(
        Fault.NO_TRANSLATION,
        WarningKind(
            "not_a_translation", "The model may have answered or obeyed {}, and not translated it."
        ),
    ),
    Check(Fault.MISSING_TERM, warnings.TERM_MISSING, lambda each: each.missing_terms),
    Check(Fault.MOVED_SPAN, warnings.PROTECTED_SPAN_MOVED),
    Check(
        Fault.MOVED_VALUE,
        warnings.PROTECTED_SPAN_MOVED,
        lambda each: moved_outer_value(each.source, each.draft),
    ),
    Check(Fault.LOST_TAGS, WarningKind("tag_misplaced", "Check the markup in {}.")),
    Check(
        Fault.REMARK,
        WarningKind(
            "extra_text", "The model wrote more than a translation of {}; that was removed."
        ),
    ),
    Check(Fault.COPY, warnings.UNTRANSLATED, _is_copy),
    Check(
        Fault.SAME_WORDS,
        None,  # the source's own words are often right for a label
        lambda each: plausibility.has_same_words(each.asked, each.written),
        Severity.SUSPICIOUS,
    ),
    Check(
        Fault.WRONG_LANGUAGE,
        WarningKind("wrong_language", "The translation of {} is not in the target language."),
        lambda each: each.is_wrong_language and not _is_copy(each),
    ),
    Check(Fault.TRUNCATED, warnings.TRUNCATED),
    Check(
        Fault.CHANGED_TIME,
        WarningKind("number_changed", "A time of day in {} differs in its translation."),
        _changes_time_of_day,
    ),
    Check(
        Fault.CHANGED_NUMBER,
        WarningKind(
            "number_changed",
            "The numbers or currencies of {} differ from those of its translation.",
        ),
        _changes_number,
    ),
    Check(Fault.DROPPED_WORD, warnings.UNWRITABLE_WORD),
    Check(
        Fault.DROPPED_LOOP,
        WarningKind(
            "repetition",
            "The model repeated itself while translating {}; the repetition was removed.",
        ),
    ),
    Check(
        Fault.IMPLAUSIBLE_LENGTH,
        WarningKind(
            "implausible_length",
            "The translation of {} is too short or too long to be complete and true.",
        ),
        _has_implausible_length,
    ),
    Check(
        Fault.LOST_NAME,
        WarningKind("low_confidence", "A name in {} is missing from its translation."),
    ),
    Check(
        Fault.LOW_CONFIDENCE,
        warnings.LOW_CONFIDENCE,
        lambda each: each.confidence is not None and each.confidence < UNSURE,
        Severity.UNSURE,
    ),
)


def check(candidate: Candidate, seen: Collection[Fault] = ()) -> Candidate:
    """The candidate with its faults and warnings. `seen` are those that its adapter has found.

    A model may be sure of a faulty answer, so each fault halves the confidence.
    """
    failed = [c for c in CHECKS if c.fault in seen or (c.finds and c.finds(candidate))]
    if not failed:
        return candidate
    wrong = [each for each in failed if each.severity is Severity.WRONG]
    # A definite fault replaces low_confidence, unless it says nothing about the words.
    explains = any(each.fault not in (Fault.REMARK, Fault.LOST_TAGS) for each in wrong)
    kinds = (each.warning for each in (wrong if explains else failed))
    return replace(
        candidate,
        confidence=candidate.confidence and candidate.confidence / 2 ** len(wrong),
        warnings=tuple(kind.about(candidate.source.text) for kind in kinds if kind),
        severity=sum(each.severity for each in failed),
        faults=tuple(each.fault for each in failed),
    )
