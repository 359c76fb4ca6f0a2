"""The numbers and placeholders of a text, and how new ones are put into its translation."""

import re
import unicodedata
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from babel import Locale, UnknownLocaleError
from babel.numbers import get_decimal_symbol, get_group_symbol

from tolka.text.marking.icu import has_choice
from tolka.text.marking.protected import RULES
from tolka.text.numbers import NUMBER, TWELVE_HOURS, digit_groups
from tolka.text.words import OBJECT, SPACED, pattern

_RULES = {rule.name: rule.pattern for rule in RULES}
_NAMED = "brace_placeholder percent_placeholder dollar_variable template_code code"
_VALUE = pattern(rf"""(?=[\d%{{$\#<\[`{OBJECT}]) (?:
      %% (*SKIP)(*FAIL)
    | (?P<named> {_RULES["windows_variable"]} | <code>[^<]{{1,400}}+</code> | {OBJECT} )
    | (?P<unnamed> {_RULES["unnamed_placeholder"]} )
    | (?P<link> <a\ [^<>]{{1,400}}+> )
    | (?P<named> {" | ".join(_RULES[name] for name in _NAMED.split())} )
    | (?P<number> (?<!{SPACED}) (?: {NUMBER.pattern} ) ) )""")
_POSITION = re.compile(r"%(\d+)\$")
_FOLLOWING_LENGTH = 10  # characters after a number: enough for a suffix, `PM` or a word's start

_WITH_THOUSANDS = re.compile(r"\d{1,3}(\D)\d{3}(?:\1\d{3})*+(?:(?!\1)\D\d+)?")
_COUNTED_WORD = re.compile(r"\s[^\W\d]{3}")  # a shorter word is like `of`
_SUFFIX = re.compile(r"[^\W\d]*")
_LONGEST_COUNT = 15  # characters


@dataclass(frozen=True, slots=True)
class Value:
    start: int
    end: int
    text: str
    kind: str  # the name of its group in `_VALUE`
    following: str  # the text after it, which may have to agree with a number

    @property
    def identity(self) -> str:
        """What a translation keeps of it: `1,200.5` may become `1 200,5`, but not `12005`."""
        return ".".join(digit_groups(self.text)) if self.kind == "number" else self.text


def find_values(text: str) -> list[Value]:
    if has_choice(text):  # whose braces hold prose
        return []
    values = []
    for found in _VALUE.finditer(text):
        following = text[found.end() : found.end() + _FOLLOWING_LENGTH]
        values.append(Value(*found.span(), found[0], str(found.lastgroup), following))
    return values


def normalised(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def shape(text: str) -> str:
    """Texts that differ only in their values and their white space have the same shape."""
    if not has_choice(text):
        text = _VALUE.sub(lambda found: "<a>" if found["link"] else OBJECT, text)
    return normalised(text)


def replace_values(
    old: list[Value], new: list[Value], target: str, languages: tuple[str, str]
) -> list[tuple[Value, int, str]] | None:
    """Edits for `target`: a value there, the index of its new value, and how that is written.

    `old` are the values of the target's own source. None if the result might be wrong.
    """
    pairs = list(zip(old, new, strict=True))
    changed = {n for n, (a, b) in enumerate(pairs) if a.text != b.text or b.text == OBJECT}
    unnamed = {n for n, (a, b) in enumerate(pairs) if "unnamed" in (a.kind, b.kind)}
    if changed & unnamed:  # they count each other, so they are all written again
        changed |= unnamed
    places = _places(old, new, find_values(target) if changed else [])
    edits = []
    for index in changed:
        before, after = pairs[index]
        is_single = after.kind == "unnamed" or after.text == OBJECT
        if not places[index] or (is_single and len(places[index]) > 1):
            return None  # the translator spelt it out, converted it, or repeated it
        for place in places[index]:
            text = _written(after, before, place, languages)
            if text is None:
                return None
            edits.append((place, index, text))
    edits.sort(key=lambda edit: edit[0].start)
    order = [index for _, index, _ in edits if new[index].kind == "unnamed"]
    return edits if order == sorted(order) else None


def _written(new: Value, old: Value, place: Value, languages: tuple[str, str]) -> str | None:
    """`place` is `old` as the translator wrote it. None if the words there do not fit `new`."""
    if new.kind != "number":
        return new.text
    if old.kind != "number":
        return localised(new.text, ("", ""), languages)
    following = old.following, place.following
    if needs_other_words(old.text, new.text, following, old.start == 0, languages[1]):
        return None
    return localised(new.text, (old.text, place.text), languages)


def _places(
    old: list[Value], new: list[Value], found: list[Value]
) -> defaultdict[int, list[Value]]:
    """Where in the target each old value is, as far as that is certain."""
    indexes, written = defaultdict[str, list[int]](list), defaultdict[str, list[Value]](list)
    for index, value in enumerate(old):
        indexes[value.identity].append(index)
    printf = [n for n, value in enumerate(old) if value.kind == "unnamed" and value.text[0] == "%"]
    places = defaultdict[int, list[Value]](list)
    for value in found:
        position = _POSITION.match(value.text)
        if position and value.text not in indexes and 0 < int(position[1]) <= len(printf):
            places[printf[int(position[1]) - 1]].append(value)  # `%2$s` for the second `%s`
        else:
            written[value.identity].append(value)
    for identity, group in indexes.items():
        kind, there = old[group[0]].kind, written[identity]
        # Which `2` is which in a translation of `2 of 2` cannot be told.
        is_certain = kind == "unnamed" or len({new[index].text for index in group}) == 1
        if len(group) == 1 and kind != "number":
            places[group[0]] += there
        elif len(group) == len(there) and is_certain:
            for index, value in zip(group, there, strict=True):
                places[index].append(value)
    return places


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
