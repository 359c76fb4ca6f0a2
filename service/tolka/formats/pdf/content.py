"""What a reader sees on a page: its text, with its links, and its drawings and form fields."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise

import pikepdf

from tolka.formats.pdf.file import PdfFile, lookup, members
from tolka.formats.pdf.geometry import (
    Box,
)
from tolka.formats.pdf.hiding import drop_hidden_text
from tolka.formats.pdf.interpreter import box_of, interpret
from tolka.formats.pdf.page import Page, Piece
from tolka.text.words import HOLE, IDEOGRAPH, pattern

_IDEOGRAPH = pattern(rf"[{IDEOGRAPH}、。]")
_OVERPRINT = 0.08  # ems
_CELL = 4  # points, of the grid in which overprints are looked for
_LETTER_SIZE = Box(0, 0, 612, 792)  # what viewers take a page without a size for
# Each piece is compared with all that may cover it, which counts towards the limit on operators.
_ANNOTATION_COST, _COMPARISONS_TO_AN_OPERATOR = 100, 2000


def read_page(file: PdfFile, number: int) -> Page:
    source = file.pages[number - 1]
    annotations = members(source.obj.get("/Annots"))
    for by_glyph in False, True:  # again if a bar hides only a part of some piece
        page = Page(number, shown_box(source))
        interpret(file, page, by_glyph)
        covers = len(page.drawings) + _ANNOTATION_COST * len(annotations)
        file.count_operators(len(page.pieces) * covers // _COMPARISONS_TO_AN_OPERATOR)
        if not drop_hidden_text(page, annotations):
            break
    page.pieces = list(_without_overprints(page.pieces))
    _blank_scrambled_text(page)
    _mark_vertical_text(page)
    for index, annotation in enumerate(annotations):
        kind, area = lookup(annotation, "/Subtype"), box_of(lookup(annotation, "/Rect"))
        if area and kind == "/Widget":
            page.fields.append(area)
        elif area and kind == "/Link":
            _mark_link(page, area, index)
    return page


def shown_box(page: pikepdf.Page) -> Box:
    paper = box_of(page.obj.get("/MediaBox")) or _LETTER_SIZE
    shown = paper.clipped(box_of(page.obj.get("/CropBox")) or paper)
    return shown if min(shown.width, shown.height) > 0 else paper


def _blank_scrambled_text(page: Page) -> None:
    """A subset may number its glyphs from `!` on, in the order of their first use."""
    by_font = defaultdict(list)
    for piece in page.pieces:
        by_font[piece.font].append(piece)
    for font, pieces in by_font.items():
        text = "".join(each.text for each in pieces)
        counts = [text.count(sign) for sign in '!"#$%&']
        if all(counts) and sum(counts) > len(text) / 6 and not font.style.is_fixed_width:
            page.has_unreadable_text = True
            for piece in pieces:
                piece.text = HOLE * len(piece.text)


def _mark_vertical_text(page: Page) -> None:
    """It may be in an ordinary font, with each ideograph placed under the last."""

    def is_stacked(pair: tuple[Piece, Piece]) -> bool:
        upper, lower = pair
        drop = (upper.baseline - lower.baseline) / lower.size
        is_under = 0.8 < drop < 1.3 and abs(upper.left - lower.left) < 0.1 * lower.size
        return is_under and upper.turn == 0 and bool(_IDEOGRAPH.fullmatch(lower.text))

    runs = [list(run) for found, run in groupby(pairwise(page.pieces), is_stacked) if found]
    for piece in (piece for run in runs if len(run) > 2 for pair in run for piece in pair):
        piece.turn = None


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
        level = (each for each in row[-200:] if abs(each.baseline - piece.baseline) < reach)
        if first := next((each for each in level if abs(each.left - piece.left) < reach), None):
            first.cuts += piece.cuts
            first.is_stroked, first.paint = first.paint == piece.paint, piece.paint
            continue
        for cell in {round((piece.left + by) / _CELL) for by in (-reach, 0, reach)}:
            seen[piece.text, cell].append(piece)
        yield piece
