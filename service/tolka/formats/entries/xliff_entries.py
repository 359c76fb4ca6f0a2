"""The entries of an XLIFF file: its segments, and the tags that state its languages."""

from collections.abc import Iterator

from tolka.formats.entries.entry import Catalogue, Entry
from tolka.formats.entries.marking import filled_in
from tolka.formats.locales import xliff
from tolka.formats.locales.keys import child_key, item_key
from tolka.formats.syntax.xml_tree import Element, parse


def _entries(text: str, language: str) -> Iterator[Entry]:
    filled = parse(filled_in(xliff.read, text, language))
    for (key, each), (_, after) in zip(_elements(parse(text)), _elements(filled), strict=True):
        source, target = each.child("source"), each.child("target")
        if not source:
            yield Entry(key, key, each.open_span, each.open, source="")
            continue
        is_open = each.raw != after.raw
        yield Entry(
            key=key,
            where=key,
            span=(each.start, each.end),
            text=target.inner if target and not is_open else "",
            passages=(source.text,),
            source=source.inner,
            is_unfinished=is_open,
        )


def _elements(root: Element) -> Iterator[tuple[str, Element]]:
    files = root.children("file")
    if root.get("version").startswith("2"):
        yield "<xliff>", root
    for file in files:
        name = child_key("", file.get("original") or file.get("id")) if len(files) > 1 else ""
        if not root.get("version").startswith("2"):
            yield f"<file>{name}", file
        yield from _segments(file, name)


def _segments(parent: Element, key: str) -> Iterator[tuple[str, Element]]:
    for child in parent.children("body", "group", "trans-unit", "unit"):
        if child.name in ("body", "group"):
            yield from _segments(child, key)
            continue
        unit, segments = child_key(key, child.get("id")), child.children("segment") or [child]
        for index, segment in enumerate(segments):
            if segment.child("source"):
                yield item_key(unit, index) if len(segments) > 1 else unit, segment


CATALOGUE = Catalogue(_entries, holds=lambda text: parse(text).name == "xliff")
