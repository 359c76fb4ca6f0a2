"""The ways in which measured words can be laid out in a frame."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tolka.formats.fitting.lines import Word, fill_lines
from tolka.formats.pdf.frames import Frame
from tolka.formats.pdf.geometry import Box
from tolka.formats.pdf.page import ASCENT, DESCENT

SMALLEST_SCALE = 0.6  # of the source's size
_SCALES = [round(1 - 0.025 * step, 3) for step in range(round((1 - SMALLEST_SCALE) / 0.025) + 1)]
_FEW_LINES = 3  # the width of a shorter block says little of what was meant
_TOLERANCE = 0.02  # points


class PlacedLine(NamedTuple):
    words: range
    left: float
    width: float
    spare: float  # of its room
    baseline: float


class Layout(NamedTuple):
    scale: float
    size: float
    lines: list[PlacedLine]
    fits: bool

    @property
    def boxes(self) -> list[Box]:
        down, up = DESCENT * self.size, ASCENT * self.size
        return [
            Box(x.left, x.baseline - down, x.left + x.width, x.baseline + up) for x in self.lines
        ]


class _Room(NamedTuple):
    left: float
    right: float
    bottom: float


def layouts(
    frame: Frame, words: Sequence[Word], tightest: float, largest: float
) -> Iterator[Layout]:
    """From the best to the worst: free room first, then tighter lines, then smaller text.

    `tightest` is a leading in points, and `largest` a scale.
    """
    own = _Room(frame.box.left, frame.box.right, frame.bottom)
    wide = _Room(frame.left, frame.right, frame.wide_bottom)
    rooms = [wide, own] if frame.box.height < _FEW_LINES * frame.leading else [own, wide]
    if frame.right - frame.left - frame.box.width < 0.5:
        rooms = [wide]
    for scale in (each for each in _SCALES if each <= largest):
        yield from (_layout(frame, words, room, scale, tightest) for room in rooms)
    yield _layout(frame, words, wide, SMALLEST_SCALE, tightest)  # the least bad


def _layout(
    frame: Frame, words: Sequence[Word], room: _Room, scale: float, tightest: float
) -> Layout:
    size, is_one_line = frame.size * scale, frame.box.height < 1.2 * frame.size
    scaled = [Word(word.width * scale, word.space * scale) for word in words]
    top = frame.baseline + (0 if is_one_line else ASCENT * (frame.size - size))
    height = top - room.bottom - DESCENT * size  # from the first baseline to the last
    lines = _lines(frame, scaled, room, top, frame.leading * scale)
    if len(lines) > 1 and (len(lines) - 1) * frame.leading * scale > height:
        lines = _lines(frame, scaled, room, top, max(height / (len(lines) - 1), tightest * scale))
    fits = all(max(-line.spare, top - line.baseline - height) < _TOLERANCE for line in lines)
    return Layout(scale, size, lines, fits)


def _lines(
    frame: Frame, words: Sequence[Word], room: _Room, top: float, leading: float
) -> list[PlacedLine]:
    def edges(number: int) -> tuple[float, float]:
        start, end = room.left + max(-frame.indent if number else frame.indent, 0), room.right
        y = top - number * leading
        for each in frame.notches:
            if each.bottom < y + ASCENT * frame.size * 0.8 and each.top > y:
                if each.middle < frame.box.middle:
                    start = max(start, each.right + frame.size / 2)
                else:
                    end = min(end, each.left - frame.size / 2)
        return start, end

    lines, before = [], {"centre": 0.5, "right": 1}.get(frame.alignment, 0)
    for number, (chosen, width) in enumerate(
        fill_lines(words, lambda n: edges(n)[1] - edges(n)[0])
    ):
        start, end = edges(number)
        spare = end - start - width
        lines.append(
            PlacedLine(chosen, start + before * spare, width, spare, top - number * leading)
        )
    return lines
