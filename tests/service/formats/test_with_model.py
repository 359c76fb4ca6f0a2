"""The formats through the whole pipeline, with t5-small."""

import json
import re

import polib
import pytest

from tolka.client import Client


@pytest.fixture(scope="module")
def client(app_url):
    with Client(app_url) as client:
        yield client


@pytest.mark.parametrize(
    ("format", "target", "text", "expected"),
    [
        (
            "html",
            "de",
            '<p>Please <a href="/off?a=1&amp;b=2">turn the <b>alarm</b> off</a> before noon.</p>',
            r'<p>.*<a href="/off\?a=1&amp;b=2">.*<b>(Alarm|Wecker)</b>.*</a>.*</p>',
        ),
        ("html", "fr", "She bought a <b>red</b> <i>car</i>.", r".* <i>voiture</i> <b>rouge</b>\."),
        ("html", "fr", "We respect the <a>decision</a>.", r".* la <a>décision</a>\."),
        ("html", "de", "I have <b>read</b> the book.", r".* Buch <b>gelesen</b>\."),
        ("html", "de", "I love my <a>#<span>cat</span></a>.", r"Ich .* <a>#<span>cat</span></a>\."),
        ("html", "de", "Never type &lt;script&gt; here.", r"[^<>]*&lt;script&gt;[^<>]*"),
        (
            "html",
            "de",
            '<img src="house.png" alt="A red house">',
            r'<img src="house.png" alt=".*Haus">',
        ),
        (
            "html",
            "de",
            'Thanks <span translate="no">@green_table</span> for the cake',
            r'.*[Dd]ank.* <span translate="no">@green_table</span> .*Kuchen',
        ),
        (
            "xml",
            "de",
            '<t>You can upload up to <x id="21"></x> files per day.</t>',
            r'<t>.*bis zu <x id="21"></x> Dateien.*</t>',
        ),
        (
            "markdown",
            "de",
            "- Run `make clean` and read the **new** [guide](a.md).\n\n```\ngood day\n```\n",
            r"- .*`make clean`.* \*\*neue\w?\*\* \[\w+\]\(a.md\).*\n\n```\ngood day\n```\n",
        ),
    ],
)
def test_markup(client, format, target, text, expected):
    result = client.translate(text, target, source_lang="en", format=format)
    assert re.fullmatch(expected, result.text), result.text


def test_a_catalogue(client):
    source = 'msgid "%d file was copied."\nmsgid_plural "%d files were copied."\nmsgstr[0] ""\n'
    [entry] = polib.pofile(client.translate_file(source.encode(), "a.po", "de").content.decode())
    assert entry.fuzzy
    assert "%d Datei " in entry.msgstr_plural[0]
    assert "%d Dateien " in entry.msgstr_plural[1]


def test_a_locale_file(client):
    source = {"house": "The house of {{name}} is <0>small</0>.", "url": "https://example.com/house"}
    content = client.translate_file(json.dumps(source).encode(), "en.json", "de").content
    result = json.loads(content)
    assert re.fullmatch(r".*Haus.*\{\{name\}\}.*<0>klein</0>\.", result["house"])
    assert result["url"] == source["url"]


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        (
            "a.txt",
            "Our neighbour has finally sold the\nold house to a young family.\n",
            r"Unser Nachbar hat .*\n.*\nverkauft\.\n",
        ),
        (
            "a.ass",
            "[Events]\nFormat: Start, End, Text\n"
            "Dialogue: 0:00:01.00,0:00:02.00,{\\an8}Our neighbour has sold\n"
            "Dialogue: 0:00:02.00,0:00:03.00,the old house.\n",
            r"(?s).*02\.00,\{\\an8\}Unser Nachbar hat.*03\.00,.* verkauft\.\n",
        ),
        (
            "a.mdx",
            '## The house\n<Tab id="house" label="The garden">\n    It is {size} here.\n</Tab>\n',
            r'## Das Haus<a id="the-house"></a>\n<Tab id="house" label="Der Garten">\n'
            r"    .*\{size\}.*\n</Tab>\n",
        ),
    ],
)
def test_a_file(client, name, source, expected):
    result = client.translate_file(source.encode(), name, "de", source_lang="en").content.decode()
    assert re.fullmatch(expected, result), result


def test_the_line_break_of_ass_ends_a_sentence_in_plain_text(client):
    result = client.translate(r"The house is small.\NWe are here.", "de", source_lang="en")
    assert result.text == r"Das Haus ist klein.\NWir sind hier."
