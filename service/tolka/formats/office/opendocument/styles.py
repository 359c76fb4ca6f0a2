"""What a span's style looks like, and the language and direction that styles give their text."""

import re
from collections.abc import Iterator

from langcodes import Language

from tolka.formats.locales.syntax.xml_tree import Element, with_attribute
from tolka.formats.markup.tags import name_set
from tolka.formats.office.language import ProofingLanguage
from tolka.formats.office.xml_parts import XmlPart, descendants
from tolka.formats.template import Edit

# An editor starts a new span for each sitting (`rsid`), and at each change of language.
_UNSEEN = re.compile(r"rsid|language|country|:script|-asian|-complex")
# A style has three languages: for Latin and similar scripts, for East Asian and for complex ones.
_COMPLEX_SCRIPTS = name_set(
    "Beng Deva Gujr Guru Khmr Knda Laoo Mlym Mymr Orya Sinh Taml Telu Thai Tibt"
)


class Styles:
    """The automatic styles of one part, which hold its direct formatting."""

    def __init__(self, part: XmlPart) -> None:
        self._properties: dict[str, dict[str, str]] = {}
        self._parents: dict[str, str] = {}
        for style in part.find("style"):
            self._parents[style.get("style:name")] = style.get("style:parent-style-name")
            if style.get("style:family") == "text":
                found = {"parent": style.get("style:parent-style-name")}
                for each in style.children("text-properties"):
                    found |= {name: value for name, _, value in each.attributes()}
                seen = {key: value for key, value in found.items() if not _UNSEEN.search(key)}
                self._properties[style.get("style:name")] = seen

    def name_of(self, element: Element) -> str:
        """The style that the writer chose for a paragraph or a span."""
        name = element.get("text:style-name")
        return self._parents.get(name) or name

    def appearance(self, spans: tuple[Element, ...]) -> str:
        """Equal for text that looks the same. The spans are nested, the outermost first."""
        merged: dict[str, str] = {}
        for span in spans:
            name = span.get("text:style-name")
            properties = self._properties.get(name, {"parent": name})
            merged |= {key: value for key, value in properties.items() if value}
            merged |= dict.fromkeys(span.get("text:class-names").split(), "class")
        return " ".join(f"{key}={value}" for key, value in sorted(merged.items()))


def language_edits(part: XmlPart, proofing: ProofingLanguage) -> Iterator[Edit]:
    """Wherever a style names a language, and in the default for paragraphs."""
    language = Language.get(proofing.tag).maximize()
    is_complex = proofing.is_right_to_left or language.script in _COMPLEX_SCRIPTS
    suffix = "-asian" if proofing.is_east_asian else "-complex" * is_complex
    prefix = "style" if suffix else "fo"
    name = f"{prefix}:language{suffix}"
    overriding = re.compile(
        rf"""\s(?:{prefix}:script|style:rfc-language-tag){suffix}=(["']).*?\1"""
    )

    def in_language(tag: str) -> str:
        tag = with_attribute(overriding.sub("", tag), name, language.language or "und")
        return with_attribute(tag, f"{prefix}:country{suffix}", language.territory or "none")

    for element in part.find("default-style", tags=("text-properties",)):
        is_default = element.name == "default-style" and f"xmlns:{prefix}=" in part.source
        found = list(descendants(element, "text-properties")) or [element] * (not is_default)
        for each in found:
            if each.get(name) not in ("", "zxx", "none") or is_default:  # zxx is not checked
                yield *each.open_span, in_language(each.open)
        if not found and element.close and element.get("style:family") == "paragraph":
            end = element.inner_span[1]
            yield end, end, in_language("<style:text-properties/>")


def direction_edits(part: XmlPart, language: ProofingLanguage) -> Iterator[Edit]:
    """Paragraphs take their direction from the page, unless their style has one."""
    old, new = ("lr", "rl") if language.is_right_to_left else ("rl", "lr")
    for each in part.find(tags=("page-layout-properties", "paragraph-properties")):
        mode = each.get("style:writing-mode") or "lr" * (each.name == "page-layout-properties")
        if mode.startswith(old):
            yield *each.open_span, with_attribute(each.open, "style:writing-mode", f"{new}-tb")
