"""PowerPoint. Slides are read in the order of the show, each with what belongs to it."""

from collections.abc import Sequence
from functools import cache

from tolka.formats.office.drawing import (
    PROSE_ATTRIBUTES,
    ListStyle,
    drawing_edits,
    list_style,
    read_graphics,
    text_edits,
)
from tolka.formats.office.package import Package
from tolka.formats.office.tables import with_columns
from tolka.formats.office.xml_parts import (
    XmlPart,
    descendants,
    main_part,
    relationship_id,
    relationships,
)
from tolka.formats.syntax.xml_tree import Element
from tolka.formats.template import Edit, Part, Template, splice

_SLIDE_PARTS = {"notesSlide": "notes", "comments": "comments"}
_MASTERS = ("slideMaster", "slideLayout", "notesMaster", "handoutMaster")
# By a part's root, the kinds of part whose placeholders its own inherit from, the nearest first.
_ANCESTORS = {
    "sld": ("slideLayout", "slideMaster"),
    "sldLayout": ("slideMaster",),
    "notes": ("notesMaster",),
}
# The master's placeholder that each type inherits from. Any other type inherits from `body`.
_MASTER_TYPES = {"ctrTitle": "title"} | {t: t for t in ("title", "dt", "ftr", "hdr", "sldNum")}
_MASTER_STYLES = {"titleStyle": "title", "bodyStyle": "body", "notesStyle": "body"}


def read(package: Package, template: Template) -> dict[str, Part]:
    presentation = main_part(package, "presentation", "PowerPoint presentation")
    related = relationships(package, presentation.name)
    parts: dict[str, Part] = {}
    inheritance = _Inheritance(package, presentation)

    def read_part(name: str, place: str) -> None:
        if name not in parts:
            template.place = place
            with template.reading_section():
                parts[name] = _read_part(XmlPart(package, name), template, inheritance)
            read_graphics(package, name, template, parts)

    slides = {each.id: each.target for each in related if each.kind == "slide"}
    ids = map(relationship_id, presentation.find("sldId"))
    shown = dict.fromkeys(slides[id] for id in ids if id in slides)
    for number, slide in enumerate(shown, 1):
        read_part(slide, f"slide {number}")
        for each in relationships(package, slide):
            if each.kind in _SLIDE_PARTS:
                read_part(each.target, f"slide {number}, {_SLIDE_PARTS[each.kind]}")

    for each in related:  # each master appends its layouts
        if each.kind in _MASTERS and each.target not in parts:
            read_part(each.target, "slide master")
            related += relationships(package, each.target)
    return parts


class _Inheritance:
    """The list styles that a shape takes from its layout, its master and the presentation."""

    def __init__(self, package: Package, presentation: XmlPart) -> None:
        self._defaults = [list_style(each) for each in presentation.find("defaultTextStyle")][:1]
        self._related = cache(lambda name: relationships(package, name))
        self._styles = cache(lambda name: _placeholder_styles(XmlPart(package, name)))

    def styles(self, part: XmlPart, shape: Element) -> Sequence[ListStyle]:
        """The nearest first."""
        placeholder = next(descendants(shape, "ph"), None)
        if placeholder is None:
            return self._defaults
        index, type = _placeholder_keys(placeholder)
        name = part.name
        found: list[ListStyle] = []
        for kind in _ANCESTORS.get(part.root, ()):
            name = next((each.target for each in self._related(name) if each.kind == kind), "")
            if not name:
                break
            styles = self._styles(name)
            by_index = kind == "slideLayout" and index in styles  # it may have several of a type
            found += styles.get(index if by_index else type, {}), styles.get(f"every {type}", {})
        return [*found, *self._defaults]


def _placeholder_styles(part: XmlPart) -> dict[str, ListStyle]:
    """By index and by type. A master also has a style for `every title` and `every body`."""
    styles: dict[str, ListStyle] = {}
    for element in part.find("sp", *_MASTER_STYLES):
        if element.name in _MASTER_STYLES:
            styles[f"every {_MASTER_STYLES[element.name]}"] = list_style(element)
        elif placeholder := next(descendants(element, "ph"), None):
            for key in _placeholder_keys(placeholder):
                styles.setdefault(key, list_style(next(descendants(element, "lstStyle"), None)))
    return styles


def _placeholder_keys(placeholder: Element) -> tuple[str, str]:
    """Its index, and the type that it has on a master."""
    return placeholder.get("idx") or "0", _MASTER_TYPES.get(placeholder.get("type"), "body")


def _read_part(part: XmlPart, template: Template, inheritance: _Inheritance) -> Part:
    is_master = part.root in ("sldMaster", "sldLayout", "notesMaster", "handoutMaster")
    edits: list[Edit] = []
    for element, column in with_columns(
        part, "sp", "txBody", "p", "text", tags=tuple(PROSE_ATTRIBUTES)
    ):
        if element.name == "text":  # of a comment, as PowerPoint wrote them until 2019
            edits += text_edits(element, template)
        elif not (is_master and _is_prompt(element)):
            first = len(template.passages)
            with template.reading_cell(column):
                edits += drawing_edits(element, template, inheritance.styles(part, element))
            if template.place == "slide 1" and _is_title(element):
                template.offer_title(first)
    return splice(part.source, edits)


def _is_title(shape: Element) -> bool:
    return any(each.get("type") in ("title", "ctrTitle") for each in descendants(shape, "ph"))


def _is_prompt(shape: Element) -> bool:
    """Such as "Click to edit the title", which no slide shows."""
    return any(each.get("type") not in ("ftr", "hdr") for each in descendants(shape, "ph"))
