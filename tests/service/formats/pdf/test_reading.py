"""Which passages a PDF has, and which files are refused."""

from io import BytesIO

import pikepdf
import pytest
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.utils import ImageReader

from tests.service.formats.pdf.pages import lines, made, passages, runs, together
from tolka import formats
from tolka.errors import TolkaError
from tolka.formats.fitting import fonts
from tolka.formats.pdf import file as pdf_file

HELLO = made(lines("Hello there."))


def picture(canvas):
    canvas.drawImage(ImageReader(Image.new("L", (8, 8), 200)), 0, 0, 400, 300)


def refusal(content, language="de"):
    with pytest.raises(TolkaError) as raised:
        formats.read(content, "a.pdf", language)
    return f"{raised.value.code}: {raised.value}"


def warnings(content):
    return [(each.code, each.where) for each in formats.read(content, "a.pdf", "de").warnings]


def edited(content, change):
    with pikepdf.open(BytesIO(content)) as pdf:
        change(pdf)
        pdf.save(file := BytesIO())
    return file.getvalue()


def test_a_paragraph_goes_on_across_hyphens_columns_and_pages():
    first = together(
        lines("Annual report", y=285),
        lines("Our well-known committee met in", "the old library, and had a long con-"),
        lines("versation about the garden. Its well-", "known trees stand by the river and", x=210),
        lines("1", x=200, y=15),
    )
    second = together(lines("Annual report", y=285), lines("give shade in summer."))
    document = formats.read(made(first, second), "a.pdf", "de")
    header, paragraph, _ = document.passages
    assert header.text == "Annual report"
    assert paragraph.text == (
        "Our well-known committee met in the old library, and had a long conversation about the "
        "garden. Its well-known trees stand by the river and give shade in summer."
    )
    assert [paragraph.where(at) for at in (0, len(paragraph.text) - 1)] == ["page 1", "page 2"]


def test_headings_items_cells_and_entries_are_units_of_their_own():
    def table(canvas):
        for y, row in (150, ("Tree", "Place")), (138, ("Oak", "Behind the house")):
            for x, text in zip((40, 120), row, strict=True):
                canvas.drawString(x, y, text)

    page = together(
        runs(("Helvetica-Bold", "The plans for the garden and for the house"), y=262),
        lambda canvas: canvas.setFont("Helvetica", 10),
        lines("We have decided on two things this year:", "1. Plant trees", "2. Dig a pond"),
        lines("• Water them", "• Wait", y=200),
        table,
        lines("The pond ................ 12", "The trees ................ 14", y=100),
    )
    assert passages(made(page)) == [
        "The plans for the garden and for the house",
        "We have decided on two things this year:",
        *("Plant trees", "Dig a pond", "Water them", "Wait"),
        *("Tree", "Place", "Oak", "Behind the house", "The pond", "The trees"),
    ]


def test_formulas_and_code_are_kept():
    sentence = ("Helvetica", "Run "), ("Courier", "make all"), ("Helvetica", " while ")
    page = together(
        runs(*sentence, ("Symbol", "α"), ("Helvetica", " = 2 holds for the whole garden.")),
        runs(("Courier", "for tree in garden: water(tree)"), y=200),
        runs(("Symbol", "α"), ("Helvetica", " = max("), ("Symbol", "β"), ("Helvetica", ")"), y=150),
    )
    assert passages(made(page)) == ["Run \ufffc while \ufffc holds for the whole garden."]


def test_a_typewritten_letter_is_translated():
    assert passages(made(runs(("Courier", "Dear Ann, thank you.")))) == ["Dear Ann, thank you."]


def test_text_that_is_painted_twice_is_read_once():
    assert passages(made(together(lines("Very bold"), lines("Very bold", x=40.3)))) == ["Very bold"]


def test_text_under_a_black_bar_stays_hidden():
    bar = together(
        lines("Public"), lines("Secret", y=200), lambda c: c.rect(35, 195, 60, 15, fill=1)
    )
    assert passages(made(bar)) == ["Public"]
    assert warnings(made(bar)) == [("untranslated", "page 1")]


def test_scans():
    def read_by_ocr(canvas):
        text = canvas.beginText(40, 250)
        text.setTextRenderMode(3)
        text.textOut("Read by a machine")
        canvas.drawText(text)

    assert "no_text" in (message := refusal(made(picture))) and "OCR" in message
    mixed = made(lines("Hello there."), picture, together(picture, read_by_ocr))
    assert passages(mixed) == ["Hello there.", "Read by a machine"]
    assert warnings(mixed) == [("scanned_page", "page 2"), ("scanned_page", "page 3")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (made(lines("a"), encrypt="secret"), "opens only with a password"),
        (made(lines("a"), encrypt=StandardEncryption("", "owner", canCopy=0)), "no copying"),
        (HELLO[:200], "is damaged"),
        (b"<html>", "is no PDF"),
    ],
    ids=["password", "permissions", "cut off", "other"],
)
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(content, message):
    assert message in refusal(content)


def test_a_file_that_can_be_repaired_is_read_with_a_warning():
    assert warnings(HELLO[: HELLO.rindex(b"startxref")]) == [("repaired", None)]


def test_limits(monkeypatch):
    def unpacking_far(pdf):
        pdf.pages[0].Contents = pdf.make_stream(b" " * 30_000_000)

    def drawing_itself(pdf):
        form = pdf.make_stream(b"/F Do /F Do /F Do", Subtype=pikepdf.Name.Form, BBox=[0, 0, 9, 9])
        pdf.pages[0].Resources.XObject = {"/F": form}
        pdf.pages[0].Contents = pdf.make_stream(b"/F Do")

    assert "too_large" in refusal(edited(HELLO, unpacking_far))
    assert "2,000 pages" in refusal(made(*[lines()] * 2001))
    monkeypatch.setattr(pdf_file, "MAX_PDF_OPERATORS", 10_000)
    assert "drawing operations" in refusal(edited(HELLO, drawing_itself))
    monkeypatch.setattr(pdf_file, "MAX_PDF_OBJECTS", 3)
    assert "objects" in refusal(HELLO)


def test_a_script_that_needs_shaping_is_refused_by_name():
    for language, script in ("ar", "Arabic"), ("hi", "Devanagari"), ("th", "Thai"):
        assert f"unsupported_script: Tolka cannot write {script}" in refusal(HELLO, language)


def test_a_missing_font_is_refused_with_its_package(monkeypatch, request):
    latin = [each for each in fonts.installed() if each.family == "Liberation Sans"]
    request.addfinalizer(fonts.typeface.cache_clear)
    for faces, package in (latin, "fonts-noto-cjk"), ([], "fonts-liberation"):
        fonts.typeface.cache_clear()
        monkeypatch.setattr(fonts, "installed", lambda faces=faces: faces)
        assert package in refusal(HELLO, "ja" if faces else "de")
