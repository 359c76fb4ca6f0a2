"""Every format says where each of its passages stands."""

import json

import pytest

from tests.service.formats.translators import rendered, saying, shout
from tolka import formats
from tolka.formats import read_markup
from tolka.formats.table import FORMATS

TIMES = "00:00:01.000 --> 00:00:02.000"
# For each format: a document, and the place of some of its words.
SAMPLES = {
    "txt": (
        "One.\n\n  Two. Three.\nFour\n\n> Five is a sentence that was wrapped\n> over six.\nSeven",
        {"One": 1, "Two": 3, "Three": 3, "Four": 4, "Five": 6, "six": 7, "Seven": 8},
    ),
    "markdown": (
        "---\na: b\n---\n# One\n\n> Two is\n> `x` three  \n> ![Four](a.png)\n\n"
        "| a |\n| - |\n| Five |\n\n<div>\n<p>Six</p>\n</div>\n",
        {"One": 4, "Two": 6, "\ufffc three": 7, "Four": 8, "Five": 12, "Six": 15},
    ),
    "mdx": (
        "---\na: b\ntitle: One\n---\n<Tab\n  a={1}>\n    Two\n</Tab>\n\n:::tip[Three]\nFour\n:::\n",
        {"One": 3, "Two": 7, "Three": 10, "Four": 11},
    ),
    "html": (
        "<!--\n--><p>One and\n<b>two</b></p>\n<pre>\n\n</pre><img alt='Three'\n>\n<p>\n Four",
        {"One": 2, "two": 3, "Three": 6, "Four": 9},
    ),
    "xml": (
        "<?xml version='1.0'?>\n<a>\n<p>One\n isn\\'t two</p>\n"
        "<p><![CDATA[\nThree]]></p>\n<p>Four</p></a>",
        {"One": 3, "two": 4, "Three": 6, "Four": 7},
    ),
    "srt": (
        f"7\n{TIMES}\nOne and\ntwo\n\n8\n{TIMES}\n\n9\n{TIMES}\nThree\n",
        {"One": "cue 7", "two": "cue 7", "Three": "cue 9"},
    ),
    "vtt": (
        f"WEBVTT\n\nintro\n{TIMES}\nOne\n\n{TIMES}\nTwo\n",
        {"One": "cue intro", "Two": "cue 2"},
    ),
    "ass": (
        "[Events]\nFormat: Start, End, Text\nDialogue: 0:00:01.00,0:00:02.00,One and\\Ntwo\n"
        "Comment: 0:00:01.00,0:00:02.00,No\nDialogue: 0:00:02.00,0:00:03.00,then three.\n",
        {"One": "cue 1", "two": "cue 1", "three": "cue 2"},
    ),
    "po": (
        '# A note\nmsgid "One\\nTwo"\nmsgstr ""\n\nmsgctxt "a"\nmsgid "_Three"\nmsgstr ""\n',
        {"One": 2, "Two": 2, "Three": 6},
    ),
    "json": (
        '{"a": {"b": "One,\\n[Two", "c": [1, [], {"d": "<b>Three</b> x"}, "Four"]},\n'
        '"e.\\u00e9": "Five", "\\n\\ud800": "Six"}',
        {"One": "a.b", "Two": "a.b", "Three": "a.c[2].d", "Four": "a.c[3]", "Five": "e.é"}
        | {"Six": "\\n\\ud800"},
    ),
    "arb": ('{"a": "One",\n"@a": {"description": "Two"}, "b": "Two"}', {"One": "a", "Two": "b"}),
    "yaml": (
        "en:\n  a:\n    one: One\n    other: Two\n  b: [x, Three]\n---\nc: Four",
        {"One": "a.one", "Two": "a.other", "Three": "b[1]", "Four": "document 2.c"},
    ),
    "properties": ("a\\ b = One \\\n  Two\nc.d Three", {"Two": "a b", "Three": "c.d"}),
    "strings": ('"a b" = "One";\nc = "Two";', {"One": "a b", "Two": "c"}),
    "xcstrings": (
        '{"sourceLanguage": "en", "strings": {"One": {},\n"a": {"localizations": {"en": '
        '{"variations": {"device": {"mac": {"stringUnit": {"value": "Two"}}}}}}}}}',
        {"One": "One", "Two": "a[mac]"},
    ),
    "stringsdict": (
        "<plist><dict><key>a</key>\n<dict><key>NSStringLocalizedFormatKey</key><string>One</string>"
        "<key>n</key><dict><key>other</key><string>Two</string></dict></dict></dict></plist>",
        {"One": "a", "Two": "a.n.other"},
    ),
    "xliff": (
        '<xliff version="2.0"><file id="f"><unit id="a"><segment><source>One</source></segment>\n'
        '<segment><source>Two</source></segment></unit></file><file id="g"><unit id="a"><segment>'
        "<source>Three</source></segment></unit></file></xliff>",
        {"One": "f.a[0]", "Two": "f.a[1]", "Three": "g.a"},
    ),
    "xml_file": (
        '<resources><string name="a">One</string>\n<string-array name="b"><item>Two</item>'
        '</string-array><plurals name="c"><item quantity="one">Three</item></plurals></resources>',
        {"One": "a", "Two": "b[0]", "Three": "c[one]"},
    ),
}


def place_of(document, word):
    [passage] = [passage for passage in document.passages if word in passage.text]
    return passage.where(passage.text.index(word))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("format", FORMATS, ids=lambda format: format.name)
def test_each_word_has_its_place(format, newline):
    source, places = SAMPLES[format.name]
    source = source.replace("\n", newline)
    if format.extensions:
        document = formats.read(source.encode(), f"a{format.extensions[0]}", "de")
    else:
        document = read_markup(source, format.name)
    expected = {word: f"line {at}" if isinstance(at, int) else at for word, at in places.items()}
    assert {word: place_of(document, word) for word in places} == expected


def test_a_long_key_is_not_repeated_for_every_value():
    document = formats.read(json.dumps({"k" * 100_000: ["One", "Two"]}).encode(), "a.json", "de")
    assert place_of(document, "Two") == "…" + "k" * 196 + "[1]"


def test_warnings_of_reading_and_of_the_last_rendering_have_places():
    document = read_markup("<p>One</p>\n<p>Two</p>\n<!-- <b>", "html")
    result = rendered(document, saying("Eins", " "))
    assert [warning.where for warning in result.warnings] == ["line 3", "line 2"]
    result = rendered(document, shout)
    assert [warning.where for warning in result.warnings] == ["line 3"]
