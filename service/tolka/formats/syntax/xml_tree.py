"""XML as a tree of elements with their positions. No entity is ever expanded."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from tolka.errors import TolkaError
from tolka.formats.limits import MAX_PARAGRAPH_TOKENS, check_size
from tolka.formats.syntax.xml_tokens import NO_TAG, REST_OF_TAG, TOKEN, Doctype, check

_ATTRIBUTE = re.compile(r"""\s++([^\s=]++)\s*+=\s*+("[^"]*+"|'[^']*+')""")
_NAME = re.compile(r"[^\s/>]*+")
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
    name: str = field(init=False)  # without its prefix

    def __post_init__(self) -> None:
        self.name = _tag_name(self.open).rpartition(":")[2]

    @property
    def tag(self) -> str:
        return _tag_name(self.open)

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
        found = [each for each in self.content if isinstance(each, Element)]
        return [each for each in found if not names or each.name in names]

    def child(self, name: str) -> "Element | None":
        return next(iter(self.children(name)), None)

    def attributes(self) -> Iterator[tuple[str, tuple[int, int], str]]:
        """Each name, the span of its value in the source, and that value."""
        for match in _attributes(self.open):
            start, end = match.span(2)
            yield match[1], (self.start + start + 1, self.start + end - 1), _decode(match[2][1:-1])

    def get(self, name: str) -> str:
        if name in self.open:
            for match in _attributes(self.open):
                if match[1] == name:
                    return _decode(match[2][1:-1])
        return ""


class XmlStream:
    """A large document. Only one element at a time is made into a tree, which bounds memory."""

    def __init__(self, source: str, doctype: Doctype, name: str = "The XML") -> None:
        self.source, self._start = source, check(source, doctype, name)
        self.root_tag = _tag_name(source, self._start)  # with its prefix
        self.root = self.root_tag.rpartition(":")[2]

    def find(
        self, *names: str, tags: tuple[str, ...] = (), ends: bool = False
    ) -> Iterator[Element]:
        """The outermost elements with these names, in order, whatever their prefix.

        An element in `tags` comes as its start tag alone, and the search goes on inside it.
        With `ends`, its end tag comes too, as an element with no name.
        """
        wanted = "|".join(map(re.escape, (*names, *tags)))
        start_tag = rf"<{'/?' * ends}(?:[^\s/>:!?]++:)?({wanted})(?=[\s/>]){REST_OF_TAG}"
        pattern, position = re.compile(f"{NO_TAG}|{start_tag}", re.DOTALL), self._start
        while match := pattern.search(self.source, position):
            position = match.end()
            if match[1] in tags:
                yield Element(self.source, match[0], *match.span())
            elif match[1]:
                element = _first_element(self.source, match.start(), MAX_PARAGRAPH_TOKENS)
                position = element.end
                yield element


def parse(source: str) -> Element:
    """The first element at the top, or a nameless one if there is none."""
    return _first_element(source, check(source, "any"), len(source))


def _first_element(source: str, start: int, most_tokens: int) -> Element:
    parents, has_cdata = [top := Element(source, "<>", 0, 0)], False
    for count, match in enumerate(TOKEN.finditer(source, start)):
        raw, parent = match[0], parents[-1]
        if raw[0] != "<" and "&" not in raw:
            parent.content.append(_line_feeds(raw))
        elif raw[0] != "<":
            pieces = enumerate(_OWN_ENTITY.split(_line_feeds(raw)))
            parent.content += [
                Opaque(text) if n % 2 else _decode(text) for n, text in pieces if text
            ]
        elif raw[1] == "/":
            parent.close, parent.end = raw, match.end()
            if has_cdata:
                parent.content = _merged(parent.content)
            parents.pop()
            if parents[-1] is top:
                return parent
        elif raw[1] not in "!?":
            parent.content.append(element := Element(source, raw, *match.span()))
            if raw[-2] != "/":
                parents.append(element)
            elif parent is top:
                return element
        elif raw.startswith("<![CDATA["):
            parent.content.append(_line_feeds(raw[9:-3]))
            has_cdata = True
        else:
            parent.content.append(Opaque(raw))
        if count > most_tokens:
            check_size(count, most_tokens, "A paragraph's list of tags")
    return top


def check_root(source: str, found: str, root: str, kind: str) -> None:
    if found != root and source.strip():
        raise TolkaError(
            f"The file is not {kind}: it does not start with <{root}>.", "bad_document"
        )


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


def _tag_name(source: str, start: int = 0) -> str:
    return match[0] if (match := _NAME.match(source, start + 1)) else ""


def _attributes(tag: str) -> Iterator[re.Match[str]]:
    position = 1 + len(_tag_name(tag))
    while match := _ATTRIBUTE.match(tag, position):
        yield match
        position = match.end()


def _line_feeds(raw: str) -> str:
    return raw.replace("\r\n", "\n").replace("\r", "\n")


def _decode(raw: str) -> str:
    return _REFERENCE.sub(_character, raw)


def _character(reference: re.Match[str]) -> str:
    if reference[1] or reference[2]:
        return chr(int(reference[1], 16) if reference[1] else int(reference[2].lstrip("0")))
    return html.unescape(reference[0])
