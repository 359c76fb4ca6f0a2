"""What a span's style looks like, and the language and direction that styles give their text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from langcodes import Language

from tolka.formats.limits import MAX_DEPTH
from tolka.formats.office.code import has_fixed_width
from tolka.formats.office.language import (
    ProofingLanguage,
    is_complex,
    is_east_asian,
    is_written_from_right,
)
from tolka.formats.office.xml_parts import XmlPart, descendants
from tolka.formats.syntax.xml_tree import Element, with_attribute
from tolka.formats.template import Edit

# An editor starts a new span for each editing session (`rsid`), and at each change of language.
_INVISIBLE = re.compile(r"rsid|language|country|:script|-asian|-complex")
# A style has these three times, like its language: with no suffix, with -asian and with -complex.
_BY_SCRIPT = ("font-weight", "font-style", "font-size")
_MIRRORED = {"start": "end", "end": "start", "left": "right", "right": "left"}


@dataclass(frozen=True)
class SourceLayout:
    """Of the whole document. The script is that of most of its text."""

    suffix: str  # of the properties that its script is shown with
    is_right_to_left: bool
    has_slides: bool

    @classmethod
    def read(cls, content: XmlPart, has_slides: bool) -> "SourceLayout":
        text = re.sub("<[^<>]*+>", "", content.source)
        suffix = "-asian" if is_east_asian(text) else "-complex" * is_complex(text)
        return cls(suffix, is_written_from_right(text), has_slides)


class Styles:
    """The automatic styles of one part, which hold its direct formatting."""

    def __init__(self, part: XmlPart, source_suffix: str, named: XmlPart | None) -> None:
        """`named` holds the styles that the writer chooses from."""
        self._fonts: dict[str, tuple[str, str]] = {}  # by style: its parent, and its own font
        for style in (*(named.find("style") if named else ()), *part.find("style")):
            own = style.child("text-properties")
            font = own.get("style:font-name") or own.get("fo:font-family") if own else ""
            self._fonts[style.get("style:name")] = style.get("style:parent-style-name"), font
        self._properties: dict[str, dict[str, str]] = {}
        self._parents: dict[str, str] = {}
        for style in part.find("style"):
            self._parents[style.get("style:name")] = style.get("style:parent-style-name")
            if style.get("style:family") == "text":
                found = {"parent": style.get("style:parent-style-name")}
                for each in style.children("text-properties"):
                    found |= {name: value for name, _, value in each.attributes()}
                for name in _BY_SCRIPT:
                    found[f"fo:{name}"] = found.get(_attribute(name, source_suffix), "")
                seen = {key: value for key, value in found.items() if not _INVISIBLE.search(key)}
                self._properties[style.get("style:name")] = seen

    def name_of(self, element: Element) -> str:
        """The style that the writer chose for a paragraph or a span."""
        name = element.get("text:style-name")
        return self._parents.get(name) or name

    def is_fixed_width(self, elements: tuple[Element, ...]) -> bool:
        """Of a paragraph and its nested spans. Never if ordinary text has such a font."""
        names = (each.get("text:style-name") for each in reversed(elements))
        styles = (style for name in names for style in self._lineage(name))
        return has_fixed_width(styles) and not has_fixed_width(self._lineage("Standard"))

    def _lineage(self, name: str) -> Iterator[tuple[str, str]]:
        for _ in range(MAX_DEPTH):  # styles may be based on each other in a circle
            if not name or name not in self._fonts:
                return
            parent, font = self._fonts[name]
            yield name, font.rstrip("0123456789")  # a second declaration of a font has a number
            name = parent

    def appearance(self, spans: tuple[Element, ...]) -> str:
        """Equal for text that looks the same. The spans are nested, the outermost first."""
        merged: dict[str, str] = {}
        for span in spans:
            name = span.get("text:style-name")
            properties = self._properties.get(name, {"parent": name})
            merged |= {key: value for key, value in properties.items() if value}
            merged |= dict.fromkeys(span.get("text:class-names").split(), "class")
        return " ".join(f"{key}={value}" for key, value in sorted(merged.items()))


def text_style_edits(
    part: XmlPart, proofing: ProofingLanguage, source_suffix: str
) -> Iterator[Edit]:
    """The target's script gets the bold, italics and size of the source's.

    The language is set wherever a style names one, and in the default for paragraphs.
    """
    language = Language.get(proofing.tag).maximize()
    suffix = "-asian" if proofing.is_east_asian else "-complex" * proofing.is_complex
    prefix = "style" if suffix else "fo"
    name = f"{prefix}:language{suffix}"
    overriding = re.compile(
        rf"""\s(?:{prefix}:script|style:rfc-language-tag){suffix}=(["']).*?\1"""
    )

    def in_language(tag: str) -> str:
        tag = with_attribute(overriding.sub("", tag), name, language.language or "und")
        return with_attribute(tag, f"{prefix}:country{suffix}", language.territory or "none")

    has_prefix = f"xmlns:{prefix}=" in part.source
    for element in part.find("default-style", tags=("text-properties",)):
        is_default = element.name == "default-style" and has_prefix
        found = list(descendants(element, "text-properties")) or [element] * (not is_default)
        for each in found:
            tag = _in_script(each, source_suffix, suffix) if has_prefix else each.open
            if each.get(name) not in ("", "zxx", "none") or is_default:  # zxx is not checked
                tag = in_language(tag)
            yield *each.open_span, tag
        if not found and element.close and element.get("style:family") == "paragraph":
            end = element.inner_span[1]
            yield end, end, in_language("<style:text-properties/>")


def _in_script(properties: Element, source_suffix: str, suffix: str) -> str:
    tag = properties.open
    for name in _BY_SCRIPT if suffix != source_suffix else ():
        target = _attribute(name, suffix)
        if value := properties.get(_attribute(name, source_suffix)):
            tag = with_attribute(tag, target, value)
        else:
            tag = re.sub(rf"""\s{target}\s*=\s*(["']).*?\1""", "", tag)
    return tag


def _attribute(name: str, suffix: str) -> str:
    return f"style:{name}{suffix}" if suffix else f"fo:{name}"


def direction_edits(
    part: XmlPart, language: ProofingLanguage, source: SourceLayout
) -> Iterator[Edit]:
    """Paragraphs take their direction from the page, unless their style has one.

    Those on slides take none from the page, and LibreOffice shows their `start` on the left.
    """
    old, new = ("lr", "rl") if language.is_right_to_left else ("rl", "lr")
    turns_slides = source.has_slides and source.is_right_to_left != language.is_right_to_left
    for each in part.find(tags=("page-layout-properties", "paragraph-properties")):
        tag, is_page = each.open, each.name == "page-layout-properties"
        default = old if turns_slides else "lr" * is_page
        if (each.get("style:writing-mode") or default).startswith(old):
            tag = with_attribute(tag, "style:writing-mode", f"{new}-tb")
        if turns_slides and (side := _MIRRORED.get(each.get("fo:text-align"))):
            tag = with_attribute(tag, "fo:text-align", side)
        yield *each.open_span, tag
