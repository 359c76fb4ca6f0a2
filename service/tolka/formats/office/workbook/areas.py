"""Rectangles of cells, and their A1 notation."""

import re
from functools import cache
from typing import NamedTuple

LAST_ROW, LAST_COLUMN = 1_048_576, 16_384

_CORNER = re.compile(r"(?:(\$?)([A-Za-z]{1,3}))?(\$?)([0-9]{1,7})?")


class Area(NamedTuple):
    """Rows and columns count from 1, and both ends are included."""

    top: int
    left: int
    bottom: int
    right: int

    def column(self, index: int) -> "Area":
        return self._replace(left=self.left + index, right=self.left + index)

    def row(self, index: int) -> "Area":
        return self._replace(top=self.top + index, bottom=self.top + index)


def parse_area(reference: str, down: int = 0, across: int = 0) -> Area:
    """`B3`, `$B$3:C9`, `B:C` or `3:9`.

    With `down` and `across`, all that it covers when its formula is copied that far.
    """
    rows: list[int] = []
    columns: list[int] = []
    for corner in reference.split(":"):
        match = _CORNER.match(corner)
        fixed_column, letters, fixed_row, digits = match.groups() if match else ("",) * 4
        if digits:
            rows += int(digits), int(digits) + (0 if fixed_row else down)
        if letters:
            column = column_number(letters)
            columns += column, column + (0 if fixed_column else across)
    rows, columns = rows or [1, LAST_ROW], columns or [1, LAST_COLUMN]
    return Area(min(rows), min(columns), max(rows), max(columns))


def enclosing(references: str) -> Area:
    """Of a list such as `A1:A9 C4`."""
    return parse_area(":".join(references.split()))


@cache
def column_number(letters: str) -> int:
    return column_number(letters[:-1]) * 26 + ord(letters[-1].upper()) - 64 if letters else 0


def column_letters(number: int) -> str:
    return column_letters((number - 1) // 26) + chr(65 + (number - 1) % 26) if number > 0 else ""
