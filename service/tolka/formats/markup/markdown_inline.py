"""The text of one Markdown paragraph, heading or table cell.

Whether `*` or `[` is markup depends on its neighbours, which translation changes. So the result is
parsed again, and must have the same elements as the source.
"""

import re
from collections import ChainMap
from collections.abc import MutableMapping
from functools import partial
from typing import Any, Literal

from markdown_it.common.utils import unescapeAll
from markdown_it.token import Token

from tolka.formats import txt
from tolka.formats.inline.flow import Close, Flow, Open
from tolka.formats.inline.nodes import Break, Fold, Kept, Mark, Node, Text, literal
from tolka.formats.inline.run import Style
from tolka.formats.markup.markdown_code import DUNDER
from tolka.formats.markup.markdown_tokens import ADDRESS, located_tokens, make_parser
from tolka.formats.markup.tags import TagReader
from tolka.formats.places import place_after
from tolka.formats.template import Part, Template, Translations, join, splice

Container = Literal["paragraph", "heading", "cell", "bare cell"]  # a bare cell begins its line

_ALWAYS = r"\\(?![^\W_]| )|&(?=#?\w{1,32};)"
_SPECIAL = rf"{_ALWAYS}|[`*\[\]<~|]|(?<![^\W_])_|_(?![^\W_])|!\Z"
_BLOCK_START = re.compile(r"^(?:[0-9]{1,9}(?=[.)](?!\S))|(?=>|(?:#{1,6}|\+|[-=]++)(?!\S)))", re.M)
_TITLE = re.compile(r"""\s(?:"((?:[^"\\]|\\.)*+)"|'((?:[^'\\]|\\.)*+)')\s*+\)\Z""")
_MARKUP = re.compile(r"[`*_\[<~|]")
_TAG = re.compile(r"<[^\s<>]+")


def _escaping(special: str, **more: Any) -> Style:
    pattern = re.compile(f"({ADDRESS}|{DUNDER})|{special}")
    return Style(lambda text: pattern.sub(lambda m: m[1] or "\\" + m[0], text), **more)


_LENIENT = _escaping(_ALWAYS)
_STRICT = _escaping(_SPECIAL)
_AS_HTML = _escaping(  # for where the delimiters do not work, as in 这是**“重要”**的
    _SPECIAL,
    tags={"*": ("<em>", "</em>"), "**": ("<strong>", "</strong>"), "~~": ("<s>", "</s>")},
)
_IN_TITLE = Style(lambda text: re.sub(rf"{_ALWAYS}|[\"']", r"\\\g<0>", text))


class InlineReader:
    def __init__(self, template: Template, env: MutableMapping[str, Any]) -> None:
        self._template = template
        self._env = env
        self._parser = make_parser()

    def read(self, source: str, container: Container) -> Part:
        first = len(self._template.passages)
        flow = self._flow(source)

        def render(translations: Translations) -> str:
            lenient = self._write(flow, translations, _LENIENT, container)
            if not _MARKUP.search(lenient):  # most paragraphs
                return lenient
            expected = sorted(_TAG.findall(self._as_html(source, container)))
            for style in (_STRICT, _AS_HTML):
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
        if container == "heading":
            return re.sub(r"(?<!\S)(?=#++\Z)", r"\\", text)  # or it would close the heading
        if container != "paragraph":
            text = re.sub(r"(?<!\\)\|", r"\\|", text)
        return text if container == "cell" else _BLOCK_START.sub(r"\g<0>\\", text)

    def _as_html(self, text: str, container: Container) -> str:
        render = self._parser.render if container == "paragraph" else self._parser.renderInline
        # The text must see the document's link definitions, and add none to them.
        references = ChainMap({}, self._env.get("references", {}))
        return str(render(text, {"references": references}))

    def _flow(self, source: str) -> Flow:
        reader = TagReader(self._template)
        done, place = 0, self._template.place
        labels: list[int] = []  # where the text of each open link begins
        # A reader whose work is thrown away goes ahead, to refuse deep nesting where it begins.
        scout = partial(
            _read_tag, reader=TagReader(Template(txt.read, "", self._template.tag_rules))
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
                alt = self._flow(token.content).styled(_STRICT)
                ending = self._link_end(raw[2 + len(token.content) :], token.content)
                reader.nodes.append(Kept(join(["![", alt, ending])))
            else:
                reader.nodes.append(_node(token, raw))
        reader.nodes += literal(source[done:], place)
        return Flow(reader.take(), self._template)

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
    if token.type == "softbreak":
        return Fold(raw)
    if token.type == "hardbreak" or token.info == "syntax":
        return Break(raw)
    if token.info in ("entity", "escape"):
        return Text(raw, token.content)
    return Mark(raw) if token.info == "note" else Kept(raw)


def _read_tag(raw: str, reader: TagReader) -> None:
    name = re.match(r"</?([\w-]+)", raw)
    if not name:
        reader.nodes.append(Mark(raw))
    elif raw.startswith("</"):
        reader.end(name[1].lower(), raw)
    else:
        reader.start(name[1].lower(), raw, empty=raw.endswith("/>"))
