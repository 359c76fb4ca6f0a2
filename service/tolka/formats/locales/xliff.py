"""XLIFF 1.2 and 2. Missing targets are filled in and marked for review; nothing else changes."""

import re
from collections.abc import Iterator

from tolka.formats.inline.flow import Close, Open
from tolka.formats.inline.nodes import Break, Kept, Mark, Node
from tolka.formats.locales import message
from tolka.formats.locales.keys import child_key, item_key
from tolka.formats.locales.language import base_language, target_tag
from tolka.formats.markup import tags, xml
from tolka.formats.syntax.members import space_before
from tolka.formats.syntax.xml_tree import Element, Opaque, parse_as, with_attribute
from tolka.formats.template import Edit, Part, Template, join, splice_all

NEEDS_REVIEW = "tolka:needs-review"  # XLIFF 2 leaves such states to each tool
_FINISHED = ("final", "signed-off", "reviewed")
_STARTS, _ENDS = ("bx", "bpt", "sc", "sm"), ("ex", "ept", "ec", "em")
_ANGULAR_TAG = re.compile(r"(START|CLOSE)_(.+?)(?:_\d+)?")
_WRAPPED = re.compile(r"(?<![ \t])[ \t]*+\n[ \t]++")

Segment = tuple[str, Element, bool]  # its key, what holds its source, and whether spaces count


def read(source: str, template: Template) -> Part:
    source = xml.declaring_unicode(source)
    root = parse_as(source, "xliff", "XLIFF")
    files = root.children("file")
    is_first_version = not root.get("version").startswith("2")
    edits: list[Edit] = []
    for scope in files if is_first_version else [root]:  # each states its languages
        segments: list[Segment] = []
        for file in [scope] if is_first_version else files:
            name = child_key("", file.get("original") or file.get("id")) if len(files) > 1 else ""
            segments += _segments(file, name, True, False)
        new = [edit for segment in segments for edit in _fill_in(*segment, template)]
        template.has_translations |= any(each.child("target") for _, each, _ in segments)
        if new:
            attribute = "target-language" if is_first_version else "trgLang"
            edits += *new, *_set_language(scope, attribute, segments, template)
    return splice_all(source, edits)


def _segments(parent: Element, key: str, translate: bool, preserve: bool) -> Iterator[Segment]:
    """Those that may be translated. Both settings are inherited."""
    translate = {"yes": True, "no": False}.get(parent.get("translate"), translate)
    preserve = {"preserve": True, "default": False}.get(parent.get("xml:space"), preserve)
    if parent.name not in ("trans-unit", "unit"):
        for child in parent.children("body", "group", "trans-unit", "unit"):
            yield from _segments(child, key, translate, preserve)
    elif translate:
        key = child_key(key, parent.get("id"))
        segments = parent.children("segment") or [parent]
        for index, segment in enumerate(segments):
            yield item_key(key, index) if len(segments) > 1 else key, segment, preserve


def _is_open(segment: Element) -> bool:
    """Whether it still needs a translation. Tools copy the source into a target that is new."""
    source, target = segment.child("source"), segment.child("target")
    state = segment.get("state") or (target.get("state") if target else "")
    if not source or state in _FINISHED or segment.get("approved") == "yes":
        return False
    if not target or _is_empty(target) or state == "needs-translation":
        return True
    return state in ("new", "initial") and source.inner.split() == target.inner.split()


def _is_empty(target: Element) -> bool:
    return all(
        each.get("mtype") == "seg" and _is_empty(each)
        if isinstance(each, Element)
        else isinstance(each, str) and not each.strip()
        for each in target.content
    )


def _fill_in(key: str, segment: Element, preserve: bool, template: Template) -> Iterator[Edit]:
    source, target = segment.child("seg-source") or segment.child("source"), segment.child("target")
    if not source or not source.inner.strip() or not _is_open(segment):
        return
    space = source.get("xml:space")
    content = list(_content(source, preserve or space == "preserve"))
    body = message.read_content(key, content, tags.escape, template)
    name = target.tag if target else source.tag.removesuffix(source.name) + "target"
    opening = re.sub(r"/>\Z", ">", target.open) if target else f"<{name}>"
    if space:
        opening = with_attribute(opening, "xml:space", space)
    if target and target.get("xml:lang"):
        opening = with_attribute(opening, "xml:lang", target_tag(template))
    if segment.name == "trans-unit":
        opening = with_attribute(opening, "state", "needs-review-translation")
    else:
        marked = with_attribute(segment.open, "state", "translated")
        yield *segment.open_span, with_attribute(marked, "subState", NEEDS_REVIEW)
    written = join([opening, body, f"</{name}>"])
    if target:
        yield target.start, target.end, written
    else:
        yield source.end, source.end, join([space_before(source.source, source.start), written])


def _set_language(
    scope: Element, attribute: str, segments: list[Segment], template: Template
) -> Iterator[Edit]:
    stated, wanted = scope.get(attribute), target_tag(template)
    if base_language(stated) == base_language(wanted):
        return
    if stated and any(each.child("target") and not _is_open(each) for _, each, _ in segments):
        template.place = None
        template.warn(
            "language_mismatch",
            f"The file has translations into {stated[:40]}, which are kept beside new ones into "
            f"{wanted}.",
        )
    else:
        yield *scope.open_span, with_attribute(scope.open, attribute, wanted)


def _content(parent: Element, preserve: bool) -> Iterator[str | Node]:
    kept_until, kept_from = "", 0  # between <sm translate="no"/> and its <em/>
    for each in parent.content:
        if kept_until:
            if isinstance(each, Element) and each.get("startRef") == kept_until:
                yield Kept(parent.source[kept_from : each.end])
                kept_until = ""
        elif isinstance(each, str):
            yield each if preserve else _WRAPPED.sub(" ", each)
        elif isinstance(each, Opaque):
            yield Kept(each.raw) if each.raw.startswith("&") else Mark(each.raw)
        elif each.name == "sm" and each.get("translate") == "no":
            kept_until, kept_from = each.get("id"), each.start
        else:
            yield from _inline(each, preserve)
    if kept_until:
        yield Kept(parent.source[kept_from : parent.inner_span[1]])


def _inline(element: Element, preserve: bool) -> Iterator[str | Node]:
    name, get = element.name, element.get
    pair = get("rid") or get("startRef") or get("id")
    if get("mtype") == "seg":
        yield from (Break(element.open), *_content(element, preserve), Break(element.close))
    elif get("mtype") == "protected" or get("translate") == "no":
        yield Kept(element.raw)
    elif name in ("g", "pc", "mrk") and element.content:
        yield from (Open(element.open, "g"), *_content(element, preserve))
        yield Close(element.close, "g")
    elif name in _STARTS + _ENDS:
        yield (Open if name in _STARTS else Close)(element.raw, f"code {pair}")
    elif angular := _ANGULAR_TAG.fullmatch(get("id")[:100]):  # it writes both ends of a tag as <x/>
        yield (Open if angular[1] == "START" else Close)(element.raw, angular[2])
    else:
        yield Break(element.raw) if get("ctype") == "lb" else Kept(element.raw)
