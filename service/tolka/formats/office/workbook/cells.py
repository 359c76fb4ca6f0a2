"""The cells of a sheet. There may be millions, so a pattern finds them and no tree is built."""

import re
from collections.abc import Iterator, Mapping, Sequence

from tolka.formats.office.code import is_code_style, is_fixed_width, may_be_code
from tolka.formats.office.workbook.dependencies import Dependencies, Site
from tolka.formats.office.workbook.formulas import (
    Operand,
    column_letters,
    column_number,
    parse_area,
    parse_formula,
)
from tolka.formats.office.workbook.strings import String, decode, read_string
from tolka.formats.office.workbook.texts import CellTexts
from tolka.formats.office.xml_parts import XmlPart, descendants
from tolka.formats.syntax.xml_tree import Element, parse
from tolka.formats.template import Edit, Part


def _element(name: str) -> str:
    tag = rf"(?:\w++:)?{name}"
    inner = rf"(?:[^<]++|<(?!/?{tag}[\s/>]))*+"
    return rf"<{tag}(?P<attributes>\s[^<>]*+)?(?:/>|(?<=/)>|>(?P<inner>{inner})</{tag}\s*+>)"


_ROW_OR_CELL = re.compile(rf"<(?:\w++:)?row(?P<row>(?:\s[^<>]*+)?)/?>|{_element('c')}")
_FORMULA, _VALUE, _INLINE = (re.compile(_element(name)) for name in ("f", "v", "is"))
_POSITION = re.compile(r"""\sr\s*=\s*["']([A-Za-z]{0,3})([0-9]{1,7})""")
_TYPE = re.compile(r"""\st\s*=\s*["'](s|str|inlineStr)["']""")
_STYLE = re.compile(r"""\ss\s*=\s*["']([0-9]{1,7})""")


def code_formats(styles: XmlPart) -> dict[str, bool]:
    """By a cell format's number: True for a code style, and False for just a fixed-width font."""
    lists = {each.name: each.children() for each in styles.find("fonts", "cellXfs", "cellStyles")}
    fixed = {
        str(number)
        for number, font in enumerate(lists.get("fonts", ()))
        if any(is_fixed_width(name.get("val")) for name in descendants(font, "name"))
    }
    named = {s.get("xfId") for s in lists.get("cellStyles", ()) if is_code_style(s.get("name"))}
    return {
        str(number): format.get("xfId") in named
        for number, format in enumerate(lists.get("cellXfs", ()))
        # The first font is that of ordinary text.
        if format.get("xfId") in named or (format.get("fontId") in fixed and "0" not in fixed)
    }


class CellReader:
    """Adds each cell to `texts` and `dependencies`."""

    def __init__(
        self,
        shared: Sequence[String],
        texts: CellTexts,
        dependencies: Dependencies,
        code_formats: Mapping[str, bool],
    ) -> None:
        self._code_formats = code_formats
        self.shared_parts: dict[int, Part] = {}  # of the shared strings that some cell shows
        self._shared = shared
        self._texts = texts
        self._dependencies = dependencies
        self._inline: dict[str, tuple[str, Part]] = {}  # by source
        self._shared_formulas: dict[tuple[str, str], tuple[Sequence[Operand], Site]] = {}

    def read(self, sheet: str, part: XmlPart) -> Iterator[Edit]:
        source, row, column = part.source, 0, 0
        for match in _ROW_OR_CELL.finditer(source):
            # With no position of its own, a row or a cell follows the last one.
            position = _POSITION.search(match["row"] or match["attributes"] or "")
            if match["row"] is not None:
                row, column = int(position[2]) if position else row + 1, 0
                continue
            column = column_number(position[1]) if position else column + 1
            row = int(position[2]) if position else row
            if not match["inner"]:
                continue
            kind = _TYPE.search(match["attributes"] or "")
            formula = _FORMULA.search(source, *match.span("inner"))
            if not (kind or formula):
                continue
            where = f"{sheet}!{column_letters(column)}{row}"
            pattern = _INLINE if kind and kind[1] == "inlineStr" else _VALUE
            value = pattern.search(source, *match.span("inner")) if kind else None
            if formula:
                shows_cells = self._read_formula(formula, sheet, row, column, where)
                if "[" in (formula["inner"] or ""):
                    new = self._texts.formula(decode(_text(formula)), formula["inner"])
                    yield *formula.span("inner"), new
                if kind and kind[1] == "str" and value and value["inner"]:
                    self._texts.add_copy(text := decode(_text(value)), where)
                    if shows_cells:  # the stored result is shown until it is computed again
                        yield *value.span("inner"), self._texts.copy(text, value["inner"])
            elif kind and value and value["inner"]:
                if kind[1] == "s":
                    text = self._read_shared(value["inner"].strip(), where)
                else:
                    text, new = self._read_inline(value[0], where)
                    yield *value.span("inner"), new
                self._dependencies.add_text(sheet, row, column, text)
                style = self._code_formats and _STYLE.search(match["attributes"])
                if style and style[1] in self._code_formats:
                    is_certain = self._code_formats[style[1]]
                    if is_certain or may_be_code(text):
                        self._texts.add_code(text, where, is_certain)

    def _read_shared(self, number: str, where: str) -> str:
        index = int(number) if re.fullmatch("[0-9]{1,9}", number) else len(self._shared)
        if index >= len(self._shared):  # spreadsheet programs show an empty cell
            return ""
        if index not in self.shared_parts:
            self.shared_parts[index] = self._texts.add(self._shared[index], where)
        return self._shared[index].text

    def _read_inline(self, source: str, where: str) -> tuple[str, Part]:
        if source not in self._inline:
            string = read_string(parse(source))
            self._inline[source] = string.text, self._texts.add(string, where)
        return self._inline[source]

    def _read_formula(
        self, match: re.Match[str], sheet: str, row: int, column: int, where: str
    ) -> bool:
        """Whether its result may be the text of another cell."""
        tag = Element("", f"<f{match['attributes'] or ''}>", 0, 0)
        kind, site = tag.get("t"), Site("the formula in", where, sheet)
        if kind == "shared" and not match["inner"]:  # a copy of one that came before
            shown, site = self._shared_formulas.get((sheet, tag.get("si")), ((), site))
        else:
            used, shown = parse_formula(decode(_text(match)))
            area = parse_area(tag.get("ref")) if tag.get("ref") else None
            if area and kind == "shared":
                site = site._replace(down=area.bottom - row, across=area.right - column)
                self._shared_formulas[sheet, tag.get("si")] = shown, site
            elif area and area[:2] != area[2:]:  # an array, whose other cells look like plain texts
                used, shown = (*used, *shown), ()
                self._dependencies.use_area(sheet, area, site)
            self._dependencies.use(used, site)
        self._dependencies.add_formula(row, column, shown, site)
        return bool(shown)


def _text(element: re.Match[str]) -> str:
    inner = element["inner"] or ""
    return parse(element[0]).text if "&" in inner or "<" in inner else inner
