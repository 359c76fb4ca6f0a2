"""Signs that stand between words, as in `Sign in / Sign up`. A model may drop one side."""

from itertools import pairwise

import regex

from tolka.results import Span
from tolka.text.draft import Draft
from tolka.text.words import OBJECT, WORD, pattern, trimmed

_SIGN = r"[/\\|<>+~·•›] | :: | [\-=]>"
_IN_PROSE = pattern(rf"\s (?: {_SIGN} )++ (?=\s)")
# A sentence may lose a dash to a comma. A label may not.
_IN_LABEL = pattern(rf"\s (?: {_SIGN} | [\-–—*=] | »(?<!«.*) )++ (?=\s)")
_LONGEST_ITEM = 5  # words

_NO_WORDS = rf"[^\p{{L}}{OBJECT}]*+"
_VALUES = rf"{_NO_WORDS} (?: {OBJECT}++ {_NO_WORDS} )++"
_COLON = r"\s?:\ ++"
_BETWEEN_VALUES = pattern(rf"""(?<={OBJECT}[\p{{Pe}}\p{{Pf}}"']?) {_COLON} (?=["'“‘]?{OBJECT})""")
_BY_OUTER_VALUE = pattern(rf"(?<=^{OBJECT}++) {_COLON} | (?<=\S) {_COLON} (?={_VALUES}$)")
_FIRST = pattern(rf"{OBJECT}++ \s? (?: :\s | ： )")
_LAST = pattern(rf".* (?: :\s | ： ) {_VALUES}$")
_VALUE_KINDS = ("kept", "name", "ordered")


def label_items(text: Draft) -> list[Span]:
    """The items of a menu, a breadcrumb or the like; none if this is a sentence."""
    plain = _plain(text)
    if plain.endswith((".", "!", "?", "。", "！", "？")) or not _IN_LABEL.search(plain):
        return []
    items = _parts(plain, in_label=True)
    are_short = all(len(WORD.findall(plain, *item)) <= _LONGEST_ITEM for item in items)
    return items if are_short and len(items) > 1 else []


def split_between_values(text: Draft) -> list[Span]:
    """`Cannot open %s: %s`, cut at its colon. A model would take `%s: %s` for one name."""
    return _split_at(_BETWEEN_VALUES, text) if ":" in text.text else []


def split_off_outer_values(text: Draft) -> list[Span]:
    """`%s: write failed: %s`, cut at each colon that has only values on one side."""
    return _split_at(_BY_OUTER_VALUE, text)


def moved_outer_value(source: Draft, translation: Draft) -> bool:
    """Whether a value that stood first or last, beyond a colon, has come among the words."""
    if not source.marks and OBJECT not in source.text:
        return False
    before, after = _with_values(source), _with_values(translation)
    return any(edge.match(before) and not edge.match(after) for edge in (_FIRST, _LAST))


def is_separator(sign: str) -> bool:
    return bool(_IN_LABEL.match(f" {sign} "))


def has_separators(text: Draft) -> bool:
    return bool(_IN_PROSE.search(_plain(text)) or label_items(text))


def lost_part(source: Draft, translation: Draft) -> bool:
    """Whether a separator is gone, and words with it. A `/` that has become `or` is no loss."""
    if not has_separators(source):
        return False
    in_label = bool(label_items(source))
    before, after = _plain(source), _plain(translation)
    has_fewer_parts = len(_parts(after, in_label)) < len(_parts(before, in_label))
    return has_fewer_parts and len(WORD.findall(after)) < len(WORD.findall(before))


def _with_values(text: Draft) -> str:
    """Placeholders, code and the like are values. A term or an ICU choice is words."""
    return text.blanked(lambda mark: OBJECT if mark.kind in _VALUE_KINDS else "w")


def _split_at(colons: regex.Pattern[str], text: Draft) -> list[Span]:
    cuts = [edge for colon in colons.finditer(_with_values(text)) for edge in colon.span()]
    return list(zip([0, *cuts[1::2]], [*cuts[::2], len(text.text)], strict=True)) if cuts else []


def _plain(text: Draft) -> str:
    """A protected symbol such as `→` separates too."""
    return text.blanked(lambda mark: "/" if mark.kind == "symbol" else OBJECT)


def _parts(text: str, in_label: bool) -> list[Span]:
    found = (_IN_LABEL if in_label else _IN_PROSE).finditer(f" {text} ")
    # The padding finds a sign at either end, and moves each match by one.
    gaps = [(0, 0), *((sign.start(), sign.end() - 1) for sign in found), (len(text), len(text))]
    parts = (trimmed(text, left[1], right[0]) for left, right in pairwise(gaps))
    return [(start, end) for start, end in parts if start < end]
