"""What running text is made of."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from tolka.formats.document import Place, place_after
from tolka.formats.template import Part, join
from tolka.text.words import OBJECT, has_letters


@dataclass(frozen=True)
class Text:
    raw: str  # as the source spells it
    plain: str  # as a reader sees it
    place: Place = None  # needed only where one flow spans several


@dataclass(frozen=True)
class Fold(Text):
    """A line break that only wraps the source, and reads as a space."""

    plain: str = " "


@dataclass(frozen=True)
class Kept:
    """Plays a part in the sentence, but is not translated: code, an image, a variable."""

    part: Part


@dataclass(frozen=True)
class Mark:
    """Hidden from the model, and put back beside the same word: a comment, an unpaired tag."""

    part: Part


@dataclass(frozen=True)
class Break:
    """No sentence goes on across it."""

    part: Part


@dataclass(frozen=True)
class Element:
    name: str
    open: Part
    children: Sequence["Node"]
    close: Part

    @cached_property
    def plain(self) -> str:
        return plain(self.children)

    @cached_property
    def is_block(self) -> bool:
        return any(
            isinstance(child, Break) or (isinstance(child, Element) and child.is_block)
            for child in self.children
        )


Node = Text | Kept | Mark | Break | Element


def plain(nodes: Iterable[Node]) -> str:
    """What the model would see."""
    return "".join(
        node.plain if isinstance(node, Text | Element) else OBJECT * isinstance(node, Kept)
        for node in nodes
    )


def has_words(node: Node) -> bool:
    return isinstance(node, Text | Element) and has_letters(node.plain)


def verbatim(nodes: Iterable[Node]) -> Part:
    """The source of these nodes. Only attributes may still be translated."""
    parts: list[Part] = []
    for node in nodes:
        if isinstance(node, Element):
            parts += node.open, verbatim(node.children), node.close
        else:
            parts.append(node.raw if isinstance(node, Text) else node.part)
    return join(parts)


def literal(raw: str, place: Place = None) -> list[Node]:
    """Text with nothing to decode. White space at its edges is apart, to stay out of passages."""
    start, end = len(raw) - len(raw.lstrip()), len(raw.rstrip())
    pieces = (raw[:start], raw[start:end], raw[max(start, end) :])
    return [Text(piece, piece, place) for piece in pieces if piece]


def split_text(
    source: str, markup: re.Pattern[str], read: Callable[[re.Match[str]], Node], place: Place = None
) -> list[Node]:
    """A node for each match, and literal text between."""
    nodes: list[Node] = []
    done = 0
    for match in markup.finditer(source):
        nodes += *literal(source[done : match.start()], place), read(match)
        done, place = match.end(), place_after(place, match[0])
    return nodes + literal(source[done:], place)
