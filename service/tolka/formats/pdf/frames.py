"""Where each block's translation may go: the block's own place, and the free room around it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Literal

import numpy as np

from tolka.formats.pdf.bands import Bands
from tolka.formats.pdf.blocks import Block
from tolka.formats.pdf.geometry import Box, Boxes, as_array, containing, meeting, union

Alignment = Literal["left", "centre", "right", "justified"]

_LEADING = 1.17  # ems, for a block of one line
_LEVEL = 0.8  # points, within which two edges are in line
_PADDING = 2  # points, to a rule or a picture
_MARGIN = 40  # points; text may come this near to the page's edge, or as near as other text does
_KEPT_GAP = 0.6  # ems below a block, at most
_DEEPEST = 8  # ems that a block may grow down, besides its own height
_SIGHT = 40  # ems above and below, in which other blocks show how one is aligned


@dataclass(frozen=True, slots=True)
class Frame:
    """Upright. Its room is clear of all that is on the source's page."""

    box: Box  # of the source's lines
    baseline: float  # of the first
    size: float
    leading: float
    alignment: Alignment
    indent: float  # of the first line; negative if the others hang
    left: float  # of the room
    right: float
    bottom: float  # for the box's own width
    wide_bottom: float  # for the room's
    notches: Sequence[Box] = ()  # what the lines go around, such as a picture


class _Obstacles:
    """Those of one block. What lies under its text is none."""

    def __init__(self, block: Block, text: Boxes, drawings: Boxes, bounds: Box) -> None:
        self._box, self._size = block.box, block.lines[0].main.size
        self._core = core = self._box.grown(-0.2 * self._size, -0.3 * self._size)
        for each in drawings[containing(drawings, core)]:  # such as a cell's shading
            bounds = bounds.clipped(Box(*each).grown(-_PADDING, -_PADDING / 2))
        boxes = np.vstack([text, drawings])
        is_inside = meeting(boxes, core)
        notches = boxes[is_inside]
        for own in [line.box for line in block.lines] + [piece.box for piece in block.marker]:
            notches = notches[~meeting(notches, own.grown(-0.1 * self._size, -0.3 * own.height))]
        self.notches = [Box(*each) for each in notches.tolist()]
        self.notches += self._strays(block, text[is_inside[: len(text)]])
        self._bounds, self._boxes = bounds, boxes[~is_inside]
        self._is_text = np.flatnonzero(~is_inside) < len(text)

    def _strays(self, block: Block, inside: Boxes) -> list[Box]:
        """Small text that touches the block's lines and is no part of them, as an accent may be."""
        own = {line.box for line in block.lines}
        start = block.lines[0].box.left if block.marker else -np.inf
        boxes = (Box(*each) for each in inside.tolist())
        small = (b for b in boxes if b.height < 1.3 * self._size and b.width < self._box.width / 2)
        return [box for box in small if box not in own and box.middle > start]

    def sides(self, is_padded: bool) -> tuple[float, float]:
        left, bottom, right, top = self._boxes.T
        core, gap = self._core, is_padded * np.where(self._is_text, 0.7 * self._size, _PADDING)
        level = (bottom < core.top) & (top > core.bottom)
        start = (right + gap)[level & (right <= core.left)].max(initial=self._bounds.left)
        end = (left - gap)[level & (left >= core.right)].min(initial=self._bounds.right)
        return min(float(start), self._box.left), max(float(end), self._box.right)

    def bottom(self, start: float, end: float) -> float:
        """Some of the gap to what is below stays, since it sets things apart."""
        left, _, right, top = self._boxes.T
        below = (top <= self._core.bottom) & (left < end - 1) & (right > start + 1)
        gap = self._box.bottom - float(top[below].max(initial=self._bounds.bottom))
        return self._box.bottom - max(gap - min(gap / 2, _KEPT_GAP * self._size), 0)


class Surroundings:
    """Of one direction of one page."""

    def __init__(
        self, page: Box, blocks: Sequence[Block], text: Sequence[Box], drawings: Boxes
    ) -> None:
        """`text` is all text, of any direction. `drawings` has form fields too."""
        self._page, self._drawings, self._text = page, Bands(drawings), Bands(as_array(text))
        self._blocks = Bands(as_array(block.box for block in blocks))
        used = union(text)
        right = max(used.right, page.right - max(used.left - page.left, _MARGIN))
        self._margins = Box(used.left, min(used.bottom, page.bottom + _MARGIN), right, page.top)

    def frame(self, block: Block, moved: set[int]) -> Frame:
        """The `moved` drawings go with the block's words."""
        lines, box, size = block.lines, block.box, block.lines[0].main.size
        obstacles = self._obstacles(block, moved)
        if len(lines) > 1:
            alignment = self._alignment_of_lines([line.box for line in lines], size)
        elif block.is_item or lines[0].leader:
            alignment = "left"
        else:
            alignment = self._alignment_of_one(box, size, *obstacles.sides(is_padded=False))

        (left, right), leader = obstacles.sides(is_padded=True), lines[-1].leader
        if leader:
            left, right = box.left, max(leader[-1].right - size, box.right)
        elif alignment == "centre":
            more = min(box.left - left, right - box.right)
            left, right = box.left - more, box.right + more
        elif alignment == "left":
            left, right = box.left, min(right, self._column_end(box, size))
        else:
            left, right = left if alignment == "right" else box.left, box.right

        baselines = [line.main.baseline for line in lines]
        has_indent = len(lines) > 1 and alignment in ("left", "justified")
        return Frame(
            box=box,
            baseline=baselines[0],
            size=size,
            leading=median([a - b for a, b in pairwise(baselines)] or [_LEADING * size]),
            alignment=alignment,
            indent=lines[0].box.left - min(x.box.left for x in lines[1:]) if has_indent else 0,
            left=left,
            right=right,
            bottom=box.bottom if leader else obstacles.bottom(box.left, box.right),
            wide_bottom=box.bottom if leader else obstacles.bottom(left, right),
            notches=obstacles.notches,
        )

    def _obstacles(self, block: Block, moved: set[int]) -> _Obstacles:
        box = block.box
        reach = box._replace(bottom=box.bottom - box.height - _DEEPEST * block.lines[0].main.size)
        numbers = self._drawings.around(reach)
        drawings = self._drawings.boxes[np.setdiff1d(numbers, list(moved)) if moved else numbers]
        bounds = self._margins._replace(bottom=max(self._margins.bottom, reach.bottom))
        return _Obstacles(block, self._text.near(reach), drawings, bounds)

    def _column_end(self, box: Box, size: float) -> float:
        """Where a column's text ends, if the block is in one. Its neighbour may be shorter."""
        left, bottom, right, top = self._blocks.near(box.grown(0, _SIGHT * size)).T
        is_body = (top - bottom > 3 * size) & (right - left > 12 * size)
        column = is_body & (abs(left - box.left) < 3 * size) & (right > box.right - _LEVEL)
        return max(float(right[column].max()), box.right) if column.any() else np.inf

    def _alignment_of_lines(self, boxes: Sequence[Box], size: float) -> Alignment:
        lefts, _, rights, _ = as_array(boxes).T
        if np.ptp(lefts) > _LEVEL and np.ptp(lefts + rights) / 2 < 0.16 * size:
            return "centre"
        # An indent, a drop cap or a picture leaves the other lines in line.
        is_ragged = np.ptp(lefts) > 4 * size
        if len(boxes) > 2:
            is_ragged = (abs(np.diff(lefts[1:])) > _LEVEL).mean() > 0.5
        if is_ragged and np.ptp(rights) < _LEVEL:
            return "right"
        is_flush = np.ptp(rights[:-1]) < 0.3 * size and boxes[0].width > 10 * size
        others = self._text.near(boxes[0].grown(0, _SIGHT * size))
        is_shown = len(boxes) > 2 or (abs(others[:, 2] - rights[0]) < 0.1).sum() > 2
        return "justified" if is_flush and is_shown else "left"

    def _alignment_of_one(self, box: Box, size: float, start: float, end: float) -> Alignment:
        """One line shows nothing by itself, so count what it is in line with."""
        left, _, right, _ = self._blocks.near(box.grown(0, _SIGHT * size)).T
        differs = abs(right - left - box.width) > 2
        left, right = left[differs], right[differs]
        lefts = (abs(left - box.left) < _LEVEL).sum()
        middles = (abs((left + right) / 2 - box.middle) < _LEVEL).sum()
        is_outermost = box.left == self._margins.left
        is_central = any(abs(x - box.middle) < 2 for x in ((start + end) / 2, self._page.middle))
        if is_central and (is_outermost or box.left - start > 0.8 * size):
            middles += 2
        if middles > lefts + is_outermost:
            return "centre"
        is_at_end = end - box.right < size or (abs(right - box.right) < _LEVEL).any()
        is_free = not lefts and box.left - start > size
        return "right" if is_at_end and is_free and box.width < 20 * size else "left"
