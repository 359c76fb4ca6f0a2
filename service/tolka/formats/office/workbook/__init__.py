"""XLSX. A workbook computes with some of its texts, and those are left as they are.

cells.py, sheet_settings.py    read a sheet's texts and formulas
formulas.py, dependencies.py   find the texts that formulas depend on
texts.py                       translates the others, once each
"""

import re
from contextlib import suppress

from tolka.errors import TolkaError
from tolka.formats.office.drawing import (
    read_graphic,
    read_graphics,
    warn_of_captions,
    warn_of_embedded,
)
from tolka.formats.office.package import Package
from tolka.formats.office.workbook.cells import CellReader, code_formats
from tolka.formats.office.workbook.comments import read_notes, read_threads
from tolka.formats.office.workbook.dependencies import Dependencies, Site
from tolka.formats.office.workbook.formulas import parse_formula
from tolka.formats.office.workbook.pivot_tables import PivotTables
from tolka.formats.office.workbook.sheet_settings import read_settings, read_table
from tolka.formats.office.workbook.strings import String, decode, read_string
from tolka.formats.office.workbook.texts import CellTexts
from tolka.formats.office.xml_parts import (
    Relationship,
    XmlPart,
    main_part,
    relationship_id,
    relationships,
)
from tolka.formats.template import Edit, Part, Template, splice
from tolka.text.words import has_letters

_UNNAMED_SHEET = re.compile(r"Sheet|[^\W\d]+ ?\d+")  # as in Sheet1 or Tabelle2
_CONTROL_WITH_CAPTION = re.compile(r"""ObjectType=["'](?:Button|Checkbox|GBox|Label|Radio)""")


def read(package: Package, template: Template) -> dict[str, Part]:
    return _Workbook(package, template).parts


class _Workbook:
    def __init__(self, package: Package, template: Template) -> None:
        self.parts: dict[str, Part] = {}
        self._package = package
        self._template = template
        self._seen: set[str] = set()
        self._pivot_tables = PivotTables(package)
        book = main_part(package, "workbook", "workbook")
        related = relationships(package, book.name)
        targets = {each.id: each.target for each in related}
        sheets = {
            decode(sheet.get("name")): targets.get(relationship_id(sheet))
            for sheet in book.find("sheet")
        }
        self._texts = CellTexts(template)
        self._dependencies = Dependencies(sheets)

        shared = next(
            (XmlPart(package, r.target) for r in related if r.kind == "sharedStrings"), None
        )
        spans: list[tuple[int, int]] = []
        strings: list[String] = []
        for element in shared.find("si") if shared else ():
            spans.append(element.inner_span)
            strings.append(read_string(element))
        styles = (XmlPart(package, each.target) for each in related if each.kind == "styles")
        code = next(map(code_formats, styles), {})
        self._cells = CellReader(strings, self._texts, self._dependencies, code)
        self._write(book, self._read_names(book))
        for sheet, target in sheets.items():
            if target and self._is_new(target):
                self._read_sheet(sheet, XmlPart(package, target))
        if any(has_letters(name) and not _UNNAMED_SHEET.fullmatch(name) for name in sheets):
            template.place = None
            template.warn("untranslated", "The names of sheets are left as they are.")
        if shared:
            self._write(shared, [(*spans[n], new) for n, new in self._cells.shared_parts.items()])
        if any(each.kind == "connections" for each in related):
            self._use_headers()
        for slicer in (each for each in related if each.kind == "slicerCache"):
            self._use_slicer(XmlPart(package, slicer.target))
        self._pivot_tables.use(self._dependencies)
        self._texts.add_passages(self._dependencies.solve(), self._dependencies.tables)
        self._warn_of_unknown_cells()

    def _read_names(self, book: XmlPart) -> list[Edit]:
        edits: list[Edit] = []
        for name in book.find("definedName"):
            formula = decode(name.text)
            self._dependencies.add_name(name.get("name"), parse_formula(formula))
            edits.append((*name.inner_span, self._texts.formula(formula, name.inner)))
        return edits

    def _read_sheet(self, sheet: str, part: XmlPart) -> None:
        texts, dependencies, template = self._texts, self._dependencies, self._template
        edits = [*self._cells.read(sheet, part)]
        self._write(part, [*edits, *read_settings(sheet, part, texts, dependencies, template)])
        related = relationships(self._package, part.name)
        template.place = sheet
        warn_of_embedded(related, template)
        if any(map(self._has_captions, related)):
            warn_of_captions(template)
        for each in related:
            if not self._is_new(each.target):
                continue
            if each.kind == "table":
                table = XmlPart(self._package, each.target)
                self._write(table, [*read_table(sheet, table, texts, dependencies, template)])
            elif each.kind == "pivotTable":
                self._pivot_tables.read(sheet, XmlPart(self._package, each.target))
            elif each.kind in ("comments", "threadedComment"):
                comments = XmlPart(self._package, each.target)
                read = read_notes if each.kind == "comments" else read_threads
                self._write(comments, [*read(sheet, comments, template)])
            elif each.kind == "drawing":
                template.place = f"{sheet}, drawing"
                self.parts[each.target] = read_graphic(
                    XmlPart(self._package, each.target), template
                )
                template.place = sheet
                read_graphics(self._package, each.target, template, self.parts, texts.copy)

    def _has_captions(self, related: Relationship) -> bool:
        if related.kind == "vmlDrawing":
            with suppress(TolkaError):  # Excel's VML is often not XML
                return bool(_CONTROL_WITH_CAPTION.search(self._package.text(related.target)))
        return False

    def _is_new(self, name: str) -> bool:
        is_new = name.lower() not in self._seen
        self._seen.add(name.lower())
        return is_new

    def _write(self, part: XmlPart, edits: list[Edit]) -> None:
        if edits:
            self.parts[part.name] = splice(part.source, edits)

    def _use_headers(self) -> None:
        """Power Query and the data model name columns in parts that are not XML."""
        for table in self._dependencies.tables:
            for name in table.columns:
                self._dependencies.use_text(name, Site("a data connection to", table.name))

    def _use_slicer(self, cache: XmlPart) -> None:
        """It names its column by the header."""
        for each in cache.find(tags=("slicerCacheDefinition",)):
            site = Site("the slicer", each.get("name"))
            self._dependencies.use_text(decode(each.get("sourceName")), site)

    def _warn_of_unknown_cells(self) -> None:
        columns: dict[str, Site] = {}
        for site in self._dependencies.unknown:
            columns.setdefault(site.where.rstrip("0123456789"), site)
        for site in columns.values():
            self._template.place = site.where
            self._template.warn(
                "check_formula",
                f"Check the result of {site.what} {site.where}, and of its copies. It picks "
                "its cells with INDIRECT or OFFSET, so they may have been translated.",
            )
