"""Compares the numbers of a sentence and of its translation, whatever their notation."""

import unicodedata

from tolka.results import Span
from tolka.text.rules import ALL_RULES, any_language, rules_for
from tolka.text.words import pattern

_SPACES = r"\ \u00a0\u202f\u2009"
NUMBER = pattern(
    rf"\d{{1,3}} (?: [.,'’{_SPACES}]\d{{3}}(?!\d) )++ (?:[.,:]\d++)? | \d++(?:[.,:]\d++)*+"
)
_AMOUNT = pattern(rf"""
    (?P<sign>[$€£]) [{_SPACES}]? (?P<digits>{NUMBER.pattern})
  | (?P<digits>{NUMBER.pattern}) (?: [{_SPACES}]? (?P<sign>[$€£]) (?!\d) )?
""")
_THOUSANDS = pattern(rf"[.,'’{_SPACES}](?=\d{{3}}(?!\d))")
_WELL_FORMED = pattern(
    r"\d++ (?: (?P<group>\D)\d{3} (?:(?P=group)\d{3})*+ )? (?: (?!(?P=group))\D\d++ )?"
)
_DIGITS = pattern(r"\d++")
_SPACE = pattern(rf"[{_SPACES}]")
TWELVE_HOURS = pattern(f"(?i) {any_language('twelve_hour_clock')}")
_MYRIADS = pattern(any_language("myriads"))
_CURRENCIES = {  # each as a sign, as a code, or as a word of any language
    sign: pattern(rf"(?i) [{sign}] | \b{code}\b | \b(?: {' | '.join(words)} )")
    for sign, code in {"$": "USD", "€": "EUR", "£": "GBP"}.items()
    for words in [{rules.currencies[sign] for rules in ALL_RULES if sign in rules.currencies}]
}
_NUMBER_WORD = pattern(rules_for("en").number_words)
_SPELT_OUT = 20  # a number up to this may have become a word


def changed_numbers(source: str, translation: str, language: str) -> list[Span]:
    """The source's numbers and amounts that a translation into `language` lacks."""
    if not _DIGITS.search(source):
        return []
    currencies = _changed_currencies(source, translation, language)
    if not currencies and _has_same_numbers(source, translation):
        return []
    numbers = list(_AMOUNT.finditer(source))
    # `1.200,011.50` has the right digits, and is no number.
    written = [n for n in NUMBER.findall(translation) if n in source or _is_well_formed(n)]
    # `5 100` is one number or two.
    found = {v for n in written for part in (n, *_SPACE.split(n)) for v in _values(part)}
    expected = {value for number in numbers for value in _values(number["digits"])}
    invented = any(not set(_values(number)) <= expected for number in written)
    clock = TWELVE_HOURS.search(source) or TWELVE_HOURS.search(translation)
    scaled = _MYRIADS.search(source) or _MYRIADS.search(translation)

    def is_there(number: str) -> bool:
        if scaled and _significant(number) in map(_significant, written):
            return True
        if _SPACE.search(number) and all(map(is_there, _SPACE.split(number))):
            return True
        values = _values(number)
        if clock and len(values[0]) <= 2 and str((int(values[0]) + 12) % 24) in found:
            values = values[1:]
        elif len(values) == 1 and len(values[0]) <= 2 and int(values[0]) <= _SPELT_OUT:
            return values[0] in found or not invented
        return all(value in found for value in values)

    return [
        number.span()
        for number in numbers
        if number["sign"] in currencies or not is_there(number["digits"])
    ]


def invents_number(english: str, translation: str) -> bool:
    """Whether it has a number that the source has neither in digits nor, perhaps, in words."""
    if not _DIGITS.search(translation) or _has_same_numbers(english, translation):
        return False
    expected = {value for number in NUMBER.findall(english) for value in _values(number)}
    expected |= {"1", *(digits.lstrip("0") for digits in _DIGITS.findall(english))}  # 1 is `a`
    has_other = any(
        _values(number)[0] not in expected and _values(_SPACE.split(number)[0])[0] not in expected
        for number in NUMBER.findall(translation)
    )
    return has_other and not (
        _NUMBER_WORD.search(english) or TWELVE_HOURS.search(english) or _MYRIADS.search(translation)
    )


def _has_same_numbers(source: str, translation: str) -> bool:
    return sorted(NUMBER.findall(source)) == sorted(NUMBER.findall(translation))


def _changed_currencies(source: str, translation: str, language: str) -> set[str]:
    """The signs that are gone. Between English and German, pounds often become euros."""
    signs = {sign for sign in _CURRENCIES if sign in source}
    if not signs:
        return signs
    before, after = (
        {sign for sign, written in _CURRENCIES.items() if written.search(text)}
        for text in (source, translation)
    )
    # A language with no known words for currencies may have spelt one out.
    return signs - after if after - before or rules_for(language).currencies else set()


def digit_groups(number: str) -> list[str]:
    """`1,200.05` and `1.200,05` are both 1200 and 05."""
    if not number.isascii():
        number = "".join(str(unicodedata.digit(c)) if c.isdigit() else c for c in number)
    return _DIGITS.findall(_THOUSANDS.sub("", number))


def _values(number: str) -> list[str]:
    """Its groups of digits, without the zeros of `08:00`."""
    whole, *rest = digit_groups(number)
    return [whole.lstrip("0") or "0", *(part for part in rest if part.strip("0"))]


def _is_well_formed(number: str) -> bool:
    return len(_THOUSANDS.findall(number)) == 0 or _WELL_FORMED.fullmatch(number) is not None


def _significant(number: str) -> str:
    return "".join(_values(number)).strip("0")
