"""Markdown and MDX. Only the text inside their blocks is replaced."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, pairwise, repeat

from markdown_it.token import Token

from tolka.formats.document import place_after
from tolka.formats.markup import html
from tolka.formats.markup.file_trees import file_trees
from tolka.formats.markup.front_matter import FRONT_MATTER, read_front_matter
from tolka.formats.markup.headings import Anchors
from tolka.formats.markup.markdown_blocks import block_parser
from tolka.formats.markup.markdown_inline import Container, InlineReader
from tolka.formats.markup.site_syntax import mask_addresses
from tolka.formats.markup.tags import STYLE, TagReader
from tolka.formats.template import Gap, Part, Template, Translations, fill, splice
from tolka.results import Span

_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]++")
_WITH_TEXT = ("inline", "html_block", "title", "syntax", "layout")


def read_mdx(source: str, template: Template) -> Part:
    """MDX has expressions in braces, no indented code, and Markdown inside every element."""
    return read(source, template, mdx=True)


def read(source: str, template: Template, mdx: bool = False) -> Part:
    place, done = template.place, 0
    edits = []
    skipped = int(source.startswith("\ufeff"))
    if front_matter := FRONT_MATTER.match(source, skipped):
        edits.append((*front_matter.span(), read_front_matter(front_matter, template)))
        skipped = front_matter.end()
    body = mask_addresses(source[skipped:].replace("\0", "\ufffd"))  # NUL as the parser reads it
    starts = list(accumulate(map(len, _LINE.findall(body)), initial=0))
    env: dict[str, object] = {}  # gathers the link definitions
    tokens = block_parser(mdx).parse(body, env)

    inline = InlineReader(template, env, mdx)
    tags = TagReader(template)  # an HTML element may span many blocks
    prose = (token.content for token in tokens if token.type in _WITH_TEXT)
    signs = "\n".join([*source[:skipped].lstrip("\ufeff").splitlines(), *prose])
    anchors = Anchors(source, signs, inline.plain, every=template.options.is_file)
    trees = {id(item): tree for tree in file_trees(tokens) for item in tree}
    columns = dict(_columns(tokens))
    for token, opening, lines in _locate(tokens, body, starts):
        container = _container(token, opening, body, starts, lines[0][0])
        lines = [(skipped + start, skipped + end) for start, end in lines]
        place, done = place_after(place, source[done : lines[0][0]]), lines[0][0]
        template.place, first = place, len(template.passages)
        content = "\n".join(source[start:end] for start, end in lines)
        if token.type == "html_block":
            part = html.read_flow(content, template, tags, has_title=True).styled(STYLE)
        elif token.type == "syntax":
            part = inline.read_syntax(content, tags)
        elif tags.keeping:
            continue
        elif tree := trees.get(id(token)):
            if token is tree[0]:
                message = f"The list that begins with “{content[:60]}” is left as a tree of files."
                template.warn("untranslated", message)
            continue
        elif token.type == "layout":
            template.warn("untranslated", "This table is laid out with spaces. Use a pipe table.")
            continue
        else:
            with template.reading_cell(columns.get(id(opening), "")):
                part = inline.read(content, container)
        if opening.type == "heading_open":
            if opening.tag == "h1" or not first:
                template.offer_title(first)
            part = anchors.keep(content, part)
        edits.append((lines[0][0], lines[-1][1], _with_prefixes(part, source, lines)))
    return splice(source, edits)


def _columns(tokens: Sequence[Token]) -> Iterator[tuple[int, str]]:
    """The id of each token that opens a cell, and a name for its column."""
    table = column = 0
    for token in tokens:
        table += token.type == "table_open"
        if token.type in ("th_open", "td_open"):
            yield id(token), f"{table} {(column := column + 1)}"
        elif token.type == "tr_open":
            column = 0


def _locate(
    tokens: Sequence[Token], body: str, starts: Sequence[int]
) -> Iterator[tuple[Token, Token, list[Span]]]:
    """Each token with text, the token before it, and where its lines are without their prefixes.

    The parser gives line numbers only, so the text is looked up in its line.
    """
    done = 0
    for previous, token in pairwise([Token("", "", 0), *tokens]):
        if token.type not in _WITH_TEXT or not token.content or not token.map:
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
            elif from_end := token.meta.get("from_end"):
                start = starts[number] + len(_line(body, starts, number)) - from_end
            elif text:
                start = body.rfind(text, starts[number], starts[number + 1])
            else:
                start = starts[number] + len(_line(body, starts, number))
            if start < 0:
                break
            done = start + len(text)
            lines.append((start, done))
        else:
            yield token, previous, lines


def _line(body: str, starts: Sequence[int], number: int) -> str:
    return body[starts[number] : starts[number + 1]].rstrip("\r\n")


def _container(
    token: Token, opening: Token, body: str, starts: Sequence[int], at: int
) -> Container:
    if opening.type in ("td_open", "th_open") and token.map:
        return "cell" if body.find("|", starts[token.map[0]], at) >= 0 else "bare cell"
    if token.type == "title":
        return "title"
    return "heading" if opening.markup.startswith("#") else "paragraph"


def _with_prefixes(part: Part, source: str, lines: Sequence[Span]) -> Part:
    """Put back each line's end, and the indentation or `>` that follows it."""
    gaps = [source[end:start] for (_, end), (start, _) in pairwise(lines)]
    starts = list(accumulate((end - start + 1 for start, end in lines[:-1]), initial=0))

    def to_source(offset: int) -> int:
        line = bisect_right(starts, offset) - 1
        return lines[line][0] - lines[0][0] + offset - starts[line]

    def render(translations: Translations) -> str:
        first, *others = fill(part, translations).split("\n")
        following = chain(gaps, repeat(gaps[-1]))
        return first + "".join(gap + line for gap, line in zip(following, others, strict=False))

    return Gap(render, [part], to_source=to_source) if gaps else part
