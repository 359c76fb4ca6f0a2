"""The pipeline's calls of `formats`. They take and give plain data, so that a worker can run them.

A worker reads a document again to render it, so each function does all that needs one reading.
"""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from typing import ParamSpec, Protocol, TypeVar

from tolka.formats import encode, read, read_markup, read_tagged_text, render
from tolka.formats.document import Document, Rendered, Translations

P = ParamSpec("P")
T = TypeVar("T")


class Runner(Protocol):
    """Calls a function on a thread, or in another process."""

    def __call__(
        self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
    ) -> Awaitable[T]: ...


def read_texts(
    texts: Sequence[str], format: str, target_lang: str, **tag_rules: Iterable[str]
) -> list[str | Document]:
    if format == "text":
        return [read_tagged_text(text) or text for text in texts]
    return [read_markup(text, format, target_lang=target_lang, **tag_rules) for text in texts]


def count_characters(content: bytes, filename: str, target_lang: str, format: str) -> int:
    """What translating the file adds to usage."""
    return sum(len(each.text) for each in read(content, filename, target_lang, format).passages)


def render_texts(
    texts: Sequence[tuple[str | Document, Sequence[Translations]]], with_kept: bool
) -> list[list[Rendered]]:
    """Each text with each of its ranked translations. `with_kept` holds for the best one."""
    return [
        [
            Rendered(each[0].text)
            if isinstance(source, str)
            else render(source, each, with_kept and rank == 0)
            for rank, each in enumerate(ranked)
        ]
        for source, ranked in texts
    ]


def write_file(
    document: Document, translations: Translations, with_kept: bool
) -> tuple[bytes, Rendered]:
    """The file, and its warnings and kept spans."""
    rendered = render(document, translations, with_kept)
    return encode(document, rendered.text), replace(rendered, text="")
