"""HTML, as sloppy as browsers take it. The parser only says where each token begins."""

import re
from collections.abc import Callable
from html import unescape
from html.parser import HTMLParser

from tolka.formats.document import place_after
from tolka.formats.inline.flow import Flow
from tolka.formats.inline.nodes import Break, Kept, Mark
from tolka.formats.markup.tags import STYLE, TagReader
from tolka.formats.template import Part, Template

_CHARSET = re.compile(rb"<meta[^<>]{0,200}?charset\s{0,9}=[\s\"']{0,9}([\w-]{1,30})", re.IGNORECASE)


def read(source: str, template: Template) -> Part:
    return read_flow(source, template, TagReader(template)).styled(STYLE)


def read_page(source: str, template: Template) -> Part:
    """Its <title> or its first <h1> is the title of the document."""
    return read_flow(source, template, TagReader(template), has_title=True).styled(STYLE)


def declared_charset(content: bytes) -> str | None:
    match = _CHARSET.search(content, 0, 4096)
    return match[1].decode() if match else None


def read_flow(source: str, template: Template, reader: TagReader, has_title: bool = False) -> Flow:
    title: list[str] | None = None  # its text so far, while its element is open

    def find_title(kind: str, name: str, raw: str) -> None:
        nonlocal title
        if name in ("title", "h1") and not reader.keeping:  # a picture's <title> is kept
            if kind == "end" and title:
                template.title = " ".join(unescape("".join(title)).split())
            title = [] if kind == "start" else None
        elif title is not None and (kind == "text" or name == "br"):
            title.append(" " if name or reader.keeping else raw)

    def on_token(kind: str, name: str, start: int, end: int) -> None:
        raw = source[start:end]
        if has_title and not template.title:
            find_title(kind, name, raw)
        if kind in ("start", "empty"):
            reader.start(name, raw, empty=kind == "empty")
        elif kind == "end":
            reader.end(name, raw)
        elif kind == "comment":
            reader.nodes.append(Mark(raw))
        elif kind == "instruction":  # <?php echo $name ?> may be a word of the sentence
            reader.nodes.append(Kept(raw))
        elif kind == "rest" and (">" in raw or raw.startswith("<!--")):
            if not reader.keeping:
                template.warn(
                    "untranslated",
                    f"A tag or comment on line {template.place} never ends, so the rest is left "
                    "as it is.",
                )
            reader.nodes.append(Break(raw))
        else:
            reader.text(raw)
        template.place = place_after(template.place, raw)

    _Tokenizer(source, on_token)
    return Flow(reader.take(), template)


class _Tokenizer(HTMLParser):
    CDATA_CONTENT_ELEMENTS = ("script", "style", "textarea", "xmp")  # type: ignore[misc]

    def __init__(self, source: str, on_token: Callable[[str, str, int, int], None]) -> None:
        super().__init__()
        self._on_token = on_token
        self._current = "text", "", 0  # kind, name and offset; it ends where the next begins
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", source))]
        # References are read later; hidden here, they cannot hold text back. `close` is not
        # called: it takes quadratic time on tags that never end.
        self.feed(source.replace("&", "_"))
        self._add("rest")
        on_token(*self._current, len(source))

    def _add(self, kind: str, name: str = "") -> None:
        line, column = self.getpos()
        if not kind == self._current[0] == "text":
            offset = self._line_starts[line - 1] + column
            self._on_token(*self._current, offset)
            self._current = kind, name, offset

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._add("start", tag)

    def handle_startendtag(self, tag: str, attrs: object) -> None:
        self._add("empty", tag)

    def handle_endtag(self, tag: str) -> None:
        self._add("end", tag)

    def handle_data(self, data: str) -> None:
        self._add("text")

    def handle_comment(self, data: str) -> None:
        self._add("comment")

    def handle_decl(self, decl: str) -> None:
        self._add("comment")

    def unknown_decl(self, data: str) -> None:
        self._add("comment")

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        """To a browser `<![if IE]>` is a comment. The base class raises on keywords it lacks."""
        return self._skip(i, "]]>" if self.rawdata.startswith("<![CDATA[", i) else ">", "comment")

    def parse_pi(self, i: int) -> int:
        """PHP may hold a `>` before its end."""
        is_php = self.rawdata.startswith(("<?php", "<?="), i)
        return self._skip(i, "?>" if is_php else ">", "instruction")

    def _skip(self, start: int, terminator: str, kind: str) -> int:
        end = self.rawdata.find(terminator, start)
        if end < 0:
            return -1
        self._add(kind)
        return end + len(terminator)
