"""XML as a tree of elements with their positions. No entity is ever expanded."""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from tolka.errors import TolkaError
from tolka.formats.markup.xml import tokenize

_ATTRIBUTE = re.compile(r"""\s++([^\s=]++)\s*+=\s*+("[^"]*+"|'[^']*+')""")
_END_OF_NAME = re.compile(r"[\s/>]")
_REFERENCE = re.compile(r"&(?:#x([0-9a-fA-F]++)|#([0-9]++)|amp|lt|gt|quot|apos);")
_OWN_ENTITY = re.compile(r"(&(?!#|(?:amp|lt|gt|quot|apos);)[^;]++;)")


@dataclass(frozen=True, slots=True)
class Opaque:
    """A comment, an instruction, or a reference to an entity that the file defines."""

    raw: str


@dataclass(slots=True)
class Element:
    source: str = field(repr=False)  # of the whole document
    open: str  # the start tag
    start: int
    end: int
    close: str = ""  # the end tag, unless it is empty
    content: list["Element | Opaque | str"] = field(default_factory=list)  # text is decoded

    @property
    def tag(self) -> str:
        return _tag_name(self.open)

    @property
    def name(self) -> str:
        """Without its prefix."""
        return self.tag.rpartition(":")[2]

    @property
    def prefix(self) -> str:
        """With its colon."""
        return self.tag.removesuffix(self.name)

    @property
    def raw(self) -> str:
        return self.source[self.start : self.end]

    @property
    def open_span(self) -> tuple[int, int]:
        return self.start, self.start + len(self.open)

    @property
    def inner_span(self) -> tuple[int, int]:
        return self.start + len(self.open), self.end - len(self.close)

    @property
    def inner(self) -> str:
        return self.source[slice(*self.inner_span)]

    @property
    def text(self) -> str:
        return "".join(each for each in self.content if isinstance(each, str))

    def children(self, *names: str) -> list["Element"]:
        found = (each for each in self.content if isinstance(each, Element))
        return [each for each in found if not names or each.name in names]

    def child(self, name: str) -> "Element | None":
        return next(iter(self.children(name)), None)

    def attributes(self) -> Iterator[tuple[str, tuple[int, int], str]]:
        """Each name, the span of its value in the source, and that value."""
        for match in _attributes(self.open):
            start, end = match.span(2)
            yield match[1], (self.start + start + 1, self.start + end - 1), _decode(match[2][1:-1])

    def get(self, name: str) -> str:
        found = (match for match in _attributes(self.open) if match[1] == name)
        return next((_decode(match[2][1:-1]) for match in found), "")


def parse(source: str) -> Element:
    """The first element at the top, or a nameless one if there is none."""
    prolog, tokens = tokenize(source)
    return build_tree(source, tokens, len(prolog))


def build_tree(source: str, tokens: Iterable[str], position: int) -> Element:
    """The first element among tokens that lie end to end in the source, from `position` on."""
    parents = [Element(source, "<>", 0, 0)]
    for raw in tokens:
        start, position = position, position + len(raw)
        content = parents[-1].content
        if raw.startswith("</"):
            parents[-1].close, parents[-1].end = raw, position
            parents[-1].content = _merged(content)
            parents.pop()
        elif raw.startswith("<![CDATA["):
            content.append(_line_feeds(raw[9:-3]))
        elif raw.startswith(("<!", "<?")):
            content.append(Opaque(raw))
        elif raw.startswith("<"):
            content.append(element := Element(source, raw, start, position))
            parents += [] if raw.endswith("/>") else [element]
        else:
            pieces = enumerate(_OWN_ENTITY.split(_line_feeds(raw)))
            content += [Opaque(text) if n % 2 else _decode(text) for n, text in pieces if text]
    return next(iter(parents[0].children()), parents[0])


def parse_as(source: str, root: str, kind: str) -> Element:
    found = parse(source)
    if found.name != root and source.strip():
        raise TolkaError(
            f"The file is not {kind}: it does not start with <{root}>.", "bad_document"
        )
    return found


def with_attribute(tag: str, name: str, value: str) -> str:
    """The start tag, with this attribute changed or added."""
    for match in _attributes(tag):
        if match[1] == name:
            return tag[: match.start(2) + 1] + html.escape(value) + tag[match.end(2) - 1 :]
    end = len(tag.rstrip("/> \t\r\n"))
    return f'{tag[:end]} {name}="{html.escape(value)}"{tag[end:]}'


def _merged(content: list[Element | Opaque | str]) -> list[Element | Opaque | str]:
    """With text and the CDATA beside it as one."""
    pieces: list[Element | Opaque | str] = []
    for is_text, group in groupby(content, lambda each: isinstance(each, str)):
        run = list(group)
        pieces += ["".join(map(str, run))] if is_text else run
    return pieces


def _tag_name(tag: str) -> str:
    return _END_OF_NAME.split(tag, 1)[0][1:]


def _attributes(tag: str) -> Iterator[re.Match[str]]:
    position = 1 + len(_tag_name(tag))
    while match := _ATTRIBUTE.match(tag, position):
        yield match
        position = match.end()


def _line_feeds(raw: str) -> str:
    return raw.replace("\r\n", "\n").replace("\r", "\n")


def _decode(raw: str) -> str:
    def character(match: re.Match[str]) -> str:
        if match[1] or match[2]:
            return chr(int(match[1], 16) if match[1] else int(match[2].lstrip("0")))
        return html.unescape(match[0])

    return _REFERENCE.sub(character, raw)
