"""JSON locale files. Strings that are values are translated where they stand."""

import json
import re

from tolka.errors import TolkaError
from tolka.formats.limits import check_depth
from tolka.formats.locales import message
from tolka.formats.template import Part, Template, fill, splice

_TOKEN = re.compile(r'(?P<string>"(?:[^"\\]++|\\.?)*+"?)(?P<colon>\s*+:)?|[\[\]{}]', re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")


def read(source: str, template: Template) -> Part:
    values = []
    depth = 0
    for token in _TOKEN.finditer(source):
        if not token["string"]:
            depth += 1 if token[0] in "[{" else -1
            check_depth(depth)
        elif not token["colon"]:
            values.append(token)
    try:
        json.loads(source, parse_int=str)
    except json.JSONDecodeError as error:
        raise TolkaError(
            f"The JSON is not valid at line {error.lineno}, column {error.colno}: {error.msg}.",
            "bad_document",
        ) from None
    in_ascii = source.isascii() and "\\u" in source  # it was written so on purpose
    return splice(source, [(*v.span(), _read_value(v[0], in_ascii, template)) for v in values])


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
