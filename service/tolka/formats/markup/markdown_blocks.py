"""The block parser: CommonMark with tables, and the blocks of documentation sites.

Beside markdown-it's tokens it gives `title`, for the text in a line of syntax, `syntax`, for tags
and shortcodes on lines of their own, and `layout`, for a table that is laid out with spaces.
"""

import re
from bisect import bisect_left
from collections.abc import Callable
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from mdit_py_plugins.deflist import deflist_plugin
from mdit_py_plugins.footnote import footnote_plugin

from tolka.errors import TolkaError
from tolka.formats.limits import MAX_DEPTH, check_depth
from tolka.formats.markup.markdown_code import MODULE_STATEMENT
from tolka.formats.markup.site_syntax import ATTRIBUTE_LIST, JSX_TAG, SHORTCODE, is_jsx
from tolka.formats.markup.tags import EXPRESSION

_LONGEST_FORMULA = 100  # lines
_LONGEST_CODE = 500  # lines in a shortcode

# The plugin for admonitions knows no tabs, and ends a body at two blank lines. MkDocs does not.
_INDENTING = re.compile(
    r'(?:!!!|\?\?\?\+?) ?[\w-][\w -]*+(?:"(?P<title>.*)")?[ \t]*+|===[!+]{0,2} ++"(?P<tab>.*)"\s*+'
)
_TITLED_LINES = [
    re.compile(pattern)
    for pattern in (
        r":{3,}+ ?[\w-]++\[(?P<title>.*)\](?:\{[^{}]*+\})?\s*+",  # Docusaurus
        r":{3,}+ *+[\w-]*+ *+(?P<list>\{.*\})?[\s:]*+",  # Pandoc, and the end of any container
        r":{3,}+ *+[\w-]++ ++(?P<title>[^{\s][^{]*+)(?:\{.*)?",  # VitePress
        r"/{3,}+(?: *+[\w-]++ *+(?:\| *+(?:[<^#.].*|(?P<title>.*)))?)?\s*+",  # PyMdown's blocks
        r"\*\[[^\]]++\]: *+(?P<title>.*)",  # an abbreviation
        rf"(?P<list>{ATTRIBUTE_LIST})\s*+",
        r"""(?:;?-++8<-++ ++["'].*|\[TOC\]|\{(?:==|\+\+|--)|(?:==|\+\+|--)\})\s*+""",
        r"\\[a-z]++(?:\[[^\]]*+\]|\{[^{}]*+\})*+\s*+",  # a command of LaTeX
    )
]
_API_REFERENCE = re.compile(r"::: \w++(?:\.\w++)++\s*+")  # mkdocstrings; its options follow
_KEPT_BLOCKS = [  # the first line, and the last
    (re.compile(r"\$\$\s*+"), re.compile(r"\$\$\s*+(?:\{.*)?")),
    (re.compile(r"\\\[\s*+"), re.compile(r"\\\]\s*+")),
    (re.compile(r"\\begin\{.*"), re.compile(r"\\end\{.*")),
    (re.compile(r"-++8<-++\s*+"), re.compile(r"-++8<-++\s*+")),
]
_SHORTCODE = re.compile(SHORTCODE)
_CODE_SHORTCODE = re.compile(
    r"\{\{[<%]\s*+(?:(?:highlight|code|code-toggle|codeblock|mermaid|math|katex|chart|goat|rawhtml)"
    r"(?![\w-])|[^{}]*?\s(?:code)?lang=)"
)
_EXPRESSION = re.compile(EXPRESSION)
_SPACES = re.compile(r"[ \t]*+")
_GRID = re.compile(r"\+(?:[-=:]{3,}+\+)++\s*+")
_COLUMNS = re.compile(r"-{3,}+(?: ++-{3,}+)++\s*+")


@cache
def block_parser(mdx: bool) -> MarkdownIt:
    """Threads share it. All that a parse changes is in its own state and `env`."""
    parser = MarkdownIt("commonmark", {"maxNesting": MAX_DEPTH + 3, "mdx": mdx})
    parser.use(deflist_plugin).use(footnote_plugin, inline=False, move_to_end=False)
    parser.enable("table").disable(["inline", "text_join", *["code", "html_block"] * mdx])
    ruler = parser.block.ruler
    ruler.before("table", "limits", _check_limits)
    ruler.before("table", "module", _module_statements)
    ruler.before("table", "layout", _layout_table)
    ruler.before("table", "kept", _kept_block)
    for rule in (_indenting_line, _titled_line, _tags):
        ends = ["paragraph", "reference", "blockquote", "list"]
        ruler.before("table", rule.__name__, rule, {"alt": ends})
    parser.validateLink = lambda url: True  # type: ignore[method-assign]  # nothing is rendered
    parser.parse("a")  # the first parse fills its tables of rules, which is not thread-safe
    return parser


def _line(state: StateBlock, number: int) -> str:
    return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]


def _push(state: StateBlock, kind: str, content: str, first: int, offset: int = 0) -> None:
    """`offset` is where the content begins, counted back from the end of its line."""
    token = state.push(kind, "", 0)
    token.content, token.map, token.meta = content, [first, first + 1], {"from_end": offset}


def _push_group(state: StateBlock, match: re.Match[str], first: int) -> None:
    if (name := match.lastgroup) and (text := match[name].rstrip()):
        kind = "syntax" if name == "list" else "title"
        _push(state, kind, text, first, len(match.string) - match.start(name))


def _first(lines: range, test: Callable[[int], object]) -> int:
    return next(filter(test, lines), lines.stop)


def _check_limits(state: StateBlock, *_: object) -> bool:
    """Before each block. Left alone, the parser drops what is too deep, and pads short rows."""
    check_depth(state.level)
    if len(state.tokens) > 5 * len(state.src) + 100_000:
        raise TolkaError("The tables have too many missing cells.", "too_large", 413)
    return False


def _indenting_line(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """An admonition, details or a tab of MkDocs. What is indented below it is no code."""
    match = _INDENTING.fullmatch(_line(state, first))
    if not match or state.is_code_block(first):
        return False
    if not silent:
        _push_group(state, match, first)
        _read_body(state, first + 1, end, state.sCount[first] + 4)
    return True


def _read_body(state: StateBlock, first: int, end: int, indent: int) -> None:
    outer, state.blkIndent, state.line = state.blkIndent, indent, first
    state.level += 1
    state.md.block.tokenize(state, first, end)
    state.level -= 1
    state.blkIndent, state.line = outer, min(state.line, end)


def _titled_line(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """A line of syntax. What lies between two of them is ordinary Markdown, so none is paired."""
    line = _line(state, first)
    if line[:1].isalnum() or state.is_code_block(first):
        return False
    match = next(filter(None, (each.fullmatch(line) for each in _TITLED_LINES)), None)
    if not match and not _API_REFERENCE.fullmatch(line):
        return False
    if match and not silent:
        _push_group(state, match, first)
        state.line = first + 1
    elif not silent:
        state.line = _first(range(first + 1, end), lambda n: state.sCount[n] <= state.sCount[first])
    return True


def _tags(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Components, shortcodes or expressions that fill their lines, with Markdown after them."""
    start = position = state.bMarks[first] + state.tShift[first]
    if not state.src.startswith(("<", "{"), start) or state.is_code_block(first):
        return False
    if _CODE_SHORTCODE.match(state.src, start, state.eMarks[first]):
        return _code_shortcode(state, first, end, silent)
    last = None
    while match := _tag_at(state, position, state.eMarks[end - 1], is_first=last is None):
        last, spaces = match[0], _SPACES.match(state.src, match.end())
        position = spaces.end() if spaces else match.end()
    final = bisect_left(state.eMarks, position, first, end)
    if last is None or state.eMarks[final] != position:
        return False
    if not silent:
        content = "\n".join(_line(state, number) for number in range(first, final + 1))
        _push(state, "syntax", content, first)
        state.line = final + 1
        body = state.skipEmptyLines(final + 1)
        opens = not re.match(r"</|\{\{. ?/", last) and not last.endswith("/>")
        if opens and body < end and state.sCount[body] > state.sCount[first]:
            _read_body(state, body, end, state.sCount[body])
    return True


def _tag_at(state: StateBlock, start: int, end: int, is_first: bool) -> re.Match[str] | None:
    mdx = state.md.options["mdx"]
    if tag := JSX_TAG.match(state.src, start, end):
        return tag if mdx or is_jsx(tag) or not is_first else None
    if shortcode := _SHORTCODE.match(state.src, start, end):
        return shortcode
    is_expression = mdx or state.src.startswith("{/*", start)
    return _EXPRESSION.match(state.src, start, end) if is_expression else None


def _code_shortcode(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """A shortcode such as `highlight`, up to the line that closes it."""
    opening = _SHORTCODE.match(state.src, state.bMarks[first] + state.tShift[first])
    if not opening:
        return False
    closing = re.compile(rf"\{{\{{[<%]\s*+/\s*+{re.escape(opening['shortcode'])}\s*+[>%]")
    found = closing.search(
        state.src, opening.end(), state.eMarks[min(end, first + _LONGEST_CODE) - 1]
    )
    if found and not silent:
        state.line = bisect_left(state.eMarks, found.end(), first, end) + 1
    return found is not None


def _kept_block(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """A formula or a list of files. It may have blank lines, and lines like list items."""
    line = _line(state, first)
    closing = next((last for opening, last in _KEPT_BLOCKS if opening.fullmatch(line)), None)
    if not closing or state.is_code_block(first):
        return False
    lines = range(first + 1, min(end, first + _LONGEST_FORMULA))
    last = _first(lines, lambda number: closing.fullmatch(_line(state, number)))
    if last in lines and not silent:
        state.line = last + 1
    return last in lines


def _layout_table(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Pandoc's grid and simple tables. Text of another length would move their columns."""
    has_columns = first + 1 < end and _COLUMNS.fullmatch(_line(state, first + 1))
    if state.is_code_block(first) or not (has_columns or _GRID.fullmatch(_line(state, first))):
        return False
    if not silent:
        _push(state, "layout", _line(state, first), first)
        state.line = _first(range(first + 1, end), state.isEmpty)
    return True


def _module_statements(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """MDX's `import` and `export`, up to a blank line that is not inside their brackets."""
    start = state.bMarks[first]
    if state.level or not MODULE_STATEMENT.match(state.src, start, state.eMarks[first]):
        return False

    def begins_a_block(line: int) -> bool:
        goes_on = state.src.startswith((" ", "\t", "\n", "}", "]", ")"), state.bMarks[line])
        return state.isEmpty(line - 1) and not goes_on

    if not silent:
        state.line = _first(range(first + 1, end), begins_a_block)
    return True
