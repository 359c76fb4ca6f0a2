"""XML documents, and fragments with several roots or bare text. No entity is ever expanded."""

import re

from tolka.formats import txt
from tolka.formats.document import place_after
from tolka.formats.inline.flow import Flow
from tolka.formats.inline.nodes import Break, Kept, Mark, Text
from tolka.formats.markup import html
from tolka.formats.markup.tags import STYLE, TagReader
from tolka.formats.syntax import xml_tokens
from tolka.formats.template import Part, Template, join, then
from tolka.text.words import has_letters

_NAME = re.compile(r"[^\s/<>]+")
_ESCAPED_APOSTROPHE = re.compile(r"(?<=\w)\\'(?=\w)")
_ENCODING = r"""\s*+<\?xml\s[^<>]{0,100}?encoding\s*+=\s*+["']([\w.-]{1,40})"""


def declared_charset(content: bytes) -> str | None:
    match = re.match(_ENCODING.encode(), content)
    return match[1].decode() if match else None


def declaring_unicode(source: str) -> str:
    """A file in a legacy encoding is written in UTF-8, and has to say so."""
    match = re.match(_ENCODING, source)
    if not match or match[1].lower().startswith("utf"):
        return source
    return f"{source[: match.start(1)]}UTF-8{source[match.end(1) :]}"


def read(source: str, template: Template) -> Part:
    start = xml_tokens.check(source, "any")
    prolog, tokens = source[:start], xml_tokens.TOKEN.findall(source, start)
    reader = TagReader(template, xml=True)
    place = place_after(template.place, prolog)
    for index, raw in enumerate(tokens):
        template.place, place = place, place_after(place, raw)
        name = match[0].lower() if (match := _NAME.search(raw)) else ""
        if raw in ("true", "false") and _is_whole_content(tokens, index):
            reader.nodes.append(Kept(raw))  # a setting, which some program reads
        elif not raw.startswith("<"):
            _read_text(raw, reader, template)
        elif raw.startswith("<![CDATA[") and not reader.keeping:
            reader.nodes.append(Break(join([raw[:9], _read_cdata(raw[9:-3], template), raw[-3:]])))
        elif raw.startswith(("<!", "<?")):
            reader.nodes.append(Mark(raw))
        elif raw.startswith("</"):
            reader.end(name, raw)
        else:
            reader.start(name, raw, empty=raw.endswith("/>"))
    return join([prolog, Flow(reader.take(), template).styled(STYLE)])


def _read_text(raw: str, reader: TagReader, template: Template) -> None:
    """Android writes `Don\\'t`. The model reads it without the backslash, which is put back."""
    for index, text in enumerate(_ESCAPED_APOSTROPHE.split(raw)):
        if index:
            reader.nodes.append(Text("\\'", "'"))
        reader.text(text)
        template.place = place_after(template.place, text)


def _is_whole_content(tokens: list[str], index: int) -> bool:
    """Whether a text fills an element, and that element stands in no sentence."""
    if not 0 < index < len(tokens) - 1 or not tokens[index + 1].startswith("</"):
        return False
    outside = tokens[max(index - 2, 0) : index - 1] + tokens[index + 2 : index + 3]
    return not any(has_letters(raw) for raw in outside if not raw.startswith("<"))


def _read_cdata(content: str, template: Template) -> Part:
    """Feeds and resource files keep HTML there."""
    is_html = re.search(r"</\w+>|<br\s?/?>|&#?\w{1,9};", content)
    body = html.read(content, template) if is_html else txt.read(content, template)
    return then(body, lambda text: text.replace("]]>", "]]]]><![CDATA[>"))
