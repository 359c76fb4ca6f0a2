"""Tables, whose columns are named after their header cells."""

from collections.abc import Iterator

from tolka.formats.office.workbook.areas import parse_area
from tolka.formats.office.workbook.dependencies import Dependencies, Table
from tolka.formats.office.workbook.sheet_settings import use_filter
from tolka.formats.office.workbook.strings import attributes_edit, decode, read_attributes
from tolka.formats.office.workbook.texts import CellTexts
from tolka.formats.office.xml_parts import XmlPart, descendants
from tolka.formats.template import Edit, Template


def read_table(
    sheet: str, part: XmlPart, texts: CellTexts, dependencies: Dependencies, template: Template
) -> Iterator[Edit]:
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
            use_filter(sheet, filter, dependencies)
        for column in columns:
            copies = {name: decode(column.get(name)) for name in ("name", "totalsRowLabel")}
            yield attributes_edit(column, {name: texts.wording(t) for name, t in copies.items()})
            for formula in column.children("calculatedColumnFormula", "totalsRowFormula"):
                yield *formula.inner_span, texts.formula(decode(formula.text), formula.inner)
        template.place = f"{sheet}!{table.get('ref').partition(':')[0]}"
        for each in descendants(table, "table"):  # an extension with the alt text
            alt = read_attributes(each, template, altText=25_000, altTextSummary=50_000)
            yield attributes_edit(each, alt)
