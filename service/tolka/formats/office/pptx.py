"""PowerPoint. Slides are read in the order of the show, each with what belongs to it."""

from collections.abc import Iterator

from tolka.formats.locales.syntax.xml_tree import Element
from tolka.formats.office.drawing import (
    PROSE_ATTRIBUTES,
    drawing_edits,
    read_graphics,
    text_edits,
)
from tolka.formats.office.package import Package
from tolka.formats.office.relationships import main_part, relationships
from tolka.formats.office.xml_parts import XmlPart, descendants
from tolka.formats.template import Edit, Part, Template, splice

_OF_A_SLIDE = {"notesSlide": "notes", "comments": "comments"}
_MASTERS = ("slideMaster", "slideLayout", "notesMaster", "handoutMaster")


def read(package: Package, template: Template) -> dict[str, Part]:
    presentation = main_part(package, "presentation", "PowerPoint presentation")
    related = relationships(package, presentation.name)
    parts: dict[str, Part] = {}

    def read_part(name: str, place: str) -> None:
        if name not in parts:
            template.place = place
            parts[name] = _read_part(XmlPart(package, name), template)
            read_graphics(package, name, template, parts)

    slides = {each.id: each.target for each in related if each.kind == "slide"}
    shown = dict.fromkeys(slides[id] for id in _slide_ids(presentation) if id in slides)
    for number, slide in enumerate(shown, 1):
        read_part(slide, f"slide {number}")
        for each in relationships(package, slide):
            if each.kind in _OF_A_SLIDE:
                read_part(each.target, f"slide {number}, {_OF_A_SLIDE[each.kind]}")

    for each in related:  # it grows: a master leads to its layouts
        if each.kind in _MASTERS and each.target not in parts:
            read_part(each.target, "slide master")
            related += relationships(package, each.target)
    return parts


def _slide_ids(presentation: XmlPart) -> Iterator[str]:
    for slide in presentation.find("sldId"):
        yield from (value for name, _, value in slide.attributes() if name.endswith(":id"))


def _read_part(part: XmlPart, template: Template) -> Part:
    is_master = part.root in ("sldMaster", "sldLayout", "notesMaster", "handoutMaster")
    edits: list[Edit] = []
    for element in part.find("sp", "p", "text", tags=tuple(PROSE_ATTRIBUTES)):
        if element.name == "text":  # of a comment, as PowerPoint wrote them until 2019
            edits += text_edits(element, template)
        elif not (is_master and _is_prompt(element)):
            edits += drawing_edits(element, template)
    return splice(part.source, edits)


def _is_prompt(shape: Element) -> bool:
    """Such as "Click to edit the title", which no slide shows."""
    return any(each.get("type") not in ("ftr", "hdr") for each in descendants(shape, "ph"))
