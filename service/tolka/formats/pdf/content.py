"""Runs a page's content stream, to learn where each glyph and each drawing is."""

import copy
import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pikepdf

from tolka.formats.pdf.file import PdfFile, instructions_of
from tolka.formats.pdf.geometry import (
    IDENTITY,
    TURNS,
    Box,
    Matrix,
    apply,
    around,
    as_array,
    containing,
    multiply,
    numbers,
)
from tolka.formats.pdf.page import Cut, Drawing, Page, Piece, StreamPath
from tolka.formats.pdf.source_fonts import Code, SourceFont

# Over one character for each glyph. Leaders, blanks and closing punctuation stand alone.
_PIECE = re.compile(r" +|\.{4,}|_{3,}|[.,;:](?= |$)|(?:(?!\.{4}|_{3}|[.,;:](?: |$))[^ ])+")
_GLYPH = re.compile(r".", re.DOTALL)
_WIDE_SPACING = 0.12  # ems between glyphs, from which they may belong to different words
_OVERPRINT = 0.08  # ems
_CELL = 4  # points, of the grid in which overprints are looked for
_THIN = 2.5  # points; a thinner shape is a rule
_LONGEST_ACTUAL_TEXT = 6  # a ligature's; a longer one describes, and does not spell
_SCAN_SHARE = 0.7  # of a page, that one image covers
_DEEPEST_FORM = 20
_INVISIBLE, _STROKED = (3, 7), (1, 2, 5, 6)  # rendering modes
_FILLS = "f", "F", "f*", "B", "B*", "b", "b*"
_STROKES = "S", "s", "B", "B*", "b", "b*"
_DEVICE_COLOURS = {1: "g", 3: "rg", 4: "k"}
_PLAIN_SPACES = ("/DeviceGray", "/DeviceRGB", "/DeviceCMYK", "/Pattern")


@dataclass(slots=True)
class _State:
    matrix: Matrix
    clip: Box
    is_clip_exact: bool = True
    fill: str = "0 g"
    stroke: str = "0 g"  # as a fill, since a rule is drawn again as a rectangle
    fill_space: str = ""
    stroke_space: str = ""
    alpha: float = 1
    is_blended: bool = False
    line_width: float = 1
    font: SourceFont | None = None
    size: float = 0
    spacing: float = 0
    word_spacing: float = 0
    stretch: float = 1
    leading: float = 0
    rise: float = 0
    mode: int = 0


@dataclass(slots=True)
class _Marked:
    first_piece: int
    actual_text: str | None
    is_hidden: bool


def read_page(file: PdfFile, number: int) -> Page:
    source = file.pdf.pages[number - 1]
    page = Page(number, _box(source.cropbox).clipped(_box(source.mediabox)))
    _Interpreter(file, page, source.obj.get("/Resources"), _State(IDENTITY, page.box), ()).run(
        source
    )
    _drop_covered_text(page)
    page.pieces = list(_without_overprints(page.pieces))
    for index, annotation in enumerate(source.obj.get("/Annots") or ()):
        kind = annotation.get("/Subtype") if isinstance(annotation, pikepdf.Dictionary) else None
        if kind == "/Widget" and "/Rect" in annotation:
            page.fields.append(_box(annotation.Rect))
        elif kind == "/Link" and "/Rect" in annotation:
            _mark_link(page, _box(annotation.Rect), index)
    return page


def _box(array: Any) -> Box:
    left, bottom, right, top = map(float, array)
    return around([(left, bottom), (right, top)])


def _mark_link(page: Page, area: Box, index: int) -> None:
    """Only a link around words of one line follows them. A larger one stays where it is."""
    areas = [area.upright(turn) for turn in range(4)]
    for each in page.pieces:
        box = areas[each.turn or 0]
        if box.holds((each.left + each.right) / 2, each.baseline + each.size / 4):
            each.link = index if box.height < 2.2 * each.size else each.link


def _without_overprints(pieces: list[Piece]) -> Iterator[Piece]:
    """Text is painted twice, a little apart, to make it bold or to give it a shadow."""
    seen: dict[tuple[str, int], list[Piece]] = defaultdict(list)
    for piece in pieces:
        reach, row = _OVERPRINT * piece.size, seen[piece.text, round(piece.left / _CELL)]
        level = (each for each in row if abs(each.baseline - piece.baseline) < reach)
        if first := next((each for each in level if abs(each.left - piece.left) < reach), None):
            first.cuts += piece.cuts
            first.is_stroked, first.paint = first.paint == piece.paint, piece.paint
            continue
        for cell in {round((piece.left + by) / _CELL) for by in (-reach, 0, reach)}:
            seen[piece.text, cell].append(piece)
        yield piece


def _drop_covered_text(page: Page) -> None:
    """Its translation would be drawn on top, and so give away what a black bar hides."""
    whole = _SCAN_SHARE * page.box.width * page.box.height
    scans = [d for d in page.drawings if d.kind == "image" and d.box.width * d.box.height > whole]
    covers = [each for each in page.drawings if each.is_opaque and each not in scans]
    boxes, orders = as_array(each.box for each in covers), np.array([d.order for d in covers])
    last_cover, shown = orders.max(initial=-1), []
    for piece in page.pieces:
        if piece.order < last_cover:
            core = piece.box.grown(-0.3 * piece.box.width, -0.3 * piece.size)
            if (containing(boxes, core.upright(-(piece.turn or 0))) & (orders > piece.order)).any():
                continue
        piece.is_invisible |= any(each.is_opaque and each.order > piece.order for each in scans)
        if scans or not piece.is_invisible:  # on a scan, that is what OCR has read
            shown.append(piece)
    page.has_hidden_text |= len(shown) < len(page.pieces)
    page.pieces = shown
    page.is_scan = bool(scans) and sum(each.is_invisible for each in shown) >= len(shown) / 2


class _Interpreter:
    """For one content stream. An operator with wrong operands is passed over, as viewers do."""

    def __init__(
        self, file: PdfFile, page: Page, resources: Any, state: _State, path: StreamPath
    ) -> None:
        self._file, self._page, self._path = file, page, path
        self._resources: Any = resources if isinstance(resources, pikepdf.Dictionary) else {}
        self._state, self._saved = state, list[_State]()
        self._text = self._line = IDENTITY
        self._subpaths: list[list[tuple[float, float]]] = []
        self._is_curved = self._clips = False
        self._marked: list[_Marked] = []
        self._index = 0

    def run(self, stream: Any) -> None:
        instructions = instructions_of(stream)
        self._file.count_operators(len(instructions))
        for self._index, instruction in enumerate(instructions):
            name = instruction.operator.unparse().decode("latin-1")
            if operator := _OPERATORS.get(name):
                try:
                    operator(self, name, *instruction.operands)
                except (TypeError, ValueError, LookupError, AttributeError, ArithmeticError):
                    self._page.has_unreadable_text |= name in ("Tj", "TJ", "'", '"')

    @property
    def _order(self) -> int:
        return len(self._page.pieces) + len(self._page.drawings)

    def _resource(self, kind: str, name: Any) -> Any:
        return self._resources[kind][name]

    def save(self, _: str) -> None:
        self._saved.append(copy.copy(self._state))

    def restore(self, _: str) -> None:
        self._state = self._saved.pop()

    def transform(self, _: str, *values: Any) -> None:
        self._state.matrix = multiply(_matrix(values), self._state.matrix)

    def set_number(self, name: str, value: Any) -> None:
        setattr(self._state, _NUMBERS[name], float(value) / (100 if name == "Tz" else 1))

    def set_parameters(self, _: str, name: Any) -> None:
        state, given = self._state, self._resource("/ExtGState", name)
        state.alpha = float(given.get("/ca", state.alpha))
        state.is_blended |= given.get("/BM", "/Normal") != "/Normal"
        state.is_blended |= given.get("/SMask", "/None") != "/None"

    def set_colour_space(self, name: str, space: Any) -> None:
        found = None if space in _PLAIN_SPACES else self._resource("/ColorSpace", space)
        own = "" if found is None else self._file.resource("/ColorSpace", found)
        setattr(self._state, "fill_space" if name == "cs" else "stroke_space", own)

    def set_colour(self, name: str, *values: Any) -> None:
        which = "fill" if name.islower() else "stroke"
        if name.lower() in _DEVICE_COLOURS.values():
            setattr(self._state, f"{which}_space", "")
        if isinstance(values[-1], pikepdf.Name):  # a pattern, which has no one colour
            self._state.is_blended |= which == "fill"
            return
        colour, space = numbers(*map(float, values)), getattr(self._state, f"{which}_space")
        paint = f"{space} cs {colour} scn" if space else f"{colour} {_DEVICE_COLOURS[len(values)]}"
        setattr(self._state, which, "0 g" if paint == "0 0 0 rg" else paint)

    def add_to_path(self, name: str, *values: Any) -> None:
        x, y, *more = map(float, values)
        if name == "re":
            right, top = x + more[0], y + more[1]
            points = [(x, y), (right, y), (right, top), (x, top), (x, y)]
        else:
            points = [(x, y), *zip(more[::2], more[1::2], strict=True)]
            self._is_curved |= bool(more)
        if name in ("m", "re") or not self._subpaths:
            self._subpaths.append([])
        self._subpaths[-1] += [apply(self._state.matrix, *each) for each in points]

    def close_path(self, _: str) -> None:
        self._subpaths[-1].append(self._subpaths[-1][0])

    def clip(self, _: str) -> None:
        self._clips = True

    def paint(self, name: str) -> None:
        state, subpaths = self._state, [each for each in self._subpaths if len(each) > 1]
        is_curved, clips = self._is_curved, self._clips
        self._subpaths, self._is_curved, self._clips = [], False, False
        is_single = len(subpaths) == 1
        is_box = is_single and not is_curved and _is_rectangle(subpaths[0])
        cut = Cut(self._path, self._index) if is_single else None
        for points in subpaths if name in _FILLS else ():
            box = around(points)
            kind: Any = "rule" if min(box.width, box.height) < _THIN else "shape"
            self._draw(box, kind, state.fill, is_box, cut)
        half = state.line_width * math.hypot(*state.matrix[:2]) / 2
        for points in subpaths if name in _STROKES else ():
            for ends in pairwise(points + points[:1] * (name[0] in "sb")):
                box = around(ends)
                box = box.grown(half * (box.width < _THIN), half * (box.height < _THIN))
                self._draw(box, "rule", state.stroke, False, cut if len(points) == 2 else None)
        if clips and subpaths:
            state.clip = state.clip.clipped(around([point for each in subpaths for point in each]))
            state.is_clip_exact &= is_box

    def _draw(self, box: Box, kind: Any, paint: str, is_solid: bool, cut: Cut | None) -> None:
        state = self._state
        box = box.clipped(state.clip)
        if box.width >= 0 and box.height >= 0 and not any(each.is_hidden for each in self._marked):
            is_opaque = (
                is_solid and state.is_clip_exact and state.alpha == 1 and not state.is_blended
            )
            self._page.drawings.append(Drawing(box, kind, self._order, paint, is_opaque, cut))

    def draw_inline_image(self, _: str, image: object = None, is_solid: bool = False) -> None:
        box = Box(0, 0, 1, 1).transformed(self._state.matrix)
        self._draw(
            box, "rule" if min(box.width, box.height) < _THIN else "image", "", is_solid, None
        )

    def draw_object(self, name: str, key: Any) -> None:
        found = self._resource("/XObject", key)
        if self._file.is_switched_off(found.get("/OC")):
            return
        if found.get("/Subtype") == "/Image":
            has_mask = "/SMask" in found or "/Mask" in found or found.get("/ImageMask")
            self.draw_inline_image(name, is_solid=not has_mask)
        elif found.get("/Subtype") == "/Form" and len(self._path) < _DEEPEST_FORM:
            state = copy.copy(self._state)
            state.matrix = multiply(_matrix(found.get("/Matrix", IDENTITY)), state.matrix)
            state.clip = state.clip.clipped(_box(found.BBox).transformed(state.matrix))
            state.is_blended |= state.alpha < 1  # the form may set its own, within ours
            resources, path = found.get("/Resources", self._resources), (*self._path, self._index)
            inner = _Interpreter(self._file, self._page, resources, state, path)
            inner._marked = [_Marked(0, None, True)] * any(m.is_hidden for m in self._marked)
            inner.run(found)

    def begin_marked(self, _: str, tag: Any, properties: Any = None) -> None:
        self._marked.append(marked := _Marked(len(self._page.pieces), None, False))
        if tag == "/OC":
            marked.is_hidden = self._file.is_switched_off(self._resource("/Properties", properties))
        elif isinstance(properties, pikepdf.Dictionary) and "/ActualText" in properties:
            marked.actual_text = str(properties.ActualText).strip()

    def end_marked(self, _: str) -> None:
        marked = self._marked.pop()
        text, pieces = marked.actual_text, self._page.pieces[marked.first_piece :]
        if text and len(text) <= _LONGEST_ACTUAL_TEXT and text.replace("\xad", "").isprintable():
            for piece in pieces:
                piece.text, text = text, ""

    def set_font(self, _: str, name: Any, size: Any) -> None:
        self._state.font, self._state.size = None, float(size)
        self._state.font = self._file.font(self._resource("/Font", name))

    def set_text_matrix(self, _: str, *values: Any) -> None:
        self._text = self._line = _matrix(values or IDENTITY)

    def next_line(self, name: str, x: Any = 0, y: Any = None) -> None:
        down = -self._state.leading if y is None else float(y)
        if name == "TD":
            self._state.leading = -down
        self._text = self._line = multiply((1, 0, 0, 1, float(x), down), self._line)

    def show(self, name: str, *operands: Any) -> None:
        state = self._state
        if name == '"':
            state.word_spacing, state.spacing = float(operands[0]), float(operands[1])
        if name in ("'", '"'):
            self.next_line(name)
        if state.font is None:
            raise ValueError("no font")
        scale = state.size * state.stretch, 0, 0, state.size, 0, state.rise
        matrix = multiply(multiply(scale, self._text), state.matrix)
        at = 0.0  # in ems
        for item, each in enumerate(operands[0] if name == "TJ" else operands[-1:]):
            if not isinstance(each, pikepdf.String):
                at -= float(each) / 1000
            elif (codes := state.font.decode(string := bytes(each))) is None:
                raise ValueError("an unknown encoding")
            elif codes:
                at = self._add_pieces(state.font, string, codes, item, matrix, at)
        self._text = multiply((1, 0, 0, 1, at * state.size * state.stretch, 0), self._text)

    def _add_pieces(
        self,
        font: SourceFont,
        string: bytes,
        codes: list[Code],
        item: int,
        matrix: Matrix,
        at: float,
    ) -> float:
        """Returns where the string ends."""
        state, pieces, length = self._state, self._page.pieces, codes[0].length
        spacing, extra = state.spacing / state.size, state.word_spacing / state.size
        advances = [code.width + spacing for code in codes]
        if extra and length == 1:
            advances = [
                each + extra * (byte == 32) for each, byte in zip(advances, string, strict=True)
            ]
        starts = list(accumulate(advances, initial=at))
        turn = None if font.is_vertical else _turn(matrix, font)
        upright = multiply(matrix, TURNS[-turn]) if turn else matrix
        a, b, c, d, e, f = upright
        size = (math.hypot(c, d) if turn is None else abs(d)) * font.em
        paint = f"{self._file.transparency(state.alpha)} gs " * (state.alpha < 1) + state.fill
        is_hidden = any(each.is_hidden for each in self._marked)
        splitter = _GLYPH if turn is None or spacing > _WIDE_SPACING * font.em else _PIECE
        for match in splitter.finditer("".join([code.text[0] for code in codes])):
            first, end = match.span()
            left, right = starts[first], starts[end]
            cut = Cut(
                self._path, self._index, item, first * length, end * length, 1000 * (right - left)
            )
            if match[0][0] == " ":
                if pieces:
                    pieces[-1].cuts.append(cut)
                    pieces[-1].has_space = True
                continue
            if is_hidden or not state.clip.holds(*apply(matrix, (left + right) / 2, font.em / 4)):
                self._page.has_hidden_text |= not is_hidden
                continue
            x, y = e + a * left, f + b * left
            piece = Piece(
                text="".join([code.text for code in codes[first:end]]),
                left=x,
                right=x + (size if turn is None else a * (right - left - spacing)),
                baseline=y,
                size=size,
                turn=turn,
                font=font,
                paint=paint,
                cuts=[cut],
                order=self._order,
                codes=string[cut.start : cut.end],
                matrix=(a, b, c, d, x, y),
                spacing=spacing,
                is_stroked=state.mode in _STROKED,
                is_invisible=state.mode in _INVISIBLE or state.alpha == 0,
            )
            pieces += [piece] if size > 0.5 else []
        return starts[-1]


def _matrix(values: Sequence[Any]) -> Matrix:
    a, b, c, d, e, f = map(float, values)
    return a, b, c, d, e, f


def _is_rectangle(points: list[tuple[float, float]]) -> bool:
    box = around(points)
    corners = {(round(x, 2), round(y, 2)) for x, y in points}
    return corners == {(round(x, 2), round(y, 2)) for x in box[::2] for y in box[1::2]}


def _turn(matrix: Matrix, font: SourceFont) -> int | None:
    """A scan is always a little askew."""
    a, b, c, d = matrix[:4]
    quarters = math.atan2(b, a) / (math.pi / 2)
    is_mirrored = a * d - b * c <= 0 and font.em == 1
    return None if is_mirrored or abs(quarters - round(quarters)) > 0.025 else round(quarters) % 4


_NUMBERS = {
    **{"Tc": "spacing", "Tw": "word_spacing", "Tz": "stretch", "TL": "leading"},
    **{"Ts": "rise", "Tr": "mode", "w": "line_width"},
}
_METHODS: dict[Callable[..., None], Sequence[str]] = {
    _Interpreter.save: ["q"],
    _Interpreter.restore: ["Q"],
    _Interpreter.transform: ["cm"],
    _Interpreter.set_number: [*_NUMBERS],
    _Interpreter.set_parameters: ["gs"],
    _Interpreter.set_colour_space: ["cs", "CS"],
    _Interpreter.set_colour: ["g", "rg", "k", "sc", "scn", "G", "RG", "K", "SC", "SCN"],
    _Interpreter.add_to_path: ["m", "l", "c", "v", "y", "re"],
    _Interpreter.close_path: ["h"],
    _Interpreter.clip: ["W", "W*"],
    _Interpreter.paint: ["n", *_FILLS, *_STROKES],
    _Interpreter.draw_inline_image: ["INLINE IMAGE"],
    _Interpreter.draw_object: ["Do"],
    _Interpreter.begin_marked: ["BMC", "BDC"],
    _Interpreter.end_marked: ["EMC"],
    _Interpreter.set_font: ["Tf"],
    _Interpreter.set_text_matrix: ["BT", "Tm"],
    _Interpreter.next_line: ["Td", "TD", "T*"],
    _Interpreter.show: ["Tj", "TJ", "'", '"'],
}
_OPERATORS = {name: method for method, names in _METHODS.items() for name in names}
