import random
import re
import subprocess
from io import BytesIO

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fixtures.programs import require_program
from tests.service.formats.office.archives import assert_well_formed, parts_of, with_parts
from tests.service.formats.translators import (
    assemble,
    file,
    identity,
    rendered,
    saying,
    scrambler,
    shout,
)
from tolka import formats
from tolka.errors import TolkaError
from tolka.formats import measure_file
from tolka.formats.office.workbook.formulas import parse_formula

STRINGS, SHEET = "xl/sharedStrings.xml", "xl/worksheets/sheet1.xml"
ORDERS = [
    ["Product", "Status", "Amount", "Remark"],
    ["Red apple", "Open", 3, "Call first"],
    ["Green pear", "Closed", 4, "Leave at the door"],
    ["Red apple", "open", 5, "Fragile"],
]


def workbook(fill=None, rows=ORDERS, **options):
    output = BytesIO()
    with xlsxwriter.Workbook(output, {"strings_to_formulas": False, **options}) as book:
        sheet = book.add_worksheet("Orders")
        for index, row in enumerate(rows):
            sheet.write_row(index, 0, row)
        if fill:
            fill(book, sheet)
    return output.getvalue()


def add_table(sheet, **more):
    columns = [{"header": name} for name in ORDERS[0]]
    sheet.add_table("A1:D4", {"name": "Sales", "columns": columns, **more})


def everything(book, sheet):
    add_table(sheet)
    sheet.write_formula("F1", '=COUNTIF(Sales[Status],"Open")+SUM(Sales[[Amount]:[Remark]])')
    sheet.write_formula("F2", "=D2", None, "Call first")
    sheet.write_rich_string("F3", "Pay the ", book.add_format({"bold": True}), "whole", " sum")
    sheet.write_comment("A2", "Ask the buyer & wait")
    sheet.write_url("F4", "https://example.org", string="Our shop", tip="Opens a page")
    sheet.set_header('&LDraft && notes&C&"Arial,Bold"&12Page &P of &N')
    prompts = {"input_title": "Amount", "input_message": 'Enter a "whole"\nnumber'}
    sheet.data_validation("C2:C4", {"validate": "integer", "criteria": ">", "value": 0, **prompts})
    sheet.insert_textbox("H1", "Prices may change", {"description": "A notice"})
    chart = book.add_chart({"type": "column"})
    for column, name in ("A", "=Orders!$C$1"), ("B", "By state"):
        categories = f"=Orders!${column}$2:${column}$4"
        chart.add_series({"name": name, "categories": categories, "values": "=Orders!$C$2:$C$4"})
    chart.set_title({"name": "Sales this year"})
    sheet.insert_chart("H10", chart)


def translated(content, translate=shout):
    document = formats.read(content, "a.xlsx", "de")
    result = rendered(document, translate)
    warnings = [each for each in result.warnings if "names of sheets" not in each.message]
    return formats.encode(document, result.text), warnings


def first_sheet(content, **options):
    return openpyxl.load_workbook(BytesIO(content), **options).worksheets[0]


def left_texts(content):
    """The texts of `ORDERS` that come back as they were."""
    values = first_sheet(translated(content)[0])["A1:D4"]
    texts = {cell.value for row in values for cell in row if isinstance(cell.value, str)}
    return {text for text in texts if not text.isupper()}


def related(kind, target):
    return f'<Relationships><Relationship Type="x/{kind}" Target="{target}"/></Relationships>'


def always(text):
    return lambda passage: assemble(passage, [(text, None), *(("\ufffc", s) for s in passage.kept)])


def test_all_that_a_reader_sees_is_translated():
    content, _ = translated(workbook(everything))
    sheet, parts = first_sheet(content, rich_text=True), parts_of(content)
    assert [cell.value for cell in sheet[2][:4]] == ["RED APPLE", "Open", 3, "CALL FIRST"]
    runs = sheet["F3"].value
    assert str(runs) == "PAY THE WHOLE SUM"
    assert [run.text for run in runs if not isinstance(run, str) and run.font.b] == ["WHOLE"]
    assert sheet["A2"].comment.text == "ASK THE BUYER & WAIT"
    assert sheet["F4"].hyperlink.tooltip == "OPENS A PAGE"
    validation = sheet.data_validations.dataValidation[0]
    assert (validation.promptTitle, validation.prompt) == ("AMOUNT", 'ENTER A "WHOLE"_x000A_NUMBER')
    assert (
        '&amp;LDRAFT &amp;&amp; NOTES&amp;C&amp;"Arial,Bold"&amp;12PAGE &amp;P OF' in parts[SHEET]
    )
    assert "PRICES MAY CHANGE" in parts["xl/drawings/drawing1.xml"]
    assert 'descr="A NOTICE"' in parts["xl/drawings/drawing1.xml"]
    assert sheet.title == "Orders"


def test_copies_of_a_cell_agree_with_it():
    content, _ = translated(workbook(everything))
    assert first_sheet(content, data_only=True)["F2"].value == "CALL FIRST"
    chart = parts_of(content)["xl/charts/chart1.xml"]
    assert re.findall(r"<(?:c:v|a:t)>([A-Za-z ]+)<", chart) == [
        *("SALES THIS YEAR", "AMOUNT", "RED APPLE", "GREEN PEAR", "RED APPLE"),
        *("BY STATE", "Open", "Closed", "open"),
    ]


def test_identity_changes_only_the_language():
    content = workbook(everything)
    after = parts_of(translated(content, identity)[0])
    assert 'lang="de-DE"' in after["xl/drawings/drawing1.xml"]
    assert {name: part.replace("de-DE", "en-US") for name, part in after.items()} == parts_of(
        content
    )


@settings(max_examples=25, deadline=None)
@given(st.integers())
def test_any_translation_leaves_a_sound_workbook(seed):
    content = file(workbook(everything), "a.xlsx", scrambler(random.Random(seed)))
    assert_well_formed(content)
    sheet = first_sheet(content)
    headers = [cell.value for cell in sheet[1][:4]]
    assert headers == [column.name for column in sheet.tables["Sales"].tableColumns]
    assert len({header.casefold() for header in headers}) == 4
    formulas = [cell.coordinate for row in sheet for cell in row if cell.data_type == "f"]
    assert formulas == ["F1", "F2"]


STATUSES, PRODUCTS = {"Open", "Closed", "open"}, {"Red apple", "Green pear"}


@pytest.mark.parametrize(
    ("formula", "left"),
    [
        ('COUNTIF(B2:B4,"Op*")', STATUSES),
        ('SUMIF($B$2:$B$4,"Open",C:D)', STATUSES),
        ("SUMIFS(C:D,Orders!B2:B4,A2)", STATUSES | {"Red apple"}),
        ('IF(B3="Closed",D2,D3)', {"Closed"}),
        ("VLOOKUP(G9,A2:D4,4,FALSE)", PRODUCTS),
        ("HLOOKUP(G9,A1:B4,2,FALSE)", {"Product", "Status"}),
        ("INDEX(D2:D4,MATCH(G9,'Orders'!A2:A4,0))", PRODUCTS),
        ("LEN(VLOOKUP(G9,Goods,2,0))", PRODUCTS | STATUSES),
        ("VLOOKUP(G9,Sales,2,0)", PRODUCTS),
        ("LEN(Sales[[#This Row],[Status]])", STATUSES),
        ('"Dear "&D4', {"Fragile"}),
        ("LEN(G1)", {"Call first"}),  # G1 shows G2, which shows D2
        ("COUNTIF(OFFSET(B2,0,0,COUNTA(B:B),1),G9)", STATUSES),
        ('SUM(INDIRECT("Sales[Amount]"))', {"Amount"}),
        ('IF(C2>3,"Fragile","")', {"Fragile"}),
        ("NEW.FUNCTION(D4)", {"Fragile"}),
        ("SUM(A1:D4)+COUNTA(A:D)+ROWS(Sales)", set()),
        ('IF(A2="","",IF(B2>5,A2,IFERROR(D2,D3)))', set()),
        ('COUNTIF(A1:D4,">3")+COUNTIFS(A:A,"<>")', set()),
        ("LEN([1]Orders!A2)+LEN(Other!A2)", set()),
    ],
)
def test_texts_that_a_formula_computes_with_are_left(formula, left):
    def fill(book, sheet):
        book.add_worksheet("Other")
        book.define_name("Goods", "=Orders!$A$2:$B$4")
        add_table(sheet)
        for cell, text in ("F1", formula), ("G1", "IF(C2,G2)"), ("G2", "D2"):
            sheet.write_formula(cell, text)

    assert left_texts(workbook(fill)) == left


@pytest.mark.parametrize(
    ("method", "cells", "options", "left"),
    [
        ("data_validation", "B2:B4", {"validate": "list", "source": ["Open", "Closed"]}, STATUSES),
        ("data_validation", "F1", {"validate": "list", "source": "=$A$2:$A$3"}, PRODUCTS),
        ("conditional_format", "A2:D4", {"type": "formula", "criteria": '=$B2="x"'}, STATUSES),
        ("conditional_format", "A2:A4", {"type": "duplicate"}, PRODUCTS),
        ("conditional_format", "A1:D4", {"type": "blanks"}, set()),
        ("conditional_format", "A1:D4", {"type": "cell", "criteria": ">", "value": 3}, set()),
    ],
)
def test_texts_that_a_rule_needs_are_left(method, cells, options, left):
    assert left_texts(workbook(lambda _, sheet: getattr(sheet, method)(cells, options))) == left


def test_a_filtered_column_is_left():
    def fill(book, sheet):
        sheet.autofilter("A1:D4")
        sheet.filter_column("B", "x == Cl*")
        sheet.filter_column("C", "x > 3")

    assert left_texts(workbook(fill)) == STATUSES


def test_a_shared_formula_uses_the_cells_of_its_copies():
    copies = '<c r="E2"><f t="shared" ref="E2:E3" si="0">LEN(D2)</f></c></row>'
    content = workbook()
    sheet = re.sub(r'(<row r="2".*?)</row>', rf"\1{copies}", parts_of(content)[SHEET])
    assert left_texts(with_parts(content, {SHEET: sheet})) == {"Call first", "Leave at the door"}


def test_a_pivot_table_keeps_its_headers_and_groups():
    fields = "".join(f'<cacheField name="{name}"/>' for name in ORDERS[0])
    pivot = {
        "xl/worksheets/_rels/sheet1.xml.rels": related("pivotTable", "../pivot.xml"),
        "xl/_rels/pivot.xml.rels": related("pivotCacheDefinition", "cache.xml"),
        "xl/cache.xml": f'<cache><worksheetSource ref="A1:D4" sheet="Orders"/>{fields}</cache>',
        "xl/pivot.xml": '<pivot><location ref="H1:I4"/><pivotField/><pivotField axis="axisRow">'
        "<items/></pivotField><pivotField/><pivotField/></pivot>",
    }
    document = formats.read(with_parts(workbook(), pivot), "a.xlsx", "de")
    assert {each.text for each in document.passages} == PRODUCTS | {row[3] for row in ORDERS[1:]}


def test_a_slicer_keeps_the_header_that_it_names():
    content, listing = workbook(lambda _, sheet: add_table(sheet)), "xl/_rels/workbook.xml.rels"
    link = '<Relationship Id="s" Type="x/slicerCache" Target="slicer.xml"/></Relationships>'
    parts = {
        listing: parts_of(content)[listing].replace("</Relationships>", link),
        "xl/slicer.xml": '<slicerCacheDefinition name="Slicer_Status" sourceName="Status"/>',
    }
    result, [warning] = translated(with_parts(content, parts))
    headers = next(openpyxl.load_workbook(BytesIO(result)).active.values)
    assert headers == ("PRODUCT", "Status", "AMOUNT", "REMARK")
    assert "the slicer Slicer_Status" in warning.message


def test_a_warning_names_the_cell_and_the_cause():
    _, warnings = translated(workbook(lambda _, sheet: sheet.write_formula("F7", "LEN(B3)")))
    assert [(each.code, each.where) for each in warnings] == [("untranslated", "Orders!B3")]
    assert re.search("Closed.*the formula in Orders!F7", warnings[0].message)


def test_a_buttons_caption_is_not_left_without_a_warning():
    button = workbook(lambda _, sheet: sheet.insert_button("F1", {"caption": "Send"}))
    assert [(each.code, each.where) for each in translated(button)[1]] == [
        ("untranslated", "Orders")
    ]
    assert not translated(workbook(lambda _, sheet: sheet.write_comment("A1", "Why")))[1]


@pytest.mark.parametrize(("name", "codes"), [("Orders", ["untranslated"]), ("Sheet1", [])])
def test_the_names_of_sheets_are_not_left_without_a_warning(name, codes):
    with xlsxwriter.Workbook(output := BytesIO()) as book:
        book.add_worksheet(name)
    assert [each.code for each in formats.read(output.getvalue(), "a.xlsx", "de").warnings] == codes


def test_an_embedded_document_is_not_left_without_a_warning():
    parts = {
        "xl/worksheets/_rels/sheet1.xml.rels": related("package", "../a.docx"),
        "xl/a.docx": "",
    }
    [warning] = translated(with_parts(workbook(), parts))[1]
    assert (warning.code, warning.where) == ("untranslated", "Orders")


def test_a_long_column_gives_few_warnings():
    rows = [[f"Item {number}"] for number in range(50)]
    _, warnings = translated(workbook(lambda _, s: s.write_formula("B1", "MATCH(C1,A:A)"), rows))
    assert len(warnings) == 10
    assert "40 more texts" in warnings[-1].message


def test_cells_that_a_formula_picks_by_itself_give_a_warning():
    _, warnings = translated(workbook(lambda _, s: s.write_formula("F1", "LEN(INDIRECT(F2))")))
    assert [(each.code, each.where) for each in warnings] == [("check_formula", "Orders!F1")]


def test_formulas_follow_a_tables_new_headers():
    def fill(book, sheet):
        add_table(sheet)
        sheet.write_formula(
            "F1", "SUM(Sales[amount],Sales[[#All],[Status]:[Amount]])&[1]!Sales[Amount]"
        )
        book.define_name("Amounts", "=Sales[Amount]")

    content, _ = translated(workbook(fill), always("L'prix [#]"))
    sheet = first_sheet(content)
    names = ["L'prix [#]", "L'prix [#] 2", "L'prix [#] 3", "L'prix [#] 4"]
    assert [cell.value for cell in sheet[1][:4]] == sheet.tables["Sales"].column_names == names
    second, third = (f"[L''prix '['#'] {number}]" for number in (2, 3))
    assert (
        sheet["F1"].value
        == f"=SUM(Sales[{third}],Sales[[#All],{second}:{third}])&[1]!Sales[Amount]"
    )
    assert sheet.parent.defined_names["Amounts"].value == f"Sales[{third}]"


def test_libreoffice_computes_the_same_results(tmp_path):
    """Every text gets the same translation, so any key that was translated would match others."""
    formulas = [
        'COUNTIF(B:B,"Open")',
        "SUMIF(Sales[Product],A2,Sales[Amount])",
        "VLOOKUP(A3,Sales[],3,FALSE)",
        'SUMPRODUCT((Sales[Status]="Closed")*Sales[Amount])',
        "COUNTA(Sales[[Amount]:[Remark]])",
    ]

    def fill(book, sheet):
        add_table(sheet)
        for row, formula in enumerate(formulas):
            sheet.write_formula(row, 5, formula, None, "")  # no stored result, so it is computed

    (tmp_path / "a.xlsx").write_bytes(translated(workbook(fill), always("L'été, [1]"))[0])
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = [require_program("soffice"), profile, "--convert-to", "csv", "a.xlsx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=100)
    lines = (tmp_path / "a.csv").read_text(errors="replace").splitlines()
    assert [line.rpartition(",")[2] for line in lines] == ["2", "8", "4", "4", "6"]
    assert "[1] 3" in lines[0]


@pytest.mark.parametrize("text", ["=1+1", " +A1", "@SUM(A1)", "-=cmd"])
def test_a_translation_never_starts_like_a_formula(text):
    cell = first_sheet(translated(workbook(), always(text))[0])["A2"]
    assert (cell.data_type, cell.value) == ("s", text.lstrip(" =+@-"))


def test_values_held_as_text_are_kept():
    rows = [["007", "1.5E3", "TRUE", "#N/A", "=SUM(A1)", "- first item"]]
    assert [p.text for p in formats.read(workbook(rows=rows), "a.xlsx", "de").passages] == [
        rows[0][5]
    ]
    assert first_sheet(translated(workbook(rows=rows))[0])["F1"].value == "- FIRST ITEM"


def test_a_text_too_long_for_excel_stays():
    content, warnings = translated(workbook(everything), always("long " * 60))
    sheet = first_sheet(content)
    assert sheet.data_validations.dataValidation[0].promptTitle == "Amount"
    assert sheet["A1"].value == sheet.tables["Sales"].column_names[0] == "Product"
    assert {"Orders!A1", "Orders!C2", "Orders, header"} <= {each.where for each in warnings}


def test_a_digit_does_not_join_a_font_size():
    content = workbook(lambda _, sheet: sheet.set_footer("&C&12First draft"), rows=[])
    assert "&amp;12 1. Entwurf" in parts_of(translated(content, always("1. Entwurf"))[0])[SHEET]


def test_escapes_and_phonetic_runs():
    item = '<si><t>one_x000D_\ntwo _x005F_x0041_</t><rPh sb="0" eb="9"><t>reading</t></rPh></si>'
    content = with_parts(workbook(rows=[["a"]]), {STRINGS: f"<sst>{item}</sst>"})
    assert [p.text for p in formats.read(content, "a.xlsx", "de").passages] == [
        "one\r\ntwo _x0041_"
    ]
    written = parts_of(translated(content, always("eins\r\n_x0042_"))[0])[STRINGS]
    assert written == '<sst><si><t xml:space="preserve">eins_x000D_\n_x005F_x0042_</t></si></sst>'


def test_strings_in_the_sheet_with_a_prefix_and_no_positions():
    sheet = (
        '<x:worksheet xmlns:x="x"><x:sheetData><x:row/><x:row><x:c/><x:c t="inlineStr"><x:is><x:t>'
        '<![CDATA[a & b]]></x:t></x:is></x:c><x:c t="str"><x:v>plain</x:v></x:c><x:c t="s"><x:v>99'
        "</x:v></x:c></x:row></x:sheetData></x:worksheet>"
    )
    content = with_parts(workbook(), {SHEET: sheet})
    passages = formats.read(content, "a.xlsx", "de").passages
    assert [(p.text, p.where(0)) for p in passages] == [
        ("a & b", "Orders!B2"),
        ("plain", "Orders!C2"),
    ]
    written = parts_of(translated(content)[0])[SHEET]
    assert '<x:t xml:space="preserve">A &amp; B</x:t>' in written
    assert "<x:v>PLAIN</x:v>" in written


def test_a_notes_author_stays():
    content = workbook(lambda _, sheet: sheet.write_comment("A1", "x", {"author": "Rose Hill"}))
    runs = "<text><r><rPr><b/></rPr><t>Rose Hill:</t></r><r><t>\nToo low</t></r></text>"
    notes = re.sub("<text>.*</text>", runs, parts_of(content)["xl/comments1.xml"])
    content, _ = translated(with_parts(content, {"xl/comments1.xml": notes}))
    assert first_sheet(content)["A1"].comment.text == "Rose Hill:\nTOO LOW"


def test_a_mention_moves_with_its_name():
    thread = {
        "xl/worksheets/_rels/sheet1.xml.rels": related("threadedComment", "../thread.xml"),
        "xl/thread.xml": '<all><threadedComment ref="A1"><text>🙂 @Rose Hill please look</text>'
        '<mentions><mention startIndex="3" length="10"/></mentions></threadedComment></all>',
    }
    content, _ = translated(with_parts(workbook(rows=[]), thread), saying("Bitte 🙂 \ufffc schau"))
    written = parts_of(content)["xl/thread.xml"]
    assert "<text>Bitte 🙂 @Rose Hill schau</text>" in written
    assert 'startIndex="9" length="10"' in written


def test_formulas_do_not_count_as_text():
    before = measure_file(workbook(), "xlsx")
    after = measure_file(workbook(lambda _, s: s.write_formula("F1", "SUM(C2:C4)")), "xlsx")
    assert after.characters == before.characters
    assert after.elements > before.elements


def test_formulas_that_take_too_long_to_follow_are_refused():
    def fill(book, sheet):
        for row in range(2, 5_000, 2):
            sheet.write_formula(1, row, f"MATCH(1,{row}:{row})")

    with pytest.raises(TolkaError, match="too many ranges"):
        formats.read(workbook(fill, [["word"] * 10_000]), "a.xlsx", "de")


@given(
    st.lists(st.sampled_from([*"()[]{},:!'\"&=#@$ ", "A1", "IF(", "VLOOKUP(", "COUNTIFS(", "T"]))
)
def test_no_formula_stops_the_parser(pieces):
    formula = "".join(pieces)
    used, shown = parse_formula(formula)
    assert all(
        each.text in formula.replace('""', '"') for each in (*used, *shown) if each.kind == "cells"
    )
