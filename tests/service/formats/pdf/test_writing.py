"""What a translated PDF looks like to another reader."""

import pickle
import subprocess
import sys
from io import BytesIO

import pikepdf
import pytest
from reportlab.lib.pdfencrypt import StandardEncryption

from tests.fixtures.programs import require_program
from tests.service.formats.pdf import pages
from tests.service.formats.pdf.pages import PROSE, lines, made, runs, text_of, together, translated
from tests.service.formats.pdf.test_reading import CODE, drawn, edited, form, parsed, picture
from tests.service.formats.translators import identity, saying, shout
from tolka import formats
from tolka.client import Client
from tolka.errors import TolkaError
from tolka.formats.document import Passage
from tolka.formats.pdf import reading

PAGE = f"""<!doctype html><meta charset="utf-8"><title>Garden</title>
<h1 style="text-align: center; color: #036">The new garden</h1>
<p style="text-align: justify">{PROSE * 2} It is <b>very large</b>, and <i>quiet</i>. Run
<code>make all</code> or read <a href="https://example.org/">the manual</a> first.</p>
<ul><li>{PROSE}</li><li>Dig a pond</li></ul>
<table border="1" style="border-collapse: collapse" width="500" cellpadding="4">
<tr><th>Tree</th><th>Place</th></tr><tr><td>Oak</td><td>{PROSE}</td></tr></table>
<div style="columns: 2">{f"<p>{PROSE * 2}</p>" * 3}</div>"""


@pytest.fixture(scope="module", params=["chromium", "lowriter"])
def printed(request, tmp_path_factory):
    """The page, as a browser and as LibreOffice print it."""
    folder = tmp_path_factory.mktemp("printed")
    (folder / "page.html").write_text(PAGE)
    arguments = {
        "chromium": [
            *("--no-sandbox", f"--user-data-dir={folder}/profile", "--print-to-pdf=page.pdf"),
            *("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"),
        ],
        "lowriter": [f"-env:UserInstallation={folder.as_uri()}/profile", "--convert-to", "pdf"],
    }[request.param]
    command = [require_program(request.param), "--headless", *arguments, "page.html"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return (folder / "page.pdf").read_bytes()


def test_real_producers_paragraphs_are_found(printed):
    found = pages.passages(printed)
    assert {"The new garden", "Dig a pond", "Tree", "Oak"} <= set(found)
    assert found.count(PROSE.strip()) == 2
    assert found.count((PROSE * 2).strip()) == 3
    assert any(each.endswith("quiet. Run \ufffc or read the manual first.") for each in found)


def test_the_same_text_changes_nothing(printed, tmp_path):
    content, warnings = translated(printed, identity)
    assert (text_of(content), warnings) == (text_of(printed), ())
    assert (pages.pixels(content) == pages.pixels(printed)).all()
    pages.check(content, tmp_path)


@pytest.mark.parametrize(("translate", "language"), [(pages.longer, "de"), (pages.chinese, "zh")])
def test_longer_text_and_chinese_fit_and_leave_no_source(printed, tmp_path, translate, language):
    content, warnings = translated(printed, translate, language)
    assert (warnings, pages.overlaps(content)) == ((), [])
    text = text_of(content)
    assert "rainy morning" not in text and "make all" in text
    assert translate(Passage("The new garden")).text in text
    assert len(content) < len(printed) + 500_000  # a whole Chinese font has over 15 MB
    pages.check(content, tmp_path)


def test_only_the_text_changes():
    def shapes(canvas):
        canvas.setFillColorRGB(1, 0.9, 0)
        canvas.rect(30, 100, 300, 60, fill=1)
        canvas.circle(100, 50, 20)
        canvas.setFillColorRGB(0, 0, 0)

    source = made(together(shapes, lines("In the box", y=130), lines("12.5", x=200, y=50)))
    changed = (pages.pixels(translated(source, shout)[0]) != pages.pixels(source)).any(axis=2)
    assert changed[160:174, 38:110].any()
    changed[160:174, 38:110] = False
    assert not changed.any()


def test_words_keep_their_weight_and_a_link_follows_its_words():
    def link(canvas):
        canvas.linkURL("https://example.org/", (39, 247, 74, 260))

    source = made(
        together(
            runs(("Times-Roman", "Manuals "), ("Times-Roman", "are "), ("Times-Bold", "good")), link
        )
    )
    content, _ = translated(source, saying("Gut@good sind@are die Handbücher@Manuals"))
    assert text_of(content) == "Gut sind die Handbücher"
    fonts = [pages.word(content, each)[0].font.rpartition("+")[2] for each in ("Gut", "sind")]
    assert fonts == ["LiberationSerif-Bold", "LiberationSerif"]
    first, *_, last = pages.word(content, "Handbücher")
    with pikepdf.open(BytesIO(content)) as pdf:
        [annotation] = pdf.pages[0].Annots
        assert annotation.A.URI == "https://example.org/"
        assert list(map(float, annotation.Rect))[::2] == pytest.approx(
            [first.box[0], last.box[2]], abs=2
        )


def test_longer_text_takes_room_then_gets_smaller_and_then_warns():
    def cell(width):
        return lambda canvas: canvas.rect(36, 245, width, 16)

    sizes = []
    for width in 200, 90, 40:
        source = made(together(lines("Name"), cell(width)))
        content, warnings = translated(source, saying("Vollständiger Familienname"))
        sizes.append((pages.characters(content)[0].size, [(w.code, w.where) for w in warnings]))
    assert sizes == [(10, []), (6.75, []), (6, [("text_overflow", "page 1")])]


@pytest.mark.parametrize("method", ["drawCentredString", "drawRightString"])
def test_alignment_is_kept(method):
    def column(canvas):
        for y, text in (250, "A title"), (200, "And a much longer one"), (150, "Short"):
            getattr(canvas, method)(200, y, text)

    content, _ = translated(made(column), saying("Eine Überschrift", "Noch eine", "Kurz"))
    first, *_, last = pages.word(content, "EineÜberschrift")
    anchor = last.box[2] if method == "drawRightString" else (first.box[0] + last.box[2]) / 2
    assert anchor == pytest.approx(200, abs=1)


def test_text_that_is_turned_or_in_a_shared_form_is_replaced(tmp_path):
    def define(canvas):
        canvas.beginForm("header")
        canvas.drawString(40, 280, "Shared header")
        canvas.endForm()

    def page(canvas):
        canvas.doForm("header")
        canvas.rotate(90)
        canvas.drawString(40, -30, "Up the side")

    content, _ = translated(made(together(define, page), page), shout)
    for number in 0, 1:
        assert "SHARED HEADER" in text_of(content, number) and "UP THE SIDE" in text_of(
            content, number
        )
    first, *_, last = pages.word(content, "UPTHESIDE")
    assert last.box[1] > first.box[1] + 40
    with pikepdf.open(BytesIO(content)) as pdf:
        streams = [each.read_bytes() for each in pdf.objects if isinstance(each, pikepdf.Stream)]
    assert not any(b"Shared" in each or b"the side" in each for each in streams)
    pages.check(content, tmp_path)


def test_no_copy_of_the_source_stays_and_no_claim_to_a_standard(tmp_path):
    def tag(pdf, page):
        forms = [form(pdf, CODE, Resources={"/Font": page.Resources.Font}) for _ in "AB"]
        shared = pdf.make_indirect(page.Resources)
        shared.XObject = {"/A": forms[0], "/B": forms[1]}
        other = pdf.add_blank_page().obj
        other.Resources, other.Contents = shared, pdf.make_stream(b"/B Do")
        page.Thumb = pdf.make_stream(b"Secret")
        element = pdf.make_indirect(parsed("<< /Alt (Secret) >>"))
        pdf.Root.StructTreeRoot = {"/K": element}
        pdf.Root.Outlines = {"/First": {"/Title": "1", "/SE": element}}
        with pdf.open_metadata() as metadata:
            metadata.update({"pdfaid:part": "1", "pdfuaid:part": "1", "dc:title": "Kept"})

    source = drawn(b"/Span << /ActualText (The code is:Secret) >> BDC /A Do EMC", tag)
    content, _ = translated(source, shout)
    with pikepdf.open(BytesIO(content)) as pdf:
        metadata = pdf.open_metadata()
        assert (metadata["dc:title"], metadata.pdfa_status) == ("Kept", "")
        assert "pdfuaid:part" not in metadata
        pdf.save(plain := BytesIO(), qdf=True)
    assert b"Secret" not in plain.getvalue()
    assert text_of(content, 0) == text_of(content, 1) == "THE CODE IS:SECRET"
    pages.check(content, tmp_path)


def test_a_translation_can_be_translated_again():
    def page(*translations):
        return lambda passage: Passage(dict(translations).get(passage.text, passage.text))

    source = made(together(lines("One"), lines("Two", y=200)))
    first, _ = translated(source, page(("One", "Eins"), ("Two", "Zwei")))
    second, _ = translated(first, page(("Eins", "Uno")))
    assert sorted(text_of(second).split()) == ["Uno", "Zwei"]


def test_what_a_page_leaves_open_does_not_hide_the_translation():
    def layer(pdf, page):
        page.Resources.Properties = {"/L": (off := pdf.make_indirect(parsed("<< /Type /OCG >>")))}
        pdf.Root.OCProperties = {"/OCGs": [off], "/D": {"/OFF": [off]}}

    left_open = b"Q Q q 0 0 1 1 re W n /OC /L BDC BT"
    content, plain = (translated(drawn(CODE + end, layer), shout)[0] for end in (left_open, b""))
    assert (pages.pixels(content) == pages.pixels(plain)).all()


def test_pages_are_gone_through_once(monkeypatch):
    source, numbers, read_page = made(lines("Only once."), lines("Again.")), [], reading.read_page
    monkeypatch.setattr(reading, "read_page", lambda f, n: numbers.append(n) or read_page(f, n))
    assert formats.measure_file(source, "pdf").elements == 2
    document = pickle.loads(pickle.dumps(formats.read(source, "a.pdf", "de")))
    assert text_of(formats.write(document, list(map(shout, document.passages)))) == "ONLY ONCE."
    assert numbers == [1, 2]


def test_a_file_that_allows_copying_is_translated_and_stays_protected(tmp_path):
    protection = StandardEncryption("", "owner", canModify=0, canPrint=0, strength=128)
    content, _ = translated(made(lines("Hello there."), encrypt=protection), shout)
    assert text_of(content) == "HELLO THERE."
    with pikepdf.open(BytesIO(content), password="owner") as pdf:
        assert pdf.owner_password_matched
    with pikepdf.open(BytesIO(content)) as pdf:
        assert not pdf.allow.modify_other and not pdf.allow.print_highres
    pages.check(content, tmp_path)


def test_the_outline_and_the_language_are_set_and_fields_stay():
    def page(canvas):
        canvas.drawString(40, 250, "Name")
        canvas.acroForm.textfield(name="name", value="Ann", x=80, y=245, width=100, height=16)
        canvas.bookmarkPage("a")
        canvas.addOutlineEntry("First chapter", "a")

    content, _ = translated(made(page), saying("Familienname", "Erstes Kapitel"), "de-CH")
    assert pages.characters(content)[-1].box[2] < 80
    with pikepdf.open(BytesIO(content)) as pdf:
        assert (pdf.Root.Lang, pdf.Root.Outlines.First.Title) == ("de-CH", "Erstes Kapitel")
        assert pdf.Root.AcroForm.Fields[0].V == "Ann"


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_bilingual_puts_the_source_on_the_left(turn, tmp_path):
    source = edited(
        made(lines("Hello there.")), lambda pdf: pdf.pages[0].rotate(turn, relative=False)
    )
    both, alone = (translated(source, shout, bilingual=each)[0] for each in (True, False))
    width = pages.pixels(source).shape[1]
    assert (pages.pixels(both)[:, :width] == pages.pixels(source)).all()
    assert (pages.pixels(both)[:, width:] == pages.pixels(alone)).all()
    pages.check(both, tmp_path)


def test_a_pdf_goes_through_the_service_as_a_request_and_as_a_job(app_url):
    source = made(
        runs(
            ("Helvetica", "The garden is "),
            ("Helvetica-Bold", "large"),
            ("Helvetica", " and quiet."),
        )
    )
    with Client(app_url) as client:
        file = client.translate_file(source, "a.pdf", "de", sentences=True)
        as_job = client.translate_file(source + b" " * 40_000, "a.pdf", "de", bilingual=True)
        with pytest.raises(TolkaError, match="Only a PDF"):
            client.translate_file(b"Hello.", "a.txt", "de", bilingual=True)
    assert text_of(file.content) == "Der Garten ist groß und ruhig."
    assert "Bold" in pages.word(file.content, "groß")[0].font
    assert [each.where for each in file.sentences] == ["page 1"]
    assert "garden" in text_of(as_job.content) and "Garten" in text_of(as_job.content)


def test_a_folders_pdfs_without_text_are_copied_and_a_named_one_is_refused(app_url, tmp_path):
    def run(*arguments):
        flags = "--from", "en", "--to", "de", "-o", "de/{path}", "--url", app_url
        command = [sys.executable, "-m", "tolka", "translate", *arguments, *flags]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    (tmp_path / "en").mkdir()
    (tmp_path / "en/scan.pdf").write_bytes(scan := made(picture))
    (tmp_path / "en/text.pdf").write_bytes(made(lines("The garden is large.")))
    assert run("en/scan.pdf", "--update").returncode == 1
    update = run("en", "--update")
    assert update.returncode == 0 and "copied as it is" in update.stderr
    assert (tmp_path / "de/scan.pdf").read_bytes() == scan
    assert "Garten" in text_of((tmp_path / "de/text.pdf").read_bytes())
    assert run("en", "--check").returncode == 0
