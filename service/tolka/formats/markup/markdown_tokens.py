"""markdown-it's inline tokens with their places in the source, which it does not record."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import Any

from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from tolka.formats.markup.markdown_code import DUNDER
from tolka.formats.markup.site_syntax import (
    ATTRIBUTE_LIST,
    JSX_TAG,
    SHORTCODE,
    is_jsx,
    mask_addresses,
)
from tolka.formats.markup.tags import EXPRESSION, TEMPLATE_CODE

Rule = Callable[[StateInline, bool], bool]

ADDRESS = r"://[^\s<>\[\]`]{0,2000}[^\s<>\[\]`*_~.,)]"  # a _ or * in it is no emphasis
_DUNDER = re.compile(DUNDER)

_IN_BRACKETS = r"(?:[^\[\]]|\[[^\[\]]{0,300}+\]){1,2000}+"
_OUTSIDE = r"[^\W_]"  # a letter or digit beside a sign makes it part of a word

# Widely used syntax that CommonMark reads as text. The group's name says what it is to a sentence.
_EXTENSION = re.compile(
    r"(?P<syntax>\A\[[ xX]\](?=\s)|\A\[![A-Za-z]+\][+-]?)"  # a task, an alert
    r"|(?P<note>\[\^[^\s\[\]]{1,50}\]|\{/\*(?:[^*{]|\*(?!/)){0,2000}+\*/\})"
    rf"|(?P<aside>\^\[{_IN_BRACKETS}\]|\{{>>[^<>]{{1,2000}}+<<\}})"  # a note in place
    r"|(?P<change>\{~~[^~]{1,500}+~>[^~]{1,500}+~~\})"
    rf"|(?P<open>\{{(?:\+\+|--|==)|\[(?=[^\[\]]{{1,500}}+\]{ATTRIBUTE_LIST})"
    rf"|(?<!{_OUTSIDE})(?<![=^])(?:==|\^\^)(?=[^\s=^])(?<![^\s(\[*_~>\"“]..))"
    rf"|(?P<close>(?:\+\+|--|==)\}}|\](?={ATTRIBUTE_LIST})"
    rf"|(?<=[^\s=^])(?:==|\^\^)(?![=^]|{_OUTSIDE}))"
    rf"|(?P<parameters>{SHORTCODE})|(?P<attributes>{ATTRIBUTE_LIST})"
    r"|(?P<object>\$\$[^$]{1,5000}+\$\$|\$(?![\s\d])[^$\n]{1,300}+(?<!\s)\$(?!\d)"  # mathematics
    r"|(?<![\w+])\+\+[\w\"][\w\"+-]{0,60}?\+\+(?!\w)"  # keys
    r"|(?<![\w:]):[a-z][\w+-]{1,80}+:(?![^\W_])"  # an icon
    r"|\[(?:[^\[\]@]{0,40} )?-?@\w[^\[\]]{0,300}+\]"  # a citation
    rf"|\[\[[^\[\]\n]{{1,200}}+\]\]|{TEMPLATE_CODE})"
    r"|(?P<index>(?<=\w)(?:~[\w+-]{1,20}+~(?!~)|\^[\w+-]{1,20}+\^))"  # H~2~O
    rf"|(?P<address>{ADDRESS})"
)
# At a line's start: a definition, a caption, and Pandoc's title block, verse and list numbers.
_LINE_START = re.compile(
    r"(?P<syntax>(?<![^\n])(?:[:%|]|#\.|\(@\w*+\)|\(?[a-z]\)|[a-z]\.) ++|\ATable: )"
    r"|(?P<object>\\\((?=[^\n]{0,300}?[\\^_=])[^\n]{1,300}?\\\))"  # mathematics
)
_EXPRESSION = re.compile(rf"(?P<object>{EXPRESSION})")


@cache
def inline_parser(mdx: bool) -> MarkdownIt:
    """Threads share it. All that a parse changes is in its own state and `env`."""
    parser = MarkdownIt("commonmark", {"mdx": mdx}).enable(["strikethrough", "table"])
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
    parser.inline.ruler.before("text", "line_start", _whole(partial(_extension, _LINE_START)))
    if mdx:
        parser.inline.ruler.after("link", "expression", _whole(partial(_extension, _EXPRESSION)))
    parser.inline.ruler.after("link", "extension", _whole(partial(_extension, _EXTENSION)))
    parser.validateLink = lambda url: True  # type: ignore[method-assign]  # nothing is rendered
    parser.parse("a")  # the first parse fills its tables of rules, which is not thread-safe
    return parser


def located_tokens(
    parser: MarkdownIt, source: str, env: Mapping[str, Any], on_tag: Callable[[str], None]
) -> Iterator[tuple[Token, int, int]]:
    """The markup, in order. What lies between is plain text.

    No token comes until the whole source is parsed, but `on_tag` sees each HTML tag at once.
    """
    for token in parser.inline.parse(mask_addresses(source), parser, {**env, "on_tag": on_tag}, []):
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
    matched = _jsx_tag(state, silent) or rules_inline.html_inline(state, silent)
    if matched and not silent and "on_tag" in state.env:
        state.env["on_tag"](state.tokens[-1].content)
    return matched


def _jsx_tag(state: StateInline, silent: bool) -> bool:
    match = JSX_TAG.match(state.src, state.pos, state.posMax)
    if not match or not (state.md.options["mdx"] or is_jsx(match)):
        return False
    if not silent:
        state.push("html_inline", "", 0).content = match[0]
    state.pos = match.end()
    return True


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


def _extension(pattern: re.Pattern[str], state: StateInline, silent: bool) -> bool:
    match = pattern.match(state.src, state.pos, state.posMax)
    if not match or (silent and match[0][0] in "[]"):  # or it would count as a link in a link
        return False
    if not silent:
        token = state.push("text" if match.lastgroup == "address" else "text_special", "", 0)
        token.content, token.info = match[0], match.lastgroup or ""
    state.pos = match.end()
    return True
