"""Paragraphs, wherever they stand. Their nested spans are read as a flat list of runs."""

import re
from collections.abc import Iterator

from tolka.formats.inline.nodes import Break, Kept, Mark
from tolka.formats.office.code import is_code_style
from tolka.formats.office.drawing import attribute_edits
from tolka.formats.office.opendocument.styles import Styles
from tolka.formats.office.runs import (
    Container,
    Item,
    LineBreak,
    RangeEdge,
    RunFormat,
    TextRun,
    read_runs,
    with_code_kept,
)
from tolka.formats.office.xml_parts import XmlPart, read_plain
from tolka.formats.syntax.xml_tree import Element, Opaque
from tolka.formats.template import Edit, Part, Template, join, splice
from tolka.text.words import has_letters

_PARAGRAPHS = ("text:p", "text:h")
_PLAIN_TEXTS = (
    *("svg:title", "svg:desc", "text:index-title-template"),
    *("text:bookmark-ref", "text:reference-ref", "text:sequence-ref", "text:chapter"),
    *("text:placeholder", "text:text-input"),
    *("presentation:header-decl", "presentation:footer-decl"),
    *("text:note-continuation-notice-forward", "text:note-continuation-notice-backward"),
)
_LABELS = {  # the attribute that a reader sees, or that an index is made from
    **dict.fromkeys(("form:button", "form:checkbox", "form:fixed-text", "form:radio"), "label"),
    **dict.fromkeys(("text:alphabetical-index-mark", "text:toc-mark"), "string-value"),
    **dict.fromkeys(("text:list-level-style-number", "text:outline-level-style"), "num-prefix"),
}
# Fields that show words which are stored elsewhere, from where the editor fills them in again.
_STORED_PROSE = (
    *("text:title", "text:subject", "text:description", "text:keywords", "text:user-defined"),
    *("text:conditional-text", "text:hidden-text", "text:drop-down", "text:user-field-get"),
)
_DELETED_TEXT = "text:tracked-changes"
_CONTAINERS = ("text:a", "text:meta", "text:ruby", "text:ruby-base", "loext:content-control")
_MARKS = re.compile(
    r"text:(?:note|bookmark|change|soft-page-break|ruby-text|.*-mark)|office:annotation"
)
_RANGE_EDGE = re.compile(
    r"(text:(?:bookmark|change|.*-mark)|office:annotation)(-start|-end|(?<=n))"
)
_RANGE_IDS = ("text:name", "text:change-id", "text:id", "office:name")
_SPACES = re.compile(r"[ \t\r\n]+")
_RAISED = re.compile(r"text-position=(?!0%)")


class TextReader:
    def __init__(self, styles: Styles, template: Template, place: str) -> None:
        """Without a `place`, warnings name a paragraph or a slide by its number."""
        self._styles = styles
        self._template = template
        self._place = place
        self._paragraphs = self._slides = 0  # so far
        self._depth = 0  # of paragraphs: a note or a frame has the place of the one that holds it
        self._after_space = True  # white space there is not shown

    def read(self, part: XmlPart) -> Iterator[Edit]:
        wanted = (*_PARAGRAPHS, *_PLAIN_TEXTS, *_LABELS, _DELETED_TEXT, "table:table-cell")
        template, section, frame = self._template, self._template.hints.section, ""
        for element in part.find(
            *(tag.partition(":")[2] for tag in wanted), tags=("page", "frame")
        ):
            if element.tag == "draw:page":
                self._slides, section = self._slides + 1, next(template.sections)
            elif element.name == "frame":
                frame = element.get("presentation:class")
            template.place, first = self._where(), len(template.passages)
            with template.reading_section(section=section):
                edits = list(self._edits(element))
                if not (template.title or self._place) and self._is_title(element, frame, first):
                    template.offer_title(first)
            yield from edits

    def _is_title(self, element: Element, frame: str, passages_before: int) -> bool:
        if self._slides:
            return self._slides == 1 and frame == "title" and element.tag in _PARAGRAPHS
        opens = element.tag == "text:h" and not passages_before
        return opens or self._styles.name_of(element) == "Title"

    def _where(self) -> str:
        number = f"slide {self._slides}" if self._slides else f"paragraph {self._paragraphs + 1}"
        return self._place or number

    def _edits(self, element: Element) -> Iterator[Edit]:
        tag, first = element.tag, len(self._template.passages)
        if tag in _PARAGRAPHS:
            yield *element.inner_span, self._read_paragraph(element)
        elif tag in _PLAIN_TEXTS:
            if self._place != "chart":  # which keeps its data's addresses in descriptions
                new = read_plain(element.text, self._template)
                yield (
                    *element.inner_span,
                    self._template.unless_unchanged(first, element.inner, new),
                )
        elif tag in _LABELS:
            yield from attribute_edits(element, (_LABELS[tag],), self._template)
        elif tag != _DELETED_TEXT and not _holds_value(element):
            for child in element.children():
                yield from self._edits(child)

    def _read_paragraph(self, paragraph: Element) -> Part:
        first, outer = len(self._template.passages), self._after_space
        self._template.place = self._where()
        self._after_space, self._depth = True, self._depth + 1
        is_code = is_code_style(self._styles.name_of(paragraph))
        items = [] if is_code else list(self._items(paragraph, paragraph, ()))
        items = with_code_kept(items, self._template)
        self._after_space, self._depth = outer, self._depth - 1
        self._paragraphs += not self._depth
        new = read_runs(items, self._template)
        return self._template.unless_unchanged(first, paragraph.inner, new)

    def _items(
        self, paragraph: Element, parent: Element, spans: tuple[Element, ...]
    ) -> Iterator[Item]:
        appearance = self._styles.appearance(spans)
        opening, closing = "".join(s.open for s in spans), "".join(s.close for s in spans[::-1])
        is_raised = bool(_RAISED.search(appearance))
        is_fixed = self._styles.is_fixed_width((paragraph, *spans))
        format = RunFormat(opening, closing, appearance, is_raised, is_fixed_width=is_fixed)
        for each in parent.content:
            if isinstance(each, str):
                text = _SPACES.sub(" ", each).removeprefix(" " * self._after_space)
                if text:
                    self._after_space = text.endswith(" ")
                    yield TextRun(text, format)
            elif isinstance(each, Opaque):
                yield Mark(each.raw)
            elif each.tag == "text:span" and is_code_style(self._styles.name_of(each)):
                self._after_space = False
                yield Kept(opening + each.raw + closing)
            elif each.tag == "text:span":
                yield from self._items(paragraph, each, (*spans, each))
            elif each.tag in _CONTAINERS and each.close:
                yield Container(each.open, list(self._items(paragraph, each, spans)), each.close)
            elif each.tag == "text:s":
                yield from self._spaces(each, format)
            else:
                yield self._object(each, format)

    def _spaces(self, element: Element, format: RunFormat) -> Iterator[Item]:
        """One or two part words, and more lay out a line."""
        count, after_space = element.get("text:c") or "1", self._after_space
        if count not in ("1", "2"):
            yield Break(format.open + element.raw + format.close)
        elif after_space:
            yield Mark(format.open + element.raw + format.close)
        else:
            yield TextRun(" ", format)
            yield from [Mark(f"{format.open}<text:s/>{format.close}")] * (count == "2")
        self._after_space = False

    def _object(self, element: Element, format: RunFormat) -> Item:
        """Anything else is kept whole, apart from the paragraphs and alt texts inside it."""
        offset, tag = element.start, element.tag
        if tag in _STORED_PROSE and has_letters(element.text):
            self._template.warn(
                "untranslated", f"The field “{element.text[:60]}” is left as it is."
            )
        edits = [(start - offset, end - offset, new) for start, end, new in self._edits(element)]
        part = splice(element.raw, edits)
        edge = _RANGE_EDGE.fullmatch(tag)
        if edge and (name := "".join(map(element.get, _RANGE_IDS))):
            return RangeEdge(part, f"{edge[1]} {name}", edge[2] != "-end")
        part = join([format.open, part, format.close])
        is_floating = element.get("text:anchor-type") not in ("", "as-char")
        if is_floating or _MARKS.fullmatch(tag):
            return Mark(part)
        self._after_space = False
        if tag == "text:line-break":
            return LineBreak(format.open + element.raw + format.close)
        return Break(part) if tag in ("text:tab", "text:number") else Kept(part)


def _holds_value(cell: Element) -> bool:
    """A number, a date or a formula's result, whose text the editor writes."""
    kind = cell.get("office:value-type")
    return cell.name == "table-cell" and bool(
        cell.get("table:formula") or kind not in ("", "string")
    )
