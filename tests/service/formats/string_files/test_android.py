import random
import re
from xml.etree import ElementTree

import pytest

from tests.service.formats import translators
from tests.service.formats.documents import Writer
from tests.service.formats.string_files.readers import compile_android
from tests.service.formats.translators import file, identity, saying, scrambler

START = '<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">'


def resources(body):
    return f"{START}\n{body}\n</resources>"


def string(content):
    return resources(f'<string name="a">{content}</string>')


@pytest.mark.parametrize(
    "text",
    ["L'école", 'Un "mot"', "@home", "?quoi", " a  b ", "a\nb\tc", "a \\ b", "a & b < c ]]> d"],
)
@pytest.mark.parametrize("content", ["School", '"School"', "<![CDATA[School]]>"])
def test_android_reads_what_the_model_wrote(text, content, tmp_path):
    def translate(passage):
        return type(identity(passage))(text)

    assert f'"{text}"' in compile_android(file(string(content), "a.xml", translate), tmp_path)


def test_android_compiles_whatever_the_model_writes(tmp_path):
    rng = random.Random(0)
    writer = Writer(rng)
    files = (file(writer.android(), "a.xml", scrambler(rng)) for _ in range(200))
    body = "\n".join(re.sub("</?resources.*>", "", each) for each in files)
    assert compile_android(resources(body), tmp_path).count("string/") == body.count("<string ")


@pytest.mark.parametrize(
    ("content", "read"),
    [
        (r"Don\'t say \"no\"", 'Don\'t say "no"'),
        ("\n   One\n   two\\n", "One two\n"),
        ('"It\'s  here" now', "It's  here now"),
        (r"\@home \u00e9 \ud83d\ude00 &amp; &#233;", "@home é 😀 & é"),
        ("&lt;b>One&lt;/b>", "<b>One</b>"),
    ],
)
def test_the_model_reads_what_android_shows(content, read):
    assert translators.strings(string(content).encode(), "a.xml") == {"a": read}


def test_what_is_no_text_stays():
    source = resources("""<!-- a note -->
        <string name="b"> @string/a </string><string name="c">?attr/d</string><string name="e"/>
        <string-array name="g"><item>@string/a</item><item>%s</item></string-array>
        <color name="h">#ffffff</color><item type="string" name="i">%s</item>""")
    assert file(source % ("one", "two"), "a.xml") == source % ("ONE", "TWO")


def test_an_untranslatable_resource_is_left_to_the_default_file():
    own = """
        <string name="a" translatable="false">brand</string>
        <string-array name="f" translatable="false"><item>key</item></string-array>"""
    source = resources('<!-- a note -->%s\n<string name="b">%s</string>')
    assert file(source % (own, "one"), "a.xml") == source % ("", "ONE")
    source = '<resources translatable="false">%s</resources>'
    assert file(source % '<string name="b">one</string>', "a.xml") == source % ""


def test_markup_goes_around_its_words():
    source = string('A <b>red</b> door for <xliff:g id="n">Anna</xliff:g>')
    result = file(source, "a.xml", saying("L'huis rouge@red pour \ufffc"))
    assert result == string('L\\\'huis <b>rouge</b> pour <xliff:g id="n">Anna</xliff:g>')


@pytest.mark.parametrize(
    ("language", "forms"),
    [
        ("de", {"one": "ONE FILE", "other": "%1 FILES"}),
        ("fr", {"one": "%1 FILE", "many": "%1 FILES", "other": "%1 FILES"}),
        ("ron", {"one": "ONE FILE", "few": "%1 FILES", "other": "%1 FILES"}),
        ("ja", {"other": "%1 FILES"}),
    ],
)
def test_plurals_have_the_forms_of_the_target(language, forms, tmp_path):
    source = resources("""<plurals name="a">
        <item quantity="one">one file</item>
        <item quantity="other">%1 files</item>
    </plurals>""")
    result = file(source, "a.xml", target_lang=language)
    items = ElementTree.fromstring(result).iter("item")
    assert [(item.get("quantity"), item.text) for item in items] == list(forms.items())
    assert result.count("\n        <item") == len(forms)
    assert f"size={len(forms)}" in compile_android(result, tmp_path)


def test_other_xml_is_translated_as_markup():
    source = '<?xml version="1.0" encoding="%s"?><book><p>%s</p></book>'
    result = file((source % ("ISO-8859-2", "łódź")).encode("iso-8859-2"), "a.xml")
    assert result == (source % ("UTF-8", "ŁÓDŹ")).encode()


def test_an_entity_is_kept_and_never_expanded():
    doubled = "".join(f'<!ENTITY e{n + 1} "&e{n};&e{n};">' for n in range(60))
    source = f'<!DOCTYPE resources [<!ENTITY e0 "a">{doubled}]>' + string("%s &e60;")
    assert file(source % "open", "a.xml") == source % "OPEN"


def test_a_question_mark_after_markup_is_no_reference():
    assert file(string("<b>delete</b>?!"), "a.xml") == string("<b>DELETE</b>?!")


def test_a_root_named_resources_is_not_enough():
    source = "<resources><link>%s</link></resources>"
    assert file(source % "it's", "a.xml") == source % "IT'S"
