"""Runs a page's content stream, to learn where each glyph and each drawing is."""

import copy
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import pikepdf

from tolka.formats.limits import MAX_PDF_PAGE_PIECES
from tolka.formats.pdf.file import PdfFile, check_count, content_size, numbers_of
from tolka.formats.pdf.geometry import (
    IDENTITY,
    TURNS,
    Box,
    Matrix,
    apply,
    around,
    multiply,
    numbers,
)
from tolka.formats.pdf.page import Cut, Drawing, Page, Piece, StreamPath
from tolka.formats.pdf.source_fonts import SourceFont, read_font

# Over one character for each glyph. Leaders, blanks and closing punctuation stand alone.
_PIECE = re.compile(r" +|\.{4,}|_{3,}|[.,;:](?= |$)|(?:(?!\.{4}|_{3}|[.,;:](?: |$))[^ ])+")
_GLYPH = re.compile(r".", re.DOTALL)
_WIDE_SPACING = 0.12  # ems between glyphs, from which they may belong to different words
_THIN = 2.5  # points; a thinner shape is a rule
_LONGEST_ACTUAL_TEXT = 6  # a ligature's; a longer one describes, and does not spell
_LARGEST = 100_000  # points, of text
_LONGEST_STRING = 1 << 20  # bytes
_STREAM_COST, _BYTES_TO_AN_OPERATOR = 30, 200  # in the time that they take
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
    transparency: frozenset[str] = frozenset()  # the causes, other than `alpha`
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


def interpret(file: PdfFile, page: Page, by_glyph: bool) -> None:
    """Adds the page's pieces and drawings. With `by_glyph`, each glyph is a piece of its own."""
    source, state = file.pages[page.number - 1], _State(IDENTITY, page.box)
    splitter = _GLYPH if by_glyph else _PIECE
    _Interpreter(file, page, source.obj.get("/Resources"), state, splitter).run(source)


def box_of(array: Any) -> Box | None:
    found = numbers_of(array)
    return around([(found[0], found[1]), (found[2], found[3])]) if len(found) >= 4 else None


class _Interpreter:
    """For one content stream. An operator with wrong operands is passed over, as viewers do."""

    def __init__(
        self, file: PdfFile, page: Page, resources: Any, state: _State, splitter: re.Pattern[str]
    ) -> None:
        self._file, self._page, self._splitter = file, page, splitter
        self._path: StreamPath = ()
        self._forms: tuple[tuple[int, int], ...] = ()  # the objects along that path
        self._resources: Any = resources if isinstance(resources, pikepdf.Dictionary) else {}
        self._state, self._saved = state, list[_State]()
        self._text = self._line = IDENTITY
        self._subpaths: list[list[tuple[float, float]]] = []
        self._is_curved = self._clips = False
        self._marked: list[_Marked] = []
        self._index = 0

    def run(self, stream: Any) -> None:
        self._file.count_operators(_STREAM_COST + content_size(stream) // _BYTES_TO_AN_OPERATOR)
        instructions = pikepdf.parse_content_stream(stream)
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
        for key, plain in (
            ("/BM", ("/Normal", "/Compatible")),
            ("/SMask", ("/None",)),
            ("/CA", (1,)),
        ):
            if key in given:
                self._set_transparency(key, given[key] not in plain)

    def _set_transparency(self, cause: str, is_on: bool) -> None:
        causes = self._state.transparency
        self._state.transparency = causes | {cause} if is_on else causes - {cause}

    def set_colour_space(self, name: str, space: Any) -> None:
        found = None if space in _PLAIN_SPACES else self._resource("/ColorSpace", space)
        own = "" if found is None else self._file.resource("/ColorSpace", found)
        setattr(self._state, "fill_space" if name == "cs" else "stroke_space", own)

    def set_colour(self, name: str, *values: Any) -> None:
        which = "fill" if name.islower() else "stroke"
        if name.lower() in _DEVICE_COLOURS.values():
            setattr(self._state, f"{which}_space", "")
        is_pattern = isinstance(values[-1], pikepdf.Name)  # which has no one colour
        self._set_transparency(f"{which} pattern", is_pattern)
        if is_pattern:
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
        is_box = is_single and _fills_its_box(subpaths[0])
        is_solid = is_box and state.alpha == 1 and state.transparency <= {"/CA", "stroke pattern"}
        cut = Cut(self._path, self._index) if is_single else None
        for points in subpaths if name in _FILLS else ():
            box = around(points)
            kind: Any = "rule" if min(box.width, box.height) < _THIN else "shape"
            self._draw(box, kind, state.fill, is_solid, cut)
        half = state.line_width * math.hypot(*state.matrix[:2]) / 2
        for points in subpaths if name in _STROKES else ():
            for ends in pairwise(points + points[:1] * (name[0] in "sb")):
                box = around(ends)
                is_bar = (
                    not is_curved and min(box.width, box.height) < 0.1 and not state.transparency
                )
                box = box.grown(half * (box.width < _THIN), half * (box.height < _THIN))
                self._draw(box, "rule", state.stroke, is_bar, cut if len(points) == 2 else None)
        if clips and subpaths:
            state.clip = state.clip.clipped(around([point for each in subpaths for point in each]))
            state.is_clip_exact &= is_box

    def _draw(self, box: Box, kind: Any, paint: str, is_solid: bool, cut: Cut | None) -> None:
        state = self._state
        box = box.clipped(state.clip)
        if box.width >= 0 and box.height >= 0 and not any(each.is_hidden for each in self._marked):
            is_opaque = is_solid and state.is_clip_exact
            self._page.drawings.append(Drawing(box, kind, self._order, paint, is_opaque, cut))

    def shade(self, _: str, name: Any) -> None:
        self._draw(self._state.clip, "shape", "", False, None)

    def draw_image(self, _: str, image: Any) -> None:
        given = image.obj if isinstance(image, pikepdf.PdfInlineImage) else image
        has_mask = "/SMask" in given or "/Mask" in given or given.get("/ImageMask")
        is_solid = not has_mask and self._state.alpha == 1 and self._state.transparency <= {"/CA"}
        box = Box(0, 0, 1, 1).transformed(self._state.matrix)
        self._draw(
            box, "rule" if min(box.width, box.height) < _THIN else "image", "", is_solid, None
        )

    def draw_object(self, name: str, key: Any) -> None:
        found = self._resource("/XObject", key)
        if self._file.is_switched_off(found.get("/OC")):
            return
        if found.get("/Subtype") == "/Image":
            self.draw_image(name, found)
        elif found.get("/Subtype") == "/Form" and len(self._path) < _DEEPEST_FORM:
            if found.objgen in self._forms:  # it draws itself
                return
            state = copy.copy(self._state)
            state.matrix = multiply(_matrix(found.get("/Matrix", IDENTITY)), state.matrix)
            if bounds := box_of(found.get("/BBox")):
                state.clip = state.clip.clipped(bounds.transformed(state.matrix))
            if state.alpha < 1 or state.transparency & {"/BM", "/SMask"}:  # whatever the form sets
                state.transparency |= {"group"}
            resources = found.get("/Resources", self._resources)
            inner = _Interpreter(self._file, self._page, resources, state, self._splitter)
            inner._path, inner._forms = (*self._path, self._index), (*self._forms, found.objgen)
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
        self._state.font = read_font(self._file, self._resource("/Font", name))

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
            elif string := bytes(each):
                check_count(len(string), _LONGEST_STRING, "bytes in one string")
                at = self._add_pieces(state.font, string, item, matrix, at)
        self._text = multiply((1, 0, 0, 1, at * state.size * state.stretch, 0), self._text)

    def _add_pieces(
        self, font: SourceFont, string: bytes, item: int, matrix: Matrix, at: float
    ) -> float:
        """Returns where the string ends."""
        state, pieces, codes = self._state, self._page.pieces, font.decode(string)
        spacing, extra = state.spacing / state.size, state.word_spacing / state.size
        advances = [code.width + spacing + extra * (code.raw == b" ") for code in codes]
        offsets = list(accumulate([len(code.raw) for code in codes], initial=0))
        starts = list(accumulate(advances, initial=at))
        turn = None if font.is_vertical else _turn(matrix, font)
        upright = multiply(matrix, TURNS[-turn]) if turn else matrix
        a, b, c, d, e, f = upright
        size = (math.hypot(c, d) if turn is None else abs(d)) * font.em
        paint = f"{self._file.transparency(state.alpha)} gs " * (state.alpha < 1) + state.fill
        is_hidden = any(each.is_hidden for each in self._marked)

        def is_shown(number: int) -> bool:
            middle = starts[number] + codes[number].width / 2
            return not is_hidden and state.clip.holds(*apply(matrix, middle, font.em / 4))

        is_whole = is_shown(0) and is_shown(len(codes) - 1)
        is_plain = is_whole and turn is not None and spacing <= _WIDE_SPACING * font.em
        splitter = self._splitter if is_plain else _GLYPH
        for match in splitter.finditer("".join([code.text[0] for code in codes])):
            first, end = match.span()
            left, right = starts[first], starts[end]
            cut = Cut(
                self._path, self._index, item, offsets[first], offsets[end], 1000 * (right - left)
            )
            if match[0][0] == " ":
                if pieces:
                    pieces[-1].cuts.append(cut)
                    pieces[-1].has_space = True
                continue
            if not (is_whole or is_shown(first)):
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
            pieces += [piece] if 0.5 < size < _LARGEST and abs(piece.right) < 1e9 else []
            check_count(len(pieces), MAX_PDF_PAGE_PIECES, "pieces of text on one page")
        return starts[-1]


def _matrix(values: Sequence[Any]) -> Matrix:
    a, b, c, d, e, f = map(float, values)
    return a, b, c, d, e, f


def _fills_its_box(points: list[tuple[float, float]]) -> bool:
    """A rectangle does, even with rounded corners."""
    box = around(points)
    twice_area = sum(x * v - y * u for (x, y), (u, v) in pairwise(points + points[:1]))
    return abs(twice_area) >= 1.9 * box.width * box.height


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
    _Interpreter.shade: ["sh"],
    _Interpreter.draw_image: ["INLINE IMAGE"],
    _Interpreter.draw_object: ["Do"],
    _Interpreter.begin_marked: ["BMC", "BDC"],
    _Interpreter.end_marked: ["EMC"],
    _Interpreter.set_font: ["Tf"],
    _Interpreter.set_text_matrix: ["BT", "Tm"],
    _Interpreter.next_line: ["Td", "TD", "T*"],
    _Interpreter.show: ["Tj", "TJ", "'", '"'],
}
_OPERATORS = {name: method for method, names in _METHODS.items() for name in names}
