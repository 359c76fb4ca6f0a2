"""What a shape takes from its layout, its master, the theme and the presentation."""

from collections.abc import Iterator, Sequence
from functools import cache

from tolka.formats.office.drawing import ListStyle, list_style
from tolka.formats.office.package import Package
from tolka.formats.office.xml_parts import XmlPart, descendants, relationships
from tolka.formats.syntax.xml_tree import Element

# By a part's root, the kinds of part whose placeholders its own inherit from, the nearest first.
_ANCESTORS = {
    "sld": ("slideLayout", "slideMaster"),
    "sldLayout": ("slideMaster",),
    "notes": ("notesMaster",),
}
# The master's placeholder that each type inherits from. Any other type inherits from `body`.
_MASTER_TYPES = {"ctrTitle": "title"} | {t: t for t in ("title", "dt", "ftr", "hdr", "sldNum")}
_MASTER_STYLES = {"titleStyle": "title", "bodyStyle": "body", "notesStyle": "body"}
_THEME_FONTS = {"majorFont": "+mj", "minorFont": "+mn"}


class Inheritance:
    def __init__(self, package: Package, presentation: XmlPart) -> None:
        self.defaults = [list_style(each) for each in presentation.find("defaultTextStyle")][:1]
        self._related = cache(lambda name: relationships(package, name))
        self._placeholders = cache(lambda name: _placeholders(XmlPart(package, name)))
        self._fonts = cache(lambda name: _theme_fonts(XmlPart(package, name)))

    def styles(self, part: XmlPart, shape: Element) -> Sequence[ListStyle]:
        """The nearest first."""
        found = (
            each if each.name in _MASTER_STYLES else next(descendants(each, "lstStyle"), None)
            for each in self._inherited(part, shape)
        )
        return [*map(list_style, found), *self.defaults]

    def placeholders(self, part: XmlPart, shape: Element) -> list[Element]:
        """The nearest first."""
        return [each for each in self._inherited(part, shape) if each.name == "sp"]

    def theme_fonts(self, part: XmlPart) -> dict[str, str]:
        """The families that `+mj` and `+mn` stand for."""
        master = [part.name, *(name for _, name in self._ancestors(part))][-1]
        theme = self._target(master, "theme")
        return self._fonts(theme) if theme else {}

    def _inherited(self, part: XmlPart, shape: Element) -> Iterator[Element]:
        if placeholder := next(descendants(shape, "ph"), None):
            index, type = _placeholder_keys(placeholder)
            for kind, name in self._ancestors(part):
                found = self._placeholders(name)
                by_index = kind == "slideLayout" and index in found  # it may have several of a type
                keys = index if by_index else type, f"every {type}"
                yield from (found[key] for key in keys if key in found)

    def _ancestors(self, part: XmlPart) -> Iterator[tuple[str, str]]:
        name = part.name
        for kind in _ANCESTORS.get(part.root, ()):
            if not (name := self._target(name, kind)):
                break
            yield kind, name

    def _target(self, name: str, kind: str) -> str:
        return next((each.target for each in self._related(name) if each.kind == kind), "")


def _placeholders(part: XmlPart) -> dict[str, Element]:
    """By index and by type. A master also has a list style for `every title` and `every body`."""
    found: dict[str, Element] = {}
    for element in part.find("sp", *_MASTER_STYLES):
        if element.name in _MASTER_STYLES:
            found[f"every {_MASTER_STYLES[element.name]}"] = element
        elif placeholder := next(descendants(element, "ph"), None):
            for key in _placeholder_keys(placeholder):
                found.setdefault(key, element)
    return found


def _placeholder_keys(placeholder: Element) -> tuple[str, str]:
    """Its index, and the type that it has on a master."""
    return placeholder.get("idx") or "0", _MASTER_TYPES.get(placeholder.get("type"), "body")


def _theme_fonts(theme: XmlPart) -> dict[str, str]:
    return {
        _THEME_FONTS[each.name]: latin.get("typeface")
        for each in theme.find(*_THEME_FONTS)
        for latin in each.children("latin")
    }
