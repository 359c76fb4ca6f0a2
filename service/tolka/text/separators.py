"""Signs that stand between words, as in `Sign in / Sign up`. A model may drop one side."""

from itertools import pairwise

from tolka.results import Span
from tolka.text.draft import Draft
from tolka.text.words import OBJECT, WORD, pattern, trimmed

_SIGN = r"[/\\|<>+~·•›] | :: | [\-=]>"
_IN_PROSE = pattern(rf"\s (?: {_SIGN} )++ (?=\s)")
# A sentence may lose a dash to a comma. A label may not.
_IN_LABEL = pattern(rf"\s (?: {_SIGN} | [\-–—*=] | »(?<!«.*) )++ (?=\s)")
_LONGEST_ITEM = 5  # words


def label_items(text: Draft) -> list[Span]:
    """The items of a menu, a breadcrumb or the like; none if this is a sentence."""
    plain = _plain(text)
    if plain.endswith((".", "!", "?", "。", "！", "？")) or not _IN_LABEL.search(plain):
        return []
    items = _parts(plain, in_label=True)
    are_short = all(len(WORD.findall(plain, *item)) <= _LONGEST_ITEM for item in items)
    return items if are_short and len(items) > 1 else []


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


def _plain(text: Draft) -> str:
    """A protected symbol such as `→` separates too."""
    return text.blanked(lambda mark: "/" if mark.kind == "symbol" else OBJECT)


def _parts(text: str, in_label: bool) -> list[Span]:
    found = (_IN_LABEL if in_label else _IN_PROSE).finditer(f" {text} ")
    # The padding finds a sign at either end, and moves each match by one.
    gaps = [(0, 0), *((sign.start(), sign.end() - 1) for sign in found), (len(text), len(text))]
    parts = (trimmed(text, left[1], right[0]) for left, right in pairwise(gaps))
    return [(start, end) for start, end in parts if start < end]
