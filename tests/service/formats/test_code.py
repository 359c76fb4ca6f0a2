"""Code and file names that only their style or their shape tells from prose."""

import pytest
from pptx import Presentation

from tests.service.formats.office import test_opendocument as odf
from tests.service.formats.office.archives import parts_of, with_parts
from tests.service.formats.office.test_pptx import saved, slide_saying
from tests.service.formats.office.test_xlsx import workbook
from tests.service.formats.office.word import docx, p, r
from tests.service.formats.translators import file
from tolka import formats

SQL = "select name from customers"
CONSOLAS = '<w:rFonts w:ascii="Consolas"/>'


def read(content, name):
    """What the model sees, and the warnings."""
    document = formats.read(content, name, "de")
    return [each.text for each in document.passages], [each.message for each in document.warnings]


def style(id, name, properties="", parent="", default="0"):
    return (
        f'<w:style w:styleId="{id}" w:default="{default}"><w:name w:val="{name}"/>'
        f'<w:basedOn w:val="{parent}"/><w:rPr>{properties}</w:rPr></w:style>'
    )


def styled(text):
    return p('<w:pPr><w:pStyle w:val="a1"/></w:pPr>', text)


@pytest.mark.parametrize(
    ("paragraph", "styles", "is_warned"),
    [
        (styled(SQL), style("a1", "Code"), False),
        (styled(SQL), style("a1", "code block"), False),
        (styled(SQL), style("a1", "Query", CONSOLAS), True),
        (styled(SQL), style("a1", "Query", parent="b") + style("b", "B", CONSOLAS), True),
        (p(r(SQL, CONSOLAS)), "", True),
    ],
)
def test_a_paragraph_of_code_in_word(paragraph, styles, is_warned):
    source = docx(p("Run this.") + paragraph, styles=styles)
    texts, warnings = read(source, "a.docx")
    assert texts == ["Run this."]
    assert [SQL in each for each in warnings] == [True] * is_warned
    assert paragraph in parts_of(file(source, "a.docx"))["word/document.xml"]


@pytest.mark.parametrize(
    ("text", "styles"),
    [
        ("Dear Ann", style("a1", "Code of Conduct")),
        ("Dear Ann", style("a1", "Plain Text", CONSOLAS)),
        ("Dear Ann", style("a1", "Normal", CONSOLAS, default="1")),
        ("Dear Ann", style("a1", "Circle", parent="a1")),
        ("She opens the door.", style("a1", "Action", CONSOLAS)),
    ],
)
def test_prose_that_only_looks_like_code(text, styles):
    assert read(docx(styled(text), styles=styles), "a.docx") == ([text], [])


def test_code_within_a_sentence_in_word():
    source = docx(p("Type", r(" make ", CONSOLAS), r("clean ", CONSOLAS), "now."))
    assert read(source, "a.docx") == (["Type \ufffc now."], [])


def test_code_on_a_slide():
    deck = Presentation()
    for pieces in (["Type ", "make"], [SQL]):
        title = slide_saying(deck, *pieces).shapes.title
        title.text_frame.paragraphs[0].runs[-1].font.name = "Courier New"
    texts, [warning] = read(saved(deck), "a.pptx")
    assert "Type \ufffc" in texts
    assert SQL not in texts
    assert SQL in warning


def test_code_in_opendocument():
    source = odf.document(
        f'<text:p text:style-name="Query">{SQL}</text:p><text:p text:style-name="Code">go</text:p>'
        '<text:p>Type <text:span text:style-name="Teletype">make</text:span> now</text:p>'
    )
    styles = "".join(
        f'<style:style style:name="{name}"><style:text-properties style:font-name="{font}"/>'
        "</style:style>"
        for name, font in (("Query", "Consolas1"), ("Teletype", "Liberation Mono"))
    )
    source = with_parts(source, {"styles.xml": odf.xml("office:document-styles", styles)})
    texts, [warning] = read(source, "a.odt")
    assert texts == ["Type \ufffc now"]
    assert SQL in warning


def test_code_in_a_workbook():
    def fill(book, sheet):
        code = book.add_format({"font_name": "Consolas"})
        sheet.write_column(1, 0, [SQL, "drop table"], code)
        sheet.write_rich_string(0, 1, "Type ", code, "make", " now")

    texts, [warning, sheet_names] = read(workbook(fill, rows=[["Query"]]), "a.xlsx")
    assert "names of sheets" in str(sheet_names)
    assert texts == ["Query", "Type \ufffc now"]
    assert SQL in warning


@pytest.mark.parametrize(
    ("name", "tree"),
    [
        ("a.mdx", "<FileTree>\n\n- src\n  - components\n\n</FileTree>"),
        ("a.mdx", "<FileTree>\n- src\n- **pages** the routes\n</FileTree>"),
        ("a.md", "{{< file-tree >}}\n- src\n- pages\n{{< /file-tree >}}"),
        ("a.md", "- src\n  - components\n  - pages/"),
        ("a.md", "- src\n  - images\n  - index.md"),
    ],
)
def test_a_tree_of_files_is_left_with_a_warning(name, tree):
    texts, [warning] = read(f"Before\n\n{tree}\n\nAfter\n\n- apples\n".encode(), name)
    assert texts == ["Before", "After", "apples"]
    assert "“src”" in warning


@pytest.mark.parametrize(
    "text",
    ["- fruit\n  - apples", "- Languages\n  - Node.js", "<Steps>\n\n- open\n- close\n\n</Steps>"],
)
def test_other_lists_are_translated(text):
    texts, warnings = read(text.encode(), "a.mdx")
    assert texts
    assert not warnings
