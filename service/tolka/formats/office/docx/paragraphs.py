"""From the XML of a Word paragraph to the items that `runs` translates."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

from tolka.formats.inline.nodes import Break, Kept, Mark
from tolka.formats.office.docx.fields import (
    FieldCode,
    end_of_control,
    field_item,
    holds_value,
    is_prose_binding,
    may_hold_prose,
    with_fields,
)
from tolka.formats.office.docx.properties import (
    direction_edits,
    is_complex_run,
    is_drop_cap,
    run_format,
    value_of,
)
from tolka.formats.office.docx.styles import Styles
from tolka.formats.office.drawing import PROSE_ATTRIBUTES, attribute_edits, drawing_edits
from tolka.formats.office.language import proofing_language
from tolka.formats.office.runs import (
    Container,
    Item,
    LineBreak,
    RangeEdge,
    RunFormat,
    TextRun,
    as_xml,
    has_text,
    read_runs,
    with_code_kept,
)
from tolka.formats.office.xml_parts import descendants
from tolka.formats.syntax.xml_tree import Element
from tolka.formats.template import Edit, Part, Template, Translations, fill, join, splice

RANGE_EDGE = re.compile(r"(bookmark|perm|\w+Range)(Start|End)")

_PROSE_ATTRIBUTES = PROSE_ATTRIBUTES | {
    "hyperlink": ("tooltip",),
    "listEntry": ("val",),
    "listItem": ("displayText",),
    **dict.fromkeys(("group", "oval", "rect", "roundrect", "shape"), ("alt",)),
    "tblCaption": ("val",),
    "tblDescription": ("val",),
    "textpath": ("string",),  # a watermark
}
_CONTAINERS = frozenset({"bdo", "customXml", "dir", "hyperlink", "ins", "moveTo", "smartTag"})
_DELETED = frozenset({"del", "moveFrom"})
_STALE = frozenset({"proofErr", "lastRenderedPageBreak"})  # Word works them out again
_HYPHENS = {"noBreakHyphen": "-", "softHyphen": ""}
_NOTE_SIGN = re.compile(r"(?:annotation|comment|endnote|footnote)Ref(?:erence)?")
_FLOATING = re.compile(r"<\w+:anchor\s|position:absolute")


class WordReader:
    """For one part. `prefix` is what Word's names begin with there, nearly always `w:`."""

    ELEMENTS = ("p", "sdtPr")
    TAGS = tuple(_PROSE_ATTRIBUTES)

    def __init__(self, prefix: str, template: Template, styles: Styles) -> None:
        self.prefix = prefix
        self.characters: Counter[bool] = Counter()  # by whether their run is of a complex script
        self._template = template
        self._language = proofing_language(template.target_lang)
        self._styles = styles
        self._style = ""  # of the paragraph that is being read
        # By the paragraph's style and `rPr`, with whether it is code.
        self._formats: dict[tuple[str, str], tuple[RunFormat, bool]] = {}
        self._drop_cap: _DropCap | None = None  # for the next paragraph
        self._warned: set[str] = set()
        self._value_end = 0  # in the source, of the last content control that holds a value

    def edits(self, element: Element) -> Iterator[Edit]:
        """For all text in an element, however deep: a text box is inside a paragraph's run."""
        if element.start < self._value_end:
            return
        if element.tag == f"{self.prefix}p":
            yield from self._paragraph_edits(element)
        elif element.name == "p":
            yield from drawing_edits(element, self._template)
        elif element.name == "sdtPr" and self._keeps_value(element):  # around whole paragraphs
            self._value_end = end_of_control(element)
        elif is_prose_binding(element):
            yield element.start, element.end, ""  # or Word would fill in the old title again
        else:
            yield from self._attribute_edits(element)
            for child in element.children():
                yield from self.edits(child)

    def _attribute_edits(self, element: Element) -> Iterator[Edit]:
        return attribute_edits(element, _PROSE_ATTRIBUTES.get(element.name, ()), self._template)

    def _paragraph_edits(self, paragraph: Element) -> Iterator[Edit]:
        content = [each for each in paragraph.children() if each.name != "pPr"]
        properties, drop_cap, self._drop_cap = paragraph.child("pPr"), self._drop_cap, None
        if value_of(properties, "pStyle") == "HTMLPreformatted":  # prose from the web may have it
            self._warn("Text in the style HTML Preformatted is left as code, here and further on.")
        if not content or self._styles.is_code(properties):
            return
        first = len(self._template.passages)
        outer, self._style = self._style, value_of(properties, "pStyle")
        items = with_code_kept(self._items(content), self._template)
        self._style = outer
        if has_text(items) and self._language and self.prefix:
            yield from direction_edits(paragraph, self._language)
        span = content[0].start, content[-1].end
        runs = [item for item in items if isinstance(item, TextRun)]
        if is_drop_cap(properties) and len(runs) == 1 and has_text(runs):
            self._drop_cap = _DropCap(items, runs[0])
            yield *span, self._drop_cap.render
        elif drop_cap and len(self._template.passages) == first and drop_cap.put_before(items):
            yield *span, drop_cap.cut_from(read_runs(items, self._template))
        elif has_text(items) or len(self._template.passages) > first:
            yield *span, read_runs(items, self._template)
            style = (
                "" if self._template.title else self._styles.name_of(value_of(properties, "pStyle"))
            )
            if style == "title" or (style.startswith("heading") and not first):
                self._template.offer_title(first)

    def _warn(self, message: str) -> None:
        """Once for each part."""
        if message not in self._warned:
            self._warned.add(message)
            self._template.warn("untranslated", message)

    def _keeps_value(self, control: Element) -> bool:
        if holds_value(control) and may_hold_prose(control):
            message = "A content control is left as it is, since Word fills it in from stored data."
            self._template.warn("untranslated", message)
        return holds_value(control)

    def _items(self, content: list[Element]) -> list[Item]:
        pieces: list[Item | FieldCode] = []
        for element in content:
            last = pieces[-1] if pieces else None
            if isinstance(last, RangeEdge) and element.child("commentReference"):
                pieces[-1] = RangeEdge(join([last.part, element.raw]), last.id, last.is_start)
            elif element.tag == f"{self.prefix}r":
                pieces += self._run_pieces(element)
            elif element.name not in _STALE:
                pieces.append(self._item(element))
        return list(self._with_hidden_apart(with_fields(pieces, self._warn)))

    def _with_hidden_apart(self, items: list[Item]) -> Iterator[Item]:
        """Hidden text is translated apart, or visible words could be placed in it."""
        for is_hidden, group in groupby(items, _is_hidden):
            stretch = list(group)
            yield from [Mark(read_runs(stretch, self._template))] if is_hidden else stretch

    def _item(self, element: Element) -> Item:
        """For a paragraph's child that is no run."""
        name, w = element.name, self.prefix
        if edge := RANGE_EDGE.fullmatch(name):
            return RangeEdge(element.raw, edge[1] + element.get(f"{w}id"), edge[2] == "Start")
        if name in _DELETED:
            codes = [each.get(f"{w}fldCharType") for each in descendants(element, "fldChar")]
            is_whole = codes.count("begin") == codes.count("end")
            return Mark(element.raw) if is_whole else Break(element.raw)
        if name == "fldSimple":
            result = self._items(element.children())
            instruction = element.get(f"{w}instr")
            return field_item(instruction, element.open, result, element.close, self._warn)
        if name in _CONTAINERS:
            content = [each for each in element.children() if not each.name.endswith("Pr")]
            return self._container(element, content)
        if name == "sdt":
            holder = element.child("sdtContent")
            if holder and not any(map(self._keeps_value, element.children("sdtPr"))):
                return self._container(element, holder.children())
            return Kept(element.raw)
        return Kept(self._within(element))  # such as an equation

    def _container(self, element: Element, content: list[Element]) -> Item:
        if not content:
            return Mark(element.raw)
        edits = list(self._attribute_edits(element))
        edits += (edit for each in element.children("sdtPr") for edit in self.edits(each))
        opening = _edited(element.source, element.start, content[0].start, edits)
        closing = element.source[content[-1].end : element.end]
        needs_words = element.name in ("hyperlink", "sdt")
        return Container(opening, self._items(content), closing, needs_words)

    def _run_pieces(self, run: Element) -> Iterator[Item | FieldCode]:
        """A run may hold several things. Each is written as a run of its own."""
        children, w = run.children(), self.prefix
        properties = children.pop(0) if children and children[0].name == "rPr" else None
        source = properties.raw if properties else ""
        if (key := (self._style, source)) not in self._formats:
            is_fixed = self._styles.is_fixed_width(properties, self._style)
            format = replace(run_format(w, properties, self._language), is_fixed_width=is_fixed)
            self._formats[key] = format, self._styles.is_code(properties)
        format, is_kept = self._formats[key]
        opening = run.open + source
        self._template.count_copies(opening, len(children[1:]))
        if len(children) > 1 and "customMarkFollows" in children[0].open:  # a note's own sign
            yield Mark(run.raw)
            return
        for child in children:
            name = child.name
            if name == "t" and not is_kept:
                self.characters[is_complex_run(properties)] += len(child.text)
                yield from [TextRun(child.text.replace("\n", " "), format)] if child.text else ()
            elif name not in _STALE:
                yield self._piece(child, opening, run.close, format)

    def _piece(
        self, child: Element, opening: str, closing: str, format: RunFormat
    ) -> Item | FieldCode:
        name, xml = child.name, opening + child.raw + closing
        if name == "ruby":  # a translation drops the reading, which fits only the source
            base = (t for each in child.children("rubyBase") for t in descendants(each, "t"))
            return TextRun("".join(each.text for each in base), format, xml)
        if name == "instrText":
            return FieldCode("instruction", xml, child.text)
        if name in _HYPHENS:
            return TextRun(_HYPHENS[name], format, xml)
        if name in ("br", "cr") and child.get(f"{self.prefix}type") in ("", "textWrapping"):
            return LineBreak(xml)
        if name in ("br", "tab", "ptab"):
            return Break(xml)
        part = join([opening, self._within(child), closing])
        if name == "fldChar":
            return FieldCode(child.get(f"{self.prefix}fldCharType"), part)
        return Mark(part) if _NOTE_SIGN.fullmatch(name) or _FLOATING.search(xml) else Kept(part)

    def _within(self, element: Element) -> Part:
        return _edited(element.source, element.start, element.end, list(self.edits(element)))


class _DropCap:
    """The large first letter of a paragraph, which Word keeps in a paragraph of its own.

    It is translated with the next paragraph, and cut off that translation again.
    """

    def __init__(self, items: list[Item], run: TextRun) -> None:
        self._items = items
        self._run = run
        letters = rf"(?:&\w+;|[^<]){{1,{len(run.text)}}}"
        self._first_letters = re.compile(rf'(?<=:t xml:space="preserve">){letters}')
        self._paragraph: Part = ""

    def put_before(self, items: list[Item]) -> bool:
        """Adds its letter to the items of the next paragraph, if those begin with text."""
        for index, item in enumerate(items):
            if isinstance(item, TextRun) and not item.xml:
                items[index] = replace(item, text=self._run.text + item.text)
                return True
            if not isinstance(item, RangeEdge):
                break
        return False

    def cut_from(self, paragraph: Part) -> Part:
        self._paragraph = paragraph
        return lambda translations: self._first_letters.sub("", fill(paragraph, translations), 1)

    def render(self, translations: Translations) -> str:
        run = self._run
        if letters := self._first_letters.search(fill(self._paragraph, translations)):
            run = replace(run, xml=run.format.open + letters[0] + run.format.close)
        items = (run if each is self._run else each for each in self._items)
        return fill(as_xml(items), translations)


def _is_hidden(item: Item) -> bool:
    return isinstance(item, TextRun) and item.format.is_hidden


def _edited(source: str, start: int, end: int, edits: list[Edit]) -> Part:
    return splice(source[start:end], ((a - start, b - start, part) for a, b, part in edits))
