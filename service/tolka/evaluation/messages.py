"""Texts with their translations, without repeats and without the shortcut signs of menus."""

from collections.abc import Iterable
from typing import NamedTuple

from tolka.text.words import SPACED, pattern


class Message(NamedTuple):
    source: str
    target: str


# A word with the sign before a small letter or at its start, or Chinese and Japanese's `(_O)`.
_SHORTCUT = pattern(rf"(?P<added>\ ?[(（][_&~]\w[)）]) | {SPACED}*+[_&~]{SPACED}++(?!;)")
_IN_CAPITALS = pattern(r"\p{Lu}++[_&~]\p{Lu}++")  # R&D, MAX_SIZE
_LONGEST_LABEL = 80  # characters


def distinct_messages(pairs: Iterable[tuple[str, str]]) -> list[Message]:
    """Of several translations of a text the last counts, as it does in a memory."""
    found = dict(_without_shortcuts(source.strip(), target.strip()) for source, target in pairs)
    return [Message(*pair) for pair in found.items()]


def _without_shortcuts(source: str, target: str) -> tuple[str, str]:
    """`_Open` and `Ö_ffnen`, which no model sees as that. An identifier is the same in both."""
    for sign in "_&~":
        if source.count(sign) != 1 or target.count(sign) != 1 or len(source) > _LONGEST_LABEL:
            continue
        first, second = (
            next((found for found in _SHORTCUT.finditer(text) if sign in found[0]), None)
            for text in (source, target)
        )
        if not first or not second or first[0] == second[0] or _IN_CAPITALS.fullmatch(first[0]):
            continue
        source, target = (
            text.replace(found["added"] or sign, "")
            for text, found in ((source, first), (target, second))
        )
    return source, target
