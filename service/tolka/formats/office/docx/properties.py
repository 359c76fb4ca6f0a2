"""The properties of Word's runs and paragraphs: how they look, and the language that they state."""

from collections.abc import Iterator

from tolka.formats.markup.tags import name_set
from tolka.formats.office.language import ProofingLanguage
from tolka.formats.office.runs import RunFormat
from tolka.formats.office.xml_parts import XmlPart
from tolka.formats.syntax.xml_tree import Element, parse, with_attribute
from tolka.formats.template import Edit

# Word refuses properties that are out of order. These come before `rtl` and `lang`, or `bidi`.
_BEFORE_DIRECTION = name_set("""
    rStyle rFonts b bCs i iCs caps smallCaps strike dstrike outline shadow emboss imprint noProof
    snapToGrid vanish webHidden color spacing w kern position sz szCs highlight u effect bdr shd
    fitText vertAlign
""")
_BEFORE_LANGUAGE = _BEFORE_DIRECTION | {"rtl", "cs", "em"}
_BEFORE_BIDI = name_set("""
    pStyle keepNext keepLines pageBreakBefore framePr widowControl numPr suppressLineNumbers pBdr
    shd tabs suppressAutoHyphens kinsoku wordWrap overflowPunct topLinePunct autoSpaceDE autoSpaceDN
""")
_INVISIBLE = frozenset({"lang", "noProof", "kern", "webHidden", "bCs", "iCs", "szCs", "rtl", "cs"})
# Word reads the second of each pair in a run of a complex script, and the first in any other.
_SCRIPT_PAIRS = (("b", "bCs"), ("i", "iCs"), ("sz", "szCs"))
_FINE_SPACING = 20  # twentieths of a point; a converted PDF gives less than this to each syllable


def value_of(properties: Element | None, name: str) -> str:
    found = properties.child(name) if properties else None
    return found.get(f"{found.prefix}val") if found else ""


def is_complex_run(properties: Element | None) -> bool:
    return properties is not None and any(map(_is_on, properties.children("rtl", "cs")))


def font_of(properties: Element | None) -> str:
    """For Latin letters. One that the theme gives is named by its role there."""
    fonts = properties.child("rFonts") if properties else None
    return (
        fonts.get(f"{fonts.prefix}asciiTheme") or fonts.get(f"{fonts.prefix}ascii") if fonts else ""
    )


def is_drop_cap(properties: Element | None) -> bool:
    frame = properties.child("framePr") if properties else None
    return frame is not None and frame.get(f"{frame.prefix}dropCap") in ("drop", "margin")


def run_format(w: str, properties: Element | None, language: ProofingLanguage | None) -> RunFormat:
    """`w` is the prefix of Word's names."""
    if properties and language and (language.is_complex or is_complex_run(properties)):
        properties = parse(_for_all_scripts(properties, is_complex_run(properties)))
    children = properties.children() if properties else []
    if language and w:  # an attribute needs a prefix
        inner = "".join(_with_language(w, children, language))
    else:
        inner = properties.inner if properties else ""
    opening = properties.open if properties and properties.close else f"<{w}rPr>"
    return RunFormat(
        f'<{w}r>{f"{opening}{inner}</{w}rPr>" * bool(inner)}<{w}t xml:space="preserve">',
        f"</{w}t></{w}r>",
        "".join(sorted(each.raw for each in children if _is_visible(each))),
        is_raised=value_of(properties, "vertAlign") in ("superscript", "subscript"),
        is_hidden=any(_is_on(each) for each in children if each.name == "vanish"),
    )


def direction_edits(paragraph: Element, language: ProofingLanguage) -> Iterator[Edit]:
    w, properties = paragraph.prefix, paragraph.child("pPr")
    new = f"<{w}bidi/>" * language.is_right_to_left
    if properties and (old := properties.child("bidi")):
        yield old.start, old.end, new or f'<{w}bidi {w}val="0"/>'
    elif new and properties and properties.close:
        earlier = (each.end for each in properties.children() if _is_among(each, w, _BEFORE_BIDI))
        position = max(earlier, default=properties.inner_span[0])
        yield position, position, new
    elif new:
        start = paragraph.inner_span[0]
        yield start, properties.end if properties else start, f"<{w}pPr>{new}</{w}pPr>"


def style_edits(part: XmlPart, language: ProofingLanguage, from_complex: bool) -> Iterator[Edit]:
    """For styles, defaults and list numbers. `from_complex`: the source's script is complex."""
    for element in part.find("rPr", "bidi"):
        if element.name == "rPr" and (from_complex or language.is_complex):
            yield element.start, element.end, _for_all_scripts(element, from_complex, "rtl", "cs")
        elif element.name == "bidi" and _is_on(element) and not language.is_right_to_left:
            yield element.start, element.end, ""


def _for_all_scripts(properties: Element, from_complex: bool, *dropped: str) -> str:
    """Copy the bold, italics and size of the source's script to both of each `_SCRIPT_PAIRS`."""
    w, children = properties.prefix, properties.children()
    new = {each.start: "" if each.name in dropped else each.raw for each in children}
    for pair in _SCRIPT_PAIRS:
        found = [each for each in children if each.prefix == w and each.name in pair]
        new |= {each.start: "" for each in found}
        if shown := next((each for each in found if each.name == pair[from_complex]), None):
            attributes = shown.open[len(shown.tag) + 1 :].rstrip("/>")
            new[shown.start] = "".join(f"<{w}{name}{attributes}/>" for name in pair)
    return properties.open + "".join(new.values()) + properties.close


def _is_on(switch: Element) -> bool:
    return switch.get(f"{switch.prefix}val") not in ("0", "false", "off")


def _with_language(w: str, children: list[Element], language: ProofingLanguage) -> list[str]:
    old = next((each for each in children if each.tag == f"{w}lang"), None)
    tag = old.open if old and not old.close else f"<{w}lang/>"
    script = (
        "bidi" if language.is_right_to_left else "eastAsia" if language.is_east_asian else "val"
    )
    tag = with_attribute(tag, w + script, language.tag)
    kept = [each for each in children if each is not old and each.name not in ("rtl", "cs")]
    return [
        *(each.raw for each in kept if _is_among(each, w, _BEFORE_DIRECTION)),
        f"<{w}rtl/>" * language.is_right_to_left,
        *(each.raw for each in kept if each.tag == f"{w}em"),
        tag,
        *(each.raw for each in kept if not _is_among(each, w, _BEFORE_LANGUAGE)),
    ]


def _is_among(element: Element, w: str, names: frozenset[str]) -> bool:
    return element.prefix == w and element.name in names


def _is_visible(property: Element) -> bool:
    if property.name == "spacing":
        amount = property.get(f"{property.prefix}val").lstrip("-")
        return not (amount.isdecimal() and len(amount) < 3 and int(amount) < _FINE_SPACING)
    if property.name == "rFonts":  # and not only a hint, or a font for other scripts
        return any("ascii" in name for name, _, _ in property.attributes())
    return property.name not in _INVISIBLE
