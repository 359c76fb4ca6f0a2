import random
from io import BytesIO
from xml.etree.ElementTree import canonicalize
from zipfile import ZipFile

import pytest
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.enum.lang import MSO_LANGUAGE_ID
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI
from pptx.oxml import parse_xml

from tests.service.formats.office.word import NAMESPACES, OFFICE
from tests.service.formats.translators import file, identity, saying, scrambler, shout
from tolka import formats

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
    passages = formats.read(deck(), "a.pptx", "de").passages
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


def stating(element, path, attributes):
    """Gives the first level of a list style these attributes alone."""
    [style] = element.xpath(path)
    style[:] = [parse_xml(f"<a:lvl1pPr {NAMESPACES} {attributes}/>")]


def body_direction(presentation, target):
    content = file(saved(presentation), "a.pptx", shout, target)
    shape = Presentation(BytesIO(content)).slides[0].placeholders[1].element
    return tuple("".join(shape.xpath(f".//a:pPr/@{name}")) for name in ("algn", "rtl"))


@pytest.mark.parametrize("place", ["shape", "layout", "master's shape", "master", "presentation"])
@pytest.mark.parametrize(
    ("stated", "target", "expected"),
    [
        ("", "ar", ("r", "1")),
        ('algn="l" rtl="0"', "he", ("r", "1")),
        ('algn="r"', "ar", ("l", "1")),
        ('algn="ctr"', "ar", ("", "1")),
        ('algn="r" rtl="1"', "he", ("", "1")),
        ('algn="r" rtl="1"', "en", ("l", "0")),
        ('algn="just" rtl="1"', "en", ("", "0")),
        ('algn="r"', "de", ("", "")),
    ],
)
def test_an_inherited_alignment_turns_with_the_direction(place, stated, target, expected):
    presentation = Presentation()
    slide = presentation.slides.add_slide(presentation.slide_layouts[1])
    slide.placeholders[1].text = "Our plans"
    master = presentation.slide_master
    places = {
        "shape": (slide.placeholders[1].element, ".//a:lstStyle"),
        "layout": (slide.slide_layout.placeholders[1].element, ".//a:lstStyle"),
        "master's shape": (master.placeholders[1].element, ".//a:lstStyle"),
        "master": (master.element, ".//p:bodyStyle"),
        "presentation": (presentation.element, ".//p:defaultTextStyle"),
    }
    is_farther = False
    for name, (element, path) in places.items():
        overruled = 'algn="dist" rtl="0"' * (is_farther and bool(stated))
        stating(element, path, stated if name == place else overruled)
        is_farther |= name == place
    assert body_direction(presentation, target) == expected


@pytest.mark.parametrize(
    ("text", "own", "target", "expected"),
    [
        ("Our plans", {"lvl": "1"}, "ar", ("r", "1")),
        ("Our plans", {"algn": "r"}, "ar", ("l", "1")),
        ("-5", {}, "ar", ("r", "")),
        ("שלום", {"algn": "r", "rtl": "1"}, "en", ("l", "0")),
        ("שלום", {"algn": "r"}, "en", ("l", "")),
        ("שלום", {"algn": "r"}, "ar", ("r", "1")),
        ("שלום", {"rtl": "1"}, "en", ("", "0")),
    ],
)
def test_a_paragraphs_own_alignment_turns_with_the_direction(text, own, target, expected):
    presentation = Presentation()
    body = presentation.slides.add_slide(presentation.slide_layouts[1]).placeholders[1]
    body.text = text
    body.element.xpath(".//a:p")[0].get_or_add_pPr().attrib.update(own)
    assert body_direction(presentation, target) == expected


def test_tables_boxes_and_notes_turn_and_centred_titles_stay():
    slide = Presentation(BytesIO(file(deck(), "a.pptx", shout, "ar"))).slides[0]
    title, table, group, frame = slide.shapes
    elements = title.element, frame.chart._chartSpace, table.element, group.element
    sides = [each.xpath(".//a:pPr/@algn") for each in (*elements, slide.notes_slide.element)]
    assert sides == [[], [], ["r"], ["r"], ["r"]]


def test_the_workbook_behind_a_chart_is_not_left_without_a_warning():
    [warning] = formats.read(deck(), "a.pptx", "de").warnings
    assert (warning.code, warning.where) == ("untranslated", "slide 1, chart")


def test_the_same_words_change_only_the_language():
    content = deck()
    same = file(content, "a.pptx", identity)
    assert "".join(text for text, _, _ in title_runs(same)) == "A red car waits"
    assert {("red", True, None), ("car", None, "https://example.org/")} < set(title_runs(same))
    before, after = ZipFile(BytesIO(content)), ZipFile(BytesIO(same))
    assert after.namelist() == before.namelist()
    tab = b"</a:t></a:r><a:r><a:t>\t</a:t></a:r><a:r><a:t>"  # gets a run of its own
    cut = b'</a:t></a:r><a:r><a:rPr b="1"/><a:t>'  # in the middle of "red"
    for name in before.namelist():
        old, new = before.read(name), after.read(name)
        without_language = new.replace(b' lang="de-DE"', b"").replace(b"<a:rPr/>", b"")
        expected = old.replace(b"re" + cut, b"re").replace(b"<a:rPr/>", b"")
        expected = expected.replace(b"Speak\t", b"Speak" + tab)
        assert new == old or canonicalize(without_language) == canonicalize(expected), name
        assert (new != old) == (b'lang="de-DE"' in new), name
    layout = "ppt/slideLayouts/slideLayout1.xml"
    assert before.read(layout) == after.read(layout)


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
    passages = formats.read(saved(presentation), "a.pptx", "de").passages
    assert [each.text for each in passages] == ["Speed", "Trend"]


def test_the_captions_of_controls_are_not_left_without_a_warning():
    presentation = Presentation()
    attach(slide_saying(presentation, "Hello"), "control", "")
    [warning] = formats.read(saved(presentation), "a.pptx", "de").warnings
    assert (warning.code, warning.where) == ("untranslated", "slide 1")


@pytest.mark.parametrize(("name", "codes"), [("Plans", ["untranslated"]), ("Default Section", [])])
def test_the_names_of_sections_are_not_left_without_a_warning(name, codes):
    presentation = Presentation()
    presentation.element.append(parse_xml(f'<extLst><section name="{name}"/></extLst>'))
    warnings = formats.read(saved(presentation), "a.pptx", "de").warnings
    assert [each.code for each in warnings] == codes
