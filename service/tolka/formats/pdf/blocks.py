"""Joins a page's lines into blocks: paragraphs, headings, list items, cells and captions.

The main sign that a line goes on in the next is that it is full: the next one's first word would
not have fitted. Distances are in ems.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from statistics import median

import numpy as np

from tolka.formats.pdf.bands import Bands
from tolka.formats.pdf.geometry import Box, Boxes, as_array, union
from tolka.formats.pdf.lines import Line, by_level
from tolka.formats.pdf.page import Piece
from tolka.text.words import IDEOGRAPH, has_ideographs, pattern

_SINGLE_SPACING = 1.75  # the most from one baseline to the next
_DOUBLE_SPACING = 2.6
LONG = 14  # a line of running text is at least so wide
_LONGEST_NAME = 24  # a wider line is no name and no address, whatever its words
_INDENT = 0.6
_SPACE = 0.3
_NEIGHBOURS = 5  # lines above and below that show how wide a column is
_BULLET_REACH = 2.5  # from a bullet to its text
_HEADING = 1.15  # times the page's usual size
_NEARLY_FULL = 0.7  # of a column; enough where the words show that a sentence goes on

_ENDS_SENTENCE = pattern(r"""[.!?:。！？：] [\p{Pe}\p{Pf}"'\d]* $""")
_OPEN_END = pattern(r"""
    (?: \p{L} [\-\u00ad‐] | [，、&] | \ (?: \p{Ll}{2} | and|the|for|with|und|der|die|des|les ) ) $
""")
_OPEN_START = pattern(r"(?! \S*@ | https?: | www\. ) [\p{Ll}\p{Hiragana}]")
_LABEL = pattern(r"\p{L} [\p{L}.\-/]* (?: \ \S+ ){0,2}? \ ? (?: : (?!\S) | ： )")
_FIGURE = pattern(r"\P{L}* \d \P{L}*")
_UNSPACED_NUMBER = pattern(r"[\d一二三四五六七八九十]{1,2} 、 | [（(] [一二三四五六七八九十] [）)]")
_IDEOGRAPH = pattern(IDEOGRAPH)


@dataclass(eq=False)
class Block:
    lines: list[Line]
    marker: list[Piece] = field(default_factory=list)  # a bullet or a number, which stays
    is_item: bool = False
    is_full: bool = False  # its last line, so it may go on in another column

    @cached_property
    def box(self) -> Box:
        return union(line.box for line in self.lines)

    @property
    def is_running_text(self) -> bool:
        return len(self.lines) > 1 and any(map(_is_long, self.lines))


def ends_sentence(text: str) -> bool:
    return bool(_ENDS_SENTENCE.search(text[-8:]))


def find_blocks(lines: Sequence[Line], rules: Bands, drawings: Boxes) -> list[Block]:
    page = _Page(lines, rules, drawings)
    return [block for stack in page.stacks() for block in page.blocks(stack)]


def _distance(above: Line, below: Line) -> float:
    return (above.main.baseline - below.main.baseline) / above.main.size


def _is_same_size(above: Line, below: Line) -> bool:
    """OCR only guesses at sizes."""
    return abs(above.main.size / below.main.size - 1) < (0.2 if below.main.is_invisible else 0.07)


def _is_long(line: Line) -> bool:
    return line.box.width > LONG * line.main.size


def _is_bold(line: Line) -> bool | None:
    """None if it is in part."""
    weights = {p.font.style.is_bold or p.is_stroked for p in line.pieces if p.text.isalpha()}
    return weights.pop() if len(weights) == 1 else None


def _is_wordy(line: Line) -> bool:
    return sum(bool(_OPEN_START.match(word[0].text)) for word in line.words) > 2


def _is_prose(line: Line) -> bool:
    """And not a name or a line of an address."""
    is_wide = line.box.width > _LONGEST_NAME * line.main.size
    return _is_long(line) and (is_wide or _is_wordy(line) or has_ideographs(line.text[-2:]))


def _runs_on(above: Line, below: Line) -> bool:
    """Whether the words show it."""
    text = above.text
    if text.endswith(",") and (len(above.words) > 3 or text.count(",") > 1):  # and is no greeting
        return True
    if ends_sentence(text) and not text.endswith(":"):
        return False
    is_entry = len(above.words) == 1 and text.islower() and not _is_long(above)
    return bool(_OPEN_END.search(text[-6:]) or (_OPEN_START.match(below.text) and not is_entry))


class _LineEnd:
    """What the lines of a stack show about the end of one of them."""

    def __init__(self, stack: Sequence[Line], index: int, run_on: Sequence[bool]) -> None:
        start, stop = max(index - _NEIGHBOURS, 0), index + _NEIGHBOURS
        self.above, self.below = above, below = stack[index], stack[index + 1]
        self.near, self.size = near, size = stack[start : stop + 1], below.main.size
        self.widest = max(each.box.width for each in near)
        self.shift = (below.box.left - above.box.left) / size
        self.is_centred = abs(above.box.middle - below.box.middle) < 0.3 * size
        self.has_ended, self.runs_on = ends_sentence(above.text), run_on[index]
        self.is_long = _is_long(above)
        others = (each.box.right for each in near if each is not above and not each.is_code)
        self.is_justified = self.is_long and above.box.width > _NEARLY_FULL * self.widest
        self.is_justified &= any(abs(x - above.box.right) < 0.06 * size for x in others)
        self.flows = sum(run_on[start:stop]) > max(1, (len(near) - 1) / 2)  # most lines run on
        self.any_runs_on = any(run_on[start:stop])
        self.is_in_prose = self.is_long and (self.runs_on or self.flows)

    @property
    def next_word(self) -> float:
        """Its width. An ideograph may have to take the punctuation after it along."""
        word = self.below.words[0]
        if _IDEOGRAPH.match(self.below.text):
            return (2 + _SPACE) * self.size
        return word[-1].right - word[0].left + _SPACE * self.size


class _Page:
    def __init__(self, lines: Sequence[Line], rules: Bands, drawings: Boxes) -> None:
        self._lines, self._rules = lines, rules
        self._boxes = Bands(as_array(line.box for line in lines))
        self._sizes = np.array([line.main.size for line in lines])
        letters: Counter[float] = Counter()
        for line in lines:
            letters[round(line.main.size, 1)] += len(line.text)
        [(self._usual_size, _)] = letters.most_common(1)
        self._is_typewritten = sum(line.is_code for line in lines) > 0.9 * len(lines)
        self._above = self._stacked()
        beside = [pair for level in by_level(lines) for pair in pairwise(level)]
        self._before_figure = {left for left, right in beside if _FIGURE.fullmatch(right.text)}
        # Columns may be painted row by row, as tables are.
        running_on = {line for line, above in self._above.items() if _runs_on(above, line)}
        self._beside_prose = {right for left, right in beside if left in running_on}
        sides = np.sort(drawings[:, 2:] - drawings[:, :2])
        dots = drawings[(sides[:, 0] > 2) & (sides[:, 1] < np.minimum(1.5 * sides[:, 0], 14))]
        self._bullets = Bands(as_array([*dots, *(line.box for line in lines if line.is_marker)]))

    def stacks(self) -> Iterator[list[Line]]:
        below = {above: line for line, above in self._above.items()}
        for line in self._lines:
            if line not in self._above:
                stack = [line]
                while stack[-1] in below:
                    stack.append(below[stack[-1]])
                yield stack

    def _stacked(self) -> dict[Line, Line]:
        """For a line, the one right above it, if that is of its size and no rule parts them."""
        pairs = [(line, self._neighbour(line, -1)) for line in self._lines]
        pairs_found = [(a, b) for a, b in pairs if b and self._neighbour(b, 1) is a]
        long = [_distance(a, b) for a, b in pairs_found if _is_long(a)]
        spacing = max(_SINGLE_SPACING, 1.1 * median(long or [0]))
        return {
            line: above
            for above, line in pairs_found
            if _distance(above, line) < spacing
            and _is_same_size(above, line)
            and not self._is_ruled(above, line)
        }

    def _neighbour(self, line: Line, up: int) -> Line | None:
        """The nearest. Of several side by side, the last one above or the first one below."""
        box, size = line.box, line.main.size
        numbers = self._boxes.around(box.grown(0, _DOUBLE_SPACING * size))
        left, bottom, right, _ = self._boxes.boxes[numbers].T
        distances = up * (bottom - box.bottom) / size
        near = (left < box.right) & (right > box.left)
        near &= (distances > 0.7) & (distances < _DOUBLE_SPACING)
        if not near.any():
            return None
        near &= distances < distances[near].min() + 0.3
        return self._lines[int(numbers[near][np.argmax(up * left[near])])]

    def _is_ruled(self, above: Line, below: Line) -> bool:
        """An underline does not count, since it ends with the words."""
        x, bottom = above.box.clipped(below.box).middle, below.box.top - 0.1 * below.main.size
        left, _, right, _ = self._rules.meeting(Box(x, bottom, x, above.main.baseline)).T
        return bool(((left < above.box.left - 1) | (right > above.box.right + 1)).any())

    def blocks(self, stack: list[Line]) -> Iterator[Block]:
        usual = median([_distance(*pair) for pair in pairwise(stack)] or [0])
        run_on = [_runs_on(*pair) for pair in pairwise(stack)]
        block = self._begin(stack[0])
        for index, line in enumerate(stack[1:]):
            if self._continues(block, _LineEnd(stack, index, run_on), usual):
                block.lines.append(line)
            else:
                yield block
                block = self._begin(line)
        if _is_long(last := stack[-1]):
            room = self._column(last, stack[-_NEIGHBOURS:]).right - last.box.right
            block.is_full = last.box.width > 4 * room
        yield block

    def _begin(self, line: Line) -> Block:
        if line.has_bullet or line.has_number:
            marker, rest = line.without_marker()
            return Block([rest], marker, is_item=True)
        return Block([line], is_item=self._follows_bullet(line))

    def _follows_bullet(self, line: Line) -> bool:
        """One that is drawn as a shape, or that a tab sets off."""
        left, size, y = line.box.left, line.main.size, line.main.baseline + 0.3 * line.main.size
        found = self._bullets.meeting(Box(left - _BULLET_REACH * size, y, left, y))
        return 0 < int((found[:, 2] < left).sum()) <= 2  # filled and outlined; more are a picture

    def _column(self, line: Line, near: Sequence[Line]) -> Box:
        """A few lines do not show their column's width, so then others that begin there count."""
        column, size = union(each.box for each in near), line.main.size
        if len(near) >= _NEIGHBOURS:
            return column
        numbers = self._boxes.around(column.grown(0, 40 * size))
        left, _, right, _ = self._boxes.boxes[numbers].T
        alike = (abs(left - column.left) < size / 2) & (abs(self._sizes[numbers] - size) < 0.3)
        usual = float(np.quantile(right[alike], 0.75)) if alike.any() else column.right
        return column._replace(right=max(column.right, usual))

    def _continues(self, block: Block, end: _LineEnd, usual: float) -> bool:
        """`usual` is the distance between the stack's lines."""
        above, below = end.above, end.below
        if self._begins_item(block, end):
            return False
        if _distance(above, below) > 1.2 * usual and not (end.is_long and end.runs_on):
            return False
        is_flush = abs(end.shift) < _INDENT
        if (above.is_code or below.is_code) and not self._is_typewritten:
            is_inline = end.is_justified or (end.is_in_prose and not block.lines[0].is_code)
            if not (is_inline and end.shift < _INDENT):
                return False
        is_restyled = {_is_bold(above), _is_bold(below)} == {True, False}
        if is_restyled and not (end.runs_on and (end.is_long or end.flows or _is_wordy(above))):
            return False
        is_indented = len(block.lines) > 1 or (end.shift > 0 and not end.is_justified)
        if end.has_ended and is_indented and not (is_flush or end.is_centred):
            return False  # a paragraph's first line, or that of an entry whose other lines hang
        return self._fills_cell(above, end.next_word) or self._is_full(end)

    def _begins_item(self, block: Block, end: _LineEnd) -> bool:
        """Or a row of a table, or of a form."""
        above, below = end.above, end.below
        if above.leader or below.has_bullet or _UNSPACED_NUMBER.match(below.text):
            return True
        if below.is_marker or self._follows_bullet(below):
            is_caption = end.is_centred and abs(end.shift) > 0.1 and end.runs_on  # beside an icon
            return not (is_caption or (end.is_justified and (end.runs_on or below.is_marker)))
        if below.has_number and (end.has_ended or block.is_item or not end.is_long):
            is_in_line = abs(below.box.left - block.lines[-1].box.left) < 0.3 * end.size
            is_within = block.is_item and is_in_line and end.is_justified
            return end.has_ended or not is_within
        is_field = _LABEL.match(above.text) or not (end.runs_on or _is_prose(above))
        if is_field and _LABEL.match(below.text):
            return not (end.is_justified or (end.is_long and end.flows))
        if {above, below} <= self._before_figure:
            return not (end.is_in_prose or end.is_justified)
        is_cell = below.follows_tab and not (end.is_long and below in self._beside_prose)
        return is_cell and not (end.is_in_prose or _OPEN_END.search(above.text[-6:]))

    def _is_full(self, end: _LineEnd) -> bool:
        """The widest line of a stack always seems so, and then its words must tell."""
        above, below, size = end.above, end.below, end.size
        is_in_line = abs(end.shift) < _INDENT or abs(above.box.right - below.box.right) < 0.3 * size
        if not (is_in_line or end.is_centred or end.is_long):
            return end.runs_on and abs(end.shift) < 3
        if end.is_justified:
            return True
        column = self._column(above, end.near)
        used = above.box.width if end.is_centred else above.box.right - column.left
        if end.runs_on:
            return used + end.next_word > _NEARLY_FULL * end.widest or self._meets_picture(end)
        if (
            size > _HEADING * self._usual_size
            and not end.has_ended
            and _is_one_heading(above, below)
        ):
            return above.box.width + end.next_word > 0.8 * below.box.width
        if len(end.near) > 2 and all(ends_sentence(each.text) for each in end.near):
            return False  # a sentence to a line
        is_wrapped = end.flows or (end.is_long and any(map(_is_prose, end.near)))
        is_wrapped |= end.any_runs_on and (end.is_long or _is_wordy(above))
        return is_wrapped and used + end.next_word > column.width - 0.3 * size

    def _meets_picture(self, end: _LineEnd) -> bool:
        """Lines beside a picture are shorter than the rest, but as wide as one another."""
        others = (each.box.right for each in end.near if each is not end.above)
        return end.is_long and any(abs(x - end.above.box.right) < end.next_word for x in others)

    def _fills_cell(self, line: Line, needed: float) -> bool:
        box, size = line.box, line.main.size
        y, reach = line.main.baseline + 0.3 * size, needed + size
        walls = self._rules.meeting(Box(box.left - reach, y, box.right + reach, y))
        left, right = walls[walls[:, 2] <= box.left, 2], walls[walls[:, 0] >= box.right, 0]
        return bool(len(left) and len(right)) and right.min() - left.max() < box.width + reach


def _is_one_heading(above: Line, below: Line) -> bool:
    """An address may be large too, but it has numbers."""
    has_number = any(word[0].text[:1].isdecimal() for word in (above.words[-1], *below.words))
    return above.main.paint == below.main.paint and len(above.words) > 1 and not has_number
