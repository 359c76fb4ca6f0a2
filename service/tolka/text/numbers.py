"""Compares the numbers of a sentence and of its translation, whatever their notation."""

import unicodedata

from tolka.results import Span
from tolka.text.words import pattern

_SPACES = r"\ \u00a0\u202f\u2009"
_NUMBER = pattern(
    rf"\d{{1,3}} (?: [.,'’{_SPACES}]\d{{3}}(?!\d) )++ (?:[.,:]\d++)? | \d++(?:[.,:]\d++)*+"
)
_THOUSANDS = pattern(rf"[.,'’{_SPACES}](?=\d{{3}}(?!\d))")
_DIGITS = pattern(r"\d++")
_SPACE = pattern(rf"[{_SPACES}]")
_TWELVE_HOURS = pattern(r"(?i) \d\ ?[ap]\.?m\b | o'clock | [上下]午 | 午[前後] | 晚上")
_MYRIADS = pattern(r"[万萬亿億만억]")  # these count in ten thousands: 3万 is 30,000
_CURRENCIES = {
    "$": pattern(r"(?i) \$ | \bUSD\b | \bdoll?ar | \bdólar"),
    "€": pattern(r"(?i) € | \bEUR\b | \beuros?\b"),
    "£": pattern(r"(?i) £ | \bGBP\b | \bpound | \bpfund | \blivres?\b | \blire\b | \blibras?\b"),
}
_SPELT_OUT = 20  # a number up to this may have become a word


def changed_numbers(source: str, translation: str) -> list[Span]:
    """The source's numbers that the translation lacks."""
    numbers = list(_NUMBER.finditer(source))
    if not numbers:
        return []
    written = [number[0] for number in _NUMBER.finditer(translation)]
    # `5 100` is one number or two.
    found = {v for n in written for part in (n, *_SPACE.split(n)) for v in _values(part)}
    expected = {value for number in numbers for value in _values(number[0])}
    invented = any(not set(_values(number)) <= expected for number in written)
    clock = _TWELVE_HOURS.search(source) or _TWELVE_HOURS.search(translation)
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

    return [number.span() for number in numbers if not is_there(number[0])]


def changed_currency(source: str, translation: str) -> bool:
    """Whether pounds have become euros, as they often do between English and German."""
    if not any(sign in source for sign in _CURRENCIES):
        return False
    before, after = (
        {sign for sign, written in _CURRENCIES.items() if written.search(text)}
        for text in (source, translation)
    )
    return bool(after - before)


def _values(number: str) -> list[str]:
    """`1,200.05` and `1.200,05` are both 1200 and 05. The zeros of `8:00` are left out."""
    if not number.isascii():
        number = "".join(str(unicodedata.digit(c)) if c.isdigit() else c for c in number)
    whole, *rest = _DIGITS.findall(_THOUSANDS.sub("", number))
    return [whole.lstrip("0") or "0", *(part for part in rest if part.strip("0"))]


def _significant(number: str) -> str:
    return "".join(_values(number)).strip("0")
