"""Puts a page's blocks in the order of reading."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from itertools import pairwise

from tolka.formats.pdf.blocks import Block

_Range = tuple[float, float]


def in_reading_order(blocks: Sequence[Block]) -> list[Block]:
    """That of painting, unless the running text shows it to be another."""
    painted = sorted(blocks, key=lambda block: block.lines[0].order)
    running = [block for block in painted if block.is_running_text]
    return (
        _by_position(painted) if any(_goes_back(*each) for each in pairwise(running)) else painted
    )


def _goes_back(block: Block, following: Block) -> bool:
    is_row_by_row = following.lines[0].order < block.lines[-1].order
    is_below, is_beside = following.box.top < block.box.top, following.box.left > block.box.middle
    return is_row_by_row or not (is_below or is_beside)


def _by_position(blocks: list[Block]) -> list[Block]:
    """Cuts between columns, or else between what does not share its columns."""
    parts = _apart(blocks, [each.box[::2] for each in blocks])
    if len(parts) == 1:
        parts, columns = [], list[_Range]()
        for row in reversed(_apart(blocks, [each.box[1::2] for each in blocks])):
            own = _merged(each.box[::2] for each in row)
            if len(columns) > 1 and len(shared := _merged(columns + own)) > 1:
                parts[-1], columns = parts[-1] + row, shared
            else:
                parts, columns = [*parts, row], own
    return blocks if len(parts) == 1 else [each for part in parts for each in _by_position(part)]


def _apart(blocks: list[Block], ranges: Sequence[_Range]) -> list[list[Block]]:
    """The groups that gaps part along one axis, from low to high."""
    starts = [start for start, _ in _merged(ranges)]
    groups: list[list[Block]] = [[] for _ in starts]
    for block, (start, _) in zip(blocks, ranges, strict=True):
        groups[bisect(starts, start) - 1].append(block)
    return groups


def _merged(ranges: Iterable[_Range]) -> list[_Range]:
    merged: list[_Range] = []
    for start, end in sorted(ranges):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
