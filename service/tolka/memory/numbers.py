"""A new number in an old translation: how it is written, and whether the words still fit."""

import re
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache

from babel import Locale, UnknownLocaleError
from babel.numbers import get_decimal_symbol, get_group_symbol

from tolka.text.numbers import TWELVE_HOURS, digit_groups

_WITH_THOUSANDS = re.compile(r"\d{1,3}(\D)\d{3}(?:\1\d{3})*+(?:(?!\1)\D\d+)?")
_COUNTED_WORD = re.compile(r"\s[^\W\d]{3}")  # a shorter word is like `of`
_SUFFIX = re.compile(r"[^\W\d]*")
_LONGEST_COUNT = 15  # characters


def localised(number: str, example: tuple[str, str], languages: tuple[str, str]) -> str:
    """`example` is the entry's own number, in its source and in its translation.

    `2.5` may be a version, so its point changes only if the example shows that. `1,200` is
    an amount, and changes unless the example keeps such a comma.
    """
    was, became, needed = (re.findall(r"\D", each) for each in (*example, number))
    if was == became and (set(needed) <= set(was) or not _WITH_THOUSANDS.fullmatch(number)):
        return number
    source, target = map(_locale, languages)
    signs = {read(source): read(target) for read in (get_group_symbol, get_decimal_symbol)}
    if was != became and len(was) == len(became):
        signs |= dict(zip(was, became, strict=True))
    return "".join(signs.get(character, character) for character in number)


def needs_other_words(
    old: str, new: str, following: tuple[str, str], is_first: bool, language: str
) -> bool:
    """`following` is the text after the old number, in the source and in the translation.

    `is_first` says that the source starts with the number.
    """
    before, after = _amount(old), _amount(new)
    if before is None or after is None:
        return False
    locale = _locale(language)

    # `12 PM` is `12 Uhr`, but `3 PM` is not `3 Uhr`. The pattern needs a digit before `PM`.
    clocks = {bool(TWELVE_HOURS.match(f"1{text}")) for text in following}
    if len(clocks) > 1 and max(before, after) >= 12:
        return True

    # `21st` is `21ème`, but `1st` is `1er`. A unit such as `px` is the same in both.
    source_suffix, suffix = (_SUFFIX.findall(text)[0] for text in following)
    if suffix and suffix != source_suffix:
        return locale.ordinal_form(before) != locale.ordinal_form(after)

    # Polish has `2 pliki` and `5 plików`, and French `1 choisi` and `2 choisis`.
    is_label = not is_first and bool({before, after} & {0, 1})  # `Order 1 has` counts nothing
    is_count = bool(_COUNTED_WORD.match(following[1])) and not is_label
    return is_count and locale.plural_form(before) != locale.plural_form(after)


def _amount(number: str) -> Decimal | None:
    """None for a date, a version or a serial number."""
    groups = digit_groups(number)
    is_amount = len(groups) <= 2 and len(number) <= _LONGEST_COUNT
    return Decimal(".".join(groups)) if is_amount else None


@lru_cache(maxsize=256)
def _locale(tag: str) -> Locale:
    with suppress(UnknownLocaleError, ValueError):
        return Locale.parse(tag, sep="-")
    return Locale("en")
