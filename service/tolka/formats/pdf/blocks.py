"""Joins a page's lines into blocks: paragraphs, headings, list items, cells and captions.

The main sign that a line goes on in the next is that it is full: the next one's first word would
not have fitted. Distances are in ems.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

import numpy as np

from tolka.formats.pdf.geometry import Box, Boxes, as_array, meeting, union
from tolka.formats.pdf.lines import Line
from tolka.formats.pdf.page import Piece
from tolka.text.words import IDEOGRAPH, pattern

_SINGLE_SPACING = 1.75  # the most from one baseline to the next
_DOUBLE_SPACING = 2.6
_LONG = 14  # a line of running text is at least so wide
_INDENT = 0.6
_NEIGHBOURS = 5  # lines above and below that show how wide a column is
_ENDS_SENTENCE = pattern(r"""[.!?:。！？：] [\p{Pe}\p{Pf}"'\d]* $""")
_RUNS_ON = pattern(r"(?: \p{L} [\-\u00ad‐] | [,，、&] ) $")
_IDEOGRAPH = pattern(IDEOGRAPH)


@dataclass(eq=False)
class Block:
    lines: list[Line]
    marker: list[Piece] = field(default_factory=list)  # a bullet or a number, which stays
    is_full: bool = False  # its last line, so it may go on in another column

    @property
    def box(self) -> Box:
        return union(line.box for line in self.lines)


def ends_sentence(text: str) -> bool:
    return bool(_ENDS_SENTENCE.search(text[-8:]))


def find_blocks(lines: Sequence[Line], rules: Boxes) -> list[Block]:
    """In the order of painting, which is the order of reading in nearly all files."""
    page = _Page(lines, rules)
    blocks = [block for stack in page.stacks() for block in page.blocks(stack)]
    return sorted(blocks, key=lambda block: block.lines[0].words[0][0].order)


def _distance(above: Line, below: Line) -> float:
    return (above.main.baseline - below.main.baseline) / above.main.size


def _first_word_width(line: Line) -> float:
    word = line.words[0]
    return line.main.size if _IDEOGRAPH.match(line.text) else word[-1].right - word[0].left


def _is_bold(line: Line) -> bool | None:
    """None if it is in part."""
    weights = {p.font.style.is_bold or p.is_stroked for p in line.pieces if p.text.isalpha()}
    return weights.pop() if len(weights) == 1 else None


def _is_code(line: Line) -> bool:
    return all(each.font.style.is_fixed_width for each in line.pieces)


class _Page:
    def __init__(self, lines: Sequence[Line], rules: Boxes) -> None:
        self._lines, self._rules = lines, rules
        self._boxes = as_array(line.box for line in lines)
        self._sizes = np.array([line.main.size for line in lines])
        letters: Counter[float] = Counter()
        for line in lines:
            letters[round(line.main.size, 1)] += len(line.text)
        [(self._usual_size, _)] = letters.most_common(1)
        self._is_typewritten = sum(map(_is_code, lines)) > 0.9 * len(lines)

    def stacks(self) -> Iterator[list[Line]]:
        """Lines of one size, each right under the last, with no rule between them."""
        pairs = [(line, self._neighbour(line, -1)) for line in self._lines]
        pairs_found = [(a, b) for a, b in pairs if b and self._neighbour(b, 1) is a]
        long = [_distance(a, b) for a, b in pairs_found if a.box.width > _LONG * a.main.size]
        spacing = max(_SINGLE_SPACING, 1.1 * median(long or [0]))
        below = {
            above: line
            for above, line in pairs_found
            if _distance(above, line) < spacing
            and abs(above.main.size / line.main.size - 1) < 0.07
            and not self._is_ruled(above, line)
        }
        continuing = set(below.values())
        for line in self._lines:
            if line not in continuing:
                stack = [line]
                while stack[-1] in below:
                    stack.append(below[stack[-1]])
                yield stack

    def _neighbour(self, line: Line, up: int) -> Line | None:
        """The nearest. Of several side by side, the last one above or the first one below."""
        box, size = line.box, line.main.size
        distances = up * (self._boxes[:, 1] - box.bottom) / size
        near = (self._boxes[:, 0] < box.right) & (self._boxes[:, 2] > box.left)
        near &= (distances > 0.7) & (distances < _DOUBLE_SPACING)
        if not near.any():
            return None
        level = np.flatnonzero(near & (distances < distances[near].min() + 0.3))
        return self._lines[int(level[np.argmax(up * self._boxes[level, 0])])]

    def _is_ruled(self, above: Line, below: Line) -> bool:
        """An underline does not count, since it ends with the words."""
        both = above.box.clipped(below.box)
        gap = Box(
            both.middle, below.box.top - 0.1 * below.main.size, both.middle, above.main.baseline
        )
        found = self._rules[meeting(self._rules, gap)]
        return bool(
            ((found[:, 0] < above.box.left - 1) | (found[:, 2] > above.box.right + 1)).any()
        )

    def blocks(self, stack: list[Line]) -> Iterator[Block]:
        usual = median([_distance(*pair) for pair in pairwise(stack)] or [0])
        block = self._begin(stack[0])
        for index, line in enumerate(stack[1:]):
            near = stack[max(index - _NEIGHBOURS, 0) : index + _NEIGHBOURS + 1]
            if self._continues(block, line, near, usual):
                block.lines.append(line)
            else:
                yield block
                block = self._begin(line)
        last = stack[-1]
        room = self._column(last, stack[-_NEIGHBOURS:]).right - last.box.right
        block.is_full = last.box.width > max(_LONG * last.main.size, 4 * room)
        yield block

    def _begin(self, line: Line) -> Block:
        if line.has_bullet or line.has_number:
            marker, rest = line.without_marker()
            return Block([rest], marker)
        return Block([line])

    def _column(self, line: Line, near: Sequence[Line]) -> Box:
        """A few lines do not show their column's width, so then others that begin there count."""
        column, size = union(each.box for each in near), line.main.size
        if len(near) >= _NEIGHBOURS:
            return column
        alike = (abs(self._boxes[:, 0] - column.left) < size / 2) & (abs(self._sizes - size) < 0.3)
        rights = self._boxes[alike, 2]
        return column._replace(
            right=max(column.right, np.quantile(rights, 0.75) if len(rights) else 0)
        )

    def _continues(self, block: Block, line: Line, near: list[Line], usual: float) -> bool:
        """`near` are the lines around, and `usual` is the distance between them."""
        above, size = block.lines[-1], line.main.size
        has_ended = ends_sentence(above.text)
        runs_on = bool(_RUNS_ON.search(above.text[-2:]))
        runs_on |= line.text[:1].islower() and not has_ended
        is_long = above.box.width > _LONG * size
        rights = (each.box.right for each in near if each is not above and not _is_code(each))
        is_justified = is_long and any(abs(x - above.box.right) < 0.06 * size for x in rights)
        shift = (line.box.left - above.box.left) / size

        # Signs of a new item, row, listing, heading or paragraph
        if above.leader or line.has_bullet:
            return False
        if line.has_number and (has_ended or block.marker or not is_long):
            return bool(block.marker) and abs(shift) < 0.3 and is_justified and not has_ended
        if (line.follows_tab or _distance(above, line) > 1.2 * usual) and not (is_long and runs_on):
            return False
        if not (self._is_typewritten or is_justified) and (_is_code(above) or _is_code(line)):
            return runs_on and is_long and not _is_code(block.lines[0]) and abs(shift) < _INDENT
        if {_is_bold(above), _is_bold(line)} == {True, False} and not runs_on:
            return False
        is_centred = abs(above.box.middle - line.box.middle) < 0.3 * size
        if abs(shift) > _INDENT and not is_centred:
            if has_ended and (len(block.lines) > 1 or (shift > 0 and not is_justified)):
                return False
            if not is_long and abs(above.box.right - line.box.right) > 0.3 * size:
                return runs_on and abs(shift) < 3

        # Would the next word have fitted?
        column, word = self._column(above, near), _first_word_width(line) + 0.3 * size
        needed = word + (above.box.width if is_centred else above.box.right - column.left)
        if self._fills_cell(above, word):
            return True
        if runs_on:
            return needed > 0.7 * max(each.box.width for each in near)
        if size > 1.15 * self._usual_size and not has_ended and above.main.paint == line.main.paint:
            return above.box.width + word > 0.8 * line.box.width and len(above.words) > 1
        return is_long and (is_justified or needed > column.width - 0.3 * size)

    def _fills_cell(self, line: Line, needed: float) -> bool:
        box, y = line.box, line.main.baseline + 0.3 * line.main.size
        walls = self._rules[meeting(self._rules, Box(box.left - needed, y, box.right + needed, y))]
        left, right = walls[walls[:, 2] <= box.left, 2], walls[walls[:, 0] >= box.right, 0]
        return (
            bool(len(left) and len(right))
            and right.min() - left.max() - line.main.size < box.width + needed
        )
