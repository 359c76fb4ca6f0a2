"""Pairs the paragraphs of a document with those of a translation, by length and by what they share.

This is Gale and Church's idea: a long paragraph has a long translation.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf, log

from tolka.formats.document import Document

# What translation leaves as it is: code, addresses, numbers and tags.
_LITERAL = re.compile(r"`[^`\n]++`|\]\([^\s)#]++|[0-9]++|<\w++")
_SIGNS = re.compile(r"</?\w++|[^\w\s]")
_STEM = re.compile(r"\b\w{4}")
_DENSE = re.compile("[\u2e80-\ud7af]")  # Chinese, Japanese, Korean: about three letters each
_UNPAIRED = 1.0  # the cost of a paragraph with no partner
_BAND = 30  # how far a pair may be from the diagonal, in paragraphs


@dataclass(frozen=True)
class Shape:
    length: int
    opening: tuple[str, ...]  # the markup before it, such as `##` or `<li`
    literals: frozenset[str]
    stems: frozenset[str]  # related languages share some, and all languages share names


def shapes(file: Document) -> list[Shape]:
    found, done = [], 0
    for unit in file.units:
        gap, done = file.text[done : unit.span[0]], unit.span[1]
        opening = tuple(_SIGNS.findall(gap.rpartition("\n")[2][-100:]))
        literals = frozenset(_LITERAL.findall(unit.text))
        stems = frozenset(_STEM.findall(unit.text.lower()))
        length = len(unit.text) + 2 * len(_DENSE.findall(unit.text))
        found.append(Shape(length, opening, literals, stems))
    return found


def pair(sources: Sequence[Shape | None], targets: Sequence[Shape]) -> list[tuple[int, int]]:
    """Indexes, both rising. None is a source whose text is no longer known."""
    rows, columns = len(sources), len(targets)
    if not rows or not columns:
        return []
    band = _BAND + min(abs(rows - columns), 10 * _BAND) + columns // rows
    steps: list[dict[int, tuple[int, int]]] = []  # the best last step to each cell
    above: dict[int, float] = {}
    for row in range(rows + 1):
        costs: dict[int, float] = {}
        steps.append({})
        middle = row * columns // rows
        for column in range(max(middle - band, 0), min(middle + band, columns) + 1):
            both = above.get(column - 1, inf)
            if both < inf:
                both += _cost(sources[row - 1], targets[column - 1])
            costs[column], steps[row][column] = min(
                (above.get(column, inf) + _UNPAIRED if row or column else 0, (1, 0)),
                (costs.get(column - 1, inf) + _UNPAIRED, (0, 1)),
                (both, (1, 1)),
            )
        above = costs

    pairs = []
    row, column = rows, columns
    while row and column:
        down, right = steps[row][column]
        row, column = row - down, column - right
        pairs += [(row, column)] * (down and right)
    return pairs[::-1]


def _cost(source: Shape | None, target: Shape) -> float:
    """Less than that of leaving both unpaired, so that order decides where nothing else does."""
    if source is None:
        return _UNPAIRED / 2
    cost = abs(log((source.length + 10) / (target.length + 10)))
    cost += source.opening != target.opening
    if literals := source.literals | target.literals:
        cost += 0.5 - len(source.literals & target.literals) / len(literals)
    cost -= 0.15 * min(len(source.stems & target.stems), 4)
    return min(cost, 1.9 * _UNPAIRED)
