"""JSON as a tree of values with their positions."""

import json
import re
from dataclasses import dataclass, field

from tolka.errors import TolkaError
from tolka.formats.limits import check_depth

_TOKEN = re.compile(
    r'(?P<string>"(?:[^"\\]++|\\.?)*+"?)(?P<colon>\s*+:)?|[\[\]{}]|[^\s\[\]{},"]++', re.DOTALL
)


@dataclass(slots=True)
class Value:
    sign: str  # its first character, which tells its type
    start: int
    end: int
    key: str = ""  # in an object
    key_span: tuple[int, int] = (0, 0)  # with the quotes
    text: str | None = None  # if it is a string
    children: list["Value"] = field(default_factory=list)

    @property
    def member_span(self) -> tuple[int, int]:
        return self.key_span[0], self.end

    def get(self, key: str) -> "Value | None":
        return next((child for child in reversed(self.children) if child.key == key), None)


def parse(source: str) -> Value:
    _check(source)
    parents = [Value("[", 0, 0)]
    key, key_span = "", (0, 0)
    for token in _TOKEN.finditer(source):
        text = json.loads(token["string"]) if token["string"] else None
        if token["colon"]:
            key, key_span = str(text), token.span("string")
        elif token[0] in "]}":
            parents.pop().end = token.end()
        else:
            value = Value(token[0][0], *token.span(), key, key_span, text)
            parents[-1].children.append(value)
            key, key_span = "", (0, 0)
            if token[0] in "[{":
                parents.append(value)
    return parents[0].children[0]


def _check(source: str) -> None:
    depth = 0
    for token in _TOKEN.finditer(source):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        check_depth(depth)
    try:
        json.loads(source, parse_int=str)
    except json.JSONDecodeError as error:
        raise TolkaError(
            f"The JSON is not valid at line {error.lineno}, column {error.colno}: {error.msg}.",
            "bad_document",
        ) from None
