"""JSON locale files. Strings that are values are translated where they stand."""

import json
import re
from collections.abc import Iterator

from tolka.errors import TolkaError
from tolka.formats.limits import check_depth
from tolka.formats.locales import message
from tolka.formats.template import Part, Template, fill, splice

_TOKEN = re.compile(r'(?P<string>"(?:[^"\\]++|\\.?)*+"?)(?P<colon>\s*+:)?|[\[\]{},]', re.DOTALL)
_LONGEST_PATH = 200  # characters; every value below a key repeats it
_SURROGATE = re.compile("[\ud800-\udfff]")


def read(source: str, template: Template) -> Part:
    _check(source)
    in_ascii = source.isascii() and "\\u" in source  # it was written so on purpose
    edits = []
    for path, value in _values(source):
        template.place = path or "line 1"
        edits.append((*value.span(), _read_value(value[0], in_ascii, template)))
    return splice(source, edits)


def strings(source: str) -> Iterator[tuple[str, str]]:
    """Each value that is text, with its path."""
    _check(source)
    values = ((path, json.loads(value[0])) for path, value in _values(source))
    return ((path, text) for path, text in values if not _SURROGATE.search(text))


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


def _values(source: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Each string of valid JSON that is no key, with its path, such as `menu.items[2].title`."""
    path = ""
    parents: list[str] = []  # the path of each open object or array
    indexes: list[int | None] = []  # and the array's current index
    for token in _TOKEN.finditer(source):
        if token["colon"]:
            key = json.loads(token["string"])
            key = key if key.isprintable() else token["string"][1:-1]  # with its escapes
            path = f"{parents[-1]}.{key}" if parents[-1] else key
        elif token["string"]:
            yield path, token
        elif token[0] in "]}":
            del parents[-1], indexes[-1]
        else:
            if token[0] != ",":
                parents.append(path)
                indexes.append(-1 if token[0] == "[" else None)
            if indexes[-1] is not None:
                indexes[-1] += 1
                path = f"{parents[-1]}[{indexes[-1]}]"
        if len(path) > _LONGEST_PATH:
            path = "…" + path[1 - _LONGEST_PATH :]


def _read_value(raw: str, in_ascii: bool, template: Template) -> Part:
    value = json.loads(raw)
    if _SURROGATE.search(value):
        template.warn("untranslated", f"{raw[:60]} holds half of a character.")
        return raw
    first = len(template.passages)
    text = message.read(value, template)
    return template.unless_unchanged(
        first, raw, lambda translations: json.dumps(fill(text, translations), ensure_ascii=in_ascii)
    )
