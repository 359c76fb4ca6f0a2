"""Which texts of a workbook must stay as they are, because it computes with them.

The rule goes by wording and not by cell: a text that is used anywhere stays everywhere, in any
case of letters. So a key still finds its row, and a cell still matches its drop-down list.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from tolka.errors import TolkaError
from tolka.formats.office.workbook.formulas import (
    LAST_COLUMN,
    LAST_ROW,
    Area,
    Formula,
    Operand,
    parse_area,
    table_columns,
)

# Following references is not linear in the size of the file, so it has a limit of its own.
_MAX_STEPS = 20_000_000


class Site(NamedTuple):
    """Where a formula, a rule or a filter is."""

    what: str  # such as `the formula`
    where: str  # such as `Sheet1!B3`
    sheet: str = ""
    down: int = 0  # how far it is copied, as a shared formula or a rule for many cells
    across: int = 0


@dataclass(frozen=True)
class Table:
    name: str
    sheet: str
    area: Area
    header_rows: int
    totals_rows: int
    columns: Sequence[str]


Content = str | tuple[Sequence[Operand], Site]  # a cell's text, or what its formula shows


class _Column:
    def __init__(self, cells: list[tuple[int, Content]]) -> None:
        cells.sort(key=lambda cell: cell[0])
        self._rows = [row for row, _ in cells]
        self._contents = [content for _, content in cells]
        self._taken = bytearray(len(cells))

    def take(self, top: int, bottom: int) -> Iterator[Content]:
        """Each cell only once, however many formulas name it."""
        index, end = bisect_left(self._rows, top), bisect_right(self._rows, bottom)
        while (index := self._taken.find(0, index, end)) >= 0:
            self._taken[index] = 1
            yield self._contents[index]


class Dependencies:
    """Add every cell, name, table and formula, and then call `solve`."""

    def __init__(self, sheets: Iterable[str]) -> None:
        self.tables: list[Table] = []
        self.unknown: list[Site] = []  # formulas that pick their cells with INDIRECT or OFFSET
        self._sheets = [name.casefold() for name in sheets]
        self._cells: dict[str, dict[int, list[tuple[int, Content]]]] = defaultdict(dict)
        self._names: dict[str, list[tuple[Sequence[Operand], Site]]] = defaultdict(list)
        self._texts: dict[str, Site] = {}
        self._steps = 0
        # Used, and not yet followed. Each comes with the formula to name as the cause.
        self._operands: dict[Operand, Site] = {}  # names and tables, which may come later
        self._areas: dict[tuple[str, int, int], list[tuple[Area, Site]]] = defaultdict(list)

    def add_text(self, sheet: str, row: int, column: int, text: str) -> None:
        self._cells[sheet.casefold()].setdefault(column, []).append((row, text))

    def add_formula(self, row: int, column: int, shown: Sequence[Operand], site: Site) -> None:
        """If this cell is used, so are the operands that its formula shows."""
        if shown:
            cells = self._cells[site.sheet.casefold()]
            cells.setdefault(column, []).append((row, (shown, site)))

    def add_name(self, name: str, formula: Formula) -> None:
        site = Site("the name", name, "", LAST_ROW, LAST_COLUMN)  # it may be used in any cell
        self._names[name.casefold()].append((formula.shown, site))
        self.use(formula.used, site)

    def use(self, operands: Iterable[Operand], site: Site, cause: Site | None = None) -> None:
        cause = cause or site
        for operand in operands:
            self._count(1)
            if operand.kind == "literal":  # INDIRECT("Sales[Net]") also needs the column's name
                for text in (operand.text, *table_columns(operand.text)[2]):
                    self.use_text(text, cause)
            elif operand.kind == "cells":
                for sheet, area in self._resolve(operand, site):
                    self.use_area(sheet, area, cause)
            elif operand.kind == "computed":
                self.unknown.append(cause)
            else:
                self._operands.setdefault(operand, cause)

    def use_area(self, sheet: str, area: Area, cause: Site) -> None:
        """Adjacent areas are merged, so that a formula that is filled down takes little memory."""
        self._count(1)
        areas = self._areas[sheet.casefold(), area.left, area.right]
        if areas and (last := areas[-1][0]).top <= area.top <= last.bottom + 1:
            area, cause = last._replace(bottom=max(last.bottom, area.bottom)), areas.pop()[1]
        areas.append((area, cause))

    def use_text(self, text: str, cause: Site) -> None:
        self._texts.setdefault(text.casefold(), cause)

    def solve(self) -> dict[str, Site]:
        """Each used text, case-folded, with the first thing found to use it."""
        numbers = {sheet: sorted(cells) for sheet, cells in self._cells.items()}
        columns = {
            sheet: [_Column(cells.pop(number)) for number in numbers[sheet]]
            for sheet, cells in self._cells.items()
        }
        followed: set[Operand] = set()
        while self._operands or self._areas:
            operands, self._operands = self._operands, {}
            for operand, cause in operands.items():
                if operand not in followed:
                    followed.add(operand)
                    self._follow(operand, cause)
            areas, self._areas = self._areas, defaultdict(list)
            for (sheet, left, right), found in areas.items():
                present = numbers.get(sheet, [])
                within = slice(bisect_left(present, left), bisect_right(present, right))
                self._count((within.stop - within.start) * len(found))
                for column, (area, cause) in product(columns.get(sheet, [])[within], found):
                    for content in column.take(area.top, area.bottom):
                        if isinstance(content, str):
                            self.use_text(content, cause)
                        else:
                            self.use(*content, cause)
        return self._texts

    def _follow(self, operand: Operand, cause: Site) -> None:
        """A defined name, a table's name, or a part of a table."""
        for shown, site in self._names.get(operand.text.casefold(), ()):
            self.use((_as_used_in(each, operand) for each in shown), site, cause)
        for sheet, area in self._resolve(operand, cause):
            self.use_area(sheet, area, cause)

    def named_areas(self, name: str) -> Iterator[tuple[str, Area]]:
        """Of a defined name, or of a whole table."""
        for shown, site in self._names.get(name.casefold(), ()):
            for operand in shown:
                yield from self._resolve(operand, site)
        yield from self._table_areas(f"{name}[#All]")

    def _resolve(self, operand: Operand, site: Site) -> Iterator[tuple[str, Area]]:
        found: Iterable[tuple[str, Area]] = ()
        if operand.kind == "cells":
            area = parse_area(operand.text, site.down, site.across)
            found = ((sheet, area) for sheet in self._sheet_range(operand.sheet or site.sheet))
        elif operand.kind in ("table", "name"):
            found = self._table_areas(operand.text)
        for sheet, area in found:
            # Where a formula is copied, so is the column or row in which its lookup searches.
            if operand.narrowed == "column":
                moves = operand.kind == "cells" and not operand.text.startswith("$")
                area = area if moves and site.across else area.column(0)
            elif operand.narrowed == "row":
                moves = operand.kind == "cells" and not re.match(r"[^:]*\$\d", operand.text)
                area = area if moves and site.down else area.row(0)
            yield sheet, area._replace(bottom=LAST_ROW) if operand.whole_columns else area

    def _count(self, steps: int) -> None:
        self._steps += steps
        if self._steps > _MAX_STEPS:
            message = "The workbook's formulas name too many ranges. Split it into smaller ones."
            raise TolkaError(message, "too_large", 413)

    def _sheet_range(self, written: str) -> Sequence[str]:
        ends = written.casefold().split(":")
        if len(ends) == 1 and written:
            return ends
        self._count(len(self._sheets) // 10)
        if not set(ends) <= set(self._sheets):
            return self._sheets
        indexes = [self._sheets.index(end) for end in ends]
        return self._sheets[min(indexes) : max(indexes) + 1]

    def _table_areas(self, reference: str) -> Iterator[tuple[str, Area]]:
        name, keywords, columns = table_columns(reference)
        wanted = {column.casefold() for column in columns}
        self._count(len(self.tables) // 10)
        for table in self.tables:
            if name and name.casefold() != table.name.casefold():
                continue
            self._count(len(table.columns) // 10)
            top, left, bottom, right = table.area
            if keywords == ["#headers"]:
                bottom = top
            elif {"#all", "#headers", "#totals"}.isdisjoint(keywords):
                top, bottom = top + table.header_rows, bottom - table.totals_rows
            names = enumerate(table.columns, left)
            if found := [number for number, each in names if each.strip().casefold() in wanted]:
                left, right = min(found), max(found)
            if name or found:
                yield table.sheet.casefold(), Area(top, left, bottom, right)


def _as_used_in(operand: Operand, name: Operand) -> Operand:
    return operand._replace(
        narrowed=name.narrowed, whole_columns=operand.whole_columns or name.whole_columns
    )
