"""Takes strings out of a file, with their keys. Each function gets the spans of their units."""

import re
from collections.abc import Iterator, Sequence
from collections.abc import Set as AbstractSet

from tolka.formats.syntax import json_tree, yaml_tree
from tolka.formats.syntax.members import replace_members, space_before
from tolka.formats.syntax.xml_tree import XmlStream
from tolka.formats.template import Edit
from tolka.results import Span

Spans = AbstractSet[Span]

_CLOSING = re.compile(r"(?:[\s,]|#[^\r\n]*+)*+[\]}]")
_BLANK_LINES = re.compile(r"\s*+")


def from_json(source: str, spans: Spans) -> Iterator[Edit]:
    """An object or an array goes with its last string. Items keep their indexes, so none goes."""

    def is_emptied(value: json_tree.Value) -> bool:
        if value.children:
            return all(map(is_emptied, value.children))
        return (value.start, value.end) in spans

    def edits(value: json_tree.Value) -> Iterator[Edit]:
        members = value.children if value.sign == "{" else []
        keys = {each.key for each in members if is_emptied(each)}
        keys |= {f"@{key}" for key in keys}  # ARB's notes
        gone = {index: () for index, each in enumerate(members) if each.key in keys}
        yield from _without(source, [each.member_span for each in members], gone, ",", "")
        for each in members:
            yield from () if each.key in keys else edits(each)

    return edits(json_tree.parse(source))


def from_yaml(source: str, spans: Spans) -> Iterator[Edit]:
    """As from JSON. What has an anchor stays, since an alias may need it."""

    def is_emptied(value: yaml_tree.Value) -> bool:
        inner = value.children[1::2] if value.kind == "mapping" else value.children
        if inner:
            return source[value.start] != "&" and all(map(is_emptied, inner))
        return (value.start, value.end) in spans and not value.has_anchor

    def end(value: yaml_tree.Value) -> int:
        last = end(value.children[-1]) if value.children else value.end
        is_open = value.is_flow and value.kind in ("mapping", "sequence")
        return closing.end() if is_open and (closing := _CLOSING.match(source, last)) else last

    def edits(value: yaml_tree.Value, stays: bool = False) -> Iterator[Edit]:
        members = value.members if value.kind == "mapping" else []
        gone = {i: () for i, (_, each) in enumerate(members) if not stays and is_emptied(each)}
        places = [(label.start, end(each)) for label, each in members]
        yield from _without(source, places, gone, "," * value.is_flow, "{}" * (not value.is_flow))
        for index, (_, each) in enumerate(members):
            yield from () if index in gone else edits(each)

    for root in yaml_tree.parse(source):  # a single member at the top may name the language
        is_wrapper = len(root.children) == 2 and root.children[1].kind == "mapping"
        yield from edits(root, stays=is_wrapper)


def from_xml(source: str, spans: Spans) -> Iterator[Edit]:
    """Android's resources and XLIFF's units."""
    starts = {start for start, _ in spans}
    names = "string", "string-array", "plurals", "item", "trans-unit", "unit"
    for each in XmlStream(source, "any").find(*names):
        if not starts.isdisjoint(range(each.start, each.end)):
            yield each.start - len(space_before(source, each.start)), each.end, ""


def from_po(source: str, spans: Spans) -> Iterator[Edit]:
    for start, end in spans:
        yield start, after.end() if (after := _BLANK_LINES.match(source, end)) else end, ""


def _without(
    source: str, members: Sequence[Span], gone: dict[int, tuple[()]], separator: str, empty: str
) -> Iterator[Edit]:
    if gone and len(gone) == len(members):
        return iter([(members[0][0], members[-1][1], empty)])
    return replace_members(source, members, gone, separator)
