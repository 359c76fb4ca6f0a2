"""The settings at the top of a page, in YAML, TOML or JSON. Readers see some of them."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from functools import partial

from tolka.formats import txt
from tolka.formats.document import place_after
from tolka.formats.syntax import yaml_tree
from tolka.formats.template import Part, Template, splice, then
from tolka.results import Span

FRONT_MATTER = re.compile(
    r"(?P<fence>---|\+\+\+)[ \t]*+(?:\r\n?|\n)(?![\r\n])(?P<settings>.*?)"
    r"(?<=[\r\n])(?:(?P=fence)|\.\.\.)[ \t]*+(?![^\r\n])"
    r'|(?P<json>\{[ \t]*+[\r\n]\s*+"\w++" ?:.*?[\r\n]\})[ \t]*+(?![^\r\n])',
    re.DOTALL,
)
_KEYS = frozenset(
    {"title", "description", "subtitle", "summary", "abstract", "linktitle", "sidebar_label"}
)
_TOML = re.compile(
    r"""(?<![^\r\n])[ \t]*+(?:(?P<table>\[)|(?P<key>\w++)[ \t]*+=[ \t]*+"""
    r"""(?P<value>"{3}.*?"{3}|'{3}.*?'{3}|"(?:[^"\\\r\n]|\\.)*+"|'[^'\r\n]*+'))""",
    re.DOTALL,
)
_BLOCK = re.compile(r"[|>][^\r\n]*+(?P<newline>\r\n?|\n)[\r\n]*+(?P<indent> *+)")
_NEEDS_QUOTES = re.compile(r"""\A[\W\d_]|:\s|:\Z|\s#|\s\Z|[^\S ]|[,\[\]{}]\Z""")

Value = tuple[str, Span, str, Callable[[str], str]]  # its key, span and text, and how to write one


def read_front_matter(match: re.Match[str], template: Template) -> Part:
    group = "json" if match["json"] else "settings"
    source, before = match[group], match.string[match.start() : match.start(group)]
    try:
        values = list((_toml_values if match["fence"] == "+++" else _yaml_values)(source))
    except ValueError as error:
        template.warn("untranslated", f"The front matter is left as it is: {error}.")
        return match[0]
    edits = []
    place, done = place_after(template.place, before), 0
    for key, (start, end), text, write in values:
        place, done = place_after(place, source[done:start]), start
        template.place = place
        first, value = len(template.passages), then(txt.read(text, template), write)
        if key.lower() == "title":
            template.offer_title(first)
        part = template.unless_unchanged(first, source[start:end], value)
        edits.append((len(before) + start, len(before) + end, part))
    return splice(match[0], edits)


def _quoted(text: str) -> str:
    """A JSON string is one in YAML and in TOML too."""
    return json.dumps(text, ensure_ascii=False)


def _toml_values(source: str) -> Iterator[Value]:
    for match in _TOML.finditer(source):
        if match["table"]:
            return
        if match["key"].lower() in _KEYS:
            raw = re.sub(r"\r\n?", "\n", match["value"])
            yield match["key"], match.span("value"), tomllib.loads(f"text = {raw}")["text"], _quoted


def _yaml_values(source: str) -> Iterator[Value]:
    for root in yaml_tree.parse(source.replace("\t", " "), lambda _, cause: ValueError(cause)):
        for key, value in root.members if root.kind == "mapping" else ():
            if key.text.lower() not in _KEYS or not value.text.strip():
                continue
            raw = source[value.start : value.end].rstrip()
            if raw[0] in "\"'|>" or yaml_tree.is_plain_string(value.text):
                write = _quoted if root.is_flow else partial(_write_yaml, raw)
                yield key.text, (value.start, value.start + len(raw)), value.text, write


def _write_yaml(old: str, text: str) -> str:
    """In the style of the old value, where that can hold the text."""
    if block := _BLOCK.match(old):
        gap = block["newline"] * (2 if old[0] == ">" else 1) + block["indent"]
        return block[0] + gap.join(text.strip().split("\n"))
    if old[0] == "'" and text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    is_plain = yaml_tree.is_plain_string(text) and not _NEEDS_QUOTES.search(text)
    return text if old[0] not in "\"'" and is_plain and text.isprintable() else _quoted(text)
