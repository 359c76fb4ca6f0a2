"""What a Word document's styles say of whether their text is code, a title or a heading."""

from collections.abc import Iterator

from tolka.formats.limits import MAX_DEPTH
from tolka.formats.office.code import has_fixed_width, is_code_style, is_fixed_width
from tolka.formats.office.docx.properties import font_of, value_of
from tolka.formats.office.drawing import SYMBOL_FONTS
from tolka.formats.office.xml_parts import XmlPart
from tolka.formats.syntax.xml_tree import Element

_BODY_LEVEL = "9"
_KINDS = {  # by the start of a style's name
    "title": "title",
    "heading": "heading",
    "caption": "caption",
    "toc ": "entry of the contents",
    "list": "list item",
}


class Styles:
    def __init__(self, part: XmlPart | None) -> None:
        found = list(part.find("style", "rPrDefault")) if part else []
        self._styles = {each.get(f"{each.prefix}styleId"): each for each in found}
        defaults = (e for e in found if e.name != "style" or e.get(f"{e.prefix}default") == "1")
        fonts = [font for each in defaults if (font := font_of(each.child("rPr")))]
        self._is_typewritten = bool(fonts) and is_fixed_width(fonts[-1])

    def is_code(self, properties: Element | None) -> bool:
        """Whether a run or a paragraph has a code style or a symbol font."""
        if font_of(properties).startswith(SYMBOL_FONTS):
            return True
        id = value_of(properties, "rStyle") or value_of(properties, "pStyle")
        return is_code_style(id) or is_code_style(value_of(self._styles.get(id), "name"))

    def name_of(self, id: str) -> str:
        """Word stores the names of its own styles in English, whatever their ids."""
        return (value_of(self._styles.get(id), "name") or id).lower()

    def kind_of(self, properties: Element | None) -> str:
        """Of a paragraph, in a reader's words. Empty for ordinary text."""
        id = value_of(properties, "pStyle")
        names = [self.name_of(id), *(name.lower() for name, _ in self._lineage(id))]
        for prefix, kind in _KINDS.items():
            if any(name.startswith(prefix) for name in names):
                return kind
        if value_of(properties, "outlineLvl") not in ("", _BODY_LEVEL):
            return "heading"
        return "list item" if properties and properties.child("numPr") else ""

    def is_fixed_width(self, run: Element | None, paragraph_style: str) -> bool:
        """Never in a document whose ordinary text has such a font."""
        own = ("", font_of(run))
        styles = (*self._lineage(value_of(run, "rStyle")), *self._lineage(paragraph_style))
        return not self._is_typewritten and has_fixed_width([own, *styles])

    def _lineage(self, id: str) -> Iterator[tuple[str, str]]:
        for _ in range(MAX_DEPTH):  # styles may be based on each other in a circle
            if not id or not (style := self._styles.get(id)):
                return
            yield value_of(style, "name"), font_of(style.child("rPr"))
            id = value_of(style, "basedOn")
