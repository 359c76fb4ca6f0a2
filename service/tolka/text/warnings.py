"""Warnings about a sentence. Their codes are part of the API."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from tolka.results import TranslationWarning
from tolka.text.words import OBJECT

_EXCERPT = 60
_MOST_OF_A_KIND = 20


@dataclass(frozen=True)
class WarningKind:
    code: str
    message: str  # `{}` stands for the start of the sentence

    def about(self, text: str) -> TranslationWarning:
        excerpt = " ".join(text[:_EXCERPT].split()) + "…" * (len(text) > _EXCERPT)
        excerpt = excerpt.replace(OBJECT, "[…]")  # inline code, or an image
        return TranslationWarning(self.code, self.message.format(f"“{excerpt}”"))


# These are given in several places. The others stand beside the check that gives them.
TRUNCATED = WarningKind(
    "truncated", "The translation of {} reached the output limit and is cut off."
)
UNTRANSLATED = WarningKind("untranslated", "{} was left untranslated.")
REFUSED = WarningKind("refused", "The model refused to translate {}, so it is unchanged.")
CONTEXT_DROPPED = WarningKind(
    "context_dropped",
    "{} was translated without its context, note, counts or length limit, since the model failed "
    "with them.",
)
UNWRITABLE_WORD = WarningKind(
    "unwritable_word", "The model cannot spell a word of its translation of {}."
)
TERM_MISSING = WarningKind("term_missing", "The translation of {} lacks a term of the glossary.")
PROTECTED_SPAN_MOVED = WarningKind(
    "protected_span_moved", "The protected parts of {} are intact, but may be in the wrong place."
)


def summarised(warnings: Iterable[TranslationWarning]) -> tuple[TranslationWarning, ...]:
    """Each once, and a count in place of a long list with the same code.

    A warning that has a place always stays, since somebody has to look there.
    """
    counts: Counter[str] = Counter()
    listed = []
    for each in dict.fromkeys(warnings):
        counts[each.code] += each.where is None
        if each.where is not None or counts[each.code] <= _MOST_OF_A_KIND:
            listed.append(each)
    listed += [
        TranslationWarning(code, f"{count - _MOST_OF_A_KIND} more warnings have this code.")
        for code, count in counts.items()
        if count > _MOST_OF_A_KIND
    ]
    return tuple(listed)


LOW_CONFIDENCE = WarningKind("low_confidence", "The translation of {} may be wrong.")
