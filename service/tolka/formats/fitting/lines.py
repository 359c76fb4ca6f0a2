"""Where a line may end, and how words fill lines."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tolka.results import Span
from tolka.text.words import IDEOGRAPH, pattern

_NOT_FIRST = r"[\p{Pe}\p{Pf}\p{Po}\p{M}ーぁぃぅぇぉっゃゅょァィゥェォッャュョ々\ ]"  # in a line
_BREAK = pattern(rf"""
    (?<= [\ \n] ) (?! [\ ] | [:;!?»%] (?!\S) ) (?<! «\ )  # French keeps those with their word
    | (?<= \p{{L}}{{2}} [\-–—/] ) (?= \p{{L}}{{2}} )
    | (?<= [{IDEOGRAPH}，。、；：！？）」』] ) (?! {_NOT_FIRST} | \n )
    | (?<! [\p{{Ps}}\p{{Pi}}] ) (?= {IDEOGRAPH} ) (?! {_NOT_FIRST} )
""")
_TOLERANCE = 0.01


class Word(NamedTuple):
    width: float
    space: float  # after it, which the end of a line swallows


def breakable_spans(text: str) -> list[Span]:
    """The stretches that stay on one line, each with the spaces after it."""
    return list(pairwise(sorted({0, len(text), *(each.start() for each in _BREAK.finditer(text))})))


def fill_lines(
    words: Sequence[Word], room: Callable[[int], float]
) -> Iterator[tuple[range, float]]:
    """Each line's words and width. `room` is given a line's number from 0.

    A word that is too wide for its line has that line to itself.
    """
    start = number = 0
    while start < len(words):
        end, width, most = start + 1, words[start].width, room(number) + _TOLERANCE
        while end < len(words) and width + words[end - 1].space + words[end].width <= most:
            width += words[end - 1].space + words[end].width
            end += 1
        yield range(start, end), width
        start, number = end, number + 1
