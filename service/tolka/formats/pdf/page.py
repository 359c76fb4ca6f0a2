"""What is on a page, as plain data."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from tolka.formats.pdf.geometry import Box, Matrix
from tolka.formats.pdf.source_fonts import SourceFont

ASCENT, DESCENT = 0.76, 0.21  # of a line of text, in ems

# A content stream: the numbers of the `Do` operators that lead to it from the page's own.
StreamPath = tuple[int, ...]


class Cut(NamedTuple):
    """What to take out of an operator: some bytes of one of its strings, or else its painting."""

    stream: StreamPath
    operator: int
    item: int = 0
    start: int = 0
    end: int = 0
    advance: float = 0  # of those bytes, in thousandths of the font's size


@dataclass(slots=True, eq=False)
class Piece:
    """Glyphs that were shown in one go, with no space among them. It is measured upright."""

    text: str
    left: float
    right: float
    baseline: float
    size: float
    turn: int | None  # None if it is slanted, mirrored or vertical, and so measured on the page
    font: SourceFont
    paint: str  # the operators that set its colour
    cuts: list[Cut]  # with those of the spaces after it
    order: int  # of painting
    # For showing it again:
    codes: bytes
    matrix: Matrix  # for a font size of 1
    spacing: float
    has_space: bool = False  # after it
    is_stroked: bool = False  # or painted twice, which makes it bold
    is_invisible: bool = False
    link: int | None = None  # its number among the page's annotations
    is_underlined: bool = False

    @property
    def box(self) -> Box:
        bottom, top = self.baseline - DESCENT * self.size, self.baseline + ASCENT * self.size
        return Box(self.left, bottom, self.right, top)


class Drawing(NamedTuple):
    box: Box
    kind: Literal["rule", "shape", "image"]
    order: int
    paint: str = ""
    is_opaque: bool = False  # it fills its whole box, and hides what is under it
    cut: Cut | None = None  # if it is all that its operator paints


@dataclass
class Page:
    number: int  # from 1
    box: Box
    pieces: list[Piece] = field(default_factory=list)  # in the order of painting
    drawings: list[Drawing] = field(default_factory=list)
    fields: list[Box] = field(default_factory=list)  # of a form
    is_scan: bool = False
    has_hidden_text: bool = False
    has_unreadable_text: bool = False
