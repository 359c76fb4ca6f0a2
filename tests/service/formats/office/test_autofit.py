import subprocess
import sys
from io import BytesIO

import pytest
from PIL import ImageFont
from pptx import Presentation
from pptx.enum.shapes import MSO_SHAPE
from pptx.enum.text import MSO_AUTO_SIZE
from pptx.util import Pt

from tests.service.formats.office.test_pptx import attach, saved
from tests.service.formats.translators import identity
from tolka import formats
from tolka.formats.document import TranslatedPassage
from tolka.formats.fitting import fonts
from tolka.formats.office.pptx import text as slide_text

WORD = "Zusammenfassung"
SENTENCE = "Das ist ein Satz mit sehr viel mehr Text als in der Quelle"


def width(text, size, family="Liberation Sans"):
    """By FreeType, which the product does not use."""
    path = fonts.typeface(fonts.FontStyle(family), "de").glyph("n").face.path
    font = ImageFont.truetype(path, 1000, layout_engine=ImageFont.Layout.BASIC)
    return font.getlength(text) * size / 1000


def blank(layout=6):
    presentation = Presentation()
    return presentation, presentation.slides.add_slide(presentation.slide_layouts[layout])


def write(frame, text="Summary", size=20, font="Arial"):
    frame.text = text
    for run in frame.paragraphs[0].runs:
        run.font.size, run.font.name = Pt(size), font


def box(shapes, across, down, top=50, wraps=True, autofit=MSO_AUTO_SIZE.NONE, **text):
    shape = shapes.add_textbox(Pt(50), Pt(top), Pt(across), Pt(down))
    shape.text_frame.word_wrap, shape.text_frame.auto_size = wraps, autofit
    write(shape.text_frame, **text)
    return shape


def translated(presentation, text):
    """The first slide, and the places of the warnings."""
    document = formats.read(saved(presentation), "a.pptx", "de")
    result = formats.render(document, [TranslatedPassage(text) for _ in document.passages])
    slide = Presentation(BytesIO(formats.encode(document, result.text))).slides[0]
    return slide, [each.where for each in result.warnings if each.code == "text_overflow"]


def sizes(slide):
    return [int(each) / 100 for each in slide.element.xpath(".//a:r/a:rPr/@sz")]


def autofits(slide):
    return [dict(each.attrib) for each in slide.element.xpath(".//a:normAutofit")]


@pytest.mark.parametrize(
    ("font", "measured"), [("Arial", "Liberation Sans"), ("No Such Font", "DejaVu Sans")]
)
def test_a_word_that_is_too_wide_gets_a_size_that_just_fits(font, measured):
    presentation, slide = blank()
    box(slide.shapes, 134.4, 200, font=font)
    slide, warnings = translated(presentation, WORD)
    assert 114 < width(WORD, *sizes(slide), measured) <= 120
    assert (autofits(slide), warnings) == ([], [])


def test_text_that_is_too_tall_gets_autofit():
    presentation, slide = blank()
    box(slide.shapes, 214.4, 50)
    slide, warnings = translated(presentation, SENTENCE)
    [autofit] = autofits(slide)
    assert 340 < width(SENTENCE, 20 * int(autofit["fontScale"]) / 100_000) <= 400  # two lines
    assert (autofit["lnSpcReduction"], sizes(slide), warnings) == ("10000", [20], [])
    assert not slide.element.xpath(".//a:noAutofit")


def test_a_word_fits_whatever_scale_a_viewer_works_out():
    presentation, slide = blank()
    shape = box(slide.shapes, 134.4, 200, autofit=MSO_AUTO_SIZE.TEXT_TO_FIT_SHAPE)
    shape.element.xpath(".//a:normAutofit")[0].set("fontScale", "60000")
    slide, _ = translated(presentation, WORD)
    [size], [autofit] = sizes(slide), autofits(slide)
    assert width(WORD, size) <= 120
    assert size * int(autofit["fontScale"]) / 100_000 == pytest.approx(12, abs=0.1)


@pytest.mark.parametrize(("size", "least"), [(40, 20), (10, 8), (6, 6)])
def test_past_the_floor_a_slide_gets_one_warning(size, least):
    presentation, slide = blank()
    for top in 50, 250:
        box(slide.shapes, 100, 150, top, text="Go", size=size)
    slide, warnings = translated(presentation, WORD * 3)
    assert (sizes(slide), warnings) == ([least, least], ["slide 1"])


def test_what_fits_or_did_not_fit_in_the_source_stays():
    presentation, slide = blank()
    box(slide.shapes, 100, 10, text=f"{WORD} is a long word")
    document = formats.read(saved(presentation), "a.pptx", "de")
    same = formats.render(document, [identity(each) for each in document.passages])
    slide = Presentation(BytesIO(formats.encode(document, same.text))).slides[0]
    assert (sizes(slide), autofits(slide), same.warnings) == ([20], [], ())
    slide, warnings = translated(presentation, f"{WORD} ist lang")
    assert (sizes(slide), autofits(slide), warnings) == ([20], [], [])


def test_letters_that_are_stacked_in_a_narrow_box_keep_their_size():
    presentation, slide = blank()
    box(slide.shapes, 32, 200)
    slide, warnings = translated(presentation, WORD)
    assert (sizes(slide), warnings) == ([20], ["slide 1"])


def test_a_placeholder_has_the_box_size_and_font_of_its_master():
    presentation, slide = blank(layout=5)
    slide.shapes.title.text = "Summary"  # 44 points of Calibri, in 648 points
    slide, _ = translated(presentation, WORD * 2 + "en" * 3)
    assert 600 < width(WORD * 2 + "en" * 3, *sizes(slide), "Carlito") <= 633.6


def test_a_group_scales_its_boxes_and_not_their_text():
    presentation, slide = blank()
    group = slide.shapes.add_group_shape()
    box(group.shapes, 268.8, 200)
    group.width //= 2
    assert 114 < width(WORD, *sizes(translated(presentation, WORD)[0])) <= 120


@pytest.mark.parametrize(
    ("across", "down", "settings"),
    [
        (400, 134.4, {"vert": "vert270", "tIns": "91440", "bIns": "91440"}),
        (264.4, 200, {"numCol": "2", "spcCol": "127000"}),
        (120, 200, {"lIns": "0", "rIns": "0"}),
    ],
)
def test_direction_columns_and_insets_give_the_line(across, down, settings):
    presentation, slide = blank()
    box(slide.shapes, across, down).element.xpath(".//a:bodyPr")[0].attrib.update(settings)
    assert 114 < width(WORD, *sizes(translated(presentation, WORD)[0])) <= 120


@pytest.mark.parametrize("obstacle", ["", "shape", "fill"])
def test_a_box_that_grows_takes_the_free_room_first(obstacle):
    presentation, slide = blank()
    shape = box(slide.shapes, 300, 32, autofit=MSO_AUTO_SIZE.SHAPE_TO_FIT_TEXT)
    if obstacle == "shape":
        slide.shapes.add_shape(MSO_SHAPE.RECTANGLE, Pt(50), Pt(85), Pt(300), Pt(50))
    elif obstacle == "fill":
        shape.fill.solid()
    slide, warnings = translated(presentation, SENTENCE)
    assert (sizes(slide)[0] < 20, autofits(slide), warnings) == (bool(obstacle), [], [])


def test_a_line_that_does_not_wrap_stays_on_the_slide():
    presentation, slide = blank()
    box(slide.shapes, 100, 32, wraps=False, size=32)
    assert 600 < width(SENTENCE, *sizes(translated(presentation, SENTENCE)[0])) < 720 - 57


def test_a_box_wraps_if_its_line_breaks_are_lost():
    presentation, slide = blank()
    box(slide.shapes, 400, 60, wraps=False, text="This is a sentence \von two lines")
    slide, _ = translated(presentation, SENTENCE)
    assert (slide.shapes[0].text_frame.word_wrap, sizes(slide)) == (True, [20])


def table(top, *widths):
    presentation, slide = blank()
    made = slide.shapes.add_table(1, len(widths), 0, Pt(top), Pt(sum(widths)), Pt(30)).table
    made.first_row = False
    for index, across in enumerate(widths):
        made.columns[index].width = Pt(across)
        write(made.cell(0, index).text_frame)
    return presentation


def test_only_the_cell_with_too_wide_a_word_shrinks():
    narrow, wide = sizes(translated(table(50, 134.4, 300), WORD)[0])
    assert 114 < width(WORD, narrow) <= 120
    assert wide == 20


def test_a_table_shrinks_when_it_would_leave_the_slide():
    assert sizes(translated(table(50, 200, 200), SENTENCE)[0]) == [20, 20]
    slide, warnings = translated(table(480, 200, 200), SENTENCE)
    assert (max(sizes(slide)) < 16, warnings) == (True, [])
    assert translated(table(480, 200, 200), f"{SENTENCE} " * 5)[1] == ["slide 1"]


def test_a_diagram_is_fitted_in_the_area_that_it_states():
    presentation, slide = blank()
    area = '<a:off x="0" y="0"/><a:ext cx="{}" cy="2000000"/>'.format
    body = "<txBody><a:bodyPr/><a:p><a:r><a:t>Go</a:t></a:r></a:p></txBody>"
    frame = f"<spPr><a:xfrm>{area(Pt(500))}</a:xfrm></spPr>"
    attach(slide, "diagramDrawing", f"<sp>{frame}{body}<txXfrm>{area(Pt(60))}</txXfrm></sp>")
    slide, warnings = translated(presentation, WORD)
    [diagram] = (r.target_part for r in slide.part.rels.values() if "diagram" in r.reltype)
    assert (b'sz="900"' in diagram.blob, warnings) == (True, ["slide 1, diagram"])


def test_without_fonts_text_keeps_its_size_with_one_warning(monkeypatch):
    monkeypatch.setattr(fonts, "installed", list)
    monkeypatch.setattr(slide_text, "typeface", fonts.Typeface)  # not the cached ones
    presentation, slide = blank()
    for top in 50, 250:
        box(slide.shapes, 100, 30, top)
    slide, warnings = translated(presentation, WORD)
    assert (slide.shapes[0].text, sizes(slide), warnings) == (WORD, [20, 20], [None])


def test_other_office_formats_load_no_fonts():
    modules = ", ".join(f"tolka.formats.office.{each}" for each in ("docx", "workbook", "epub"))
    program = f"import sys, {modules}; sys.exit('uharfbuzz' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
