"""CSV and TSV with a text and its translation in each row, as people keep them in a spreadsheet.

rows.py      bytes to rows, with any separator
header.py    which columns a header row names
"""

from dataclasses import dataclass

from tolka.errors import TolkaError
from tolka.formats.delimited.header import find_columns, is_header
from tolka.formats.delimited.rows import Row, bad_table, read_rows
from tolka.formats.limits import MAX_SIZE, check_size

_HEADER_ROWS = 10  # the header is among the first so many; above it is a title
_TITLE_ROWS = 2  # so many rows of one cell are no sign of a list with one column


@dataclass(frozen=True)
class Pair:
    line: int
    source: str  # one of the two may be empty
    target: str


@dataclass(frozen=True)
class Table:
    pairs: list[Pair]
    rows_above_header: int  # with several cells only: they may be data, and not a title


def read_table(
    content: bytes, source_lang: str, target_lang: str, max_size: int = MAX_SIZE, name: str = ""
) -> Table:
    """The header says which columns to read. Without one, there must be just two.

    `source_lang` may be `auto`. If the file's `name` ends in .tsv, only tabs separate its cells,
    unless it has none and a header shows another separator.
    """
    check_size(len(content), max_size, "The table")
    is_tsv = name.lower().endswith(".tsv")
    has_tabs = is_tsv and b"\t" in content
    rows = read_rows(content, "\t" if has_tabs else None)
    table = [row for row in rows if row.width > 1]
    header = next(
        (row for row in table[:_HEADER_ROWS] if is_header(row, target_lang, row is table[0])), None
    )
    if not table or (is_tsv and not has_tabs and not header):
        separators = "tabs, or name the file .csv" if is_tsv else "commas, semicolons or tabs"
        raise bad_table(f"No row has two columns. Separate them with {separators}.")
    if header:
        source, target = find_columns(header, source_lang, target_lang)
        body = [row for row in rows if row.line > header.line and row.cells != header.cells]
        for row in body:
            if any(row.cells[len(header.cells) :]):
                raise _too_wide(row, "has more columns than the header")
    else:
        single = sum(len(row.cells) == 1 for row in rows)
        if not is_tsv and single > max(len(table), _TITLE_ROWS):
            raise bad_table(
                f"Most rows have one column, so line {table[0].line} may be one text too. If it "
                "is a text and its translation, begin the file with a header row, such as `en,de`."
            )
        body = [row for row in rows if row.line >= table[0].line]
        source, target, *_ = (index for index, cell in enumerate(table[0].cells) if cell)
        for row in body:
            if row.width > bool(row.cell(source)) + bool(row.cell(target)):
                raise _too_wide(row, "has a third column, and no header names the languages")
    pairs = (Pair(row.line, row.cell(source), row.cell(target)) for row in body)
    above = table.index(header) if header else 0
    return Table([pair for pair in pairs if pair.source or pair.target], above)


def _too_wide(row: Row, fault: str) -> TolkaError:
    return bad_table(
        f"Line {row.line} {fault}. Name each column in a header row, such as `en,de,notes`, "
        "and put a cell that has the separator in double quotes."
    )
