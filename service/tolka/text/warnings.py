"""Every warning about a sentence. The codes are part of the API."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from tolka.results import TranslationWarning

Code = Literal[
    "truncated",
    "repetition",
    "number_changed",
    "implausible_length",
    "untranslated",
    "unreadable_word",
    "unwritable_word",
    "protected_span_moved",
]

_MESSAGES: dict[Code, str] = {
    "truncated": "The translation of {} reached the output limit and is cut off.",
    "repetition": "The model repeated itself while translating {}; the repetition was removed.",
    "number_changed": "The numbers or currencies of {} differ from those of its translation.",
    "implausible_length": "The translation of {} is too short or too long to be complete and true.",
    "untranslated": "{} was left untranslated.",
    "unreadable_word": "The model cannot read {}, which was kept as it is.",
    "unwritable_word": "The model cannot spell a word of its translation of {}.",
    "protected_span_moved": "The protected parts of {} are intact, but may be in the wrong place.",
}
_EXCERPT = 60
_MOST_OF_A_KIND = 20


def warning(code: Code, about: str) -> TranslationWarning:
    excerpt = " ".join(about[:_EXCERPT].split()) + "…" * (len(about) > _EXCERPT)
    return TranslationWarning(code, _MESSAGES[code].format(f"“{excerpt}”"))


def summarised(warnings: Iterable[TranslationWarning]) -> tuple[TranslationWarning, ...]:
    """Each once, and a count in place of a long list with the same code."""
    counts: Counter[str] = Counter()
    listed = []
    for each in dict.fromkeys(warnings):
        counts[each.code] += 1
        if counts[each.code] <= _MOST_OF_A_KIND:
            listed.append(each)
    listed += [
        TranslationWarning(code, f"{count - _MOST_OF_A_KIND} more warnings have this code.")
        for code, count in counts.items()
        if count > _MOST_OF_A_KIND
    ]
    return tuple(listed)
