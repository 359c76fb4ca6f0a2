import random
import re
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from odf import teletype
from odf.opendocument import load
from odf.text import P

from tests.service.formats.office.archives import archive, assert_well_formed, parts_of
from tests.service.formats.translators import file, identity, saying, scrambler
from tolka import formats
from tolka.errors import TolkaError

TYPE = "application/vnd.oasis.opendocument."
NAMESPACES = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name or prefix}:1.0"'
    for prefix, _, name in (
        each.partition("=")
        for each in (
            *("office", "text", "table", "style", "manifest", "chart", "presentation"),
            *("draw=drawing", "svg=svg-compatible", "fo=xsl-fo-compatible"),
        )
    )
)
NAMESPACES += ' xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:officeooo="o" xmlns:xlink="x"'
SPAN_STYLES = {
    "T1": 'officeooo:rsid="01"',
    "T2": 'officeooo:rsid="02" fo:language="en" fo:country="GB"',
    "B1": 'fo:font-weight="bold" officeooo:rsid="01"',
    "B2": 'fo:font-weight="bold" officeooo:rsid="02"',
    "Code": 'fo:language="zxx" fo:country="none"',
}
STYLES = (
    '<office:styles><style:default-style style:family="paragraph"><style:paragraph-properties/>'
    '</style:default-style></office:styles><office:master-styles><style:master-page style:name="S"'
    ' style:page-layout-name="L"><style:footer><text:p>Page <text:page-number>1</text:page-number>'
    "</text:p></style:footer></style:master-page></office:master-styles>"
)


def xml(root, inner):
    return f"<{root} {NAMESPACES}>{inner}</{root}>"


def document(body, kind="text", entries="", **more):
    styles = "".join(
        f'<style:style style:name="{name}" style:family="text"><style:text-properties {each}/>'
        "</style:style>"
        for name, each in SPAN_STYLES.items()
    )
    content = f"<office:automatic-styles>{styles}</office:automatic-styles>"
    content += f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
    entries += entry("content.xml", "text/xml") + entry("styles.xml", "text/xml")
    return archive(
        {
            "mimetype": TYPE + kind,
            "META-INF/manifest.xml": xml("manifest:manifest", entry("/", TYPE + kind) + entries),
            "content.xml": xml("office:document-content", content),
            "styles.xml": xml("office:document-styles", STYLES),
            **more,
        }
    )


def entry(path, kind, inner=""):
    attributes = f'manifest:full-path="{path}" manifest:media-type="{kind}"'
    return f"<manifest:file-entry {attributes}>{inner}</manifest:file-entry>"


def span(style, text):
    return f'<text:span text:style-name="{style}">{text}</text:span>'


def p(*pieces):
    return f"<text:p>{''.join(pieces)}</text:p>"


def body_of(content):
    return re.search("<office:text>(.*)</office:text>", parts_of(content)["content.xml"], re.S)[1]


def passages(body):
    return [each.text for each in formats.read(document(body), "a.odt", "de").passages][:-1]


NOTE = (
    '<text:note text:note-class="footnote"><text:note-citation>a</text:note-citation>'
    f"<text:note-body>{p('See below.')}</text:note-body></text:note>"
)
COMMENT = (
    f'<office:annotation office:name="c"><dc:creator>Rose Hill</dc:creator>{p("Is it?")}'
    "</office:annotation>"
)
COMMENT_END = '<office:annotation-end office:name="c"/>'
FRAME = (
    f'<draw:frame text:anchor-type="char"><draw:text-box>{p("In a box")}</draw:text-box>'
    "<svg:title>A notice</svg:title></draw:frame>"
)
FIELD = "<text:author-name>Rose Hill</text:author-name>"
DELETED = (
    '<text:tracked-changes><text:changed-region text:id="d"><text:deletion>'
    f"{p('Old words')}</text:deletion></text:changed-region></text:tracked-changes>"
)
DATE = f'<table:table-cell office:value-type="date">{p("5 March")}</table:table-cell>'
EVERYTHING = (
    DELETED
    + p("The ", span("B1", "lar"), span("B2", f"ge{NOTE}"), f" {COMMENT}house{COMMENT_END} is old.")
    + p(FRAME, f"Written by {FIELD}", '<text:change text:change-id="d"/>', " today")
    + p('<text:a xlink:href="#a">First part<text:tab/>3</text:a>')
    + p('<text:s/>One. <text:s/>Two<text:s text:c="9"/>three<text:line-break/>Four &amp; five')
    + f"<text:list><text:list-item>{p('An item')}</text:list-item></text:list>"
    + f"<table:table><table:table-row><table:table-cell>{p('Due on')}</table:table-cell>{DATE}"
    + "</table:table-row></table:table>"
)


def test_all_that_a_reader_sees_is_translated_and_the_rest_is_kept():
    content = file(document(EVERYTHING), "a.odt")
    body = body_of(content)
    for kept in DELETED, FIELD, DATE, "<dc:creator>Rose Hill<", "<text:note-citation>a<":
        assert kept in body
    words = re.findall("[a-z]+", re.sub("<[^>]*>|&amp;", " ", body))
    assert words == ["ld", "words", "a", "ose", "ill", "ose", "ill", "arch"]
    assert (
        p('<text:s/>ONE. <text:s/>TWO<text:s text:c="9"/>THREE<text:line-break/>FOUR &amp; FIVE')
        in body
    )
    assert "PAGE <text:page-number>" in parts_of(content)["styles.xml"]


def test_a_sentence_is_whole_however_its_spans_are_cut():
    body = p(span("T1", "The ho"), span("T2", "use is\n  "), span("B1", "lar"), span("B2", "ge"))
    assert passages(body) == ["The house is large"]
    written = body_of(
        file(document(body), "a.odt", saying("Groß@large ist@is das Haus@house", "S \ufffc"))
    )
    assert written == p(span("B1", "Groß"), span("T1", " ist das Haus"))


def test_links_comments_and_notes_follow_their_words():
    link = '<text:a xlink:href="#a">{}</text:a>'
    body = p(f"A {COMMENT}red{COMMENT_END} {link.format('house')}{NOTE} stands")
    translate = saying("Oui", "Voir", "Une maison@house rouge@red est@stands", "P \ufffc")
    written = body_of(file(document(body), "a.odt", translate))
    note, comment = NOTE.replace("See below.", "Voir"), COMMENT.replace("Is it?", "Oui")
    assert written == p(f"Une {link.format('maison')}{note} {comment}rouge{COMMENT_END} est")


def test_identity_changes_only_the_language():
    content, german = document(EVERYTHING), 'fo:language="de" fo:country="DE"'
    default = f"<style:text-properties {german}/></style:default-style>"
    expected = {
        name: part.replace('fo:language="en" fo:country="GB"', german).replace(
            "</style:default-style>", default
        )
        for name, part in parts_of(content).items()
    }
    assert parts_of(file(content, "a.odt", identity)) == expected


@settings(max_examples=25, deadline=None)
@given(st.integers())
def test_any_translation_opens_and_loses_no_object(seed):
    content = file(document(EVERYTHING), "a.odt", scrambler(random.Random(seed)))
    assert_well_formed(content)
    texts = [
        teletype.extractText(each) for each in load(BytesIO(content)).text.getElementsByType(P)
    ]
    assert len(texts) == EVERYTHING.count("<text:p>")
    before, after = (
        sorted(re.findall(r"<(?!text:span)\w[^>]*>", body))
        for body in (EVERYTHING, body_of(content))
    )
    assert before == after


@pytest.mark.parametrize(
    ("target_lang", "attributes"),
    [
        ("de", 'fo:language="de" fo:country="DE"'),
        ("pt-PT", 'fo:language="pt" fo:country="PT"'),
        ("ja", 'style:language-asian="ja" style:country-asian="JP"'),
        ("ar", 'style:language-complex="ar" style:country-complex="EG"'),
    ],
)
def test_the_language_is_set(target_lang, attributes):
    parts = parts_of(file(document(p("Hello")), "a.odt", target_lang=target_lang))
    assert f"<style:text-properties {attributes}/></style:default-style>" in parts["styles.xml"]
    assert (attributes in parts["content.xml"]) == attributes.startswith("fo:")
    assert SPAN_STYLES["Code"] in parts["content.xml"]


LOOKS = {
    "latin": 'fo:font-weight="bold" fo:font-size="20pt"',
    "asian": 'style:font-weight-asian="bold" style:font-size-asian="20pt"',
    "complex": 'style:font-weight-complex="bold" style:font-size-complex="20pt"',
}


@pytest.mark.parametrize(
    ("text", "target", "stated", "expected"),
    [
        ("Hello", "ar", "latin", "latin complex"),
        ("Hello", "ja", "latin", "latin asian"),
        ("שלום", "en", "complex", "complex latin"),
        ("你好", "he", "asian", "asian complex"),
        ("Hello", "ar", "complex", ""),  # the source did not show it
        ("Hello", "de", "complex", "complex"),
    ],
)
def test_bold_and_size_look_the_same_in_another_script(text, target, stated, expected):
    styles = xml("office:document-styles", f"<style:text-properties {LOOKS[stated]}/>")
    content = file(document(p(text), **{"styles.xml": styles}), "a.odt", target_lang=target)
    [found] = re.findall("<style:text-properties ?(.*?)/>", parts_of(content)["styles.xml"])
    assert found == " ".join(LOOKS[each] for each in expected.split())


def test_a_word_that_is_bold_only_in_its_own_script_keeps_its_span():
    parts = parts_of(document(p("שלום לכל העולם ", span("B1", "12"), " שלום")))
    parts["content.xml"] = parts["content.xml"].replace(
        "fo:font-weight", "style:font-weight-complex"
    )
    content = file(archive(parts), "a.odt", saying("Hello 12@12 times", "P \ufffc"), "en")
    assert body_of(content) == p("Hello ", span("B1", "12"), " times")


def test_a_field_with_words_is_not_left_without_a_warning():
    read = formats.read(document(p("See <text:title>Our year</text:title>")), "a.odt", "de")
    assert [(each.code, each.where) for each in read.warnings] == [("untranslated", "paragraph 1")]


def test_pages_take_the_direction_of_the_language():
    styles = xml("office:document-styles", "<style:page-layout-properties/>")
    arabic = file(document("", **{"styles.xml": styles}), "a.odt", target_lang="ar")
    assert 'style:writing-mode="rl-tb"' in parts_of(arabic)["styles.xml"]
    assert 'style:writing-mode="lr-tb"' in parts_of(file(arabic, "a.odt"))["styles.xml"]


@pytest.mark.parametrize(
    ("kind", "text", "target", "side", "expected"),
    [
        ("presentation", "Hello", "ar", "start", '"end" style:writing-mode="rl-tb"'),
        ("presentation", "Hello", "ar", "center", '"center" style:writing-mode="rl-tb"'),
        ("presentation", "שלום", "en", "end", '"start" style:writing-mode="lr-tb"'),
        ("presentation", "Hello", "de", "start", '"start"'),
        ("text", "Hello", "ar", "start", '"start"'),
    ],
)
def test_the_alignment_of_slides_turns_with_the_direction(kind, text, target, side, expected):
    styles = xml("office:document-styles", f'<style:paragraph-properties fo:text-align="{side}"/>')
    content = file(document(p(text), kind, **{"styles.xml": styles}), "a.odp", target_lang=target)
    assert f"fo:text-align={expected}/>" in parts_of(content)["styles.xml"]


def test_a_note_has_the_place_of_its_paragraph():
    read = formats.read(document(p() + p("One", NOTE) + p("Two")), "a.odt", "de")
    assert [each.where(0) for each in read.passages] == [
        *("paragraph 2", "paragraph 2", "paragraph 3", "header or footer")
    ]


def test_a_chart_is_translated_and_a_spreadsheet_is_not():
    inner = f"<chart:title>{p('Sales')}</chart:title><svg:desc>Sheet1.A1</svg:desc>"
    objects = {f"{name}/content.xml": xml("office:document-content", inner) for name in "AB"}
    entries = entry("A/", TYPE + "chart") + entry("B/", TYPE + "spreadsheet")
    content = document("", entries=entries, **objects)
    parts = parts_of(file(content, "a.odt"))
    assert parts["A/content.xml"] == objects["A/content.xml"].replace("Sales", "SALES")
    assert parts["B/content.xml"] == objects["B/content.xml"]
    assert [each.code for each in formats.read(content, "a.odt", "de").warnings] == ["untranslated"]


def test_an_embedded_object_is_not_left_without_a_warning():
    content = document("", entries=entry("Object 1", "application/vnd.sun.star.oleobject"))
    [warning] = formats.read(content, "a.odt", "de").warnings
    assert (warning.code, warning.where) == ("untranslated", "Object 1")


def test_a_presentation_names_its_slides():
    notes = f"<presentation:notes>{FRAME}</presentation:notes>"
    content = document(f"<draw:page/><draw:page>{notes}</draw:page>", "presentation")
    first = formats.read(content, "a.odp", "de").passages[0]
    assert (first.text, first.where(0)) == ("In a box", "slide 2")


def test_an_encrypted_document_is_refused():
    entries = entry("content.xml", "text/xml", "<manifest:encryption-data/>")
    with pytest.raises(TolkaError, match="remove its password"):
        formats.read(document("", entries=entries, **{"content.xml": "\x07\x01"}), "a.odt", "de")


def test_a_spreadsheet_under_another_name_is_refused():
    with pytest.raises(TolkaError, match="no text document"):
        formats.read(document(p("Open"), "spreadsheet"), "a.odt", "de")


def test_code_is_kept():
    block = '<text:p text:style-name="Source_20_Code">make test</text:p>'
    body = p("Type ", span("Source_Text", "make"), " now") + block
    assert passages(body) == ["Type \ufffc now"]
    assert body_of(file(document(body), "a.odt")) == body.replace("Type", "TYPE").replace(
        "now", "NOW"
    )


def test_what_a_cross_reference_shows_is_translated():
    reference = '<text:bookmark-ref text:ref-name="a">The plan</text:bookmark-ref>'
    assert passages(p("See ", reference)) == ["The plan", "See \ufffc"]
