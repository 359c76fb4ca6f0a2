"""Markup inside a string: tags, and the elements that TMX and XLIFF put in their place."""

import re
from collections.abc import Mapping
from dataclasses import replace

from tolka.formats.syntax.xml_tree import Element


def tag_pattern(name: str) -> str:
    """Matches a start, end or empty tag in text, with the groups `slash` and `name`."""
    return rf"<(?P<slash>/?)(?P<name>{name})(?:\s[^<>]*+|/)?>"


CHARACTER = "x-character-"  # and a hexadecimal number: the type of a <ph> for what XML cannot hold
_PAIRED_CODES = {"bpt", "ept", "it", "ut", "bx", "ex", "sc", "ec", "sm", "em"}
_SINGLE_CODES = {"ph", "x"}
_HTML_TAG = re.compile(
    tag_pattern(r"a|b|br|code|em|i|kbd|mark|s|small|span|strong|sub|sup|u|\d+"), re.IGNORECASE
)


def original_text(element: Element | None, originals: Mapping[str, str] | None = None) -> str:
    """With each inline element replaced by what it stood for in the translated file.

    `originals` has the text of each `<data>` of an XLIFF 2 unit, by its id.
    """
    text = ""
    for each in element.content if element else ():
        if isinstance(each, str):
            text += each
        elif isinstance(each, Element):
            text += _original_code(each, originals or {})
        elif each.raw.startswith("&"):
            text += each.raw
    return text


def _original_code(element: Element, originals: Mapping[str, str]) -> str:
    # In an attribute, a line break or a tab reads as a space.
    get = replace(element, open=re.sub(r"\r\n?|[\t\n]", " ", element.open)).get
    content, kind = original_text(element, originals), get("type")
    if element.name == "cp" or kind.startswith(CHARACTER):
        number = get("hex") or kind.removeprefix(CHARACTER)
        return chr(int(number, 16)) if re.fullmatch("00[01][0-9A-F]|FFF[EF]", number, re.I) else ""
    if element.name not in _PAIRED_CODES | _SINGLE_CODES:
        return content  # <g>, <pc>, <hi> and <mrk> go around text
    original = content or originals.get(get("dataRef"), "")[:200]
    original = original or get("equiv-text") or get("disp") or get("equiv")
    if _HTML_TAG.fullmatch(original):
        return original
    if element.name in _PAIRED_CODES:
        return ""  # formatting in a tool's own notation
    if original and not original.startswith(("<", "{\\")):
        return original
    # Something stood here, such as a variable or an image, so the sentence needs a placeholder.
    return "{" + (re.sub(r"\W", "", get("x") or get("id")) or "0") + "}"
