import random
from io import BytesIO
from zipfile import ZipFile

import pytest
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.enum.lang import MSO_LANGUAGE_ID
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI

from tests.service.formats.office.word import NAMESPACES, OFFICE
from tests.service.formats.translators import file, identity, saying, scrambler, shout
from tolka.formats import parse_file

BOX = 0, 0, 3_000_000, 2_000_000


def saved(presentation):
    presentation.save(output := BytesIO())
    return output.getvalue()


def slide_saying(presentation, *pieces):
    """`*` makes a run bold, and `@` a link."""
    slide = presentation.slides.add_slide(presentation.slide_layouts[5])
    for piece in pieces:
        run = slide.shapes.title.text_frame.paragraphs[0].add_run()
        run.text, run.font.bold = piece.strip("*@"), piece.startswith("*") or None
        run.hyperlink.address = "https://example.org/" if piece.startswith("@") else None
    return slide


def attach(slide, kind, content):
    name = PackURI(f"/ppt/{kind}.xml")
    xml = f"<root {NAMESPACES}>{content}</root>".encode()
    slide.part.relate_to(Part(name, "text/xml", slide.part.package, xml), f"{OFFICE}/{kind}")


def deck():
    presentation = Presentation()
    last = slide_saying(presentation, "The end")
    attach(last, "diagramData", "<a:p><a:r><a:t>Step</a:t></a:r></a:p>")
    attach(last, "comments", "<cm><text>Too short</text></cm>")
    slide = slide_saying(presentation, "A ", "*re", "*d", " ", "@car", " waits")
    slide.notes_slide.notes_text_frame.text = "Speak\tslowly"
    table = slide.shapes.add_table(1, 1, *BOX)
    table.table.cell(0, 0).text = "Price"
    table.element.xpath(".//p:cNvPr")[0].set("descr", 'A "small" table')
    slide.shapes.add_group_shape().shapes.add_textbox(*BOX).text = "Our plans\vfor May"
    data = CategoryChartData()
    data.categories = ["North"]
    data.add_series("Sales", [1e-30])
    chart = slide.shapes.add_chart(XL_CHART_TYPE.PIE, *BOX, data).chart
    chart.chart_title.text_frame.text = "Regions"
    order = presentation.element.sldIdLst
    order.append(order[0])  # the first part is shown last
    presentation.slide_master.placeholders[3].text = "Confidential"  # the footer
    return saved(presentation)


def title_runs(content):
    runs = Presentation(BytesIO(content)).slides[0].shapes.title.text_frame.paragraphs[0].runs
    return [(run.text, run.font.bold, run.hyperlink.address) for run in runs]


def test_all_that_an_audience_sees_is_read_in_the_order_of_the_show():
    passages = parse_file(deck(), "a.pptx", "de").passages
    first = ["A red car waits", 'A "small" table', "Price", "Our plans for May"]
    assert [(each.where(0), each.text) for each in passages] == [
        *(("slide 1", text) for text in first),
        *(("slide 1, chart", text) for text in ("Regions", "Sales", "North")),
        *(("slide 1, notes", text) for text in ("Speak", "slowly")),
        *(("slide 2", "The end"), ("slide 2, diagram", "Step"), ("slide 2, comments", "Too short")),
        ("slide master", "Confidential"),
    ]


def test_an_independent_reader_finds_the_translations_and_the_language():
    slide = Presentation(BytesIO(file(deck(), "a.pptx", shout))).slides[0]
    title, table, group, frame = slide.shapes
    assert title.text_frame.paragraphs[0].runs[0].font.language_id == MSO_LANGUAGE_ID.GERMAN
    assert table.table.cell(0, 0).text == "PRICE"
    assert table.element.xpath(".//p:cNvPr/@descr") == ['A "SMALL" TABLE']
    assert group.shapes[0].text == "OUR PLANS\vFOR MAY"
    assert slide.notes_slide.notes_text_frame.text == "SPEAK\tSLOWLY"
    [plot] = frame.chart.plots
    assert (*plot.categories, plot.series[0].name, *plot.series[0].values) == (
        "NORTH",
        "SALES",
        1e-30,
    )


def test_bold_and_links_go_with_their_words():
    presentation = Presentation()
    slide_saying(presentation, "A ", "*re", "*d", " ", "@car", " waits")
    said = saying("Une@A voiture@car rouge@red attend@waits")
    assert title_runs(file(saved(presentation), "a.pptx", said)) == [
        *(("Une ", None, None), ("voiture", None, "https://example.org/"), (" ", None, None)),
        *(("rouge", True, None), (" attend", None, None)),
    ]


def test_a_language_that_is_written_from_the_right_turns_its_paragraphs():
    title = Presentation(BytesIO(file(deck(), "a.pptx", shout, "ar"))).slides[0].shapes.title
    assert title.element.xpath(".//a:pPr/@rtl") == ["1"]


def test_the_same_words_change_only_the_language():
    content = deck()
    same = file(content, "a.pptx", identity)
    assert "".join(text for text, _, _ in title_runs(same)) == "A red car waits"
    assert {("red", True, None), ("car", None, "https://example.org/")} < set(title_runs(same))
    before, after = ZipFile(BytesIO(content)), ZipFile(BytesIO(same))
    assert after.namelist() == before.namelist()
    for name in before.namelist():
        assert before.read(name) == after.read(name) or b'lang="de-DE"' in after.read(name)
    assert before.read("ppt/slideLayouts/slideLayout1.xml") == after.read(
        "ppt/slideLayouts/slideLayout1.xml"
    )


@pytest.mark.parametrize("seed", range(10))
def test_it_opens_whatever_the_model_writes(seed):
    content = file(deck(), "a.pptx", scrambler(random.Random(seed)))
    slide = Presentation(BytesIO(content)).slides[0]
    assert slide.shapes[3].chart.plots[0].series[0].values == (1e-30,)
    assert any(address for _, _, address in title_runs(content))


def test_a_chart_may_have_any_number_of_points():
    presentation = Presentation()
    points = "<pt><v>1E-3</v></pt>" * 110_000
    series = f"<tx><v>Speed</v></tx><trendline><name>Trend</name></trendline><numCache>{points}"
    attach(slide_saying(presentation), "chart", f"{series}</numCache>")
    passages = parse_file(saved(presentation), "a.pptx", "de").passages
    assert [each.text for each in passages] == ["Speed", "Trend"]
