"""One string of a user interface, from a gettext or JSON file. It may hold tags."""

import re

from tolka.formats import txt
from tolka.formats.inline.flow import Close, Flow, Open
from tolka.formats.inline.nodes import Break, Kept, Node, split_text
from tolka.formats.inline.run import Style
from tolka.formats.template import Part, Template
from tolka.text.words import has_letters

_MARKUP = re.compile(
    r"<(?:code|kbd)>[^<]*+</(?:code|kbd)>|&#?\w{1,32};"
    r"|<(?P<slash>/?)(?P<name>\w[\w:-]*+)(?:\s[^<>]*+|/)?>"
)
_ICU = re.compile(r",\s*+(?:plural|select|selectordinal)\s*+,")
_BREAKS = frozenset({"br", "div", "h1", "h2", "h3", "hr", "li", "ol", "p", "ul"})
_STYLE = Style(lambda text: re.sub(r"<(?=[\w/!])", "&lt;", text))


def read(source: str, template: Template) -> Part:
    closed = set(re.findall(r"</([\w:-]+)", source))
    # In an ICU message a tag belongs to its branch, so the pipeline protects it where it is.
    if not closed or _ICU.search(source):
        return txt.read(source, template) if has_letters(source) else source

    def node(match: re.Match[str]) -> Node:
        raw, name = match[0], match["name"]
        if name in _BREAKS:
            return Break(raw)
        if name not in closed or raw.endswith("/>"):
            return Kept(raw)
        return Close(raw, name) if match["slash"] else Open(raw, name)

    return Flow(split_text(source, _MARKUP, node), template).styled(_STYLE)
