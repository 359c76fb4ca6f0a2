"""What a sheet holds beside its cells: rules, filters, links, tables, and the header and footer."""

import re
from collections.abc import Iterator

from tolka.formats.inline.flow import Flow
from tolka.formats.inline.nodes import Break, Kept, Mark, Node, Text, split_text
from tolka.formats.inline.run import Style
from tolka.formats.office.workbook.dependencies import Dependencies, Site, Table
from tolka.formats.office.workbook.formulas import enclosing, parse_area, parse_formula
from tolka.formats.office.workbook.strings import (
    attributes_edit,
    decode,
    read_attributes,
    unless_same,
    within_limit,
)
from tolka.formats.office.workbook.texts import CellTexts
from tolka.formats.office.xml_parts import XmlPart, descendants
from tolka.formats.syntax.xml_tree import Element
from tolka.formats.template import Edit, Part, Template, Translations
from tolka.text.words import has_letters

_VALIDATION_LIMITS = {"promptTitle": 32, "prompt": 255, "errorTitle": 32, "error": 255}
_WORDLESS_RULES = ("containsBlanks", "notContainsBlanks", "containsErrors", "notContainsErrors")
_HEADER_CODE = re.compile(
    r"""(?P<section>&[LCR]|\r?\n)|(?P<field>&P[-+]\d+|&[PNDTFAZG])|&&"""
    r"""|(?P<size>&\d+)|&"[^"]*"|&K[\w+-]{6}|&.""",
)
_END_OF_SIZE = "\ufdd0"  # a noncharacter, which no text has


def read_settings(
    sheet: str, part: XmlPart, texts: CellTexts, dependencies: Dependencies, template: Template
) -> Iterator[Edit]:
    names = "conditionalFormatting", "dataValidation", "autoFilter", "hyperlink", "headerFooter"
    for element in part.find(*names):
        listed = element.child("sqref")  # the extensions of Excel 2010 have it as an element
        cells = element.get("sqref") or element.get("ref") or (listed.text if listed else "")
        template.place = where = f"{sheet}!{re.split('[ :]', cells)[0]}"
        area = enclosing(cells)
        site = Site("", where, sheet, area.bottom - area.top, area.right - area.left)
        if element.name == "conditionalFormatting":
            site = site._replace(what="the conditional format of")
            for rule in element.children("cfRule"):
                if rule.get("type") in ("duplicateValues", "uniqueValues"):
                    for each in cells.split():
                        dependencies.use_area(sheet, parse_area(each), site)
                if rule.get("type") not in _WORDLESS_RULES:
                    yield from _read_rule(rule, site, texts, dependencies)
        elif element.name == "dataValidation":
            site = site._replace(what="the validation of")
            yield from _read_rule(element, site, texts, dependencies)
            yield attributes_edit(element, read_attributes(element, template, **_VALIDATION_LIMITS))
        elif element.name == "autoFilter":
            _use_filter(sheet, element, dependencies)
        elif element.name == "hyperlink":
            display = {"display": texts.wording(decode(element.get("display")))}
            yield attributes_edit(
                element, read_attributes(element, template, tooltip=255) | display
            )
        else:
            for line in element.children():
                template.place = f"{sheet}, {'header' if 'Header' in line.name else 'footer'}"
                yield *line.inner_span, _read_header(line, template)


def _use_filter(sheet: str, filter: Element, dependencies: Dependencies) -> None:
    area = parse_area(filter.get("ref"))
    for column in filter.children("filterColumn"):
        values = (each.get("val") for each in descendants(column, "filter", "customFilter"))
        if any(map(has_letters, values)) and re.fullmatch("[0-9]{1,5}", column.get("colId")):
            cells = area.column(int(column.get("colId")))._replace(top=area.top + 1)
            site = Site("the filter on", f"{sheet}!{filter.get('ref')}")
            dependencies.use_area(sheet, cells, site)


def _read_rule(
    rule: Element, site: Site, texts: CellTexts, dependencies: Dependencies
) -> Iterator[Edit]:
    for holder in rule.children("formula", "formula1", "formula2", "f"):
        element = holder.child("f") or holder
        used, shown = parse_formula(formula := decode(element.text))
        dependencies.use((*used, *shown), site)  # a cell is compared with what it gives
        if rule.get("type") == "list" and formula.startswith('"'):
            for item in formula[1:-1].replace('""', '"').split(","):
                dependencies.use_text(item.strip(), site)
        yield *element.inner_span, texts.formula(formula, element.inner)


def _read_header(element: Element, template: Template) -> Part:
    """Such as `&LDraft&C&"Arial,Bold"&12Page &P of &N`."""

    def node(code: re.Match[str]) -> Node:
        if code[0] == "&&":
            return Text("&&", "&")
        kind = Break if code["section"] else Kept if code["field"] else Mark
        return kind(code[0] + _END_OF_SIZE * bool(code["size"]))

    text = decode(element.text)
    flow = Flow(split_text(text, _HEADER_CODE, node), template)

    def wording(translations: Translations) -> str:
        new = flow.render(translations, Style(lambda words: words.replace("&", "&&")))
        # A digit after a font's size would be read as a part of that.
        return re.sub(rf"{_END_OF_SIZE}(?=\d)", " ", new).replace(_END_OF_SIZE, "")

    return unless_same(within_limit(wording, text, 255, template), text, element.inner)


def read_table(
    sheet: str, part: XmlPart, texts: CellTexts, dependencies: Dependencies, template: Template
) -> Iterator[Edit]:
    """A table's columns are named after its header cells."""
    for table in part.find("table"):
        columns = list(descendants(table, "tableColumn"))
        dependencies.tables.append(
            Table(
                table.get("displayName") or table.get("name"),
                sheet,
                parse_area(table.get("ref")),
                table.get("headerRowCount") != "0",
                table.get("totalsRowCount") == "1",
                [decode(column.get("name")) for column in columns],
            )
        )
        for filter in table.children("autoFilter"):
            _use_filter(sheet, filter, dependencies)
        for column in columns:
            copies = {name: decode(column.get(name)) for name in ("name", "totalsRowLabel")}
            yield attributes_edit(column, {name: texts.wording(t) for name, t in copies.items()})
            for formula in column.children("calculatedColumnFormula", "totalsRowFormula"):
                yield *formula.inner_span, texts.formula(decode(formula.text), formula.inner)
        template.place = f"{sheet}!{table.get('ref').partition(':')[0]}"
        for each in descendants(table, "table"):  # an extension with the alt text
            alt = read_attributes(each, template, altText=25_000, altTextSummary=50_000)
            yield attributes_edit(each, alt)
