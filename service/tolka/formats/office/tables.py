"""Follows the tables of Word and PowerPoint, whose elements have the same names."""

from collections.abc import Iterator
from dataclasses import dataclass

from tolka.formats.office.xml_parts import XmlPart
from tolka.formats.syntax.xml_tree import Element

_TAGS = ("tbl", "tr", "tc", "gridSpan", "gridBefore")


@dataclass
class _Table:
    start: int  # in its part
    column: int = 0
    span: int = 1  # columns that the cell takes


def with_columns(
    part: XmlPart, *names: str, tags: tuple[str, ...]
) -> Iterator[tuple[Element, str]]:
    """What `find` gives, each with a name for its table's column. Outside a table that is empty."""
    tables: list[_Table] = []  # the innermost last
    for element in part.find(*names, tags=(*tags, *_TAGS), ends=True):
        name, table = element.name, tables[-1] if tables else None
        if not name:
            if element.open.rstrip("> \t\r\n").endswith("tbl"):
                del tables[-1:]
        elif name not in _TAGS:
            yield element, f"{part.name} {table.start} {table.column}" if table else ""
        elif name == "tbl" and not element.open.endswith("/>"):
            tables.append(_Table(element.start))
        elif table and name == "tr":
            table.column, table.span = 0, 0
        elif table and name == "tc":
            table.column, table.span = table.column + table.span, 1
        elif table and (span := element.get(f"{element.prefix}val")[:4]).isdecimal():
            table.span = int(span)
