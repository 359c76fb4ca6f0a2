"""The settings at the top of a page, in YAML, TOML or JSON. Readers see some of them."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from functools import partial

import yaml

from tolka.formats import txt
from tolka.formats.document import place_after
from tolka.formats.limits import check_depth
from tolka.formats.template import Part, Template, Translations, fill, splice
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
_PROPERTIES = re.compile(r"(?:[&!]\S*+\s++)*+")  # a YAML value's anchor and tag
_BLOCK = re.compile(r"[|>][^\r\n]*+(?P<newline>\r\n?|\n)[\r\n]*+(?P<indent> *+)")
_NEEDS_QUOTES = re.compile(r"""\A[\W\d_]|:\s|:\Z|\s#|\s\Z|[^\S ]|[,\[\]{}]\Z""")

Value = tuple[Span, str, Callable[[str], str]]  # where it is, its text, and how to write another


def read_front_matter(match: re.Match[str], template: Template) -> Part:
    group = "json" if match["json"] else "settings"
    source, before = match[group], match.string[match.start() : match.start(group)]
    try:
        values = list((_toml_values if match["fence"] == "+++" else _yaml_values)(source))
    except (yaml.YAMLError, tomllib.TOMLDecodeError) as error:
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        template.warn("untranslated", f"The front matter is left as it is: {cause}.")
        return match[0]
    edits = []
    place, done = place_after(template.place, before), 0
    for (start, end), text, write in values:
        place, done = place_after(place, source[done:start]), start
        template.place = place
        part = _read_value(source[start:end], text, write, template)
        edits.append((len(before) + start, len(before) + end, part))
    return splice(match[0], edits)


def _read_value(raw: str, text: str, write: Callable[[str], str], template: Template) -> Part:
    first, part = len(template.passages), txt.read(text, template)

    def render(translations: Translations) -> str:
        return write(fill(part, translations))

    return template.unless_unchanged(first, raw, render)


def _quoted(text: str) -> str:
    """A JSON string is one in YAML and in TOML too."""
    return json.dumps(text, ensure_ascii=False)


def _toml_values(source: str) -> Iterator[Value]:
    for match in _TOML.finditer(source):
        if match["table"]:
            return
        if match["key"].lower() in _KEYS:
            raw = re.sub(r"\r\n?", "\n", match["value"])
            yield match.span("value"), tomllib.loads(f"text = {raw}")["text"], _quoted


def _yaml_values(source: str) -> Iterator[Value]:
    """From the parser's events, so that no alias is expanded."""
    depth = count = 0  # `count` is of the top level's keys and values
    key, in_braces = "", False
    for event in yaml.parse(source.replace("\t", " "), yaml.SafeLoader):
        if depth == 0 and isinstance(event, yaml.CollectionStartEvent):
            if not isinstance(event, yaml.MappingStartEvent):
                return
            in_braces = bool(event.flow_style)
        elif depth == 1 and isinstance(event, yaml.NodeEvent):
            count += 1
            if count % 2:
                key = event.value.lower() if isinstance(event, yaml.ScalarEvent) else ""
            elif key in _KEYS and isinstance(event, yaml.ScalarEvent):
                yield from _yaml_value(source, event, in_braces)
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        check_depth(depth)


def _yaml_value(source: str, event: yaml.ScalarEvent, in_braces: bool) -> Iterator[Value]:
    assert event.start_mark and event.end_mark
    start, end = event.start_mark.index, event.end_mark.index
    properties = _PROPERTIES.match(source, start, end)
    start = properties.end() if properties else start
    raw = source[start:end].rstrip()
    if event.value.strip() and (event.style or _is_string(event.value)):
        write = _quoted if in_braces else partial(_write_yaml, raw)
        yield (start, start + len(raw)), event.value, write


def _is_string(plain: str) -> bool:
    """Whether YAML reads it as text without quotes, and not as `true` or a date."""
    resolvers = yaml.SafeLoader.yaml_implicit_resolvers.get(plain[:1], [])
    return not any(pattern.match(plain) for _, pattern in resolvers)


def _write_yaml(old: str, text: str) -> str:
    """In the style of the old value, where that can hold the text."""
    if block := _BLOCK.match(old):
        gap = block["newline"] * (2 if old[0] == ">" else 1) + block["indent"]
        return block[0] + gap.join(text.strip().split("\n"))
    if old[0] == "'" and text.isprintable():
        return "'" + text.replace("'", "''") + "'"
    is_plain = old[0] not in "\"'" and _is_string(text) and not _NEEDS_QUOTES.search(text)
    return text if is_plain and text.isprintable() else _quoted(text)
