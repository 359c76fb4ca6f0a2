"""DrawingML, in which slides, shapes, charts and SmartArt hold their text in every Office file."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from tolka.formats.inline.nodes import Break, Kept
from tolka.formats.markup.tags import escape, name_set
from tolka.formats.office.alignment import SHAPE_DEFAULTS, ListStyle, direction_edits, list_style
from tolka.formats.office.language import proofing_language
from tolka.formats.office.package import Package
from tolka.formats.office.relationships import Relationship, relationships
from tolka.formats.office.runs import Item, LineBreak, RunFormat, TextRun, has_text, read_runs
from tolka.formats.office.xml_parts import XmlPart, descendants, read_plain
from tolka.formats.syntax.xml_tree import Element, with_attribute
from tolka.formats.template import Edit, Part, Template, splice
from tolka.text.words import has_letters

# By element, the attributes that a reader sees or hears.
PROSE_ATTRIBUTES = {
    "cNvPr": ("descr", "title"),
    "docPr": ("descr", "title"),
    "hlinkClick": ("tooltip",),
}
SYMBOL_FONTS = ("Symbol", "Webdings", "Wingdings")  # their letters are drawn as pictures

# By the kind of relationship that leads to such a part, its name in a place.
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
_UNSEEN = re.compile(r"""\s(?:lang|altLang|dirty|err|noProof|smtClean|smtId)=("[^"]*"|'[^']*')""")
_STALE = re.compile(r"""\serr=("[^"]*"|'[^']*')""")  # marks a word as misspelt


# Takes a chart's copy of a cell, as its text and its source, and gives what that cell becomes.
CellCopy = Callable[[str, str], Part]


def read_graphics(
    package: Package,
    name: str,
    template: Template,
    parts: dict[str, Part],
    copy: CellCopy | None = None,
) -> None:
    """Add to `parts` the charts and diagrams that a part shows. Its place begins theirs."""
    place, pending = template.place, relationships(package, name)
    warn_of_embedded(pending, template)
    for each in pending:
        if each.kind in _GRAPHICS and each.target not in parts:
            template.place = f"{place}, {_GRAPHICS[each.kind]}" if place else _GRAPHICS[each.kind]
            parts[each.target] = read_graphic(XmlPart(package, each.target), template, copy)
            pending += (related := relationships(package, each.target))
            if any(other.kind in _EMBEDDED for other in related):
                template.warn(
                    "untranslated",
                    "The workbook behind the chart is left as it is, so editing the chart's data "
                    "brings its old labels back.",
                )
    template.place = place


def warn_of_embedded(related: Iterable[Relationship], template: Template) -> None:
    if any(each.kind in _EMBEDDED for each in related):
        template.warn("untranslated", "An embedded document, workbook or object is left as it is.")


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
            yield from direction_edits(element, styles, language.is_right_to_left)
        yield from _paragraph_edits(element, template)
        return
    if element.name == "txBody":
        styles = list_style(element.child("lstStyle")), *styles, SHAPE_DEFAULTS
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
            yield start, end, read_plain(value, template)


def _paragraph_edits(paragraph: Element, template: Template) -> Iterator[Edit]:
    content = [each for each in paragraph.children() if each.name not in ("pPr", "endParaRPr")]
    items = [item for each in content for item in _items(each, template)]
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
    appearance = _UNSEEN.sub("", opening).removeprefix(f"<{a}rPr").strip(" />")
    if language := proofing_language(target_lang):
        opening = with_attribute(_STALE.sub("", opening), "lang", language.tag)
    return RunFormat(
        f"<{a}r>{opening}{rest}<{a}t>",
        f"</{a}t></{a}r>",
        appearance + (properties.inner if properties else ""),
        is_raised=properties is not None and properties.get("baseline") not in ("", "0", "0%"),
        is_link="hlinkClick" in rest,
    )
