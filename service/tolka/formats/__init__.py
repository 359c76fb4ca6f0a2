"""Markup and files. Each format has a reader, which turns its source into a `Template`."""

from collections.abc import Iterable
from functools import partial
from pathlib import PurePath

from tolka.errors import TolkaError
from tolka.formats import txt
from tolka.formats.encoding import Encoding, decode
from tolka.formats.limits import check_size
from tolka.formats.locales import json, po
from tolka.formats.markup import html, markdown, xml
from tolka.formats.markup.tags import TagRules
from tolka.formats.passage import Document
from tolka.formats.subtitles import cues
from tolka.formats.template import Reader, Template

EXTENSIONS = (".txt", ".md", ".markdown", ".html", ".htm", ".srt", ".vtt", ".po", ".pot", ".json")

# The characters that may begin a piece of markup, in each format. Line ends count in all.
_MARKUP_SIGNS = {"md": "<|*_[`", "markdown": "<|*_[`", "json": "<,", "txt": ""}


def file_format(filename: str, format: str = "text") -> str:
    """The file's extension, unless `format` names a kind of markup."""
    return PurePath(filename).suffix.lower().removeprefix(".") if format == "text" else format


def count_elements(source: str | bytes, format: str) -> int:
    """Roughly how many lines, tags, cells and the like there are, without parsing.

    The time and the memory that parsing takes follow this count, and not the length.
    """
    if format == "text":
        return 0
    text = source if isinstance(source, str) else source.decode("latin-1")
    lines = max(text.count("\n"), text.count("\r"))
    return lines + sum(map(text.count, _MARKUP_SIGNS.get(format, "<")))


class FileDocument(Template):
    def __init__(self, read: Reader, source: str, encoding: Encoding) -> None:
        super().__init__(read, source)
        self._encoding = encoding

    def encode(self, rendered: str) -> bytes:
        # Only HTML stays in an encoding that may lack a character.
        return self._encoding.encode(rendered, "xmlcharrefreplace")


def parse_markup(
    text: str,
    format: str,
    *,
    ignore_tags: Iterable[str] = (),
    splitting_tags: Iterable[str] = (),
    non_splitting_tags: Iterable[str] = (),
) -> Document:
    readers = {"html": html.read, "xml": xml.read, "markdown": markdown.read}
    if format not in readers:
        raise TolkaError(
            f"Unknown format {format!r}. Use {', '.join(readers)}.", "unsupported_format"
        )
    check_size(len(text))
    given = ignore_tags, splitting_tags, non_splitting_tags
    rules = TagRules(*(frozenset(map(str.lower, names)) for names in given))
    return Template(partial(readers[format], rules=rules), text)


def parse_file(
    content: bytes, filename: str, target_lang: str, format: str = "text"
) -> FileDocument:
    """The file's name gives its format, unless `format` names a kind of markup."""
    if format not in ("text", "html", "markdown"):
        raise TolkaError(
            f"A file cannot be read as {format}. Send its content as text with that format.",
            "unsupported_format",
        )
    read: Reader
    declared, is_page = None, False
    match f".{file_format(filename, format)}":
        case ".txt":
            read = txt.read
        case ".md" | ".markdown":
            read = partial(markdown.read, rules=TagRules())
        case ".html" | ".htm":
            read, declared = partial(html.read, rules=TagRules()), html.declared_charset(content)
            is_page = True
        case ".srt":
            read = cues.read_srt
        case ".vtt":
            read = cues.read_vtt
        case ".po" | ".pot":
            read, declared = partial(po.read, target_lang=target_lang), po.declared_charset(content)
        case ".json":
            read = json.read
        case _:
            raise TolkaError(
                f"Cannot translate {filename[-100:]!r}. Its name must end in one of "
                f"{', '.join(EXTENSIONS)}.",
                "unsupported_format",
            )
    check_size(len(content))
    source, encoding = decode(content, declared)
    # A page's encoding may be stated by its server, so it must not change.
    return FileDocument(read, source, encoding if is_page else encoding.as_unicode())
