import pytest

from tests.service.formats.translators import (
    file,
    markup,
    passages,
    render,
    rendered,
    saying,
    shout,
)
from tolka import formats
from tolka.errors import TolkaError
from tolka.formats import read_markup
from tolka.formats.document import TranslatedPassage
from tolka.results import Link


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("<p>Turn the <b>alarm</b> off.</p>", ["Turn the alarm off."]),
        ("<p>We will send\n    the  invoice.</p>", ["We will send the invoice."]),
        ("<p>One<br>Two</p><p>Three<li>Four", ["One", "Two", "Three", "Four"]),
        ("<p>Run <code>make it</code> now.</p>", ["Run \ufffc now."]),
        ("<p><img src=a> Save it. <img src=b></p>", ["Save it."]),
        ("<a href=a>Home</a> | <a href=b>about us</a>", ["Home", "about us"]),
        ("<span>Price</span><span>Total</span>", ["Price", "Total"]),
        ("<span>Turn </span><b>it</b><span> off</span>", ["Turn it off"]),
        ("It is<!-- really --> true<sup>[1]</sup> now", ["It is true now"]),
        ("Tom &amp; Ann&nbsp;&#33; a.org?a&copy=2", ["Tom & Ann\xa0! a.org?a&copy=2"]),
        ("Hi {{ a > b }} and <?php echo $a->b ?> now", ["Hi \ufffc and \ufffc now"]),
        ("Sloppy <b>bold <i>both</b> text</i> < 3 <a", ["Sloppy bold both text < 3 <a"]),
        ("<p class='a notranslate'>No<p>Yes", ["Yes"]),
        ("<ul><li TRANSLATE=NO>No <b>no</b><li>Yes</ul>", ["Yes"]),
        ("<div translate=no><div>No</div>No</div>Yes", ["Yes"]),
        ("<div><code>No</div>Yes", ["Yes"]),
        ("<textarea placeholder='Yes'>No</textarea><style>a {}</style><pre>No</pre>", ["Yes"]),
        ("<![odd[ no ]]><p>Yes</p>", ["Yes"]),
        ("<div><textarea></div>No</textarea> Hy&shy;phen", ["Hyphen"]),
        ("<p>42 <b>!</b></p>", []),
    ],
)
def test_what_the_model_sees(source, expected):
    assert passages(source, "html") == expected


@pytest.mark.parametrize(
    ("source", "translation", "expected"),
    [
        (
            "Please <a>turn the <b>alarm</b> off</a> today.",
            "Bitte@Please heute@today den@the Alarm@alarm ausschalten@turn.",
            "Bitte heute <a>den <b>Alarm</b> ausschalten</a>.",
        ),
        (
            "The <i>red</i> <b>house</b>.",
            "La@The maison@house rouge@red.",
            "La <b>maison</b> <i>rouge</i>.",
        ),
        (
            'Say <b>"yes"</b>, <i>Note:</i> now',
            "Dis@Say « oui@yes », Remarque@Note : vite@now",
            "Dis <b>« oui »</b>, <i>Remarque :</i> vite",
        ),
        (
            "He saw it.<sup>1</sup> Good.",
            "Er@He hat es@it gesehen@saw. Gut@Good.",
            "Er hat es gesehen.<sup>1</sup> Gut.",
        ),
        ("<b>T</b>he end", "Das@The Ende@end", "<b>D</b>as Ende"),
        (
            "See <a>#<span>cats</span></a> now",
            "Jetzt@now #cats@cats sehen@See",
            "Jetzt <a>#<span>cats</span></a> sehen",
        ),
        ("Pay <b>1</b> now", "Zahle@Pay 1@1,000.50 jetzt@now", "Zahle <b>1,000.50</b> jetzt"),
        ("A&nbsp;b &quot;c&quot;", '"C" <a>\xa0&', "&quot;C&quot; &lt;a&gt;&nbsp;&amp;"),
    ],
)
def test_tags_go_around_the_words_that_they_belong_to(source, translation, expected):
    assert markup(source, "html", saying(translation)) == expected


def test_an_article_that_looks_at_its_noun_stays_outside_a_one_word_link():
    links = (Link((4, 9), (0, 2), 0.6), Link((4, 9), (3, 9), 0.9), Link((0, 3), (0, 2), 0.3))
    translated = [TranslatedPassage("la maison", links=links)]
    assert (
        formats.render(read_markup("the <a>house</a>", "html"), translated).text
        == "la <a>maison</a>"
    )


def test_a_placeholder_does_not_crowd_out_the_word_beside_it():
    links = (Link((3, 6), (3, 6), 1.0), Link((7, 12), (7, 14), 0.55))
    translated = [TranslatedPassage("Ja {n} Dateien", links=links)]
    assert (
        formats.render(read_markup("So <b>{n} files</b>", "html"), translated).text
        == "Ja <b>{n} Dateien</b>"
    )


def test_links_are_asked_for_only_when_a_tag_needs_placing():
    document = read_markup("<p><b>All bold.</b></p><p>A <code>b</code> c</p>A <b>b</b>", "html")
    assert [passage.align for passage in document.passages] == [False, False, True]


def test_an_element_whose_words_were_dropped_is_not_left_empty():
    document = read_markup("The <a>data</a> <b>base</b>", "html")
    result = rendered(document, saying("Datenbank@base"))
    assert result.text == "<b>Datenbank</b> <a>data</a>"
    assert [warning.code for warning in result.warnings] == ["tag_misplaced"]


def test_an_empty_translation_leaves_the_source_and_warns():
    document = read_markup("<p>Some text</p>", "html")
    result = rendered(document, saying(""))
    assert result.text == "<p>Some text</p>"
    assert [warning.code for warning in result.warnings] == ["untranslated"]


def test_attributes_are_translated_and_cannot_be_broken_out_of():
    source = """<img SRC=a.png ALT=House title='A door' data-alt="No"><input placeholder="Name">"""
    result = markup(source, "html", saying('a" b', "c' d", "<e>"))
    assert result == (
        """<img SRC=a.png ALT="a&quot; b" title='c&#39; d' data-alt="No">"""
        """<input placeholder="&lt;e&gt;">"""
    )


def test_aria_texts_are_translated_and_aria_references_are_not():
    source = '<a aria-label="{}" aria-controls="menu"><svg aria-description="{}">no</svg></a>'
    assert markup(source.format("close", "a cross"), "html") == source.format("CLOSE", "A CROSS")
    assert markup(source.format("", "no"), "html", ignore_tags={"svg"}) == source.format("", "no")


def test_ignored_tags_are_kept():
    result = markup("Ask <q>for help</q> now", "html", ignore_tags=frozenset({"q"}))
    assert result == "ASK <q>for help</q> NOW"


def test_a_comment_that_never_ends_is_kept_with_a_warning():
    document = read_markup("<p>Yes</p>\n<!-- no <p>no</p>", "html")
    assert render(document, shout) == "<p>YES</p>\n<!-- no <p>no</p>"
    assert "line 2" in document.warnings[0].message


def test_a_page_keeps_its_declared_encoding():
    page = '<meta charset="iso-8859-2"><p>Łódź</p>'.encode("iso-8859-2")
    result = file(page, "a.html", saying("Łódź 出"))
    assert result == '<meta charset="iso-8859-2"><p>Łódź &#20986;</p>'.encode("iso-8859-2")


def test_elements_that_html_closes_by_itself_do_not_count_as_nesting():
    source = (
        "<table>" + "<tr><td><p><font>a<td>b" * 300 + "<ul>" + "<li><b>c" * 300 + "<p><i>d" * 300
    )
    assert len(passages(source, "html")) == 1200


def test_deep_nesting_is_refused():
    with pytest.raises(TolkaError, match="nested more than 100"):
        read_markup("<div>" * 101 + "a", "html")
