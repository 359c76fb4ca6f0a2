"""What holds for every format, on seeded random documents."""

import json
import plistlib
import random
import re
from collections import Counter
from xml.etree import ElementTree

import markdown
import polib
import pysubs2
import pytest
import yaml
from markdown_it import MarkdownIt
from mdit_py_plugins.front_matter import front_matter_plugin

from tests.service.formats.documents import Writer
from tests.service.formats.string_files.readers import read_apple_strings, read_properties
from tests.service.formats.translators import identity, render, rendered, scrambler, shout
from tolka import formats
from tolka.formats import read_markup

SEEDS = range(100)
KINDS = ["txt", "html", "sloppy_html", "xml", "markdown", "srt", "vtt", "json", "po"]
KINDS += ["mkdocs", "mdx", "ass"]
KINDS += ["arb", "yml", "properties", "strings", "stringsdict", "android"]


def sample(kind, seed):
    source = getattr(Writer(random.Random(seed)), kind)()
    if kind in ("html", "sloppy_html", "xml", "markdown"):
        return source, read_markup(source, kind.removeprefix("sloppy_"))
    extension = {"mkdocs": "md", "android": "xml"}.get(kind, kind)
    document = formats.read(source.encode(), f"sample.{extension}", "de")
    if kind == "android":  # a translation leaves these out
        source = re.sub(r'\r?\n<string [^>]*translatable="false">.*?</string>', "", source)
    return source, document


def elements(text):
    """Raises unless the text is well-formed."""
    root = ElementTree.fromstring(f"<root>{text}</root>")
    return Counter(element.tag for element in root.iter())


def tags(text):
    return Counter(re.findall(r"</?[A-Za-z!][^\s<>]*", text))


def markdown_tags(text):
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tokens = parser.use(front_matter_plugin).parse(text)
    settings = [shape(yaml.safe_load(t.content)) for t in tokens if t.type == "front_matter"]
    return settings, tags(parser.render(text))


def mkdocs_tags(text):
    """As MkDocs's own parser reads the page."""
    _, settings, body = text.replace("\r\n", "\n").split("---\n", 2)
    extensions = ["extra", "admonition", "pymdownx.details", "pymdownx.superfences"]
    html = markdown.markdown(body, extensions=[*extensions, "pymdownx.tabbed"])
    blocks = re.findall(r"<(?:div|details|summary|label|dt|dd|li|pre)\b|class=.keep", html)
    return shape(yaml.safe_load(settings)), Counter(blocks)


def mdx_tags(text):
    """MDX has no indented code, and reads Markdown in elements."""
    lines = re.findall(r"(?m)^(?::::\w*|</?Tab\b|import)", text)
    strings = r'label=".*?"|k "(?:[^"\\]|\\.)*"\)'
    body = re.sub(rf"{strings}|\\.", "", text.split("\n---", 1)[1])
    bare = Counter(re.findall(r"[{}]", body))
    return lines, bare


def cues(text):
    blocks = [block.splitlines() for block in re.split(r"(?:\r?\n){2,}", text)]
    timed = [lines for lines in blocks if "-->" in "".join(lines)]
    assert all(len(lines) > 2 and "-->" not in "".join(lines[2:]) for lines in timed)
    for lines in timed:  # well nested within each cue
        elements("".join(f"{tag}>" for tag in re.findall(r"</?[a-z]+", "".join(lines[2:]))))
    return len(blocks), [lines[:2] for lines in timed]  # an element may move with its words


def events(text):
    found = pysubs2.SSAFile.from_string(text, "ass")
    assert all(event.plaintext.strip() for event in found)
    return [
        (e.start, e.end, e.style, e.text.count("\\i1") - e.text.count("\\i0"), "\\an8}" in e.text)
        for e in found
    ]


def shape(value):
    if isinstance(value, dict):
        return [(key, shape(item)) for key, item in value.items()]
    if isinstance(value, list):
        return [shape(item) for item in value]
    return type(value) if isinstance(value, str) else value


def entries(text):
    return [(e.msgctxt, e.msgid, e.msgid_plural, e.comment, e.obsolete) for e in polib.pofile(text)]


STRUCTURE = {
    "html": elements,
    "sloppy_html": tags,
    "xml": elements,
    "markdown": markdown_tags,
    "mkdocs": mkdocs_tags,
    "mdx": mdx_tags,
    "srt": cues,
    "vtt": cues,
    "ass": events,
    "json": lambda text: shape(json.loads(text)),
    "po": entries,
    "arb": lambda text: shape(json.loads(text)),
    "yml": lambda text: shape(yaml.safe_load(text)),
    "properties": lambda text: list(read_properties(text)),
    "strings": lambda text: list(read_apple_strings(text)),
    "stringsdict": lambda text: shape(plistlib.loads(text.encode())),
    "android": lambda text: Counter(each.tag for each in ElementTree.fromstring(text).iter()),
}


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "po"])
def test_an_identity_translator_gives_back_the_input(kind):
    for seed in SEEDS:
        source, document = sample(kind, seed)
        assert render(document, identity) == source, seed
        assert not rendered(document, identity).warnings


def test_an_identity_translator_copies_messages_and_keeps_every_other_line():
    for seed in SEEDS:
        source, document = sample("po", seed)
        result = render(document, identity)
        for old, new in zip(polib.pofile(source), polib.pofile(result), strict=True):
            if old.msgstr or old.obsolete:
                assert str(new) == str(old)
            else:
                forms = list(new.msgstr_plural.values()) or [new.msgstr]
                assert forms == [old.msgid, old.msgid_plural][: len(forms)]
                assert new.flags == ["fuzzy", *old.flags]
        remaining = iter(result.splitlines(keepends=True))
        untouched = [
            line for line in source.splitlines(True) if not re.match('#,|msgstr.*""', line)
        ]
        assert all(line in remaining for line in untouched), seed


@pytest.mark.parametrize("kind", ["html", "xml", "markdown", "mkdocs", "mdx", "json"])
def test_tags_stay_in_place_when_the_words_keep_their_order(kind):
    for seed in SEEDS:
        source, document = sample(kind, seed)
        result = render(document, shout)
        if kind == "json":
            source, result = (
                json.dumps(json.loads(t), ensure_ascii=False) for t in (source, result)
            )
        assert re.sub(r"[\s>]", "", result.upper()) == re.sub(r"[\s>]", "", source.upper()), seed


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "txt"])
def test_a_translator_that_drops_doubles_and_reorders_breaks_nothing(kind):
    for seed in SEEDS:
        source, document = sample(kind, seed)
        result = render(document, scrambler(random.Random(seed)))
        assert STRUCTURE[kind](result) == STRUCTURE[kind](source), seed
        protected = re.compile(r"keep\d+k")
        if kind == "po":  # a message's tags are in its source too
            found = polib.pofile(result)
            new = [e for e in found if e.fuzzy and not e.obsolete]
            source = " ".join(entry.msgid for entry in new)
            result = " ".join(entry.msgstr or entry.msgstr_plural[0] for entry in new)
        assert sorted(protected.findall(result)) == sorted(protected.findall(source)), seed


def test_an_xliff_target_has_each_inline_element_of_its_source_and_nothing_else_changes():
    for seed in SEEDS:
        source, document = sample("xlf", seed)
        result = render(document, scrambler(random.Random(seed)))
        assert re.sub(r"\s*<target.*?</target>", "", result) == source, seed
        for unit in ElementTree.fromstring(result).iter("trans-unit"):
            old, new = (
                sorted((each.tag, each.get("id")) for each in unit.iterfind(f"{name}//*"))
                for name in ("source", "target")
            )
            assert new == old, seed


def test_a_string_catalogue_only_gains_the_target_language():
    for seed in SEEDS:
        source, document = sample("xcstrings", seed)
        result = json.loads(render(document, scrambler(random.Random(seed))))
        for entry in result["strings"].values():
            assert list(entry["localizations"]) == sorted(entry["localizations"])
            assert entry["localizations"].pop("de")["stringUnit"]["state"] == "needs_review"
            if not entry["localizations"]:
                entry.clear()
        assert result == json.loads(source), seed
