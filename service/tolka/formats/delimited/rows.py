"""Bytes to rows, whichever separator the file has."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

from tolka.errors import TolkaError
from tolka.formats.encoding import decode

_SEPARATORS = "\t;,|"  # the earlier one wins a tie, since the later is more often a part of a text
_HINT = re.compile(r'"?sep=(.)"?(?=[\r\n])', re.IGNORECASE)  # a first line that Excel obeys
_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Row:
    line: int  # where it starts
    cells: tuple[str, ...]  # without the white space around them

    @property
    def width(self) -> int:
        """How many cells are filled."""
        return sum(map(bool, self.cells))

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def read_rows(content: bytes, separator: str | None) -> list[Row]:
    """Every row that is not empty. Without a `separator`, the likeliest is taken."""
    if content.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise bad_table("The file is a workbook. Save its sheet as CSV.")
    text = decode(content)[0]
    if hint := _HINT.match(text):
        separator, text = hint[1], text[hint.end() :]
    elif separator is None:  # `csv.Sniffer` fails on a title, and on commas in the cells
        separator = max(_SEPARATORS, key=lambda each: _count_split_rows(text, each))
    return _read_tsv(text) if separator == "\t" else list(_parse(text, separator, strict=True))


def bad_table(message: str) -> TolkaError:
    return TolkaError(message, "bad_table")


def _read_tsv(text: str) -> list[Row]:
    """Quotes are text in a TSV, unless a spreadsheet wrote it."""
    try:
        quoted = list(_parse(text, "\t", strict=True))
    except TolkaError:
        return list(_parse(text, "\t", quoted=False))
    # A quotation that opens in one row and closes in another would join the rows between.
    if any("\t" in cell and "\n" in cell for row in quoted for cell in row.cells):
        plain = list(_parse(text, "\t", quoted=False))
        if len({len(row.cells) for row in plain}) == 1:
            return plain
    return quoted


def _count_split_rows(text: str, separator: str) -> int:
    count = 0
    with suppress(TolkaError):
        for row in islice(_parse(text, separator), _SAMPLE_ROWS):
            count += row.width > 1
    return count


def _parse(text: str, separator: str, strict: bool = False, quoted: bool = True) -> Iterator[Row]:
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=separator,
        skipinitialspace=separator != " ",
        strict=strict,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    line = 1
    try:
        for cells in reader:
            row, line = Row(line, tuple(map(str.strip, cells))), reader.line_num + 1
            if row.width:
                yield row
    except csv.Error as error:
        raise bad_table(
            f"Line {line} cannot be read: {error}. A cell that starts with a double quote must "
            "end with one, and have those inside it doubled."
        ) from None
