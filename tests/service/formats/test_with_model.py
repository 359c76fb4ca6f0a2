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
