"""TMX, XLIFF 1.2 and XLIFF 2, in which translation tools exchange their work."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from xml.etree.ElementTree import Element, ParseError, XMLPullParser
from xml.parsers.expat import ErrorString

from bs4.dammit import EncodingDetector

from tolka.formats.encoding import decode
from tolka.formats.limits import check_depth
from tolka.formats.locales.xliff import NEEDS_REVIEW
from tolka.memory.reading.parallel_text import (
    FUZZY,
    UNTRANSLATED,
    ParallelText,
    bad_data,
    closeness,
)

CHARACTER = "x-character-"  # and a hexadecimal number: the type of a <ph> for what XML cannot hold
_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_CHUNK = 1 << 16  # characters parsed at once; other threads get a turn between them
_PAIRED_CODES = {"bpt", "ept", "it", "ut", "bx", "ex", "sc", "ec", "sm", "em"}
_SINGLE_CODES = {"ph", "x"}
_HTML_TAG = re.compile(
    r"</?(?:a|b|br|code|em|i|kbd|mark|s|small|span|strong|sub|sup|u|\d+)(?:\s[^<>]*+|/)?>", re.I
)
_FAULTS = {  # by the state of an XLIFF target
    "new": UNTRANSLATED,
    "needs-translation": UNTRANSLATED,
    "needs-adaptation": FUZZY,
    "needs-l10n": FUZZY,
    "needs-review-adaptation": FUZZY,
    "needs-review-l10n": FUZZY,
    "needs-review-translation": FUZZY,
}


def read_tmx(content: bytes, name: PurePath, text: ParallelText) -> None:
    stated = ""
    for element, _ in _parse(content, "tmx", ("header", "tu")):
        if element.tag == "header":
            stated = element.get("srclang", "")
            continue
        segments = {
            variant.get(_LANG) or variant.get("lang", ""): variant.find("seg")
            for variant in element.iterfind("tuv")
        }
        target = _closest(segments, text.target_lang)
        others = {code: segment for code, segment in segments.items() if code != target}
        if text.source_lang != "auto":
            source = _closest(others, text.source_lang)
        else:
            original = element.get("srclang", stated).lower()
            source = max(others, key=lambda code: code.lower() == original, default=None)
        if source is not None and target is not None:
            text.add(_text(segments[source]), _text(segments[target]))
        else:
            text.skip_languages(segments)


def read_xliff(content: bytes, name: PurePath, text: ParallelText) -> None:
    for unit, parents in _parse(content, "xliff", ("trans-unit", "unit")):
        if unit.get("restype") == "x-gettext-domain-header":
            continue
        stated = {key: value for parent in parents[:2] for key, value in parent.attrib.items()}
        source_code = stated.get("source-language") or stated.get("srcLang", "")
        target_code = stated.get("target-language") or stated.get("trgLang", "")
        originals = {data.get("id", ""): _text(data) for data in unit.iterfind("originalData/data")}
        for segment in unit.findall("segment") or [unit]:
            source, target = segment.find("source"), segment.find("target")
            attributes = {} if target is None else target.attrib
            codes = source_code, target_code or attributes.get(_LANG, "")
            sides = _text(source, originals), _text(target, originals)
            fault = _FAULTS.get(attributes.get("state", ""))
            if "fuzzy" in attributes.get("state-qualifier", ""):
                fault = FUZZY
            if (segment.get("state"), segment.get("subState")) == ("translated", NEEDS_REVIEW):
                fault = FUZZY
            if segment.get("state") == "initial":
                fault = UNTRANSLATED
            if _are_wanted(*codes, text):
                text.add(*sides, fault)
            elif _are_wanted(*codes[::-1], text):
                text.add(*sides[::-1], fault)
            else:
                text.skip_languages(codes)


def _closest(segments: Mapping[str, object], wanted: str) -> str | None:
    code = max(segments, key=lambda code: closeness(code, wanted), default="")
    return code if closeness(code, wanted) else None


def _are_wanted(source: str, target: str, text: ParallelText) -> bool:
    """A language that the file does not state is taken to be the wanted one."""
    return bool(
        (not source or text.source_lang == "auto" or closeness(source, text.source_lang))
        and (not target or closeness(target, text.target_lang))
    )


def _text(element: Element | None, originals: Mapping[str, str] | None = None) -> str:
    """With each inline element replaced by what it stood for in the translated file."""
    if element is None:
        return ""
    parts = [element.text or ""]
    for child in element:
        parts += _inline(child, originals or {}), child.tail or ""
    return "".join(parts)


def _inline(element: Element, originals: Mapping[str, str]) -> str:
    get, content = element.get, _text(element, originals)
    if element.tag == "cp" or get("type", "").startswith(CHARACTER):
        number = get("hex") or get("type", "").removeprefix(CHARACTER)
        return chr(int(number, 16)) if re.fullmatch("00[01][0-9A-F]|FFF[EF]", number, re.I) else ""
    if element.tag not in _PAIRED_CODES | _SINGLE_CODES:
        return content  # <g>, <pc>, <hi> and <mrk> go around text
    original = content or originals.get(get("dataRef", ""), "")[:200]
    original = original or get("equiv-text") or get("disp") or get("equiv") or ""
    if _HTML_TAG.fullmatch(original):
        return original
    if element.tag in _PAIRED_CODES:
        return ""  # formatting in a tool's own notation
    if original and not original.startswith(("<", "{\\")):
        return original
    # Something stood here, such as a variable or an image, so the sentence needs a placeholder.
    return "{" + (re.sub(r"\W", "", get("x") or get("id") or "") or "0") + "}"


def _parse(
    content: bytes, root: str, wanted: tuple[str, ...]
) -> Iterator[tuple[Element, list[Element]]]:
    """Each wanted element, with those around it. It is then freed. Tags lose their namespace."""
    source = decode(content, EncodingDetector.find_declared_encoding(content))[0].lstrip()
    if "<!DOCTYPE" in source and re.search("<!(?:ENTITY|ATTLIST)", source):
        raise bad_data("The file declares XML entities or attributes. Export it without a DTD.")
    parents: list[Element] = []
    for event, element in _events(source):
        if event == "start":
            element.tag = element.tag.rpartition("}")[2]
            if not parents and element.tag != root:
                raise bad_data(f"The file is not {root.upper()}: it does not start with <{root}>.")
            parents.append(element)
            check_depth(len(parents))
        elif parents.pop().tag in wanted:
            yield element, parents
            element.clear()


def _events(source: str) -> Iterator[tuple[str, Element]]:
    parser: XMLPullParser[Element] = XMLPullParser(("start", "end"))
    try:
        for start in range(0, len(source), _CHUNK):
            parser.feed(source[start : start + _CHUNK])
            yield from parser.read_events()  # type: ignore[misc]
        parser.close()
        yield from parser.read_events()  # type: ignore[misc]
    except ParseError as error:
        raise bad_data(
            f"The XML is not well-formed at line {error.position[0]}: {ErrorString(error.code)}."
        ) from None
