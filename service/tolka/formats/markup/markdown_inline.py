"""The text of one Markdown paragraph, heading or table cell.

Whether `*` or `[` is markup depends on its neighbours, which translation changes. So the result is
parsed again, and must have the same elements as the source.
"""

import re
from collections import ChainMap
from collections.abc import MutableMapping
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from markdown_it.common.utils import unescapeAll
from markdown_it.token import Token

from tolka.formats import txt
from tolka.formats.document import ReadOptions, place_after
from tolka.formats.inline.flow import Close, Flow, Open
from tolka.formats.inline.nodes import Break, Fold, Kept, Mark, Node, Text, literal, verbatim
from tolka.formats.inline.run import Style
from tolka.formats.markup.markdown_code import DUNDER
from tolka.formats.markup.markdown_tokens import ADDRESS, inline_parser, located_tokens
from tolka.formats.markup.site_syntax import (
    ATTRIBUTE_LIST,
    JSX_TAG,
    SHORTCODE,
    is_component,
    mask_addresses,
    read_parameters,
)
from tolka.formats.markup.tags import EXPRESSION, TagReader
from tolka.formats.template import Part, Template, Translations, join, splice

# A bare cell begins its line. A title stands within a line of syntax, as that of a tab does.
Container = Literal["paragraph", "heading", "title", "cell", "bare cell"]

_ALWAYS = r"\\(?![^\W_]| )|&(?=#?\w{1,32};)"
_SPECIAL = rf"{_ALWAYS}|[`*\[\]<~|]|(?<![^\W_])_|_(?![^\W_])|!\Z"
_BLOCK_START = re.compile(r"^(?:[0-9]{1,9}(?=[.)](?!\S))|(?=>|(?:#{1,6}|\+|[-=]++)(?!\S)))", re.M)
_TITLE = re.compile(r"""\s(?:"((?:[^"\\]|\\.)*+)"|'((?:[^'\\]|\\.)*+)')\s*+\)\Z""")
_MARKUP = re.compile(r"[`*_\[<~|]")
_TAG = re.compile(r"<[^\s<>]+")
_UNSEEN = ("open", "close", "note", "aside", "attributes", "parameters", "object")
_PARAMETERS = re.compile(f"{SHORTCODE}|{ATTRIBUTE_LIST}")
_SYNTAX = re.compile(rf"{JSX_TAG.pattern}|{SHORTCODE}|{EXPRESSION}|[^<{{]++|[<{{]")


def _one_line(text: str) -> str:
    """A memory's entry may have a line break, which would end a heading or a table's row."""
    return re.sub(r"[\r\n]+", " ", text)


def _escaping(special: str, **more: Any) -> Style:
    pattern = re.compile(f"({ADDRESS}|{DUNDER})|{special}")
    return Style(lambda text: pattern.sub(lambda m: m[1] or "\\" + m[0], _one_line(text)), **more)


# For where the delimiters do not work, as in 这是**“重要”**的
_AS_HTML = {"*": ("<em>", "</em>"), "**": ("<strong>", "</strong>"), "~~": ("<s>", "</s>")}
_IN_TITLE = Style(lambda text: re.sub(rf"{_ALWAYS}|[\"']", r"\\\g<0>", _one_line(text)))


class InlineReader:
    def __init__(self, template: Template, env: MutableMapping[str, Any], mdx: bool) -> None:
        self._template = template
        self._env = env
        self._parser = inline_parser(mdx)
        code = "|[{}<]" * mdx  # MDX does not compile if one of these is left bare
        self._lenient, self._strict = _escaping(_ALWAYS + code), _escaping(_SPECIAL + code)
        self._with_tags = _escaping(_SPECIAL + code, tags=_AS_HTML)

    def plain(self, source: str) -> str:
        """The words that a reader sees."""
        tokens = self._parser.inline.parse(source, self._parser, {**self._env}, [])
        shown = ("text", "code_inline", "text_special")
        return "".join(
            t.content for t in tokens if t.type in shown and t.info not in _UNSEEN
        ).strip()

    def read_syntax(self, source: str, reader: TagReader) -> Part:
        """Tags and shortcodes with no text between them. An element may end in a later block."""
        for match in _SYNTAX.finditer(source):
            if JSX_TAG.fullmatch(match[0]):
                _read_tag(match[0], reader)
            else:
                is_code = reader.keeping or not _PARAMETERS.fullmatch(match[0])
                part = match[0] if is_code else read_parameters(match[0], self._template)
                reader.nodes.append(Mark(part))
        return verbatim(reader.take())

    def read(self, source: str, container: Container) -> Part:
        first = len(self._template.passages)
        flow = self._flow(source)

        def render(translations: Translations) -> str:
            lenient = self._write(flow, translations, self._lenient, container)
            if not _MARKUP.search(lenient):  # most paragraphs
                return lenient
            expected = sorted(_TAG.findall(self._as_html(source, container)))
            for style in (self._strict, self._with_tags):
                text = self._write(flow, translations, style, container)
                html = self._as_html(text, container)
                if sorted(_TAG.findall(html)) == expected:
                    needless = lenient == text or self._as_html(lenient, container) == html
                    return lenient if needless else text
            message = f"The markup of “{source[:60]}” did not fit its translation."
            self._template.warn_at(first, 0, "untranslated", message)
            return source

        return self._template.unless_unchanged(first, source, render)

    def _write(
        self, flow: Flow, translations: Translations, style: Style, container: Container
    ) -> str:
        text = flow.render(translations, style)
        if container == "title":
            return text
        if container == "heading":
            return re.sub(r"(?<!\S)(?=#++\Z)", r"\\", text)  # or it would close the heading
        if container != "paragraph":
            text = re.sub(r"(?<!\\)\|", r"\\|", text)
        return text if container == "cell" else _BLOCK_START.sub(r"\g<0>\\", text)

    def _as_html(self, text: str, container: Container) -> str:
        render = self._parser.render if container == "paragraph" else self._parser.renderInline
        # The text must see the document's link definitions, and add none to them.
        references = ChainMap({}, self._env.get("references", {}))
        return str(render(mask_addresses(text), {"references": references}))

    def _flow(self, source: str) -> Flow:
        reader = TagReader(self._template)
        done, place = 0, self._template.place
        labels: list[int] = []  # where the text of each open link begins
        # A reader whose work is thrown away goes ahead, to refuse deep nesting where it begins.
        scout = partial(
            _read_tag,
            reader=TagReader(
                Template(txt.read, "", ReadOptions(tag_rules=self._template.tag_rules))
            ),
        )
        for token, start, end in located_tokens(self._parser, source, self._env, scout):
            if done < start:
                reader.nodes += literal(source[done:start], place)
            raw, done = source[start:end], end
            self._template.place, place = place, place_after(place, raw)
            if token.type == "html_inline":
                _read_tag(raw, reader)
            elif reader.keeping:
                reader.text(raw)
                labels = labels[:-1] if token.type == "link_close" else labels
            elif token.type == "link_open":
                labels.append(end)
                reader.nodes.append(Open(raw, "["))
            elif token.type == "link_close":
                label = source[labels.pop() : start] if labels else ""
                reader.nodes.append(Close(self._link_end(raw, label), "["))
            elif token.type == "image":
                alt = self._flow(raw[2 : 2 + len(token.content)]).styled(self._strict)
                ending = self._link_end(raw[2 + len(token.content) :], token.content)
                reader.nodes.append(Kept(join(["![", alt, ending])))
            elif token.info == "attributes":
                self._add_attributes(reader.nodes, raw, at_end=end == len(source))
            else:
                reader.nodes.append(self._node(token, raw))
        reader.nodes += literal(source[done:], place)
        return Flow(reader.take(), self._template)

    def _add_attributes(self, nodes: list[Node], raw: str, at_end: bool) -> None:
        """An attribute list must stay right behind its element."""
        part = read_parameters(raw, self._template)
        if nodes and isinstance(last := nodes[-1], Close | Kept):
            nodes[-1] = replace(last, part=join([last.part, part]))
        else:
            nodes.append(Break(part) if at_end else Kept(part))

    def _node(self, token: Token, raw: str) -> Node:
        def inner(text: str) -> Part:
            return self._flow(text).styled(self._strict)

        if token.info == "aside":
            opening, closing = ("^[", "]") if raw[0] == "^" else ("{>>", "<<}")
            return Mark(join([opening, inner(raw[len(opening) : -len(closing)]), closing]))
        if token.info == "change":
            old, _, new = raw[3:-3].partition("~>")
            return Kept(join(["{~~", inner(old), "~>", inner(new), "~~}"]))
        if token.info == "parameters":
            return Kept(read_parameters(raw, self._template))
        return _node(token, raw)

    def _link_end(self, raw: str, label: str) -> Part:
        if raw in ("]", "][]") and label:  # the text was the name of the definition too
            return f"][{label}]"
        title = _TITLE.search(raw)
        if not title or not title.lastindex:
            return raw
        text = title[title.lastindex]
        flow = Flow([Text(text, " ".join(unescapeAll(text).split()))], self._template)
        return splice(raw, [(*title.span(title.lastindex), flow.styled(_IN_TITLE))])


def _node(token: Token, raw: str) -> Node:
    if token.nesting:
        name = raw.replace("_", "*")
        return Open(raw, name) if token.nesting > 0 else Close(raw, name)
    if token.info in ("open", "close"):
        name = "span" if raw in "[]" else raw.strip("{}")
        return Open(raw, name) if token.info == "open" else Close(raw, name)
    if token.type == "softbreak":
        return Fold(raw)
    if token.type == "hardbreak" or token.info == "syntax":
        return Break(raw)
    if token.info in ("entity", "escape"):
        return Text(raw, token.content)
    return Mark(raw) if token.info in ("note", "index") else Kept(raw)


def _read_tag(raw: str, reader: TagReader) -> None:
    match = re.match(r"</?([\w.-]+)", raw)
    if not match:
        reader.nodes.append(Mark(raw))
        return
    name = match[1] if is_component(match[1]) else match[1].lower()  # <Link> is no <link>
    if raw.startswith("</"):
        reader.end(name, raw)
    else:
        reader.start(name, raw, empty=raw.endswith("/>"))
