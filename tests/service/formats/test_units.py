import pickle
import random

import pytest

from tests.service.formats.documents import Writer
from tests.service.formats.translators import shout
from tests.service.project.test_documents import DOCUMENTS
from tests.service.project.test_update import FILES, ONE, TWO
from tolka import formats

CONTENTS = {name: lambda n=name: FILES[n]({1: ONE, 2: TWO}).encode() for name in FILES} | DOCUMENTS


@pytest.mark.parametrize("name", CONTENTS)
def test_a_pickled_document_writes_the_same_file(name):
    document = formats.read(CONTENTS[name](), name, "de")
    copy = pickle.loads(pickle.dumps(document))
    translations = [shout(passage) for passage in copy.passages]
    assert copy == document
    assert translations
    assert formats.write(copy, translations) == formats.write(document, translations)


@pytest.mark.parametrize(
    ("kind", "extension"),
    [("sloppy_html", "html"), ("mkdocs", "md"), ("markdown", "md"), ("android", "xml")]
    + [(each, each) for each in ("txt", "xml", "mdx", "srt", "ass", "json", "yml", "strings")],
)
def test_a_translation_changes_nothing_outside_the_units(kind, extension):
    for seed in range(30):
        source = getattr(Writer(random.Random(seed)), kind)()
        document = formats.read(source.encode(), f"a.{extension}")
        rest = formats.render(document, [shout(each) for each in document.passages]).text
        ends = [0, *(offset for unit in document.units for offset in unit.span), len(source)]
        assert ends == sorted(ends), seed
        for start, end in zip(ends[::2], ends[1::2], strict=True):
            assert source[start:end] in rest, seed
            rest = rest[rest.index(source[start:end]) + end - start :]


@pytest.mark.parametrize(
    ("name", "content", "target", "state"),
    [
        ("a.strings", '/* A verb */\n"k" = "It\\\'s";', None, "untranslated"),
        ("a.properties", "# A verb\nk = It's", None, "untranslated"),
        ("a.yml", "en:\n  # A verb\n  k: It's", None, "untranslated"),
        ("a.arb", '{"k": "It\'s", "@k": {"description": "A verb"}}', None, "untranslated"),
        ("a.po", '#. A verb\n#, fuzzy\nmsgid "It\'s"\nmsgstr "Es ist"', "Es ist", "fuzzy"),
        (
            "a.xlf",
            '<xliff><file><body><trans-unit id="k"><source>It&apos;s</source>'
            "<target>Es ist</target><note>A verb</note></trans-unit></body></file></xliff>",
            "Es ist",
            "translated",
        ),
        (
            "a.xcstrings",
            '{"sourceLanguage": "en", "strings": {"It\'s": {"comment": "A verb", "localizations":'
            ' {"de": {"stringUnit": {"state": "needs_review", "value": "Es ist"}}}}}}',
            "Es ist",
            "fuzzy",
        ),
    ],
)
def test_a_unit_has_its_source_target_state_and_note(name, content, target, state):
    unit = formats.read(content.encode(), name, "de").units[-1]
    assert (unit.source, unit.target, unit.state, unit.note) == ("It's", target, state, "A verb")


ANDROID = """<resources>
  <!-- A
       verb -->
  <string name="a">Open</string> <!-- About a -->
  <string name="b">Open</string>
  <!-- Buttons -->

  <string name="c">Open</string>
  <!-- A noun -->
  <plurals name="d"><item quantity="one">File</item><item quantity="other">Files</item></plurals>
</resources>"""
STRINGS = """// Copyright

"a" = "Open"; // About a
"b" = "Open";
/* No comment provided by engineer. */
"c" = "Open";
/* A verb */ "d" = "Open";"""


@pytest.mark.parametrize(
    ("name", "content", "notes"),
    [
        ("strings.xml", ANDROID, ["A verb", "", "", "A noun", "A noun"]),
        ("a.strings", STRINGS, ["", "", "", "A verb"]),
        ("a.properties", "# Licence\n\na=Open\n# A\n! verb\nb=Open\nc=Open", ["", "A\nverb", ""]),
        ("a.yml", "# A\n# noun\na: {one: File, other: Files}\nb: Open", ["A\nnoun", "A\nnoun", ""]),
        ("a.po", '#. A verb\nmsgctxt "menu"\nmsgid "Open"\nmsgstr ""', ["menu\nA verb"]),
        ("messages.json", '{"a": {"message": "Open", "description": "A verb"}}', ["A verb"]),
        ("a.json", '{"a": "Open", "_a.comment": "A verb", "b": "Shut"}', ["A verb", ""]),
        ("a.json", '{"a": "Open", "@a": {"description": "A verb"}}', ["A verb"]),
    ],
)
def test_a_note_belongs_to_the_string_that_it_is_about(name, content, notes):
    units = formats.read(content.encode(), name, "de").units
    assert [unit.note for unit in units if unit.is_open] == notes
