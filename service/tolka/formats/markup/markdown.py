"""Markdown's blocks: CommonMark with tables. Only the text inside them is replaced."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, pairwise, repeat

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token

from tolka.errors import TolkaError
from tolka.formats.limits import MAX_DEPTH, check_depth
from tolka.formats.markup import html
from tolka.formats.markup.markdown_code import MODULE_STATEMENT
from tolka.formats.markup.markdown_inline import Container, InlineReader
from tolka.formats.markup.tags import STYLE, TagReader
from tolka.formats.places import place_after
from tolka.formats.template import Part, Template, Translations, fill, splice
from tolka.results import Span

_FRONT_MATTER = re.compile(
    r"(---|\+\+\+)[ \t]*+(?:\r\n?|\n)(?![\r\n]).*?(?<=[\r\n])(?:\1|\.\.\.)[ \t]*+(?![^\r\n])",
    re.DOTALL,
)
_MATHEMATICS = re.compile(r"\$\$[ \t]*+")
_LONGEST_FORMULA = 100  # lines
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")


def read(source: str, template: Template) -> Part:
    skipped = int(source.startswith("\ufeff"))
    if front_matter := _FRONT_MATTER.match(source, skipped):
        skipped = front_matter.end()
    body = source[skipped:].replace("\0", "\ufffd")  # as the parser does
    starts = list(accumulate(map(len, _LINE.findall(body)), initial=0))

    parser = MarkdownIt("commonmark", {"maxNesting": MAX_DEPTH + 3})
    parser.enable("table").disable(["inline", "text_join"])
    parser.block.ruler.before("table", "limits", _check_limits)
    parser.block.ruler.after("fence", "mathematics", _skip_mathematics)
    parser.block.ruler.before("table", "module", _skip_module_statements)
    env: dict[str, object] = {}  # gathers the link definitions
    tokens = parser.parse(body, env)

    inline = InlineReader(template, env)
    tags = TagReader(template)  # an HTML element may span many blocks
    edits = []
    place, done = template.place, 0
    for token, container, lines in _locate(tokens, body, starts):
        lines = [(skipped + start, skipped + end) for start, end in lines]
        place, done = place_after(place, source[done : lines[0][0]]), lines[0][0]
        template.place = place
        content = "\n".join(source[start:end] for start, end in lines)
        if token.type == "html_block":
            part = html.read_flow(content, template, tags).styled(STYLE)
        elif tags.keeping:
            continue
        else:
            part = inline.read(content, container)
        gaps = [source[end:start] for (_, end), (start, _) in pairwise(lines)]
        edits.append((lines[0][0], lines[-1][1], _with_prefixes(part, gaps)))
    return splice(source, edits)


def _check_limits(state: StateBlock, *_: object) -> bool:
    """Before each block. Left alone, the parser drops what is too deep, and pads short rows."""
    check_depth(state.level)
    if len(state.tokens) > 5 * len(state.src) + 100_000:
        raise TolkaError("The tables have too many missing cells.", "too_large", 413)
    return False


def _skip_mathematics(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """A formula between two lines of `$$`. It may have blank lines, and lines like list items."""

    def is_fence(line: int) -> bool:
        start = state.bMarks[line] + state.tShift[line]
        return _MATHEMATICS.fullmatch(state.src, start, state.eMarks[line]) is not None

    if not is_fence(first):
        return False
    lines = range(first + 1, min(end, first + _LONGEST_FORMULA))
    last = next(filter(is_fence, lines), None)
    if last is not None and not silent:
        state.line = last + 1
    return last is not None


def _skip_module_statements(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """MDX's `import` and `export`, up to a blank line that is not inside their brackets."""
    start = state.bMarks[first]
    if state.level or not MODULE_STATEMENT.match(state.src, start, state.eMarks[first]):
        return False

    def begins_a_block(line: int) -> bool:
        goes_on = state.src.startswith((" ", "\t", "\n", "}", "]", ")"), state.bMarks[line])
        return state.isEmpty(line - 1) and not goes_on

    if not silent:
        state.line = next(filter(begins_a_block, range(first + 1, end)), end)
    return True


def _locate(
    tokens: Sequence[Token], body: str, starts: Sequence[int]
) -> Iterator[tuple[Token, Container, list[Span]]]:
    """Each token with text, what it is in, and where its lines are without their prefixes.

    The parser gives line numbers only, so the text is looked up in its line.
    """
    done = 0
    for previous, token in pairwise([Token("", "", 0), *tokens]):
        if token.type not in ("inline", "html_block") or not token.content or not token.map:
            continue
        lines = []
        for number, line in enumerate(token.content.removesuffix("\n").split("\n"), token.map[0]):
            text = line.lstrip(" \t")
            if (
                token.type == "html_block"
                and body.find(line, starts[number], starts[number + 1]) >= 0
            ):
                text = line  # a <pre> keeps its indentation, even if lines before it are joined
            if previous.type in ("th_open", "td_open"):
                text = text.replace("|", "\\|")
                start = body.find(text, max(done, starts[number]), starts[number + 1])
            elif text:
                start = body.rfind(text, starts[number], starts[number + 1])
            else:
                start = starts[number] + len(
                    body[starts[number] : starts[number + 1]].rstrip("\r\n")
                )
            if start < 0:
                break
            done = start + len(text)
            lines.append((start, done))
        else:
            yield (
                token,
                _container(previous, body.find("|", starts[token.map[0]], lines[0][0]) >= 0),
                lines,
            )


def _container(opening: Token, after_bar: bool) -> Container:
    if opening.tag in ("td", "th"):
        return "cell" if after_bar else "bare cell"
    return "heading" if opening.markup.startswith("#") else "paragraph"


def _with_prefixes(part: Part, gaps: Sequence[str]) -> Part:
    """Put back each line's end, and the indentation or `>` that follows it."""

    def render(translations: Translations) -> str:
        first, *others = fill(part, translations).split("\n")
        following = chain(gaps, repeat(gaps[-1]))
        return first + "".join(gap + line for gap, line in zip(following, others, strict=False))

    return render if gaps else part
