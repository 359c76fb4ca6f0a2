"""Plain text with pairs of tags in it, as browser extensions send: `Read the <i1>guide</i1>`."""

import re
from collections import defaultdict

from tolka.errors import TolkaError
from tolka.formats.inline.flow import Close, Flow, Open
from tolka.formats.inline.nodes import Kept, Node, literal
from tolka.formats.inline.run import Style
from tolka.formats.markup.tags import CODE_ELEMENTS
from tolka.formats.syntax.inline_codes import tag_pattern
from tolka.formats.template import Part, Template
from tolka.results import Span
from tolka.text.draft import Draft
from tolka.text.glossary import Glossary
from tolka.text.marking import mark_passage

_TAG = re.compile(tag_pattern(r"[\w:.-]++") + "(?<!/>)")
_STYLE = Style(escape=lambda text: text)


def read(text: str, template: Template) -> Part:
    if not (spans := _markup_spans(text)):
        raise TolkaError("The text has no pair of tags.", "bad_document")
    nodes: list[Node] = []
    done = 0
    for start, end in sorted(spans):
        if start >= done:  # not within code
            nodes += *literal(text[done:start]), _node(text[start:end])
            done = end
    nodes += literal(text[done:])
    template.place = None  # plain text has no places
    return Flow(nodes, template).styled(_STYLE)


def _markup_spans(text: str) -> list[Span]:
    """Each tag of a pair, and each element of code. Backticks and ICU choices hide their tags."""
    spans: list[Span] = []
    unclosed: defaultdict[str, list[Span]] = defaultdict(list)
    for mark in mark_passage(Draft(text), 0, Glossary({})).marks:
        if not (tag := _TAG.fullmatch(text, mark.start, mark.end)):
            continue
        name = tag["name"]
        if not tag["slash"]:
            unclosed[name].append(tag.span())
        elif unclosed[name]:
            opening = unclosed[name].pop()
            spans += [(opening[0], tag.end())] if name in CODE_ELEMENTS else [opening, tag.span()]
    return spans


def _node(markup: str) -> Node:
    if not (tag := _TAG.fullmatch(markup)):
        return Kept(markup)
    return Close(markup, tag["name"]) if tag["slash"] else Open(markup, tag["name"])
