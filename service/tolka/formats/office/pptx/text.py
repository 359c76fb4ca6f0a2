"""Lays out the text of a shape or a cell, to find how much room it takes. Lengths are in points."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple
from unicodedata import east_asian_width

from tolka.formats.fitting.fonts import FontStyle, Typeface, is_serif, typeface
from tolka.formats.fitting.lines import Word, breakable_spans, fill_lines
from tolka.formats.office.code import is_fixed_width
from tolka.formats.office.drawing import ListStyle, list_style, paragraph_levels
from tolka.formats.office.pptx.properties import children, fraction, is_set, number, points, stated
from tolka.formats.syntax.xml_tree import Element
from tolka.text.words import pattern

_LINE_HEIGHT = 1.2  # in ems, which PowerPoint uses for most fonts
_RAISED = 2 / 3  # the size of a superscript
_TAB = " " * 8
_SIDES = {"ctr": 0.5, "r": 1.0}
_WITHOUT_SPACES = pattern(r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]")


class Defaults(NamedTuple):
    styles: Sequence[ListStyle]  # the nearest first
    fonts: Mapping[str, str]  # of the theme
    language: str
    is_bold: bool = False


class Run(NamedTuple):
    element: Element  # a run, a field, a line break, or the paragraph for its end
    text: str
    size: float
    style: FontStyle
    tracking: float
    is_raised: bool


class Line(NamedTuple):
    """What stands between two line breaks. It may wrap."""

    words: list[Word]
    size: float


class Paragraph:
    def __init__(self, element: Element, defaults: Defaults) -> None:
        levels = paragraph_levels(element.child("pPr"), defaults.styles)
        self._levels, self._language = levels, defaults.language
        inherited = children(levels, "defRPr")
        pieces = *element.children("r", "fld", "br"), element
        self.runs = [_run(each, inherited, defaults) for each in pieces]
        self.text = "".join(run.text for run in self.runs)
        self.margins = points(levels, "marL") + points(levels, "marR")
        self.indent = max(points(levels, "indent"), 0)  # a negative one holds the bullet
        self.side = _SIDES.get(stated(levels, "algn"), 0)
        self._pitch = self._spacing("lnSpc", 1)
        self._before, self._after = self._spacing("spcBef", 0), self._spacing("spcAft", 0)

    @cached_property
    def lines(self) -> list[Line]:
        offsets, lines, words = self._offsets(widest=False), [], []
        sizes = [run.size for run in self.runs for _ in run.text]
        first = 0
        for start, end, after in self._spans:
            words.append(Word(offsets[end] - offsets[start], offsets[after] - offsets[end]))
            if self.text[after - 1] == "\n":
                lines.append(Line(words, max(sizes[first : after - 1] or sizes[first:after])))
                words, first = [], after
        return lines

    @cached_property
    def word_widths(self) -> dict[str, float]:
        """At most, with the first line's indent. A viewer breaks a wider word than its line."""
        offsets, widths = self._offsets(widest=True), dict[str, float]()
        for start, end, _ in self._spans:
            if not _WITHOUT_SPACES.search(word := self.text[start:end]):
                width = offsets[end] - offsets[start] + self.indent * (start == 0)
                widths[word] = max(width, widths.get(word, 0))
        return widths

    def size(self, width: float, scale: float, reduction: float) -> tuple[float, float]:
        """The width that it takes of `width`, and its height."""
        room = max(width - self.margins, 1) / scale
        widest = height = em = 0.0
        for line in self.lines:
            em = line.size * scale * _LINE_HEIGHT
            pitch = self._pitch[1] or max(self._pitch[0] - reduction, 0) * em
            for _, taken in fill_lines(line.words, lambda n: room - self.indent * (n == 0)):
                widest = max(widest, min(taken, room))
                height += pitch * max(math.ceil(taken / room - 0.01), 1)
        around = sum(share * em + fixed for share, fixed in (self._before, self._after))
        return widest * scale + self.margins, height + around

    def has_fonts(self) -> bool:
        """An ideograph needs none, since it is one em wide."""
        return all(
            typeface(run.style, self._language).glyph(each) or east_asian_width(each) == "W"
            for run in self.runs
            for each in set(run.text)
            if each.isalpha()
        )

    @cached_property
    def _spans(self) -> list[tuple[int, int, int]]:
        """Each word's start and end, and the end of the spaces after it."""
        spans, offset = [], 0
        for line in self.text.split("\n")[:-1]:
            for start, after in breakable_spans(line) or [(0, 0)]:
                end = start + len(line[start:after].rstrip(" "))
                spans.append((offset + start, offset + end, offset + after + (after == len(line))))
            offset += len(line) + 1
        return spans

    def _offsets(self, widest: bool) -> list[float]:
        """Where each character would start, on one long line."""
        widths: list[float] = []
        for run in self.runs:
            face = (_widest_typeface if widest else typeface)(run.style, self._language)
            size = run.size * (_RAISED if run.is_raised else 1)
            advances = {each: face.width(each) * size + run.tracking for each in set(run.text)}
            widths += map(advances.__getitem__, run.text)
        return [0, *accumulate(widths)]

    def _spacing(self, name: str, default: float) -> tuple[float, float]:
        """As a share of a line, or in points."""
        spacing = children(self._levels, name)[:1]
        if fixed := children(spacing, "spcPts"):
            return 0, number(fixed, "val") / 100
        return fraction(children(spacing, "spcPct"), "val", default), 0


class Text:
    def __init__(self, body: Element, defaults: Defaults) -> None:
        defaults = defaults._replace(styles=[list_style(body.child("lstStyle")), *defaults.styles])
        self.paragraphs = [Paragraph(each, defaults) for each in body.children("p")]
        while self.paragraphs and self.paragraphs[-1].text.isspace():
            self.paragraphs.pop()
        for last in self.paragraphs[-1:]:
            while last.lines[1:] and not any(word.width for word in last.lines[-1].words):
                last.lines.pop()

    def count_lines(self) -> int:
        """Without wrapping."""
        return sum(len(each.lines) for each in self.paragraphs)

    def runs(self) -> Iterator[Run]:
        return (run for paragraph in self.paragraphs for run in paragraph.runs)

    def size(self, width: float, scale: float = 1, reduction: float = 0) -> tuple[float, float]:
        sizes = [each.size(width, scale, reduction) for each in self.paragraphs]
        return max((size[0] for size in sizes), default=0), sum(size[1] for size in sizes)

    def word_scale(self, width: float, source: "Text") -> float:
        """At which no word is broken, but for those that the source has broken too."""
        broken = {word for word, scale in source._word_scales(width) if scale < 1}
        return min((s for word, s in self._word_scales(width) if word not in broken), default=1)

    def _word_scales(self, width: float) -> Iterator[tuple[str, float]]:
        for paragraph in self.paragraphs:
            for word, taken in paragraph.word_widths.items():
                if len(word) > 1 and taken > 0:
                    yield word, (width - paragraph.margins) / taken


def _run(element: Element, inherited: Sequence[Element], defaults: Defaults) -> Run:
    chain = [element.child("endParaRPr" if element.name == "p" else "rPr"), *inherited]
    text = "\n"
    if element.name in ("r", "fld"):
        text = "".join(each.text for each in element.children("t"))
        text = text.replace("\t", _TAB).replace("\n", " ")
    family = stated(children(chain, "latin"), "typeface") or "+mn"
    family = defaults.fonts.get(family[:3], family)
    is_bold = is_set(chain, "b") if stated(chain, "b") else defaults.is_bold
    return Run(
        element,
        text.upper() if stated(chain, "cap") == "all" else text,
        max(number(chain, "sz", 1800) / 100, 1),
        FontStyle(
            family, is_bold, is_set(chain, "i"), is_fixed_width(family), bool(is_serif(family))
        ),
        number(chain, "spc") / 100,
        bool(number(chain, "baseline")),
    )


@lru_cache(256)
def _widest_typeface(style: FontStyle, language: str) -> Typeface:
    """A font that is not installed may be as wide as Verdana, and so may a viewer's stand-in."""
    # Only a font that is installed, or has a twin with its widths, is the same for both kinds.
    kinds = (typeface(style._replace(is_fixed_width=each), language) for each in (False, True))
    if not style.is_fixed_width and len({face.glyph("n") for face in kinds}) > 1:
        style = style._replace(family="DejaVu Serif" if style.is_serif else "DejaVu Sans")
    return typeface(style, language)
