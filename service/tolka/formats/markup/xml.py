"""XML documents, and fragments with several roots or bare text. No entity is ever expanded."""

import re
from xml.parsers import expat

from tolka.errors import TolkaError
from tolka.formats import txt
from tolka.formats.document import place_after
from tolka.formats.inline.flow import Flow
from tolka.formats.inline.nodes import Break, Kept, Mark, Text
from tolka.formats.limits import check_depth
from tolka.formats.markup import html
from tolka.formats.markup.tags import STYLE, TagReader
from tolka.formats.template import Part, Template, join, then
from tolka.text.words import has_letters

_PROLOG = re.compile(r"(?:\s++|<\?.*?\?>|<!--.*?-->)*+", re.DOTALL)
_ENTITY = re.compile(r"&(?!#)(?=[^\s&<;]++;)")
_NAME = re.compile(r"[^\s/<>]+")
_ESCAPED_APOSTROPHE = re.compile(r"(?<=\w)\\'(?=\w)")
_ROOT = "<fragment>", "</fragment>"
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
    prolog, tokens = tokenize(source)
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


def tokenize(source: str) -> tuple[str, list[str]]:
    """All that comes before the content, and the content as tags, comments, CDATA and text."""
    lead = len(source) - len(source.lstrip("\ufeff \t\r\n"))
    match = _PROLOG.match(source, lead)
    start = match.end() if match else lead
    opening, closing = _ROOT
    hidden = source
    if source.startswith("<!DOCTYPE", start):
        # With references hidden from it, the parser has nothing to expand or to fetch.
        opening, closing, hidden = "", "", _ENTITY.sub("_", source)
    text = hidden[lead:start] + opening + hidden[start:] + closing

    spans: list[list[int]] = []
    position = lead - len(opening)  # in the source, once the parser is past the opening
    depth = 0
    in_cdata = in_text = False

    def on_token(raw: str) -> None:
        nonlocal position, depth, in_cdata, in_text
        is_markup = raw.startswith("<") and not in_cdata
        is_tag = is_markup and raw[1] not in "!?"
        if is_tag and not raw.endswith("/>"):
            depth += -1 if raw[1] == "/" else 1
            check_depth(depth - bool(opening))
        if in_cdata or (in_text and not is_markup):
            spans[-1][1] += len(raw)
        elif spans or is_tag:
            spans.append([position, position + len(raw)])
        in_text = bool(spans) and not is_markup and not in_cdata
        in_cdata = raw == "<![CDATA[" or (in_cdata and raw != "]]>")
        position += len(raw)

    parser = expat.ParserCreate("utf-8")
    parser.DefaultHandler = on_token  # with no other handler, it gets every token as written
    try:
        parser.Parse(text.encode(errors="surrogatepass"), True)
    except expat.ExpatError as error:
        before = text.encode(errors="surrogatepass")[: parser.ErrorByteIndex]
        offset = lead + len(before.decode(errors="replace")) if before else lead
        offset -= len(opening) if offset > start else 0
        raise _broken(source, offset, expat.ErrorString(error.code)) from None
    if opening:
        return source[:start], [source[left:right] for left, right in spans[1:-1]]
    return source[: spans[0][0]], [source[left:right] for left, right in spans]


def _broken(source: str, offset: int, cause: str) -> TolkaError:
    if offset >= len(source):
        offset, cause = len(source), "an element is never closed"
    line = source.count("\n", 0, offset) + 1
    column = offset - source.rfind("\n", 0, offset)
    return TolkaError(
        f"The XML is not well-formed at line {line}, column {column}: {cause}.", "bad_document"
    )
