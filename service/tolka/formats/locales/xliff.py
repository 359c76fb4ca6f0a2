"""XLIFF 1.2 and 2. Missing targets are filled in and marked for review; nothing else changes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tolka.formats.document import State, Unit
from tolka.formats.inline.flow import Close, Open
from tolka.formats.inline.nodes import Break, Kept, Mark, Node
from tolka.formats.locales import message
from tolka.formats.locales.keys import child_key, item_key
from tolka.formats.locales.language import base_language, target_tag
from tolka.formats.markup import tags
from tolka.formats.syntax.inline_codes import original_text
from tolka.formats.syntax.members import space_before
from tolka.formats.syntax.xml_tree import Element, Opaque, XmlStream, check_root, with_attribute
from tolka.formats.template import Edit, Part, Template, join, splice

_NEEDS_REVIEW = "tolka:needs-review"  # XLIFF 2 leaves such states to each tool
_FUZZY = re.compile("needs-(?:review-)?(?:adaptation|l10n)|needs-review-translation")
_CONTAINERS, _UNITS = ("xliff", "file", "body", "group"), ("trans-unit", "unit")
_FINISHED = ("final", "signed-off", "reviewed")
_STARTS, _ENDS = ("bx", "bpt", "sc", "sm"), ("ex", "ept", "ec", "em")
_ANGULAR_TAG = re.compile(r"(START|CLOSE)_(.+?)(?:_\d+)?")
_WRAPPED = re.compile(r"(?<![ \t])[ \t]*+\n[ \t]++")


@dataclass
class _Scope:
    """What states the languages: each <file> in XLIFF 1.2, and the root in XLIFF 2."""

    key: str
    tag: Element
    attribute: str  # for the target language
    languages: tuple[str, str]
    edits: list[Edit] = field(default_factory=list)
    has_finished: bool = False  # some segment's target stays


class Segment(NamedTuple):
    key: str
    element: Element  # which holds its source
    unit: Element  # the same, or the <unit> around it
    may_translate: bool
    preserves_space: bool


def read(source: str, template: Template) -> Part:
    """Only one unit at a time is a tree, since a file that serves as a memory may be huge."""
    stream = XmlStream(source, "any")
    check_root(source, stream.root, "xliff", "XLIFF")
    template.units, template.is_bilingual = [], True
    scopes: list[_Scope] = []
    for each in _walk(stream):
        if isinstance(each, _Scope):
            scopes.append(each)
            tag = each.tag
            header = Unit(each.key, each.key, "", "", "header", span=tag.open_span, text=tag.open)
            template.units.append(header)
        elif scopes and each.element.child("source"):
            template.units.append(unit := _unit(each, scopes[-1].languages))
            if unit.is_open and template.target_lang:
                scopes[-1].edits += _fill_in(each, template)
            if each.may_translate and each.element.child("target"):
                template.has_translations = True
                scopes[-1].has_finished |= not _is_open(each.element)
    for scope in scopes:
        scope.edits += _set_language(scope, template) if scope.edits else ()
    return splice(source, (edit for scope in scopes for edit in scope.edits))


def _walk(stream: XmlStream) -> Iterator[_Scope | Segment]:
    """Each scope, and then its segments. `translate` and `xml:space` are inherited."""
    has_many_files = len(list(stream.find(tags=("file",)))) > 1
    is_first_version, file_key, stated = True, "", ("", "")
    inherited = [(True, False)]  # for each open element
    for element in stream.find(*_UNITS, "bin-unit", tags=_CONTAINERS, ends=True):
        get = element.get
        if not element.name:
            inherited.pop()
            continue
        translate, preserve = (True, False) if element.name == "file" else inherited[-1]
        translate = {"yes": True, "no": False}.get(get("translate"), translate)
        preserve = {"preserve": True, "default": False}.get(get("xml:space"), preserve)
        if element.name in _CONTAINERS and not element.open.endswith("/>"):
            inherited.append((translate, preserve))

        if element.name == "xliff":
            is_first_version = not get("version").startswith("2")
            stated = get("srcLang"), get("trgLang")
            if not is_first_version:
                yield _Scope("<xliff>", element, "trgLang", stated)
        elif element.name == "file":
            file_key = child_key("", get("original") or get("id")) if has_many_files else ""
            if is_first_version:
                languages = get("source-language") or stated[0], get("target-language") or stated[1]
                yield _Scope(f"<file>{file_key}", element, "target-language", languages)
        elif element.name in _UNITS:
            key, segments = child_key(file_key, get("id")), element.children("segment") or [element]
            for index, segment in enumerate(segments):
                own = item_key(key, index) if len(segments) > 1 else key
                yield Segment(own, segment, element, translate, preserve)


def _unit(segment: Segment, languages: tuple[str, str]) -> Unit:
    key, element, unit, may_translate, _ = segment
    source, target = element.child("source"), element.child("target")
    assert source
    is_open = may_translate and _is_open(element) and bool(_source(element).inner.strip())
    data = (each for parent in unit.children("originalData") for each in parent.children())
    originals = {each.get("id"): original_text(each) for each in data}
    if target and not languages[1] and (stated := target.get("xml:lang")):
        languages = languages[0], stated
    return Unit(
        key,
        key,
        original_text(source, originals),
        original_text(target, originals),
        _state(segment, target),
        "\n".join(note.text for note in (unit.child("notes") or unit).children("note")),
        languages=languages,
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
    is_own = (get("state"), get("subState")) == ("translated", _NEEDS_REVIEW)
    if is_own or _FUZZY.fullmatch(target.get("state")) or "fuzzy" in target.get("state-qualifier"):
        return "fuzzy"
    return "untranslated" if target.get("state") in ("new", "needs-translation") else "translated"


def _source(segment: Element) -> Element:
    return (segment.children("seg-source") or segment.children("source"))[0]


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
        yield *segment.open_span, with_attribute(marked, "subState", _NEEDS_REVIEW)
    written = join([opening, body, f"</{name}>"])
    if target:
        yield target.start, target.end, written
    else:
        yield source.end, source.end, join([space_before(source.source, source.start), written])


def _set_language(scope: _Scope, template: Template) -> Iterator[Edit]:
    stated, wanted = scope.tag.get(scope.attribute), target_tag(template)
    if base_language(stated) == base_language(wanted):
        return
    if stated and scope.has_finished:
        template.place = None
        template.warn(
            "language_mismatch",
            f"The file has translations into {stated[:40]}, which are kept beside new ones into "
            f"{wanted}.",
        )
    else:
        yield *scope.tag.open_span, with_attribute(scope.tag.open, scope.attribute, wanted)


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
