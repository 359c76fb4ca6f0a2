"""Sets a translation in its paragraph's frames, as operators for their pages."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

import numpy as np

from tolka.formats.fitting import lines as breaking
from tolka.formats.fitting.fonts import Face, Typeface, installed, typeface
from tolka.formats.inline.nodes import Node, Text
from tolka.formats.pdf.frames import Frame
from tolka.formats.pdf.geometry import TURNS, Box, meeting, numbers
from tolka.formats.pdf.page import ASCENT, DESCENT
from tolka.formats.pdf.paragraphs import KeptWord, NoteSign, Styled
from tolka.formats.pdf.text_blocks import TextBlock
from tolka.formats.pdf.words import Glyphs, Style
from tolka.text.words import IDEOGRAPH, OBJECT, pattern

SMALLEST_SCALE = 0.6  # of the source's size
_SCALE_STEP = 0.025
_FEW_LINES = 3
_TIGHTEST_LEADING, _TIGHTEST_FOR_IDEOGRAPHS = 1.08, 1.15  # ems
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


class _Line(NamedTuple):
    words: range
    width: float
    left: float  # of its room
    right: float
    baseline: float


class Typesetter:
    def __init__(self, language: str) -> None:
        self.canvases: dict[int, Canvas] = {}  # by page
        self.missing: set[str] = set()  # characters of the last paragraph that no font has
        self._language = language
        self._font_names = {face: f"/TolkaFont{n}" for n, face in enumerate(installed())}
        self._taken: dict[int, list[Box]] = {}  # by page: lines that have left their block's box

    def set(
        self, paragraph: Sequence[TextBlock], nodes: Sequence[Node], base: Style
    ) -> list[TextBlock]:
        """Returns the blocks in which it does not fit."""
        self.missing = set()
        words = _words(list(_atoms(nodes, base)))
        overflowing = []
        for block, share in zip(paragraph, self._shares(paragraph, words), strict=True):
            self.canvases.setdefault(block.page, Canvas())
            if not self._set_block(block, share, base):
                overflowing.append(block)
        return overflowing

    def _shares(
        self, paragraph: Sequence[TextBlock], words: list[list[_Atom]]
    ) -> list[list[list[_Atom]]]:
        """Each block takes as much of the translation as it had of the source."""
        had = list(
            accumulate(sum(len(w.text) + 1 for line in b.lines for w in line) for b in paragraph)
        )
        ends = np.cumsum([sum(len(atom.text) for atom in word) for word in words])
        cuts = np.searchsorted(ends, np.array(had[:-1]) / had[-1] * ends[-1], "right").tolist()
        return [words[start:end] for start, end in pairwise([0, *cuts, len(words)])]

    def _typeface(self, block: TextBlock, style: Style) -> Typeface:
        font = block.font._replace(is_bold=style.is_bold, is_italic=style.is_italic)
        return typeface(font, self._language)

    def _width(self, block: TextBlock, atom: _Atom) -> float:
        if atom.glyphs:
            return atom.glyphs.width
        return self._typeface(block, atom.style).width(atom.text) * block.frame.size

    def _space_after(self, block: TextBlock, atom: _Atom) -> float:
        spaces = atom.text[len(atom.text.rstrip(" ")) :]
        return self._width(block, atom._replace(text=spaces)) if spaces else 0

    def _set_block(self, block: TextBlock, words: list[list[_Atom]], base: Style) -> bool:
        frame, measured = block.frame, []
        for word in words:
            width, space = (
                sum(self._width(block, a) for a in word),
                self._space_after(block, word[-1]),
            )
            measured.append(breaking.Word(width - space, space))
        has_ideographs = any(_IDEOGRAPH.match(word[0].text) for word in words)
        tightest = (_TIGHTEST_FOR_IDEOGRAPHS if has_ideographs else _TIGHTEST_LEADING) * frame.size
        taken = np.array(
            [each.upright(block.turn) for each in self._taken.get(block.page, ())]
        ).reshape(-1, 4)
        fits, scale, lines = False, 1.0, list[_Line]()
        for scale, lines, is_within in _attempts(frame, measured, min(tightest, frame.leading)):
            boxes = [_box(frame, line, scale) for line in lines]
            if fits := is_within and not any(meeting(taken, box).any() for box in boxes):
                break
        own = frame.box.grown(0.01, 0.01)
        outside = [box.upright(-block.turn) for box in boxes if box.clipped(own) != box]
        self._taken.setdefault(block.page, []).extend(outside)

        operators = self.canvases[block.page].operators
        turned = f"q {numbers(*TURNS[block.turn])} cm"
        if block.is_on_scan:  # the source is part of the picture
            cover = frame.box.grown(0.15 * frame.size, 0.15 * frame.size)
            area = numbers(cover.left, cover.bottom, cover.width, cover.height)
            operators.insert(0, f"{turned} 1 g {area} re f Q")
        operators.append(turned)
        end = frame.box.left
        for line in lines:
            end = self._draw_line(block, words, line, scale, is_last=line is lines[-1])
        if block.leader and lines:
            self._draw_leader(block, base, end, lines[-1].baseline, *block.leader)
        operators.append("Q")
        return fits

    def _draw_line(
        self, block: TextBlock, words: list[list[_Atom]], line: _Line, scale: float, is_last: bool
    ) -> float:
        """Returns where it ends."""
        frame, chosen = block.frame, words[line.words.start : line.words.stop]
        x = _box(frame, line, scale).left
        gaps = [
            word[-1].text.endswith(" ") or bool(_IDEOGRAPH.match(word[0].text)) for word in chosen
        ]
        stretch = (line.right - line.left - line.width) / max(sum(gaps[:-1]), 1)
        if (
            frame.alignment != "justified"
            or is_last
            or not 0 < stretch < _WIDEST_STRETCH * frame.size
        ):
            stretch = 0
        spaced = [
            (atom, stretch * (is_gap and atom is word[-1]))
            for word, is_gap in zip(chosen, gaps, strict=True)
            for atom in word
        ]
        # Text in one style is shown in one go, so that viewers find its words.
        for _, group in groupby(
            spaced, lambda each: id(each[0]) if each[0].glyphs else each[0].style
        ):
            run = list(group)
            (first, _), (last, extra) = run[0], run[-1]
            if first.glyphs:
                moved = numbers(scale, 0, 0, scale, x, line.baseline)
                self.canvases[block.page].operators.append(
                    f"q {moved} cm\n{first.glyphs.operators}\nQ"
                )
            else:
                texts = [(atom.text, extra) for atom, extra in run]
                self._show(block, first.style, texts, x, line.baseline, scale)
            start, x = x, x + sum(self._width(block, atom) * scale + extra for atom, extra in run)
            end = x - extra - self._space_after(block, last) * scale
            self._decorate(block, first.style, start, end, line.baseline, scale, not first.glyphs)
        return x

    def _show(
        self,
        block: TextBlock,
        style: Style,
        texts: list[tuple[str, float]],
        x: float,
        y: float,
        scale: float,
    ) -> None:
        """Each text has the room that is added after it."""
        canvas, size, fonts = (
            self.canvases[block.page],
            block.frame.size * scale,
            self._typeface(block, style),
        )
        characters = [
            (c, extra * (n == len(text))) for text, extra in texts for n, c in enumerate(text, 1)
        ]
        for face, group in groupby(characters, lambda each: (fonts.glyph(each[0]) or [None])[0]):
            run = list(group)
            if not isinstance(face, Face):
                self.missing.update(character for character, _ in run)
                x += sum(size + extra for _, extra in run)
                continue
            name, shown, start = self._font_names[face], [], x
            used = canvas.glyphs.setdefault(name, {})
            for character, extra in run:
                if glyph := fonts.glyph(character):
                    used.setdefault(glyph.id, character)
                    shown.append(
                        f"{glyph.id:04x}" + (f">{-1000 * extra / size:.1f}<" if extra else "")
                    )
                    x += glyph.advance * size + extra
            slant = _SLANT * (style.is_italic and not face.is_italic)
            stroke = ""
            if style.is_bold and face.weight < 600:
                stroking = " ".join(
                    w if w[0] == "/" or w == "gs" else w.upper() for w in style.paint.split()
                )
                stroke = f"{stroking} {numbers(_STROKE * size)} w 2 Tr "
            canvas.operators.append(
                f"q {style.paint} {stroke}BT {name} {numbers(size)} Tf "
                f"{numbers(1, 0, slant, 1, start, y)} Tm [<{''.join(shown)}>] TJ ET Q"
            )

    def _decorate(
        self,
        block: TextBlock,
        style: Style,
        left: float,
        right: float,
        y: float,
        scale: float,
        is_text: bool,
    ) -> None:
        size = block.frame.size * scale
        if style.is_underlined and is_text:
            area = numbers(left, y - 0.14 * size, right - left, 0.05 * size)
            self.canvases[block.page].operators.append(f"q {style.paint} {area} re f Q")
        if style.link and style.link[0] == block.page:
            links, number = self.canvases[block.page].links, style.link[1]
            box = Box(left - 1, y - DESCENT * size, right + 1, y + ASCENT * size).upright(
                -block.turn
            )
            old = Box(*links.get(number, box))
            if abs(old.bottom - box.bottom) < 1:
                box = box._replace(left=min(old.left, box.left), right=max(old.right, box.right))
            links[number] = list(max(box, old, key=lambda each: each.width * each.height))

    def _draw_leader(
        self, block: TextBlock, style: Style, start: float, y: float, end: float, pitch: float
    ) -> None:
        style = style._replace(is_underlined=False, link=None)
        dot = self._width(block, _Atom(".", style))
        pitch = max(pitch, dot)
        if (count := int((end - start) / pitch) - 1) > 0:
            self._show(
                block, style, [(".", pitch - dot)] * count, end - dot - (count - 1) * pitch, y, 1
            )


def _attempts(
    frame: Frame, words: list[breaking.Word], tightest: float
) -> Iterator[tuple[float, list[_Line], bool]]:
    """From the best to the worst: free room first, then tighter lines, then smaller text."""
    own, is_one_line = frame.box, frame.box.height < 1.2 * frame.size
    rooms = [(own.left, own.right, frame.bottom), (frame.left, frame.right, frame.wide_bottom)]
    if frame.right - frame.left - own.width < 0.5:
        del rooms[0]
    elif own.height < _FEW_LINES * frame.leading:  # its width says little of what was meant
        rooms.reverse()
    steps = round((1 - SMALLEST_SCALE) / _SCALE_STEP)
    attempts = [(1 - step * _SCALE_STEP, room) for step in range(steps + 1) for room in rooms]
    for scale, (left, right, bottom) in [
        *attempts,
        (SMALLEST_SCALE, max(rooms, key=lambda r: r[1] - r[0])),
    ]:
        scaled = [breaking.Word(word.width * scale, word.space * scale) for word in words]
        top = frame.baseline + (0 if is_one_line else ASCENT * frame.size * (1 - scale))
        height = top - bottom - DESCENT * frame.size * scale  # from the first baseline to the last
        lines = _lines(frame, scaled, left, right, top, frame.leading * scale)
        if len(lines) > 1 and (len(lines) - 1) * frame.leading * scale > height:
            leading = max(height / (len(lines) - 1), tightest * scale)
            lines = _lines(frame, scaled, left, right, top, leading)
        excess = (max(x.width - (x.right - x.left), top - x.baseline - height) for x in lines)
        yield scale, lines, max(excess, default=0) < 0.02


def _lines(
    frame: Frame, words: list[breaking.Word], left: float, right: float, top: float, leading: float
) -> list[_Line]:
    def edges(number: int) -> tuple[float, float]:
        start, end, y = (
            left + max(-frame.indent if number else frame.indent, 0),
            right,
            top - number * leading,
        )
        for each in frame.notches:
            if each.bottom < y + ASCENT * frame.size * 0.8 and each.top > y:
                if each.middle < frame.box.middle:
                    start = max(start, each.right + frame.size / 2)
                else:
                    end = min(end, each.left - frame.size / 2)
        return start, end

    filled = breaking.fill_lines(words, lambda number: edges(number)[1] - edges(number)[0])
    return [_Line(*each, *edges(n), top - n * leading) for n, each in enumerate(filled)]


def _box(frame: Frame, line: _Line, scale: float) -> Box:
    spare, size = line.right - line.left - line.width, frame.size * scale
    left = line.left + spare * {"centre": 0.5, "right": 1}.get(frame.alignment, 0)
    return Box(
        left, line.baseline - DESCENT * size, left + line.width, line.baseline + ASCENT * size
    )


def _atoms(nodes: Sequence[Node], style: Style) -> Iterator[_Atom]:
    for node in nodes:
        if isinstance(node, Styled):
            yield from _atoms(node.children, node.style)
        elif isinstance(node, KeptWord | NoteSign):
            yield _Atom(OBJECT, node.word.style, node.word.glyphs)
        elif isinstance(node, Text) and node.plain:
            text = "".join(
                " " if each.isspace() else each
                for each in node.plain
                if each.isspace() or each.isprintable()
            )
            yield _Atom(unicodedata.normalize("NFC", text), style)


def _words(atoms: list[_Atom]) -> list[list[_Atom]]:
    """The atoms, cut wherever a line may end."""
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
