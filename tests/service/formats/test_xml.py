import pytest

from tests.service.formats.translators import markup, passages, saying
from tolka.errors import TolkaError
from tolka.formats import read_markup


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('Up to <x id="21"></x> files &amp; <y/> more', ["Up to \ufffc files & \ufffc more"]),
        ("<a>One</a><a>Two</a>", ["One", "Two"]),
        (
            '\n<?xml version="1.0" encoding="UTF-16"?>\n<r><n>Chair</n> <d>red</d></r>',
            ["Chair", "red"],
        ),
        ("<t>Wrapped at\n   The <g>edge</g>.</t>", ["Wrapped at The edge."]),
        ("Line one\nLine two", ["Line one", "Line two"]),
        ("<li>Intro<p>Inner</p></li>", ["Intro", "Inner"]),
        ("<r><![CDATA[<p>In <b>HTML</b></p>]]><![CDATA[a < b]]></r>", ["In HTML", "a < b"]),
        ('<r><s translate="no">No</s><s its:translate="no">No</s><s title="Yes"/></r>', ["Yes"]),
        ("", []),
    ],
)
def test_what_the_model_sees(source, expected):
    assert passages(source, "xml") == expected


def test_ignored_tags_keep_their_content():
    result = markup('Hi <x id="1">{name} here</x>, é', "xml", ignore_tags=frozenset({"x"}))
    assert result == 'HI <x id="1">{name} here</x>, É'


def test_the_caller_may_say_which_tags_split_sentences():
    document = read_markup(
        "One <Cell>two</Cell> and <p>three</p>",
        "xml",
        splitting_tags=["Cell"],
        non_splitting_tags=["p"],
    )
    assert [passage.text for passage in document.passages] == ["One", "two", "and three"]


def test_a_translation_cannot_end_its_cdata_section():
    assert markup("<![CDATA[Text]]>", "xml", saying("a]]>b")) == "<![CDATA[a]]]]><![CDATA[>b]]>"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("<a>é <b>text</a>", "line 1, column 15: mismatched tag"),
        ('<?xml version="1.0"?>\n<a>\n R & D</a>', "line 3, column 5: not well-formed"),
        ("<a>text", "line 1, column 8: an element is never closed"),
        ("a &nbsp; b", "line 1, column 3: undefined entity"),
        ("a\ud800", "line 1, column 2"),
        ("a</fragment><fragment>b", "line 1"),
        ("a</fragment><!-- ", "line 1"),
    ],
)
def test_broken_xml_is_refused_with_its_position(source, message):
    with pytest.raises(TolkaError, match=message) as error:
        read_markup(source, "xml")
    assert error.value.status == 400


def test_entities_are_neither_expanded_nor_read(tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("password")
    levels = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    doctype = f'<!DOCTYPE r [<!ENTITY e0 "ha">{levels}<!ENTITY f SYSTEM "{secret.as_uri()}">]>\n'
    result = markup(doctype + '<r a="&e12;">See &e12; and &f; &amp; more</r>', "xml")
    assert result == doctype + '<r a="&e12;">SEE &e12; AND &f; &amp; MORE</r>'


def test_a_whole_internal_subset_is_kept():
    doctype = """<!DOCTYPE r SYSTEM "r.dtd" [
    <!ENTITY % p "<!ENTITY a 'b'>"> %p; <!ENTITY c "d"><!ENTITY c "e"> <!-- <r> -->
    <!ELEMENT r (#PCDATA | s)*> <!ATTLIST r a CDATA "é"> <!NOTATION n PUBLIC "n"> <?pi ?>
    ]>"""
    assert markup(doctype + "<r>Text</r>\n", "xml") == doctype + "<r>TEXT</r>\n"


def test_deep_nesting_is_refused():
    assert passages("<a>" * 100 + "b" + "</a>" * 100, "xml") == ["b"]
    with pytest.raises(TolkaError, match="nested"):
        read_markup("<a>" * 101, "xml")


def test_settings_and_untranslatable_resources_are_kept():
    kept = '<on>true</on><string translatable="false">name</string>'
    source = f"<r>{kept}<p>it is <b>true</b></p></r>"
    assert markup(source, "xml") == f"<r>{kept}<p>IT IS <b>TRUE</b></p></r>"


def test_an_escaped_apostrophe_is_read_as_one_and_written_as_in_the_source():
    source = r"<string>Don\'t open it</string>"
    assert passages(source, "xml") == ["Don't open it"]
    assert markup(source, "xml", saying("Ne l'ouvrez pas")) == r"<string>Ne l\'ouvrez pas</string>"
