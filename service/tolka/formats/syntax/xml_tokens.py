"""Checks that XML is well-formed, and cuts it into tokens. No entity is expanded or fetched."""

import re
from typing import Literal
from xml.parsers import expat

from tolka.errors import TolkaError
from tolka.formats.limits import check_depth

# Which DOCTYPE a source may have: none, one that declares no entity or attribute itself, or any.
Doctype = Literal["none", "external", "any"]

# These rely on the source being well-formed. A token is a text, a tag, a comment or the like.
NO_TAG = r"<!--.*?-->|<!\[CDATA\[.*?\]\]>|<\?.*?\?>"
REST_OF_TAG = r"""(?:[^>"']++|"[^"]*+"|'[^']*+')*+>"""
TOKEN = re.compile(rf"[^<]++|{NO_TAG}|<{REST_OF_TAG}", re.DOTALL)

_PROLOG = re.compile(r"([\ufeff \t\r\n]*+)(?:\s++|<\?.*?\?>|<!--.*?-->)*+", re.DOTALL)
_ENTITY = re.compile(r"&(?!#)(?=[^\s&<;]++;)")
_CHUNK = 1 << 20  # characters that are encoded at once


def check(source: str, doctype: Doctype, name: str = "The XML") -> int:
    """Returns where the content starts, after the declaration and the DOCTYPE.

    Under "any", a source without a DOCTYPE may be a fragment, with several roots or bare text.
    """
    text, lead, start, opening = source, 0, 0, ""
    if doctype == "any" and (prolog := _PROLOG.match(source)):
        lead, start = prolog.end(1), prolog.end()
        if source.startswith("<!DOCTYPE", start):
            text = _ENTITY.sub("_", source[lead:])  # so the parser has no reference to expand
        else:
            opening = "<fragment>"
            text = f"{source[lead:start]}{opening}{source[start:]}</fragment>"
    root, depth = -1, -bool(opening)

    def in_source(byte: int) -> int:
        before = text[:byte].encode(errors="surrogatepass")[:byte] if byte > 0 else b""
        offset = lead + len(before.decode(errors="replace"))
        return offset - len(opening) if offset > start else offset

    def on_start(tag: str, attributes: object) -> None:
        nonlocal root, depth
        if root < 0:
            root = in_source(parser.CurrentByteIndex)
        check_depth(depth := depth + 1)

    def on_end(tag: str) -> None:
        nonlocal depth
        depth -= 1

    def on_doctype(*_: object) -> None:
        raise TolkaError(f"{name} has a DOCTYPE, which documents do not use.", "bad_document")

    def on_declaration(*_: object) -> None:
        message = "The file declares XML entities or attributes. Export it without a DTD."
        raise TolkaError(message, "bad_document")

    def on_unknown_entity(*_: object) -> None:
        raise _broken(source, name, in_source(parser.CurrentByteIndex), "undefined entity")

    parser = expat.ParserCreate("utf-8")
    parser.specified_attributes = True  # a DTD's defaults could be many for each element
    parser.StartElementHandler, parser.EndElementHandler = on_start, on_end
    if doctype == "none":
        parser.StartDoctypeDeclHandler = on_doctype
    elif doctype == "external":
        parser.EntityDeclHandler = parser.AttlistDeclHandler = on_declaration
        parser.SkippedEntityHandler = on_unknown_entity
    try:
        for position in range(0, len(text), _CHUNK):
            parser.Parse(text[position : position + _CHUNK].encode(errors="surrogatepass"))
        parser.Parse(b"", True)
    except expat.ExpatError as error:
        offset, cause = in_source(parser.ErrorByteIndex), expat.ErrorString(error.code)
        if offset >= len(source) and root >= 0:
            offset, cause = len(source), "an element is never closed"
        raise _broken(source, name, offset, cause) from None
    finally:
        # These refer to the parser, and the cycle would keep the source in memory.
        parser.StartElementHandler = parser.SkippedEntityHandler = None
    return root


def _broken(source: str, name: str, offset: int, cause: str) -> TolkaError:
    line = source.count("\n", 0, offset) + 1
    column = offset - source.rfind("\n", 0, offset)
    return TolkaError(
        f"{name} is not well-formed at line {line}, column {column}: {cause}.", "bad_document"
    )
