"""markdown-it's inline tokens with their places in the source, which it does not record."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from tolka.formats.markup.markdown_code import DUNDER
from tolka.formats.markup.tags import TEMPLATE_CODE

Rule = Callable[[StateInline, bool], bool]

ADDRESS = r"://[^\s<>\[\]`]{0,2000}[^\s<>\[\]`*_~.,)]"  # a _ or * in it is no emphasis
_DUNDER = re.compile(DUNDER)

# Widely used syntax that CommonMark reads as text.
_EXTENSION = re.compile(
    r"(?P<syntax>\A\[[ xX]\](?=\s)"  # a task
    r"|\A\[![A-Za-z]+\]|\A\[\^[^\s\[\]]{1,50}\]:"  # an alert, a footnote's definition
    r"|(?<![^\n])(?::{3,}|!!!) ?[\w-]*+"  # an admonition
    r"|\{:? ?[#.][^{}\n]{1,100}\}\Z)"  # attributes
    r"|(?P<note>\[\^[^\s\[\]]{1,50}\])"
    r"|(?P<object>\$\$[^$]{1,5000}+\$\$|\$(?![\s\d])[^$\n]{1,300}+(?<!\s)\$(?!\d)"  # mathematics
    rf"|\[\[[^\[\]\n]{{1,200}}+\]\]|{TEMPLATE_CODE})"
    rf"|(?P<address>{ADDRESS})"
)


def make_parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark").enable(["strikethrough", "table"])
    rules: dict[str, Rule] = {
        "autolink": _whole(rules_inline.autolink),
        "backticks": _whole(rules_inline.backtick),
        "entity": _whole(rules_inline.entity),
        "escape": _whole(rules_inline.escape),
        "html_inline": _whole(_tag),
        "image": _whole(rules_inline.image),
        "newline": _whole(rules_inline.newline),
        "emphasis": _delimiters(rules_inline.emphasis.tokenize),
        "strikethrough": _delimiters(rules_inline.strikethrough.tokenize),
        "link": _link,
    }
    for name, rule in rules.items():
        parser.inline.ruler.at(name, rule)
    parser.inline.ruler.before("emphasis", "dunder", _dunder)
    parser.inline.ruler.after("link", "extension", _whole(_extension))
    return parser


def located_tokens(
    parser: MarkdownIt, source: str, env: Mapping[str, Any], on_tag: Callable[[str], None]
) -> Iterator[tuple[Token, int, int]]:
    """The markup, in order. What lies between is plain text.

    No token comes until the whole source is parsed, but `on_tag` sees each HTML tag at once.
    """
    for token in parser.inline.parse(source, parser, {**env, "on_tag": on_tag}, []):
        if token.type == "text" or "span" not in token.meta:
            continue
        start, end = token.meta["span"]
        if token.type == "strong_open":  # made from the inner one of two delimiters
            start -= 1
        elif token.type == "strong_close":
            end += 1
        elif token.type.endswith("break") and source[start] == "\n":
            while source[start - 1 : start] == " ":
                start -= 1
        elif token.markup == "autolink":
            token = Token("autolink", "", 0)
        yield token, start, end


def _whole(rule: Rule) -> Rule:
    """The last token that the rule makes stands for all that it read."""

    def located(state: StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        matched = rule(state, silent)
        if matched and len(state.tokens) > count:
            state.tokens[-1].meta["span"] = start, state.pos
        return matched

    return located


def _delimiters(rule: Rule) -> Rule:
    """The rule makes a text token for each delimiter. Those that pair up become tags later."""

    def located(state: StateInline, silent: bool) -> bool:
        start = state.pos
        matched = rule(state, silent)
        end, tokens = state.pos, reversed(state.tokens)
        while end > start:
            token = next(tokens)
            token.meta["span"] = end - len(token.content), end
            end -= len(token.content)
        return matched

    return located


def _tag(state: StateInline, silent: bool) -> bool:
    matched = rules_inline.html_inline(state, silent)
    if matched and not silent and "on_tag" in state.env:
        state.env["on_tag"](state.tokens[-1].content)
    return matched


def _link(state: StateInline, silent: bool) -> bool:
    start, count = state.pos, len(state.tokens)
    matched = rules_inline.link(state, silent)
    if matched and not silent:
        opening = next(token for token in state.tokens[count:] if token.type == "link_open")
        opening.meta["span"] = start, start + 1
        label_end = state.md.helpers.parseLinkLabel(state, start, True)
        state.tokens[-1].meta["span"] = label_end, state.pos
    return matched


def _dunder(state: StateInline, silent: bool) -> bool:
    """`__init__` is text, which the pipeline protects, and no bold `init`."""
    match = _DUNDER.match(state.src, state.pos, state.posMax)
    if not match:
        return False
    if not silent:
        state.push("text", "", 0).content = match[0]
    state.pos = match.end()
    return True


def _extension(state: StateInline, silent: bool) -> bool:
    match = _EXTENSION.match(state.src, state.pos, state.posMax)
    if not match or (silent and match[0].startswith("[")):  # or it would count as a link in a link
        return False
    if not silent:
        token = state.push("text" if match["address"] else "text_special", "", 0)
        token.content, token.info = match[0], match.lastgroup or ""
    state.pos = match.end()
    return True
