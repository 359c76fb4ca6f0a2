"""What Word fills in by itself: fields and content controls.

A field is an instruction, such as `PAGE`, and its last result. In a paragraph's runs it is: begin,
the instruction, separate, the result, end. Fields nest, and a table of contents spans paragraphs.
A content control (`sdt`) may be *bound* to data, from which Word fills it in on opening.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from tolka.formats.inline.nodes import Break, Kept, Mark
from tolka.formats.limits import check_depth
from tolka.formats.markup.tags import name_set
from tolka.formats.office.runs import Container, Item, as_xml, has_text
from tolka.formats.syntax.xml_tree import Element
from tolka.formats.template import Part, join

# The result of these is prose: a link's words, or a copy of text that is translated too.
_PROSE = frozenset({"FORMTEXT", "HYPERLINK", "INDEX", "REF", "STYLEREF", "TOC"})
# These show words that are stored elsewhere, from where Word would fill them in again.
_STORED_PROSE = name_set("""
    AUTOTEXT AUTOTEXTLIST COMMENTS DOCPROPERTY DOCVARIABLE FILLIN IF INCLUDETEXT INFO KEYWORDS LINK
    QUOTE SUBJECT TITLE
""")
_PROSE_IN_INSTRUCTION = name_set("GOTOBUTTON MACROBUTTON TA TC XE")  # buttons, and index entries
_CONTROLS_WITH_VALUES = ("checkbox", "citation", "date", "equation", "picture")
_CONTROL_END = re.compile(r"</(?:\w++:)?sdt\s*+>")
_PROSE_PROPERTY = re.compile(r":(?:title|subject|description|category|Abstract)\b")

Warn = Callable[[str], None]


@dataclass(frozen=True)
class FieldCode:
    """A run that holds a field's instruction or one of its delimiters."""

    kind: str  # begin, instruction, separate or end
    xml: Part
    instruction: str = ""


@dataclass
class _OpenField:
    start: int  # in the list of items
    result: int | None = None
    instruction: list[str] = field(default_factory=list)


def field_item(
    instruction: str, opening: Part, result: Sequence[Item] | None, closing: Part, warn: Warn
) -> Item:
    name = next(iter(instruction.upper().split()), "")
    if name in _PROSE_IN_INSTRUCTION or (name in _STORED_PROSE and has_text(result or ())):
        warn(f"The words of {name} fields are left as they are, here and further on.")
    if result is None:  # it shows no text, like an entry for the index
        return Mark(join([opening, closing]))
    if name in _PROSE and has_text(result):
        return Container(opening, result, closing)
    return Kept(join([opening, as_xml(result), closing]))


def with_fields(pieces: Iterable[Item | FieldCode], warn: Warn) -> list[Item]:
    """Each field becomes one item. The codes of one that is only partly here stay in place."""
    items: list[Item] = []
    fields: list[_OpenField] = []
    for piece in pieces:
        if not isinstance(piece, FieldCode):
            items.append(piece)
        elif piece.kind == "end" and fields:
            ended = fields.pop()
            code = as_xml(items[ended.start : ended.result])
            result = None if ended.result is None else items[ended.result :]
            instruction = "".join(ended.instruction)
            items[ended.start :] = [field_item(instruction, code, result, piece.xml, warn)]
        else:
            items.append(Break(piece.xml))
            if piece.kind == "begin":
                fields.append(_OpenField(len(items) - 1))
                check_depth(len(fields))
            elif fields and piece.kind == "separate":
                fields[-1].result = len(items)
            elif fields:
                fields[-1].instruction.append(piece.instruction)
    return items


def is_prose_binding(element: Element) -> bool:
    """Whether it binds a control to prose, such as the document's title."""
    return element.name == "dataBinding" and bool(_PROSE_PROPERTY.search(element.open))


def holds_value(properties: Element) -> bool:
    """Whether Word fills the control in by itself, as with a date or the author's name."""
    if properties.children("showingPlcHdr", "repeatingSection"):
        return False
    is_bound = any(not is_prose_binding(each) for each in properties.children("dataBinding"))
    return is_bound or bool(properties.children(*_CONTROLS_WITH_VALUES))


def end_of_control(properties: Element) -> int:
    """An offset in the source. A control may hold a whole document, so no tree is built."""
    end = _CONTROL_END.search(properties.source, properties.end)
    return end.end() if end else len(properties.source)


def may_hold_prose(properties: Element) -> bool:
    """Of a control with a value: whether that is free text, and no property such as the author."""
    bindings = properties.children("dataBinding")
    is_own_data = any("Properties" not in each.open for each in bindings)
    return is_own_data and not properties.children(*_CONTROLS_WITH_VALUES)
