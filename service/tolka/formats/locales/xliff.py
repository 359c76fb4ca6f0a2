"""XLIFF 1.2 and 2. Missing targets are filled in and marked for review; nothing else changes."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from tolka.formats.document import Passage, State, Unit
from tolka.formats.inline.flow import Close, Open
from tolka.formats.inline.nodes import Break, Kept, Mark, Node
from tolka.formats.locales import message, notes
from tolka.formats.locales.keys import child_key, item_key
from tolka.formats.locales.language import base_language, target_tag
from tolka.formats.markup import tags
from tolka.formats.syntax.inline_codes import original_text
from tolka.formats.syntax.members import space_before
from tolka.formats.syntax.xml_tree import (
    Element,
    Opaque,
    XmlStream,
    check_root,
    parse,
    with_attribute,
)
from tolka.formats.template import Edit, Part, Template, fill, join, splice, then
from tolka.languages.detector import shared_detector
from tolka.text.digests import digest

_NEEDS_REVIEW = "tolka:needs-review"  # XLIFF 2 leaves such states to each tool
_FUZZY = re.compile("needs-(?:review-)?(?:adaptation|l10n)|needs-review-translation")
_CONTAINERS, _UNITS = ("xliff", "file", "body", "group"), ("trans-unit", "unit")
_LIMITS = ("maxwidth", "size-unit", "maxbytes", "slr:sizeRestriction")
_FINISHED = ("final", "signed-off", "reviewed")
_STARTS, _ENDS = ("bx", "bpt", "sc", "sm"), ("ex", "ept", "ec", "em")
_ANGULAR_TAG = re.compile(r"(START|CLOSE)_(.+?)(?:_\d+)?")
_TARGET_TEXT = re.compile(r"<target\b[^<>]*+>([^<]{1,400})")
_NEIGHBOURS = 4  # segments on each side
_SAMPLE = 100  # targets, to tell their language by
_KEY = re.compile(r"[A-Za-z\d]++(?:[._][A-Za-z\d]++)++")
# The `original` of a file whose units are running text, and not the strings of a program.
_DOCUMENT = re.compile(
    r"\.(?:docx?|pptx?|od[tp]|rtf|pdf|idml|epub|dita|x?html?|mdx?|txt|srt|vtt)\Z"
)
_WRAPPED = re.compile(r"(?<![ \t])[ \t]*+\n[ \t]++")


@dataclass
class _Scope:
    """What states the languages: each <file> in XLIFF 1.2, and the root in XLIFF 2."""

    key: str
    tag: Element
    attribute: str  # for the target language
    languages: tuple[str, str]
    is_original: bool = False  # its targets are in the source language, and its sources may be keys
    edits: list[Edit] = field(default_factory=list)
    has_finished: bool = False  # some segment's target stays
    has_keys: bool = False  # the source of such a segment looks like a key


class Segment(NamedTuple):
    key: str
    element: Element  # which holds its source
    unit: Element  # the same, or the <unit> around it
    may_translate: bool
    preserves_space: bool
    limits: dict[str, str]  # the attributes that bound its target's length
    is_running_text: bool


def read(source: str, template: Template) -> Part:
    """Only one unit at a time is a tree, since a file that serves as a memory may be huge."""
    stream = XmlStream(source, "any")
    check_root(source, stream.root, "xliff", "XLIFF")
    template.units, template.is_bilingual = [], True
    scopes: list[_Scope] = []
    running: list[tuple[Unit, range]] = []  # each with the indexes of its passages
    for each in _walk(stream):
        if isinstance(each, _Scope):
            scopes.append(each)
            each.is_original = _is_original(each.languages, source)
            tag = each.tag
            header = Unit(each.key, each.key, "", "", "header", span=tag.open_span, text=tag.open)
            template.units.append(header)
        elif scopes and each.element.child("source"):
            first = len(template.passages)
            template.units.append(_read_in_section(each, scopes[-1], template))
            if each.is_running_text and template.target_lang:
                running.append((template.units[-1], range(first, len(template.passages))))
    _add_neighbours(running, template.passages)
    for scope in scopes:
        scope.edits += _set_language(scope, template) if template.target_lang else ()
    return splice(source, (edit for scope in scopes for edit in scope.edits))


def carry_over(old: str, new: str, language: str) -> str:
    """The translator's unit, with today's id and today's spelling of its source."""
    if not re.search(r"</(?:[\w.-]++:)?source\s*+>", old):  # a header is only a start tag
        return old
    theirs, ours = parse(old), parse(new)
    opening, edits = theirs.open, list[Edit]()
    for name in ("id", "resname") if theirs.get("id") != ours.get("id") else ():
        if ours.get(name):
            opening = with_attribute(opening, name, ours.get(name))
    sources = [each.children("source", "seg-source") for each in (theirs, ours)]
    if digest(sources[0][0].inner) != digest(sources[1][0].inner):
        spelled = new[sources[1][0].start : sources[1][-1].end]
        edits.append((sources[0][0].start, sources[0][-1].end, spelled))
    return fill(splice(old, [(*theirs.open_span, opening), *edits]), [])


def _is_original(languages: tuple[str, str], source: str) -> bool:
    """Some files state the source's language twice and hold a translation even so."""
    if not languages[0] or languages[0].lower() != languages[1].lower():
        return False
    sample = " ".join(found[1] for found in islice(_TARGET_TEXT.finditer(source), _SAMPLE))
    return not shared_detector().rules_out(sample, base_language(languages[0]))


def _read_in_section(segment: Segment, scope: _Scope, template: Template) -> Unit:
    unit, get = _unit(segment, scope.languages), segment.unit.get
    most, _ = min(_bounds(segment.limits), default=(0, ""))
    name = "" if segment.is_running_text else get("resname") or get("name") or get("id")
    with template.reading_section(key=child_key("", name), note=unit.note, max_length=most):
        return _read_segment(segment, unit, scope, template)


def _add_neighbours(running: list[tuple[Unit, range]], passages: list[Passage]) -> None:
    """Segments that have a translation are no passages, but they are context."""
    texts = tuple(unit.original or _plain(unit.basis) for unit, _ in running)
    for n, (_, indexes) in enumerate(running):
        before, after = texts[max(n - _NEIGHBOURS, 0) : n], texts[n + 1 : n + 1 + _NEIGHBOURS]
        for index in indexes:
            hints = passages[index].hints._replace(before=before, after=after)
            passages[index] = replace(passages[index], hints=hints)


def _plain(content: str) -> str:
    return html.unescape(re.sub(r"<(bpt|ept|ph|it)\b[^<>]*+>[^<]*+</\1>|<[^<>]*+>", "", content))


def _read_segment(segment: Segment, unit: Unit, scope: _Scope, template: Template) -> Unit:
    element = segment.element
    target = element.child("target")
    if not segment.may_translate:
        return unit
    if target and _holds_original(target, scope, template):
        if template.target_lang:
            scope.edits += _fill_in(segment, template, original=target)
        # An update gives the file the header of its translation, so the target must tell.
        start, end = target.open_span
        stated = with_attribute(target.open, "xml:lang", scope.languages[0])
        cleared = element.source[element.start : start] + stated + element.source[end : element.end]
        unit = unit._replace(original=unit.target or "", basis=f"{unit.basis}\0{target.inner}")
        return unit._replace(passages=(target.text,), is_open=True, text="", cleared=cleared)
    if unit.is_open and template.target_lang:
        scope.edits += _fill_in(segment, template)
    if target:
        template.has_translations = True
        scope.has_finished |= bool(unit.text) or not _is_open(element)
        scope.has_keys |= bool(unit.text and _KEY.fullmatch(unit.source))
    return unit


def _holds_original(target: Element, scope: _Scope, template: Template) -> bool:
    language, stated = scope.languages[0], target.get("xml:lang")
    is_original = stated.lower() == language.lower() if stated else scope.is_original
    is_wanted = base_language(language) == base_language(target_tag(template))
    return is_original and not is_wanted and not _is_empty(target)


def _walk(stream: XmlStream) -> Iterator[_Scope | Segment]:
    """Each scope, and then its segments. `translate`, `xml:space` and limits are inherited."""
    has_many_files = len(list(stream.find(tags=("file",)))) > 1
    is_first_version, file_key, stated, is_document = True, "", ("", ""), False
    inherited = [(True, False, dict[str, str]())]  # for each open element
    for element in stream.find(*_UNITS, "bin-unit", tags=_CONTAINERS, ends=True):
        get = element.get
        if not element.name:
            inherited.pop()
            continue
        translate, preserve, limits = inherited[0 if element.name == "file" else -1]
        limits = limits | {name: value for name in _LIMITS if (value := get(name))}
        translate = {"yes": True, "no": False}.get(get("translate"), translate)
        preserve = {"preserve": True, "default": False}.get(get("xml:space"), preserve)
        if element.name in _CONTAINERS and not element.open.endswith("/>"):
            inherited.append((translate, preserve, limits))

        if element.name == "xliff":
            is_first_version = not get("version").startswith("2")
            stated = get("srcLang"), get("trgLang")
            if not is_first_version:
                yield _Scope("<xliff>", element, "trgLang", stated)
        elif element.name == "file":
            file_key = child_key("", get("original") or get("id")) if has_many_files else ""
            is_document = bool(_DOCUMENT.search(get("original").lower()))
            if is_first_version:
                languages = get("source-language") or stated[0], get("target-language") or stated[1]
                yield _Scope(f"<file>{file_key}", element, "target-language", languages)
        elif element.name in _UNITS:
            key, segments = child_key(file_key, get("id")), element.children("segment") or [element]
            for index, segment in enumerate(segments):
                own = item_key(key, index) if len(segments) > 1 else key
                yield Segment(own, segment, element, translate, preserve, limits, is_document)


def _unit(segment: Segment, languages: tuple[str, str]) -> Unit:
    key, element, unit, may_translate, *_ = segment
    source, target = element.child("source"), element.child("target")
    assert source
    is_open = may_translate and _is_open(element) and bool(_source(element).inner.strip())
    data = (each for parent in unit.children("originalData") for each in parent.children())
    originals = {each.get("id"): original_text(each) for each in data}
    if target and not languages[1] and (stated := target.get("xml:lang")):
        languages = languages[0], stated
    remarks = (note.text for note in (unit.child("notes") or unit).children("note"))
    return Unit(
        key,
        key,
        original_text(source, originals),
        original_text(target, originals),
        _state(segment, target),
        "\n".join(each for each in remarks if each != notes.XCODE_FILLER),
        languages=languages,
        passages=(source.text,),
        is_open=is_open,
        span=(element.start, element.end),
        text=target.inner if target and (not is_open or _gaps(element)) else "",
        basis=source.inner,
    )


def _state(segment: Segment, target: Element | None) -> State:
    get = segment.element.get
    if segment.unit.get("restype") == "x-gettext-domain-header":
        return "header"
    if not target or get("state") == "initial" or _gaps(segment.element):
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
    if not target or _is_empty(target) or state == "needs-translation" or _gaps(segment):
        return True
    return state in ("new", "initial") and source.inner.split() == target.inner.split()


def _is_empty(target: Element) -> bool:
    """A tool may have copied the codes around and between the segments."""
    if marks := list(_marks(target)):
        return all(map(_is_empty, marks)) and not target.text.strip()
    return all(isinstance(each, str) and not each.strip() for each in target.content)


def _marks(parent: Element) -> Iterator[Element]:
    """The segments of XLIFF 1.2, at any depth."""
    waiting = parent.children()[::-1]
    while waiting:
        if (each := waiting.pop()).get("mtype") == "seg":
            yield each
        else:
            waiting += each.children()[::-1]


def _gaps(segment: Element) -> list[tuple[Element, Element]]:
    """The source and the target of each empty segment, in a target that has other text."""
    target = segment.child("target")
    if not target or "mtype" not in target.inner or _is_empty(target):
        return []
    sources = {each.get("mid"): each for each in _marks(_source(segment)) if not _is_empty(each)}
    empty = (each for each in _marks(target) if _is_empty(each) and each.get("mid") in sources)
    return [(sources[each.get("mid")], each) for each in empty]


def _fill_in(found: Segment, template: Template, original: Element | None = None) -> Iterator[Edit]:
    key, segment, _, _, preserve, *_ = found
    source, target = _source(segment), segment.child("target")
    space, first = (original or source).get("xml:space"), len(template.passages)

    def translated(element: Element) -> Part:
        content = list(_content(element, preserve or space == "preserve"))
        return message.read_content(key, content, tags.escape, template)

    if target and not original and (gaps := _gaps(segment)):
        start, edits = target.inner_span[0], []
        for model, gap in gaps:
            filled = join([_opened(gap), translated(model), f"</{gap.tag}>"])
            edits.append((gap.start - start, gap.end - start, filled))
        body = splice(target.inner, edits)
    else:
        body = translated(original or source)
    if found.limits and len(template.passages) > first:
        body = then(body, partial(_check_length, found.limits, first, template))
    name = target.tag if target else source.tag.removesuffix(source.name) + "target"
    opening = _opened(target) if target else f"<{name}>"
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


def _opened(element: Element) -> str:
    return re.sub(r"/>\Z", ">", element.open)


def _check_length(limits: dict[str, str], passage: int, template: Template, written: str) -> str:
    """Warns if the text is too long."""
    text = _plain(written)
    sizes = {"characters": len(text), "bytes": len(text.encode(errors="replace"))}
    for most, unit in _bounds(limits):
        if most < sizes[unit]:
            warning = f"The translation has {sizes[unit]} {unit}, and the file allows {most}."
            template.warn_at(passage, 0, "too_long", warning)
    return written


def _bounds(limits: dict[str, str]) -> Iterator[tuple[int, str]]:
    """Each with its unit. A text's width in pixels or on paper cannot be known."""
    if not limits:
        return
    units = {"": "characters", "char": "characters", "glyph": "characters", "byte": "bytes"}
    for name, unit in (
        ("maxwidth", units.get(limits.get("size-unit", ""))),
        ("maxbytes", "bytes"),
        ("slr:sizeRestriction", "characters"),
    ):
        most = limits.get(name, "").rpartition(",")[2]  # after any minimum
        if unit and re.fullmatch("[0-9]{1,9}", most) and int(most) > 0:
            yield int(most), unit


def _set_language(scope: _Scope, template: Template) -> Iterator[Edit]:
    stated, wanted = scope.tag.get(scope.attribute), target_tag(template)
    if base_language(stated) == base_language(wanted):
        return
    template.place = None
    if not stated and scope.has_keys:
        template.warn(
            "untranslated",
            "The sources look like keys, and the file does not state the language of its targets, "
            f"which are kept. To have those translated, set {scope.attribute} to the source's.",
        )
    if stated and scope.has_finished and scope.edits:
        template.warn(
            "language_mismatch",
            f"The file has translations into {stated[:40]}, which are kept beside new ones into "
            f"{wanted}.",
        )
    elif scope.edits:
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
