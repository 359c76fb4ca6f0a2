"""Writes a memory as TMX 1.4."""

import re
from collections.abc import Iterable
from importlib.metadata import version
from xml.sax.saxutils import escape

from tolka.formats.syntax.inline_codes import CHARACTER

_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_tmx(pairs: Iterable[tuple[str, str]], source_lang: str, target_lang: str) -> bytes:
    """Languages are standard tags."""
    head = (
        '<?xml version="1.0" encoding="UTF-8"?>\n<tmx version="1.4">\n'
        f'<header creationtool="Tolka" creationtoolversion="{version("tolka")}" o-tmf="Tolka" '
        f'segtype="block" adminlang="en" srclang="{source_lang}" datatype="plaintext"/>\n<body>\n'
    )
    units = (
        f"<tu>{_variant(source, source_lang)}{_variant(target, target_lang)}</tu>\n".encode()
        for source, target in pairs
    )
    return b"".join([head.encode(), *units, b"</body>\n</tmx>\n"])


def _variant(text: str, language: str) -> str:
    escaped = escape(text, {"\r": "&#13;"})  # a parser would turn it into a line feed
    segment = _NOT_IN_XML.sub(lambda c: f'<ph type="{CHARACTER}{ord(c[0]):04X}"/>', escaped)
    return f'<tuv xml:lang="{language}"><seg>{segment}</seg></tuv>'
