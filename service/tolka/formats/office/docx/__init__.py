"""Word, transitional and strict. The two differ in their namespaces, which are never looked at."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import count

from tolka.formats.office.docx.paragraphs import RANGE_EDGE, WordReader
from tolka.formats.office.docx.properties import style_edits
from tolka.formats.office.docx.styles import Styles
from tolka.formats.office.drawing import read_graphics
from tolka.formats.office.language import proofing_language
from tolka.formats.office.package import Package
from tolka.formats.office.tables import with_columns
from tolka.formats.office.xml_parts import (
    XmlPart,
    descendants,
    main_part,
    read_plain,
    relationships,
    stated_title,
)
from tolka.formats.syntax.xml_tree import Element
from tolka.formats.template import Edit, Part, Template, fill, splice

_NOTES = ("footnote", "endnote", "comment")
_WITH_PARAGRAPHS = ("header", "footer", "footnotes", "endnotes", "comments")
_LABEL = re.compile(r"[^\W\d]{3,}(?: [^\W\d]+)*")  # the words of "Chapter %1"
_EDGE_TAG = re.compile(rf"""<\w+:{RANGE_EDGE.pattern}\s(?=[^<>]*?:id=["']([^"']*))[^<>]*/>""")
_FORMAT_CHANGE = re.compile(r"""(<\w+:rPrChange\s[^<>]*?:id=["'])([^"']*)""")
_ID = re.compile(r""":id=["']([0-9]{1,10})["']""")
_EXCERPT = 40  # characters of a heading
_FIRST_NEW_ID = 1_000_000  # beyond those of other parts, as Word counts from 0


def read(package: Package, template: Template) -> dict[str, Part]:
    document = main_part(package, "document", "Word document")
    template.place = "paragraph 1"  # also for what comes before that, such as a table's title
    characters: Counter[bool] = Counter()
    related = sorted(relationships(package, document.name), key=lambda each: each.target)
    styles = Styles(next((XmlPart(package, r.target) for r in related if r.kind == "styles"), None))
    parts = {document.name: _read_part(document, template, styles, characters, "paragraph")}
    for each in () if template.title else relationships(package, ""):
        if each.kind == "core-properties":  # last, since it often comes from an older document
            template.title = stated_title(package, each.target)
    from_complex = characters[True] > characters[False]
    template.place = None
    read_graphics(package, document.name, template, parts)

    counts: Counter[str] = Counter()
    for each in related:
        if each.target in parts:
            continue
        counts[each.kind] += 1
        template.place = f"{each.kind} {counts[each.kind]}"
        if each.kind in _WITH_PARAGRAPHS:
            part = XmlPart(package, each.target)
            with template.reading_section():
                parts[each.target] = _read_part(part, template, styles, Counter(), *_NOTES)
            read_graphics(package, each.target, template, parts)
        elif each.kind in ("numbering", "styles", "stylesWithEffects"):
            template.place = each.kind
            part = XmlPart(package, each.target)
            with template.reading_section():
                edits = [*_label_edits(part, template)]
            if language := proofing_language(template.target_lang):
                edits += style_edits(part, language, from_complex)
            parts[each.target] = splice(part.source, edits)
        elif each.kind in ("aFChunk", "afChunk"):
            template.place = None
            template.warn(
                "untranslated",
                "A file that was inserted whole is left as it is. To have it translated, save the "
                "document in Word first.",
            )
    return parts


def _read_part(
    part: XmlPart, template: Template, styles: Styles, characters: Counter[bool], *counted: str
) -> Part:
    """Each element that is `counted` begins a new place, such as `footnote 2`.

    The reader's count of `characters` is added to the one given.
    """
    reader = WordReader(part.root_tag.removesuffix(part.root), template, styles)
    edits: list[Edit] = []
    number, heading = 0, ""
    for element, column in with_columns(part, *reader.ELEMENTS, tags=(*reader.TAGS, *_NOTES)):
        kind = "paragraph" if element.name == "p" else element.name
        is_separator = element.get(f"{reader.prefix}type") not in ("", "normal")
        if kind in counted and not is_separator:
            number += 1
            template.place = f"{kind} {number}"
            if kind == "paragraph":  # Word shows no such numbers, so say what to look for
                role = "table cell" if column else styles.kind_of(element.child("pPr"))
                if role in ("title", "heading"):
                    heading = _excerpt(element) or heading
                    template.place += f" ({role} {heading})" if heading else ""
                elif heading or role:
                    template.place += f" ({role or 'text'}{heading and ' under '}{heading})"
        with template.reading_cell(column):
            edits += reader.edits(element)
    characters += reader.characters
    if not edits:
        return part.source
    new = splice(part.source, edits)
    return lambda translations: _with_unique_ids(_with_starts_first(fill(new, translations)))


def _excerpt(paragraph: Element) -> str:
    text = " ".join("".join(each.text for each in descendants(paragraph, "t")).split())
    return text and f"“{text[:_EXCERPT]}{'…' * (len(text) > _EXCERPT)}”"


def _label_edits(numbering: XmlPart, template: Template) -> Iterator[Edit]:
    for level in numbering.find("lvlText"):
        for name, (start, end), _ in level.attributes():
            if name.endswith("val") and "&" not in numbering.source[start:end]:
                for label in _LABEL.finditer(numbering.source, start, end):
                    yield *label.span(), read_plain(label[0], template)


def _with_starts_first(xml: str) -> str:
    """Swap the ends of a range whose start has moved past its end, inside a link or a field."""
    first: dict[tuple[str, str], re.Match[str]] = {}  # by kind and id
    edits: list[Edit] = []
    for tag in _EDGE_TAG.finditer(xml):
        earlier = first.setdefault((tag[1], tag[3]), tag)
        if (earlier[2], tag[2]) == ("End", "Start"):
            edits += (*earlier.span(), tag[0]), (*tag.span(), earlier[0])
            first[tag[1], tag[3]] = tag
    return fill(splice(xml, edits), ())


def _with_unique_ids(xml: str) -> str:
    """Renumber tracked changes of formatting, which are repeated when a run is cut."""
    if "rPrChange" not in xml:
        return xml
    taken, seen = set(_ID.findall(xml)), set()
    unused = (id for id in map(str, count(_FIRST_NEW_ID)) if id not in taken)

    def renumbered(change: re.Match[str]) -> str:
        id = next(unused) if change[2] in seen else change[2]
        seen.add(id)
        return change[1] + id

    return _FORMAT_CHANGE.sub(renumbered, xml)
