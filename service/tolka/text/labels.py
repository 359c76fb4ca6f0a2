"""Labels that end in a number, such as `Wave 3`. A model words each number's label its own way."""

from functools import lru_cache

from babel import Locale, UnknownLocaleError

from tolka.text.draft import Draft, ProtectedSpan
from tolka.text.rules import rules_for
from tolka.text.words import OBJECT, pattern

# Four digits are a year. A full stop ends a sentence, unless it is a caption's: `Figure 3.`
_CLOSING_NUMBER = pattern(r"""
    \b (?P<word>[\p{L}\p{M}]++) \.? \s (?P<number>[0-9]{1,3})
    (?: [\s:!?…)\]] | \.\.\. | (?<=^\S+\s\d+) \. )*+ $
""")
_LONGEST = 50  # characters


def mark_label_number(sentence: Draft, language: str) -> Draft:
    """Marks a number that only names something, unlike a day of the month or an amount."""
    text = sentence.blanked(lambda mark: {"term": "w", "emoji": " "}.get(mark.kind, OBJECT))
    found = _CLOSING_NUMBER.search(text) if len(text) <= _LONGEST else None
    if not found:
        return sentence
    rules = rules_for(language)
    before_amount = pattern(rf"(?i) \b(?: {rules.prepositions} | {rules.before_amount} ) $")
    if before_amount.search(text, 0, found.end("word")):
        return sentence
    if found["word"].lower() in _date_words(language):
        return sentence
    return sentence.marked([ProtectedSpan(*found.span("number"), "label_number")])


@lru_cache(maxsize=256)
def _date_words(language: str) -> frozenset[str]:
    """The names of months and weekdays, and their abbreviations."""
    try:
        locale = Locale.parse(language.partition("-")[0])
    except UnknownLocaleError:
        return frozenset()
    return frozenset(
        name.lower().rstrip(".")
        for names in (locale.months, locale.days)
        for widths in names.values()
        for width in ("wide", "abbreviated")
        for name in widths[width].values()
    )
