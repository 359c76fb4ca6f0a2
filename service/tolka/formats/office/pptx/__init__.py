"""PowerPoint. Slides are read in the order of the show, each with what belongs to it."""

from tolka.formats.office.drawing import (
    PROSE_ATTRIBUTES,
    drawing_edits,
    read_graphics,
    text_edits,
)
from tolka.formats.office.package import Package
from tolka.formats.office.pptx.autofit import Fitter
from tolka.formats.office.pptx.inheritance import Inheritance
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
from tolka.text.words import has_letters

_SLIDE_PARTS = {"notesSlide": "notes", "comments": "comments"}
_MASTERS = ("slideMaster", "slideLayout", "notesMaster", "handoutMaster")
_SHOWN = ("sld", "sldLayout", "sldMaster")
_UNNAMED_SECTIONS = ("Default Section", "Untitled Section")


def read(package: Package, template: Template) -> dict[str, Part]:
    presentation = main_part(package, "presentation", "PowerPoint presentation")
    related = relationships(package, presentation.name)
    parts: dict[str, Part] = {}
    inheritance = Inheritance(package, presentation)
    fitter = Fitter(presentation, inheritance, template)

    def read_part(name: str, place: str) -> None:
        if name in parts:
            return
        template.place, part, first = place, XmlPart(package, name), len(template.passages)
        with template.reading_section():
            parts[name] = _read_part(part, template, inheritance)
        last = len(template.passages)
        diagrams = {r.target for r in relationships(package, name) if r.kind == "diagramDrawing"}
        unread = [each for each in sorted(diagrams) if each not in parts]
        read_graphics(package, name, template, parts)
        if part.root in _SHOWN:
            parts[name] = fitter.fitted(part, part, parts[name], range(first, last))
            passages = range(last, len(template.passages))
            for each in unread:
                parts[each] = fitter.fitted(XmlPart(package, each), part, parts[each], passages)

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

    names = (each.get("name") for each in presentation.find(tags=("section",)))
    if any(has_letters(name) and name not in _UNNAMED_SECTIONS for name in names):
        template.place = None
        template.warn("untranslated", "The names of sections are left as they are.")
    return parts


def _read_part(part: XmlPart, template: Template, inheritance: Inheritance) -> Part:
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
