"""Every fault that a model's answer is checked for. A new check is a new row of `CHECKS`."""

from tolka.pipeline.checking import repairs
from tolka.pipeline.checking.answer import Answer
from tolka.pipeline.checking.candidate import Candidate, Check
from tolka.pipeline.decoding import resuming
from tolka.text import warnings
from tolka.text.numbers import invents_number
from tolka.text.plausibility import breaks_off, is_copy, is_implausible_length
from tolka.text.separators import label_items, lost_part
from tolka.text.warnings import WarningKind
from tolka.text.words import WORD


def _changes_number(answer: Answer) -> bool:
    from_english = answer.leg.source_lang.partition("-")[0] == "en"
    return bool(answer.missing_numbers) or (
        from_english and invents_number(answer.source_words, answer.target_words)
    )


def _has_implausible_length(answer: Answer) -> bool:
    return (
        is_implausible_length(answer.asked, answer.written)
        or breaks_off(answer.asked, answer.written)
        or lost_part(answer.source, answer.restored.draft)
    )


def _copies_label(answer: Answer) -> bool:
    """`Terms · Help` is all in capitals, so a model may take it for one name."""
    return answer.restored.draft.text == answer.source.text and bool(label_items(answer.source))


# The gravest fault comes first, and its repairs are the ones that are tried.
CHECKS = (
    Check(
        finds=lambda answer: answer.restored.lost or not WORD.search(answer.target_words),
        repairs=(repairs.more_beams, repairs.other_standins, repairs.in_parts, repairs.last_resort),
        warning=None,
        fatal=True,
    ),
    Check(
        finds=lambda answer: answer.restored.mended,
        repairs=(repairs.more_beams, repairs.other_standins, repairs.in_parts),
        warning=warnings.PROTECTED_SPAN_MOVED,
    ),
    Check(
        finds=lambda answer: is_copy(answer.asked, answer.written),
        repairs=(repairs.more_beams, repairs.other_standins),
        warning=warnings.UNTRANSLATED,
    ),
    Check(finds=_copies_label, repairs=(repairs.in_parts,), warning=None),
    Check(
        finds=lambda answer: answer.hypothesis.truncated,
        resume=resuming.with_more_tokens,
        repairs=(repairs.protect_numbers, repairs.in_parts),
        warning=warnings.TRUNCATED,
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
        repairs=(repairs.in_parts,),
        warning=WarningKind(
            "implausible_length",
            "The translation of {} is too short or too long to be complete and true.",
        ),
    ),
)


def check(answer: Answer) -> Candidate:
    faults = tuple(each for each in CHECKS if each.finds(answer))
    found = tuple(each.warning.about(answer.source.text) for each in faults if each.warning)
    return Candidate(answer.restored.draft, found, (answer.hypothesis.score,), faults, answer)
