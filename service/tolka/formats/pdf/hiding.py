"""Finds text that a reader cannot see. Its translation would give away what a black bar hides."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from tolka.formats.pdf.file import lookup, members, numbers_of
from tolka.formats.pdf.geometry import Box, around, as_array, meeting
from tolka.formats.pdf.page import Drawing, Page, Piece

_SCAN_SHARE = 0.7  # of a page, that one image covers
_THINNEST_COVER = 2.5  # points
_ON_TOP = 1 << 60  # in the order of painting
_HIDDEN_FLAGS = 2 | 32  # of an annotation


def drop_hidden_text(page: Page, annotations: list[Any]) -> bool:
    """Returns whether a piece is hidden only in part, and so should be taken glyph by glyph."""
    whole = _SCAN_SHARE * page.box.width * page.box.height
    scans = [d for d in page.drawings if d.kind == "image" and d.box.width * d.box.height > whole]
    last_scan = max((each.order for each in scans if each.is_opaque), default=-1)
    page.drawings += (Drawing(box, "shape", _ON_TOP, "", True) for box in _bars(annotations))
    orders = {each.order for each in scans}
    covers = _Covers([each for each in page.drawings if each.order not in orders], orders)
    shown, is_split = [], False
    for piece in page.pieces:
        share, width = covers.share(piece), piece.right - piece.left
        is_split |= len(piece.text) > 1 and min(share, 1 - share) * width > 0.2 * piece.size
        piece.is_invisible |= piece.order < last_scan
        if share < 0.5 and (scans or not piece.is_invisible):  # on a scan, OCR has read that
            shown.append(piece)
        else:
            page.has_hidden_text |= piece.text.isalpha()
    page.pieces = shown
    page.is_scan = bool(scans) and sum(each.is_invisible for each in shown) >= len(shown) / 2
    return is_split


class _Covers:
    """What is painted over text hides it, and so does a ground of the text's own colour."""

    def __init__(self, drawings: list[Drawing], scans: set[int]) -> None:
        thick = [d for d in drawings if min(d.box.width, d.box.height) >= _THINNEST_COVER]
        self._drawings, self._scans = thick, scans
        self._boxes = as_array(each.box for each in thick)
        self._orders = np.array([each.order for each in thick])
        self._are_opaque = np.array([each.is_opaque for each in thick], bool)
        self._last = self._orders[self._are_opaque].max(initial=-1)
        self._paints = {each.paint for each in thick if each.is_opaque}

    def share(self, piece: Piece) -> float:
        """Of the height of its small letters, under the one cover that hides the most."""
        if piece.order > self._last and piece.paint not in self._paints:
            return 0
        core = piece.box.grown(0, -0.3 * piece.size).upright(-(piece.turn or 0))
        if not len(near := np.flatnonzero(meeting(self._boxes, core))):
            return 0
        is_later = self._orders[near] > piece.order
        hiding = near[is_later & self._are_opaque[near]].tolist()
        for index in near[~is_later][-1:]:
            ground = self._drawings[index]
            is_plain = not any(ground.order < each < piece.order for each in self._scans)
            if ground.is_opaque and is_plain and ground.paint == piece.paint:
                hiding += [index] * (not piece.is_stroked and not piece.is_invisible)
        parts = (core.clipped(self._drawings[index].box) for index in hiding)
        area = max((each.width * each.height for each in parts), default=0)
        return area / max(core.width * core.height, 1e-9)


def _bars(annotations: list[Any]) -> Iterator[Box]:
    """Filled rectangles and black highlights, with which people black out text in a viewer."""
    for each in annotations:
        kind, flags, alpha = (lookup(each, key) for key in ("/Subtype", "/F", "/CA"))
        if alpha not in (None, 1) or (isinstance(flags, int) and flags & _HIDDEN_FLAGS):
            continue
        if kind == "/Square" and members(each.get("/IC")):
            corners, count = numbers_of(each.get("/Rect")), 2
        elif kind == "/Highlight" and numbers_of(each.get("/C")) in ([0], [0, 0, 0]):
            corners, count = numbers_of(each.get("/QuadPoints")), 4
        else:
            continue
        points = list(zip(corners[::2], corners[1::2], strict=False))
        yield from (around(points[at : at + count]) for at in range(0, len(points), count))
