"""Relative links and images that work in a page, and not where its translation goes."""

import os
from collections.abc import Container, Iterable
from contextlib import suppress
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from tolka.formats import file_format, format_row
from tolka.formats.encoding import decode
from tolka.project.files import read_file
from tolka.results import TranslationWarning


def with_folders(files: Iterable[Path]) -> set[Path]:
    """The absolute paths that exist once these files are written."""
    return {each for file in map(_absolute, files) for each in (file, *file.parents)}


def broken_links(
    source: Path, output: Path, planned: Container[Path] = ()
) -> list[TranslationWarning]:
    """`planned` is what the run writes, from `with_folders`."""
    format = file_format(source.name)
    if format not in ("markdown", "mdx", "html") or not (source.is_file() and output.is_file()):
        return []
    broken = []
    for link in _relative_links(read_file(output), format):
        before, after = _absolute(source.parent / link), _absolute(output.parent / link)
        if os.path.lexists(before) and not (after in planned or os.path.lexists(after)):
            broken.append(link)
    message = (
        f"These links lead nowhere from {output}: {', '.join(broken)}. "
        "Copy what they name, or change them."
    )
    return [TranslationWarning("broken_link", message)] if broken else []


def _relative_links(content: bytes, format: str) -> Iterable[str]:
    text, _ = decode(content, format_row(format).declared_charset(content))
    if format != "html":  # what is indented is often a note or a tab, and no code
        text = MarkdownIt().disable("code").render(text)
    parser = _Links()
    with suppress(AssertionError):  # which it raises at a `<![` that it does not know
        parser.feed(text)
    return dict.fromkeys(parser.paths)


class _Links(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.paths: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        for name, value in attrs:
            if value and name in ("href", "src", "poster"):
                with suppress(ValueError):  # no address
                    url = urlsplit(value)
                    if url.path and not url.scheme and not url.path.startswith("/"):
                        self.paths.append(unquote(url.path))


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100  (it removes `..`, as a browser does)
