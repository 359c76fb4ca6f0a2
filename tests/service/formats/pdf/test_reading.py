"""Which passages a PDF has, and which files are refused."""

from io import BytesIO

import pikepdf
import pytest
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.cidfonts import UnicodeCIDFont

from tests.service.formats.pdf.pages import PROSE, lines, made, passages, runs, together
from tolka import formats
from tolka.errors import TolkaError
from tolka.formats.fitting import fonts
from tolka.formats.pdf import file as pdf_file
from tolka.formats.pdf import interpreter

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


def form(pdf, content, **more):
    return pdf.make_stream(content, Subtype=pikepdf.Name.Form, BBox=[0, 0, 400, 300], **more)


def drawn(content, change=lambda pdf, page: None):
    """A page with these operators, on which `/F1` is Helvetica."""

    def draw(pdf):
        pdf.pages[0].Contents = pdf.make_stream(content)
        change(pdf, pdf.pages[0].obj)

    return edited(HELLO, draw)


def parsed(text):
    return pikepdf.Object.parse(text.encode())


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


CODE = b"BT /F1 10 Tf 40 250 Td (The code is:Secret) Tj ET "
BAR = b"94.4 246 40 13 re f "


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (CODE + BAR, None),
        (BAR + CODE, None),
        (CODE + b"94.4 246 14 13 re f 108.4 246 26 13 re f", None),
        (CODE + b"13 w 94.4 252 m 132 252 l S", None),
        (CODE + b"94.4 246 m 130 246 l 131 246 132 247 132 248 c 132 259 l 94.4 259 l f", None),
        (CODE + b"/Pattern cs /P scn 0 g " + BAR, None),
        (CODE, "/Subtype /Square /IC [0] /Rect [94.4 246 132 259]"),
        (CODE, "/Subtype /Highlight /C [0] /QuadPoints [94.4 259 132 259 94.4 246 132 246]"),
    ],
    ids=["over", "under", "two", "stroke", "rounded", "pattern", "square", "highlight"],
)
def test_text_that_is_blacked_out_stays_hidden(content, note):
    def annotate(_, page):
        page.Annots = [parsed(f"<< {note} >>")] if note else []

    assert passages(drawn(content, annotate)) == ["The code is:"]
    assert warnings(drawn(content, annotate)) == [("untranslated", "page 1")]


@pytest.mark.parametrize(
    "content",
    [
        b"0 0 400 300 re f 1 g 5 5 390 290 re f 0 g " + CODE,
        b"1 g 0 0 400 300 re f /Gradient sh " + CODE,
        CODE + b"40 252 90 0.6 re f",
        CODE + b"BT /F1 10 Tf 40 350 Td (A mark for the printer, off the page) Tj ET",
    ],
    ids=["framed", "on a gradient", "struck out", "off the page"],
)
def test_what_a_reader_sees_is_read_without_a_warning(content):
    assert (passages(drawn(content)), warnings(drawn(content))) == (["The code is:Secret"], [])


def test_a_clip_cuts_text_off_at_the_glyph():
    assert passages(drawn(b"0 0 94.4 300 re W n " + CODE)) == ["The code is:"]
    spaced = b"0 0 70 300 re W n BT /F1 10 Tf 40 250 Td (Ye) Tj 200 Tc (s) Tj ET"
    assert passages(drawn(spaced)) == ["Yes"]


def test_wrong_objects_are_passed_over_as_viewers_do():
    def spoil(pdf, page):
        page.Annots = parsed("[7 null << /Subtype /Link /Rect [1 /a] >>]")
        page.CropBox = parsed("[0 0 0 0]")
        page.Resources.XObject = {"/F": form(pdf, b"/F Do /F Do /F Do")}
        pdf.Root.Outlines = parsed("<< /First << /Title [(Not a text)] >> >>")
        pdf.Root.AcroForm = parsed("<< /SigFlags /None >>")
        pdf.Root.OCProperties = parsed("<< /D << /OFF [1] >> >>")

    assert passages(drawn(CODE + b"/F Do", spoil)) == ["The code is:Secret"]


def composite(encoding, shown, to_unicode=None):
    def add(pdf, page):
        font = page.Resources.Font.C = parsed(
            "<< /Type /Font /Subtype /Type0 /BaseFont /Mincho /DescendantFonts [<< /Subtype "
            "/CIDFontType0 /CIDSystemInfo << /Registry (Adobe) /Ordering (Japan1) >> >>] >>"
        )
        font.Encoding = parsed(encoding) if isinstance(encoding, str) else pdf.make_stream(encoding)
        if to_unicode:
            font.ToUnicode = pdf.make_stream(to_unicode)

    return drawn(b"BT /C 10 Tf 40 250 Td <%s> Tj ET" % shown.hex().encode(), add)


def test_codes_of_mixed_lengths_and_a_files_own_encoding_are_read():
    assert passages(composite("/90ms-RKSJ-H", "PDFの翻訳".encode("sjis"))) == ["PDFの翻訳"]
    own = b"1 begincidrange <61> <7a> 500 endcidrange 1 begincidchar <8001> 7 endcidchar"
    letters = b"1 beginbfrange <61> <7a> <0061> endbfrange 1 beginbfchar <8001> <00e9> endbfchar"
    assert passages(composite(own, b"caf\x80\x01", letters)) == ["café"]


def test_vertical_text_in_an_ordinary_font_is_not_read_across():
    def columns(canvas):
        pdfmetrics.registerFont(UnicodeCIDFont("HeiseiMin-W3"))
        canvas.setFont("HeiseiMin-W3", 10)
        for x, text in (100, "法律を改正する"), (88, "内閣総理大臣"):
            lines(*text, x=x, y=200, leading=10)(canvas)

    source = made(together(lines("Hello there."), columns))
    assert (passages(source), warnings(source)) == (["Hello there."], [("untranslated", "page 1")])


def test_a_font_whose_codes_are_not_letters_is_not_translated():
    order = list(dict.fromkeys(PROSE + "".join(map(chr, range(48, 91)))))
    page = together(
        lines("Hello there."),
        runs(("Times-Roman", "".join(chr(33 + order.index(c)) for c in PROSE[:70])), y=200),
    )
    assert passages(made(page)) == ["Hello there."]
    assert warnings(made(page)) == [("untranslated", "page 1")]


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

    def unpacking_far_by_lzw(pdf):
        codes = [256, 32, *range(258, 4000)] * 3  # each is a byte longer than the last
        widths = [max((number + 257).bit_length(), 9) for number in range(3744)]
        widths = [9, *widths[1:], *[12, *widths[1:]] * 2]
        bits = "".join(f"{code:0{width}b}" for code, width in zip(codes, widths, strict=True))
        packed = int(bits + "0" * (-len(bits) % 8), 2).to_bytes(-(-len(bits) // 8))
        pdf.pages[0].Contents = pdf.make_stream(packed, Filter=pikepdf.Name.LZWDecode)

    def drawing_each_other(pdf):
        inner = pdf.make_stream(b"")
        for _ in range(15):
            inner = form(pdf, b"/F Do /F Do /F Do", Resources={"/XObject": {"/F": inner}})
        pdf.pages[0].Resources.XObject = {"/F": inner}
        pdf.pages[0].Contents = pdf.make_stream(b"/F Do")

    assert "too_large" in refusal(edited(HELLO, unpacking_far))
    assert "too_large" in refusal(edited(HELLO, unpacking_far_by_lzw))
    assert "operators on one page" in refusal(drawn(b"n " * 4_000_000))
    assert "2,000 pages" in refusal(made(*[lines()] * 2001))
    monkeypatch.setattr(interpreter, "MAX_PDF_PAGE_PIECES", 3)
    assert "on one page" in refusal(made(lines("One two three four")))
    monkeypatch.setattr(pdf_file, "MAX_PDF_OPERATORS", 10_000)
    assert "drawing operations" in refusal(edited(HELLO, drawing_each_other))
    monkeypatch.setattr(pdf_file, "MAX_PDF_OBJECTS", 3)
    assert "objects" in refusal(HELLO + b"\n")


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


def test_what_is_only_named_like_a_font_is_passed_over(monkeypatch, tmp_path):
    (tmp_path / "fonts/folder.ttf").mkdir(parents=True)
    (tmp_path / "fonts/empty.ttf").touch()
    (tmp_path / "fonts/text.otf").write_text("No font")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    found = [each.path for each in fonts.installed.__wrapped__()]
    assert found and not any(each.startswith(str(tmp_path)) for each in found)


def in_font(content, widths, **fields):
    def change(pdf):
        font = pikepdf.Dictionary(FirstChar=0, LastChar=255, Widths=widths, **fields)
        pdf.pages[0].Resources.Font.Own = font
        pdf.pages[0].Contents = pdf.make_stream(b"BT 40 250 Td " + content + b" ET")

    return edited(HELLO, change)


def test_a_font_with_one_width_is_code_whatever_its_name():
    content = b"/F1 10 Tf (Before you begin the work, type ) Tj /Own 10 Tf (make install) Tj"
    font = {"Subtype": pikepdf.Name.Type1, "BaseFont": pikepdf.Name.BookMasterGothic}
    assert passages(in_font(content, [500] * 256, **font)) == [
        "Before you begin the work, type \ufffc"
    ]


def test_the_ligatures_and_quotes_of_a_bitmap_font_of_tex_are_read():
    font = {"Subtype": pikepdf.Name.Type3, "CharProcs": {"/a28": 0}, "FontBBox": [0, 0, 9, 9]}
    font["FontMatrix"] = [0.01, 0, 0, 0.01, 0, 0]
    content = b"/Own 10 Tf (\x10\x1cne\x11 caf\xe9) Tj"
    assert passages(in_font(content, [40 + n % 20 for n in range(256)], **font)) == ["“fine” café"]
