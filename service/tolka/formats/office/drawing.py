"""DrawingML, in which slides, shapes, charts and SmartArt hold their text in every Office file."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from tolka.formats.inline.nodes import Break, Kept
from tolka.formats.markup.tags import escape, name_set
from tolka.formats.office.code import is_fixed_width
from tolka.formats.office.language import is_written_from_right, proofing_language
from tolka.formats.office.package import Package
from tolka.formats.office.runs import (
    Item,
    LineBreak,
    RunFormat,
    TextRun,
    has_text,
    read_runs,
    with_code_kept,
)
from tolka.formats.office.xml_parts import (
    Relationship,
    XmlPart,
    descendants,
    read_plain,
    relationships,
)
from tolka.formats.syntax.xml_tree import Element, parse, with_attribute
from tolka.formats.template import Edit, Part, Template, splice
from tolka.text.words import has_letters

# By element, the attributes that a reader sees or hears.
PROSE_ATTRIBUTES = {
    "cNvPr": ("descr", "title"),
    "docPr": ("descr", "title"),
    "hlinkClick": ("tooltip",),
}
SYMBOL_FONTS = ("Symbol", "Webdings", "Wingdings")  # their letters are drawn as pictures

# What warnings call a part, by the kind of relationship that leads to it.
_GRAPHICS = {
    "chart": "chart",
    "chartEx": "chart",
    "chartUserShapes": "chart",
    "diagramData": "diagram",
    "diagramDrawing": "diagram",
}
_EMBEDDED = ("package", "oleObject")
# Where a chart has plain text. Its numbers, which may be very many, are elsewhere.
_WITH_LABELS = name_set("datalabelsRange multiLvlStrRef strDim strLit strRef trendline tx txData")
_INVISIBLE = re.compile(
    r"""\s(?:lang|altLang|dirty|err|noProof|smtClean|smtId)=("[^"]*"|'[^']*')"""
)
_STALE = re.compile(r"""\serr=("[^"]*"|'[^']*')""")  # marks a word as misspelt
_MIRRORED = {"l": "r", "r": "l"}
_TRUE = ("1", "true")

# From the text and the XML of a chart's copy of a cell to that cell's translation.
CellCopy = Callable[[str, str], Part]
ListStyle = dict[str, Element]  # the properties of each level of a list, such as `lvl1pPr`
_SHAPE_DEFAULTS = {"defPPr": parse('<defPPr algn="l" rtl="0"/>')}  # charts and diagrams have others


def read_graphics(
    package: Package,
    name: str,
    template: Template,
    parts: dict[str, Part],
    copy: CellCopy | None = None,
) -> None:
    """Add to `parts` the charts and diagrams of a part, with places such as `slide 2, chart`."""
    place, pending = template.place, relationships(package, name)
    warn_of_embedded(pending, template)
    for each in pending:
        if each.kind in _GRAPHICS and each.target not in parts:
            template.place = f"{place}, {_GRAPHICS[each.kind]}" if place else _GRAPHICS[each.kind]
            with template.reading_section():
                parts[each.target] = read_graphic(XmlPart(package, each.target), template, copy)
            pending += (related := relationships(package, each.target))
            if any(other.kind in _EMBEDDED for other in related):
                template.warn(
                    "untranslated",
                    "The workbook behind the chart is left as it is, so editing the chart's data "
                    "brings its old labels back.",
                )
    template.place = place


def warn_of_embedded(related: Sequence[Relationship], template: Template) -> None:
    if any(each.kind in _EMBEDDED for each in related):
        template.warn("untranslated", "An embedded document, workbook or object is left as it is.")
    if any(each.kind == "control" for each in related):  # ActiveX
        warn_of_captions(template)


def warn_of_captions(template: Template) -> None:
    template.warn("untranslated", "The captions of form controls are left as they are.")


def read_graphic(part: XmlPart, template: Template, copy: CellCopy | None = None) -> Part:
    """A part whose text is all in DrawingML. A chart also holds copies of its cells."""
    found = part.find("txBody", "p", *_WITH_LABELS, tags=tuple(PROSE_ATTRIBUTES))
    return splice(part.source, (edit for e in found for edit in _graphic_edits(e, template, copy)))


def _graphic_edits(element: Element, template: Template, copy: CellCopy | None) -> Iterator[Edit]:
    if element.name in ("txBody", "p") or element.name in PROSE_ATTRIBUTES:
        yield from drawing_edits(element, template)
    elif element.name == "name" or (element.name in ("v", "pt") and not element.children()):
        yield from text_edits(element, template)
    elif copy and element.child("f"):  # it names the cells
        for label in descendants(element, "pt" if element.name == "strDim" else "v"):
            yield *label.inner_span, copy(label.text, label.inner)
    else:
        for child in element.children():
            yield from _graphic_edits(child, template, copy)


def drawing_edits(
    element: Element, template: Template, styles: Sequence[ListStyle] = ()
) -> Iterator[Edit]:
    """For the paragraphs and the alt texts in an element, which inherits from `styles`."""
    if element.name == "p":
        if language := proofing_language(template.target_lang):
            yield from _direction_edits(element, styles, language.is_right_to_left)
        yield from _paragraph_edits(element, template)
        return
    if element.name == "txBody":
        styles = list_style(element.child("lstStyle")), *styles, _SHAPE_DEFAULTS
    yield from attribute_edits(element, PROSE_ATTRIBUTES.get(element.name, ()), template)
    for child in element.children():
        yield from drawing_edits(child, template, styles)


def text_edits(element: Element, template: Template) -> Iterator[Edit]:
    """For an element that holds plain text."""
    if has_letters(element.text):
        yield *element.inner_span, read_plain(element.text, template)


def attribute_edits(element: Element, names: Iterable[str], template: Template) -> Iterator[Edit]:
    for name, (start, end), value in element.attributes() if names else ():
        if name.rpartition(":")[2] in names and has_letters(value):
            with template.reading_section():
                part = read_plain(value, template)
            yield start, end, part


def _paragraph_edits(paragraph: Element, template: Template) -> Iterator[Edit]:
    content = [each for each in paragraph.children() if each.name not in ("pPr", "endParaRPr")]
    items = with_code_kept([item for each in content for item in _items(each, template)], template)
    if has_text(items):
        yield content[0].start, content[-1].end, read_runs(items, template)


def _items(element: Element, template: Template) -> Iterator[Item]:
    if element.name == "br":
        yield LineBreak(element.raw)
    elif element.name != "r" or _is_symbol(element):  # a field, or an equation
        yield Kept(element.raw)
    elif text := element.child("t"):
        format = _run_format(element, template.target_lang)
        template.count_copies(format.open, 2 * text.text.count("\t"))
        for piece in filter(None, re.split(r"(\t+)", text.text)):
            is_tab = piece[0] == "\t"
            yield (
                Break(format.open + escape(piece) + format.close)
                if is_tab
                else TextRun(piece, format)
            )


def _is_symbol(run: Element) -> bool:
    return any(font.get("typeface").startswith(SYMBOL_FONTS) for font in descendants(run, "latin"))


def _run_format(run: Element, target_lang: str) -> RunFormat:
    a, properties = run.prefix, run.child("rPr")
    opening = properties.open if properties else f"<{a}rPr/>"
    rest = properties.inner + properties.close if properties else ""
    appearance = _INVISIBLE.sub("", opening).removeprefix(f"<{a}rPr").strip(" />")
    if language := proofing_language(target_lang):
        opening = with_attribute(_STALE.sub("", opening), "lang", language.tag)
    return RunFormat(
        f"<{a}r>{opening}{rest}<{a}t>",
        f"</{a}t></{a}r>",
        appearance + (properties.inner if properties else ""),
        is_raised=properties is not None and properties.get("baseline") not in ("", "0", "0%"),
        is_link="hlinkClick" in rest,
        is_fixed_width=any(is_fixed_width(f.get("typeface")) for f in descendants(run, "latin")),
    )


def list_style(element: Element | None) -> ListStyle:
    levels = element.children() if element else ()
    return {each.name: each for each in levels}


def _direction_edits(
    paragraph: Element, styles: Sequence[ListStyle], to_right_to_left: bool
) -> Iterator[Edit]:
    """`styles` are those that the paragraph inherits from, the nearest first.

    `l` and `r` are sides of the page, whatever the direction. In Word they follow the direction.
    """
    runs = paragraph.children("r")
    if not runs:
        return
    properties = paragraph.child("pPr")
    old = new = properties.open if properties else f"<{paragraph.prefix}pPr/>"
    text = "".join(each.text for run in runs for each in descendants(run, "t"))
    levels = [(each.get("algn"), each.get("rtl")) for each in paragraph_levels(properties, styles)]
    levels = levels or [("", "")]

    # An alignment is meant for the direction at the level that sets it, such as the master.
    stated = next((index for index, (side, _) in enumerate(levels) if side), 0)
    side, was_right_to_left = levels[stated][0], _is_right_to_left(levels[stated:])
    if side == "r" and is_written_from_right(text):  # many writers set only the side
        was_right_to_left = True
    if side in _MIRRORED and was_right_to_left != to_right_to_left:
        new = with_attribute(new, "algn", _MIRRORED[side])

    if to_right_to_left and has_letters(text):  # or -5 would be shown as 5-
        new = with_attribute(new, "rtl", "1")
    elif not to_right_to_left and _is_right_to_left(levels):
        new = with_attribute(new, "rtl", "0")
    if new != old:
        start = paragraph.inner_span[0]
        yield *(properties.open_span if properties else (start, start)), new


def paragraph_levels(properties: Element | None, styles: Sequence[ListStyle]) -> list[Element]:
    """A paragraph's own properties and those that it inherits, the nearest first."""
    own = [properties] if properties else []
    depth = properties.get("lvl") if properties else ""
    names = f"lvl{int(depth) + 1 if len(depth) == 1 and depth.isdecimal() else 1}pPr", "defPPr"
    return [*own, *(style[name] for style in styles for name in names if name in style)]


def _is_right_to_left(levels: Sequence[tuple[str, str]]) -> bool:
    return next((rtl for _, rtl in levels if rtl), "") in _TRUE
