"""Sets a translation in its paragraph's frames, as operators for their pages."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import filterfalse, groupby, pairwise
from typing import NamedTuple

import numpy as np

from tolka.formats.fitting import lines as breaking
from tolka.formats.fitting.fonts import Face, Typeface, installed, typeface
from tolka.formats.inline.nodes import Node, Text
from tolka.formats.pdf import placing
from tolka.formats.pdf.bands import bands_of
from tolka.formats.pdf.blocks import LONG
from tolka.formats.pdf.geometry import TURNS, Box, numbers, union
from tolka.formats.pdf.page import ASCENT, DESCENT
from tolka.formats.pdf.paragraphs import KeptWord, NoteSign, Styled
from tolka.formats.pdf.placing import Layout, PlacedLine
from tolka.formats.pdf.text_blocks import TextBlock
from tolka.formats.pdf.words import Glyphs, Style
from tolka.text.words import IDEOGRAPH, OBJECT, pattern

SMALLEST_SCALE = placing.SMALLEST_SCALE
_SMALLEST_SHARED_SCALE = 0.85  # to which a block gets smaller only to match those like it
_TIGHTEST_LEADING, _TIGHTEST_FOR_IDEOGRAPHS = 1.08, 1.15  # ems
_APART = 0.7  # ems between two translations that have grown towards each other
_WIDEST_STRETCH = 0.9  # ems that justifying may add to a space; a looser line stays ragged
_SLANT, _STROKE = 0.2, 0.03  # where a font has no italic, or no bold
_IDEOGRAPH = pattern(rf"[{IDEOGRAPH}\p{{Hangul}}]")


class _Atom(NamedTuple):
    """Text of one style that stays on one line, with the spaces after it. Or what is kept."""

    text: str
    style: Style
    glyphs: Glyphs | None = None


@dataclass
class Canvas:
    """What is to be done to one page. Its fields are JSON."""

    operators: list[str] = field(default_factory=list)
    replaced: list[int] = field(default_factory=list)  # blocks, by their number in the document
    glyphs: dict[str, dict[int, str]] = field(default_factory=dict)  # by font: the text of each
    links: dict[int, Sequence[float]] = field(default_factory=dict)  # their new areas


@dataclass(eq=False)
class _Share:
    """The part of a paragraph's translation that goes into one of its blocks."""

    block: TextBlock
    words: list[list[_Atom]]
    base: Style
    language: str
    scale: float = 1
    slot: int = 0  # among its page's operators
    grown: list[Box] = field(default_factory=list)  # its lines that leave the block, on the page

    @property
    def kind(self) -> object:
        """Paragraphs of one kind get one size, and so do list items. Other blocks have none."""
        block, frame = self.block, self.block.frame
        if block.is_item or (len(block.lines) > 1 and frame.box.width > LONG * frame.size):
            return block.is_item, block.turn, block.font, round(frame.size), self.base.is_bold
        return self

    def typeface(self, style: Style) -> Typeface:
        font = self.block.font._replace(is_bold=style.is_bold, is_italic=style.is_italic)
        return typeface(font, self.language)

    def width(self, atom: _Atom) -> float:
        if atom.glyphs:
            return atom.glyphs.width
        return self.typeface(atom.style).width(atom.text) * self.block.frame.size

    def space_after(self, atom: _Atom) -> float:
        spaces = atom.text[len(atom.text.rstrip(" ")) :]
        return self.width(atom._replace(text=spaces)) if spaces else 0

    @cached_property
    def measured(self) -> list[breaking.Word]:
        sizes = ((sum(map(self.width, word)), self.space_after(word[-1])) for word in self.words)
        return [breaking.Word(width - space, space) for width, space in sizes]

    def layouts(self, largest: float) -> Iterator[Layout]:
        frame, has_ideographs = (
            self.block.frame,
            any(_IDEOGRAPH.match(w[0].text) for w in self.words),
        )
        tightest = (_TIGHTEST_FOR_IDEOGRAPHS if has_ideographs else _TIGHTEST_LEADING) * frame.size
        return placing.layouts(frame, self.measured, min(tightest, frame.leading), largest)

    def outside(self, layout: Layout, apart: float = 0) -> list[Box]:
        own, turn = self.block.frame.box.grown(0.01, 0.01), -self.block.turn
        boxes = (box for box in layout.boxes if box.clipped(own) != box)
        return [box.grown(apart * layout.size, 0).upright(turn) for box in boxes]


class Typesetter:
    def __init__(self, language: str) -> None:
        self.canvases: dict[int, Canvas] = {}  # by page
        self.missing: set[str] = set()  # characters of the last paragraph that no font has
        self._language = language
        self._font_names = {face: f"/TolkaFont{n}" for n, face in enumerate(installed())}
        self._pages: dict[int, _PageSetter] = {}

    def set(
        self, paragraph: Sequence[TextBlock], nodes: Sequence[Node], base: Style
    ) -> list[TextBlock]:
        """Paragraphs come in order. Returns the blocks in which this one does not fit."""
        self._pages = {n: page for n, page in self._pages.items() if n >= paragraph[0].page}
        self.missing, overflowing = set(), []
        for block, words in zip(paragraph, _shares(paragraph, _words(nodes, base)), strict=True):
            share = _Share(block, words, base, self._language)
            if block.page not in self._pages:
                self.canvases[block.page] = Canvas()
                self._pages[block.page] = _PageSetter(self.canvases[block.page], self._font_names)
            if not self._pages[block.page].add(share):
                overflowing.append(block)
            for atom in (atom for word in words for atom in word if not atom.glyphs):
                self.missing.update(filterfalse(share.typeface(atom.style).glyph, atom.text))
        return overflowing


class _PageSetter:
    def __init__(self, canvas: Canvas, font_names: Mapping[Face, str]) -> None:
        self._canvas, self._font_names = canvas, font_names
        self._grown: dict[int, set[_Share]] = defaultdict(set)  # by band
        self._alike: dict[object, list[_Share]] = defaultdict(list)  # by kind
        self._scales: dict[object, float] = defaultdict(lambda: 1)
        canvas.operators.append("")  # for what goes under all translations

    def add(self, share: _Share) -> bool:
        """Whether it fits. Blocks of its kind are set again if it needs a smaller size."""
        block, operators, kind = share.block, self._canvas.operators, share.kind
        share.slot = len(operators)
        operators.append("")
        if block.is_on_scan:  # the source is part of the picture
            cover = block.frame.box.grown(0.15 * block.frame.size, 0.15 * block.frame.size)
            area = numbers(cover.left, cover.bottom, cover.width, cover.height)
            operators[0] += f"q {numbers(*TURNS[block.turn])} cm 1 g {area} re f Q\n"
        self._draw(share, layout := self._fit(share, self._scales[kind]))
        if (scale := max(layout.scale, _SMALLEST_SHARED_SCALE)) < self._scales[kind]:
            self._scales[kind] = scale
            for other in self._alike[kind]:
                if other.scale > scale and (smaller := self._fit(other, scale)).fits:
                    self._draw(other, smaller)
        self._alike[kind].append(share)
        return layout.fits

    def _fit(self, share: _Share, largest: float) -> Layout:
        for layout in share.layouts(largest):
            if layout.fits and all(self._is_free(b, share) for b in share.outside(layout, _APART)):
                return layout
        return layout._replace(fits=False)

    def _is_free(self, box: Box, share: _Share) -> bool:
        others = {other for band in bands_of(box) for other in self._grown[band]} - {share}
        return not any(
            box.left < right and left < box.right and box.bottom < top and bottom < box.top
            for other in others
            for left, bottom, right, top in other.grown
        )

    def _draw(self, share: _Share, layout: Layout) -> None:
        share.scale, share.grown = layout.scale, share.outside(layout)
        for band in (band for box in share.grown for band in bands_of(box)):
            self._grown[band].add(share)
        pen = _Pen(share, layout, self._canvas.glyphs, self._font_names)
        self._canvas.operators[share.slot] = pen.draw()
        self._canvas.links.update({number: list(box) for number, box in pen.links.items()})


class _Pen:
    """Writes the operators for one block, and notes the glyphs that they use."""

    def __init__(
        self,
        share: _Share,
        layout: Layout,
        glyphs: dict[str, dict[int, str]],
        font_names: Mapping[Face, str],
    ) -> None:
        self._share, self._block, self._layout = share, share.block, layout
        self._glyphs, self._font_names = glyphs, font_names
        self._operators: list[str] = []
        self.links: dict[int, Box] = {}

    def draw(self) -> str:
        lines = self._layout.lines
        for line in lines:
            self._draw_line(
                line, self._block.frame.alignment == "justified" and line is not lines[-1]
            )
        if self._block.leader and lines:
            self._draw_leader(lines[-1], *self._block.leader)
        return "\n".join([f"q {numbers(*TURNS[self._block.turn])} cm", *self._operators, "Q"])

    def _draw_line(self, line: PlacedLine, is_justified: bool) -> None:
        share, scale, x, y = self._share, self._layout.scale, line.left, line.baseline
        words = share.words[line.words.start : line.words.stop]
        gaps = [
            word[-1].text.endswith(" ") or bool(_IDEOGRAPH.match(word[0].text)) for word in words
        ]
        stretch = line.spare / max(sum(gaps[:-1]), 1)
        stretch *= is_justified and 0 < stretch < _WIDEST_STRETCH * self._layout.size
        spaced = [
            (atom, stretch * (is_gap and atom is word[-1]))
            for word, is_gap in zip(words, gaps, strict=True)
            for atom in word
        ]
        # Text in one style is shown in one go, so that viewers find its words.
        for _, group in groupby(spaced, lambda each: id(each) if each[0].glyphs else each[0].style):
            run = list(group)
            (first, _), (last, extra) = run[0], run[-1]
            start, x = x, x + sum(share.width(atom) * scale + extra for atom, extra in run)
            end = x - extra - share.space_after(last) * scale
            if first.glyphs:
                moved = numbers(scale, 0, 0, scale, start, y)
                self._operators.append(f"q {moved} cm\n{first.glyphs.operators}\nQ")
            else:
                texts = [(atom.text, extra) for atom, extra in run]
                self._show(first.style, texts, start, y, self._layout.size)
                self._underline(first.style, start, end, y)
            self._move_link(first.style, start, end, y)

    def _show(
        self, style: Style, texts: list[tuple[str, float]], x: float, y: float, size: float
    ) -> None:
        """Each text has the room that is added after it."""
        fonts = self._share.typeface(style)
        characters = [
            (character, fonts.glyph(character), extra * (n == len(text)))
            for text, extra in texts
            for n, character in enumerate(text, 1)
        ]
        for face, run in groupby(characters, lambda each: each[1].face if each[1] else None):
            name, shown, start = self._font_names[face] if face else "", [], x
            for character, glyph, extra in run:
                x += (glyph.advance if glyph else 1) * size + extra
                if glyph:
                    self._glyphs.setdefault(name, {}).setdefault(glyph.id, character)
                    shown.append(
                        f"{glyph.id:04x}" + (f">{-1000 * extra / size:.1f}<" if extra else "")
                    )
            if face:
                slant = _SLANT * (style.is_italic and not face.is_italic)
                stroke = _stroke(style, size) if style.is_bold and face.weight < 600 else ""
                self._operators.append(
                    f"q {style.paint} {stroke}BT {name} {numbers(size)} Tf "
                    f"{numbers(1, 0, slant, 1, start, y)} Tm [<{''.join(shown)}>] TJ ET Q"
                )

    def _underline(self, style: Style, left: float, right: float, y: float) -> None:
        if style.is_underlined:
            area = numbers(
                left, y - 0.14 * self._layout.size, right - left, 0.05 * self._layout.size
            )
            self._operators.append(f"q {style.paint} {area} re f Q")

    def _move_link(self, style: Style, left: float, right: float, y: float) -> None:
        """Of a link on several lines, to the largest part."""
        if style.link and style.link[0] == self._block.page:
            size, number = self._layout.size, style.link[1]
            box = Box(left - 1, y - DESCENT * size, right + 1, y + ASCENT * size)
            box = box.upright(-self._block.turn)
            old = self.links.get(number, box)
            if abs(old.bottom - box.bottom) < 1:
                box = union([old, box])
            self.links[number] = max(box, old, key=lambda each: each.width * each.height)

    def _draw_leader(self, line: PlacedLine, end: float, pitch: float) -> None:
        style = self._share.base
        pitch = max(pitch, dot := self._share.width(_Atom(".", style)))
        if (count := int((end - line.left - line.width) / pitch) - 1) > 0:
            start, dots = end - dot - (count - 1) * pitch, [(".", pitch - dot)] * count
            self._show(style, dots, start, line.baseline, self._block.frame.size)


def _stroke(style: Style, size: float) -> str:
    """The operators that outline glyphs in their own colour."""
    paint = " ".join(w if w[0] == "/" or w == "gs" else w.upper() for w in style.paint.split())
    return f"{paint} {numbers(_STROKE * size)} w 2 Tr "


def _shares(paragraph: Sequence[TextBlock], words: list[list[_Atom]]) -> list[list[list[_Atom]]]:
    """Each block takes as much of the translation as it had of the source."""
    had = np.cumsum([sum(len(w.text) + 1 for line in b.lines for w in line) for b in paragraph])
    ends = np.cumsum([0, *(sum(len(atom.text) for atom in word) for word in words)])
    cuts = np.searchsorted(ends[1:], had[:-1] / had[-1] * ends[-1], "right").tolist()
    return [words[start:end] for start, end in pairwise([0, *cuts, len(words)])]


def _atoms(nodes: Sequence[Node], style: Style) -> Iterator[_Atom]:
    for node in nodes:
        if isinstance(node, Styled):
            yield from _atoms(node.children, node.style)
        elif isinstance(node, KeptWord | NoteSign):
            for number, glyphs in enumerate(node.word.glyphs):
                yield from [_Atom(" ", node.word.style)] * (number > 0)
                yield _Atom(OBJECT, node.word.style, glyphs)
        elif isinstance(node, Text) and node.plain:
            text = "".join(
                " " if each.isspace() else each
                for each in node.plain
                if each.isspace() or each.isprintable()
            )
            yield _Atom(unicodedata.normalize("NFC", text), style)


def _words(nodes: Sequence[Node], base: Style) -> list[list[_Atom]]:
    """The atoms, cut wherever a line may end."""
    atoms = list(_atoms(nodes, base))
    ends = {end for _, end in breaking.breakable_spans("".join(atom.text for atom in atoms))}
    words: list[list[_Atom]] = [[]]
    done = 0
    for atom in atoms:
        cuts = [at for at in range(1, len(atom.text)) if done + at in ends]
        for start, end in pairwise([0, *cuts, len(atom.text)]):
            words[-1].append(atom._replace(text=atom.text[start:end]))
            words += [[]] * (done + end in ends and end > start)
        done += len(atom.text)
    return [word for word in words if word]
