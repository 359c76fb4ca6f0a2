"""XLIFF 1.2 and 2. Missing targets are filled in and marked for review; nothing else changes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tolka.formats.document import State, Unit
from tolka.formats.inline.flow import Close, Open
from tolka.formats.inline.nodes import Break, Kept, Mark, Node
from tolka.formats.locales import message
from tolka.formats.locales.keys import child_key, item_key
from tolka.formats.locales.language import base_language, target_tag
from tolka.formats.markup import tags
from tolka.formats.syntax.members import space_before
from tolka.formats.syntax.xml_tree import Element, Opaque, parse_as, with_attribute
from tolka.formats.template import Edit, Part, Template, join, splice_all

NEEDS_REVIEW = "tolka:needs-review"  # XLIFF 2 leaves such states to each tool
_FUZZY = re.compile("needs-(?:review-)?(?:adaptation|l10n)|needs-review-translation")
_FINISHED = ("final", "signed-off", "reviewed")
_STARTS, _ENDS = ("bx", "bpt", "sc", "sm"), ("ex", "ept", "ec", "em")
_ANGULAR_TAG = re.compile(r"(START|CLOSE)_(.+?)(?:_\d+)?")
_WRAPPED = re.compile(r"(?<![ \t])[ \t]*+\n[ \t]++")


class Segment(NamedTuple):
    key: str
    element: Element  # which holds its source
    unit: Element  # the same, or the <unit> around it
    may_translate: bool
    preserves_space: bool


def read(source: str, template: Template) -> Part:
    root = parse_as(source, "xliff", "XLIFF")
    files = root.children("file")
    is_first_version = not root.get("version").startswith("2")
    edits: list[Edit] = []
    template.units, template.is_bilingual = [], True
    for scope in files if is_first_version else [root]:  # each states its languages
        segments: list[Segment] = []
        for file in [scope] if is_first_version else files:
            segments += _segments(file, _file_key(file, files), True, False)
        key = f"<file>{_file_key(scope, files)}" if is_first_version else "<xliff>"
        template.units.append(
            Unit(key, key, "", "", "header", span=scope.open_span, text=scope.open)
        )
        template.units += _units(segments, _languages(scope, root))

        wanted = [each for each in segments if each.may_translate and template.target_lang]
        new = [edit for each in wanted if _needs_text(each) for edit in _fill_in(each, template)]
        template.has_translations |= any(each.element.child("target") for each in wanted)
        if new:
            attribute = "target-language" if is_first_version else "trgLang"
            edits += *new, *_set_language(scope, attribute, wanted, template)
    return splice_all(source, edits)


def _file_key(file: Element, files: list[Element]) -> str:
    return child_key("", file.get("original") or file.get("id")) if len(files) > 1 else ""


def _segments(parent: Element, key: str, translate: bool, preserve: bool) -> Iterator[Segment]:
    """Both settings are inherited."""
    translate = {"yes": True, "no": False}.get(parent.get("translate"), translate)
    preserve = {"preserve": True, "default": False}.get(parent.get("xml:space"), preserve)
    if parent.name not in ("trans-unit", "unit"):
        for child in parent.children("body", "group", "trans-unit", "unit"):
            yield from _segments(child, key, translate, preserve)
        return
    key = child_key(key, parent.get("id"))
    elements = parent.children("segment") or [parent]
    for index, element in enumerate(elements):
        own = item_key(key, index) if len(elements) > 1 else key
        yield Segment(own, element, parent, translate, preserve)


def _languages(scope: Element, root: Element) -> tuple[str, str]:
    source = scope.get("source-language") or root.get("srcLang")
    return source, scope.get("target-language") or root.get("trgLang")


def _units(segments: list[Segment], languages: tuple[str, str]) -> Iterator[Unit]:
    for segment in segments:
        key, element = segment.key, segment.element
        source, target = element.child("source"), element.child("target")
        if not source:
            continue
        is_open = segment.may_translate and _needs_text(segment)
        notes = (segment.unit.child("notes") or segment.unit).children("note")
        yield Unit(
            key,
            key,
            source.text,
            target.text if target else "",
            _state(segment, target),
            languages=(languages[0], languages[1] or (target.get("xml:lang") if target else "")),
            note="\n".join(note.text for note in notes),
            passages=(source.text,),
            is_open=is_open,
            span=(element.start, element.end),
            text=target.inner if target and not is_open else "",
            basis=source.inner,
        )


def _state(segment: Segment, target: Element | None) -> State:
    get = segment.element.get
    if segment.unit.get("restype") == "x-gettext-domain-header":
        return "header"
    if not target or get("state") == "initial":
        return "untranslated"
    is_own = (get("state"), get("subState")) == ("translated", NEEDS_REVIEW)
    if is_own or _FUZZY.fullmatch(target.get("state")) or "fuzzy" in target.get("state-qualifier"):
        return "fuzzy"
    return "untranslated" if target.get("state") in ("new", "needs-translation") else "translated"


def _source(element: Element) -> Element | None:
    return element.child("seg-source") or element.child("source")


def _needs_text(segment: Segment) -> bool:
    source = _source(segment.element)
    return bool(source and source.inner.strip()) and _is_open(segment.element)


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


def _fill_in(found: Segment, template: Template) -> Iterator[Edit]:
    key, segment, _, _, preserve = found
    source, target = _source(segment), segment.child("target")
    assert source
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
    elements = (each.element for each in segments)
    if stated and any(each.child("target") and not _is_open(each) for each in elements):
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
