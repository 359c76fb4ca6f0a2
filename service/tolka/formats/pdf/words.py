"""Turns a block's lines into words with their styles, and into what is kept: formulas and code."""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, groupby, pairwise
from typing import Literal, NamedTuple

from tolka.formats.fitting.fonts import FontStyle, typeface
from tolka.formats.pdf.bands import Bands
from tolka.formats.pdf.blocks import Block
from tolka.formats.pdf.geometry import Box, Boxes, numbers, union, within
from tolka.formats.pdf.lines import Line, text_of
from tolka.formats.pdf.page import Cut, Drawing, Piece
from tolka.text.words import HOLE, pattern

Kind = Literal["text", "math", "code", "script", "note"]

_SHIFT = 0.08  # ems off the baseline, from which smaller text is a superscript or a subscript
_LONGEST_CODE = 12  # ems; longer code may be broken at its spaces
_NOTE_SIGN = re.compile(r"[\d,–*∗†‡§¶]+|[a-z]|\[[\w ]+\]")
_OF_A_FORMULA = re.compile(r"[\d=+<>()\[\]|/−*.,:;!%]*|(?:log|exp|max|min|sin|cos|tan|lim|arg)\(?")
_OPERATOR = re.compile(r"[=+<>−×≤≥≈∈/]$")
_PROSE = pattern(r"\p{L}{3} | [\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
_CLOSING = (".", ",", ";", ":")


class Style(NamedTuple):
    """What may change within a paragraph."""

    is_bold: bool
    is_italic: bool
    paint: str
    is_underlined: bool
    link: tuple[int, int] | None  # its page's number, and its own among the annotations


@dataclass(frozen=True, slots=True)
class Glyphs:
    """Drawn again as they were, in another place."""

    operators: str  # with their left end on the baseline as the origin
    width: float


class Word(NamedTuple):
    """Or a part of one."""

    text: str
    style: Style
    after_space: bool
    glyphs: tuple[Glyphs, ...] = ()  # if it is kept; a line may end between two
    is_note: bool = False  # the sign of a footnote, which belongs to the word before it


@dataclass(slots=True)
class _Run:
    pieces: list[Piece]
    kind: Kind
    after_space: bool

    @property
    def text(self) -> str:
        return text_of(self.pieces)


class WordReader:
    """For one direction of one page. `boxes` are the drawings', upright."""

    def __init__(
        self, page: int, drawings: Sequence[Drawing], boxes: Boxes, keeps_code: bool
    ) -> None:
        self._page, self._drawings, self._boxes = page, drawings, boxes
        self._bands, self._keeps_code = Bands(boxes), keeps_code
        self._styles: dict[Style, Style] = {}

    def read(self, block: Block, moved: set[int]) -> list[list[Word]]:
        """`moved` gets the numbers of the drawings that belong to the words, such as underlines."""
        boxes = [line.box for line in block.lines]
        boxes[0] = union(
            [boxes[0], *(each.box for each in block.marker if each.text[:1].isalnum())]
        )
        return [self._read_line(*each, moved) for each in zip(block.lines, boxes, strict=True)]

    def _read_line(self, line: Line, box: Box, moved: set[int]) -> list[Word]:
        size = line.main.size
        near = self._bands.around(reach := box.grown(0.6 * size, 0.45 * size))
        near = near[within(self._boxes[near], reach)]
        small = [n for n in near.tolist() if self._drawings[n].cut]
        runs = _with_whole_formulas(list(self._runs(line)))
        words = []
        for kind, group in groupby(runs, lambda run: run.kind):
            stretch = list(group)
            if kind != "text":
                words.append(self._kept(stretch, line, small, moved))
                continue
            for run in stretch:
                self._find_underline(run, box, small, moved)
                words.append(
                    Word(sys.intern(run.text), self._style(run.pieces[0]), run.after_space)
                )
        return words

    def cuts(self, moved: set[int]) -> list[Cut]:
        return [cut for number in moved if (cut := self._drawings[number].cut)]

    def _runs(self, line: Line) -> Iterator[_Run]:
        main = line.main

        def kind_of(piece: Piece) -> Kind:
            if piece.is_invisible:  # what OCR has read has no glyphs to keep
                return "text"
            is_shifted = abs(piece.baseline - main.baseline) > _SHIFT * main.size
            if is_shifted and piece.size < 0.92 * main.size:
                return "script"
            if piece.font.is_math or HOLE in piece.text or _has_rare_symbol(piece.text):
                return "math"
            return "code" if piece.font.style.is_fixed_width and self._keeps_code else "text"

        for word in line.words:
            parts = groupby(word, lambda p: (kind_of(p), p.text in _CLOSING, self._style(p)))
            runs = [_Run(list(pieces), key[0], n == 0) for n, (key, pieces) in enumerate(parts)]
            for before, run in pairwise(runs):
                is_raised = run.kind == "script" and run.pieces[0].baseline > main.baseline
                is_prose = _PROSE.search(before.text) or before.text.endswith((*_CLOSING, ")", "”"))
                follows_word = before.kind == "note" or (before.kind == "text" and is_prose)
                if is_raised and follows_word and _NOTE_SIGN.fullmatch(run.text):
                    run.kind = "note"
            yield from runs

    def _style(self, piece: Piece) -> Style:
        font, link = piece.font.style, None if piece.link is None else (self._page, piece.link)
        paint = "0 g" if piece.is_invisible else piece.paint
        style = Style(
            font.is_bold or piece.is_stroked, font.is_italic, paint, piece.is_underlined, link
        )
        return self._styles.setdefault(style, style)

    def _find_underline(self, run: _Run, line: Box, small: list[int], moved: set[int]) -> None:
        first, end, y = run.pieces[0], run.pieces[-1].right, run.pieces[0].baseline
        for number in small:
            left, bottom, right, top = self._boxes[number]
            is_under = -0.36 * first.size < bottom - y and top - y < 0.05 * first.size
            is_of_cell = (
                left < line.left - 0.2 * first.size or right > line.right + 0.5 * first.size
            )
            shared = min(right, end) - max(left, first.left)
            if is_under and not is_of_cell and shared > 0.3 * (end - first.left):
                first.is_underlined = True
                moved.add(number)

    def _kept(self, runs: list[_Run], line: Line, small: list[int], moved: set[int]) -> Word:
        """With its fraction bars, or the shading behind it."""
        pieces, size = [piece for run in runs for piece in run.pieces], line.main.size
        box = union(each.box for each in pieces)
        is_own = within(self._boxes[small], box.grown(0.5 * size, size))
        drawings, parts = list(compress(small, is_own)), [pieces]
        moved.update(drawings)
        if runs[0].kind == "code" and box.width > _LONGEST_CODE * size and not drawings:
            starts = [n for n, run in enumerate(runs) if run.after_space or not n]
            words = (runs[start:end] for start, end in pairwise([*starts, None]))
            parts = [[piece for run in word for piece in run.pieces] for word in words]
        glyphs = tuple(self._glyphs(part, drawings, line.main.baseline) for part in parts)
        text = "".join(" " * run.after_space + run.text for run in runs).strip()
        return Word(
            text, self._style(pieces[0]), runs[0].after_space, glyphs, runs[0].kind == "note"
        )

    def _glyphs(self, pieces: list[Piece], drawings: list[int], y: float) -> Glyphs:
        box, operators = union(each.box for each in pieces), []
        for number in drawings:
            left, bottom, right, top = self._boxes[number]
            area = numbers(left - box.left, bottom - y, right - left, top - bottom)
            operators.append(f"q {self._drawings[number].paint} {area} re f Q")
        for each in pieces:
            *shape, x, baseline = each.matrix
            operators.append(
                f"q {each.paint} BT {each.font.resource} 1 Tf {numbers(each.spacing)} Tc "
                f"{numbers(*shape, x - box.left, baseline - y)} Tm <{each.codes.hex()}> Tj ET Q"
            )
        return Glyphs("\n".join(operators), box.width)


def _has_rare_symbol(text: str) -> bool:
    """One that no font here has, such as an emoji. The file's own font can draw it."""
    symbols = () if text.isascii() else (each for each in text if not each.isalnum())
    return any(each != "\xad" and not typeface(FontStyle(""), "").glyph(each) for each in symbols)


def _with_whole_formulas(runs: list[_Run]) -> list[_Run]:
    """TeX takes digits, brackets and `=` from the text's font."""
    for run in runs:
        run.kind = "math" if run.kind == "script" else run.kind
    for order in runs, runs[::-1]:
        for index, run in enumerate(order[1:]):
            last, following = order[index], order[index + 2 : index + 3]
            if last.kind != "math" or run.kind != "text":
                continue
            is_glued = not (run if order is runs else last).after_space
            if run.text in _CLOSING:
                joins = order is runs and any(not each.after_space for each in following)
            elif _OF_A_FORMULA.fullmatch(run.text):
                joins = is_glued or bool(_OPERATOR.search(last.text) or _OPERATOR.search(run.text))
            else:
                joins = is_glued and not _PROSE.search(run.text)
            run.kind = "math" if joins else "text"
    return runs


def is_prose(words: Sequence[Word]) -> bool:
    """A displayed formula has few words among its symbols, and those are names of functions."""
    text = [word.text for word in words if not word.glyphs]
    if not any(character.isalpha() for each in text for character in each):
        return False
    kept = sum(len(word.text) for word in words if word.glyphs)
    prose = [each for each in text if _PROSE.search(each)]
    if not kept:
        return sum(map(len, text)) > 1 or bool(prose)
    names = {
        word
        for word, after in pairwise(words)
        if after.glyphs and not (after.after_space or after.is_note)
    }
    free = (word for word in words if word.after_space and not word.glyphs and word not in names)
    apart = [word for word in free if _PROSE.search(word.text) and "(" not in word.text[1:]]
    has_equation = any("=" in word.text for word in words)
    return len(apart) > 2 * has_equation or sum(map(len, prose)) > 4 * kept
