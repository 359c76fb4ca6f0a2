"""Word's fields: an instruction, such as `PAGE`, and the result that it last gave.

In a paragraph's runs, a field is: begin, the instruction, separate, the result, end. Fields nest,
and one may go on over many paragraphs, as a table of contents does.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from tolka.formats.inline.nodes import Break, Kept, Mark
from tolka.formats.limits import check_depth
from tolka.formats.markup.tags import name_set
from tolka.formats.office.runs import Container, Item, as_xml, has_text
from tolka.formats.template import Part, join

# The result of these is prose: a link's words, or a copy of text that is translated too.
_PROSE = frozenset({"FORMTEXT", "HYPERLINK", "INDEX", "REF", "STYLEREF", "TOC"})
# These show words that are stored elsewhere, from where Word would fill them in again.
_STORED_PROSE = name_set("""
    AUTOTEXT AUTOTEXTLIST COMMENTS DOCPROPERTY DOCVARIABLE FILLIN IF INCLUDETEXT INFO KEYWORDS LINK
    QUOTE SUBJECT TITLE
""")
_PROSE_IN_INSTRUCTION = name_set("GOTOBUTTON MACROBUTTON TA TC XE")  # buttons, and index entries

Warn = Callable[[str], None]


@dataclass(frozen=True)
class FieldCode:
    """A run that steers a field."""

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
            items[ended.start :] = [_whole(ended, items, piece.xml, warn)]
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


def _whole(ended: _OpenField, items: Sequence[Item], closing: Part, warn: Warn) -> Item:
    instruction, code = "".join(ended.instruction), as_xml(items[ended.start : ended.result])
    result = None if ended.result is None else items[ended.result :]
    return field_item(instruction, code, result, closing, warn)
