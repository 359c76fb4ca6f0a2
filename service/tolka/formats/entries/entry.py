"""What `--update` keeps or replaces as a whole: a string, a paragraph or a cue."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tolka.results import Span


@dataclass(frozen=True)
class Entry:
    key: str | None  # unique in its file; None in a document, whose entries only have an order
    where: str | None
    span: Span  # in the file's text
    text: str  # as the file spells it, with quotes and markup
    passages: tuple[str, ...] = ()  # what the model would read of it; a header has none
    shared: str = ""  # the sentences that go on in a neighbour, as they may in subtitles
    # Only in a catalogue, where `span` is all of the entry and `text` its translation:
    source: str | None = None
    is_unfinished: bool = False  # the reader would fill in some of it
    cleared: str | None = None  # the entry without a translation that was made for another source

    @property
    def is_empty(self) -> bool:
        return not re.search(r"""[^\s"']""", self.text)


@dataclass(frozen=True)
class Catalogue:
    """A format that holds each source beside its translation, and whose reader fills the gaps."""

    entries: Callable[[str, str], Iterator[Entry]]  # of a text, for a target language
    # From an entry of the translated file and the same of the source file, the one to write.
    carry_over: Callable[[str, str, str], str] = lambda old, new, language: old
    holds: Callable[[str], bool] = lambda text: True  # an extension may serve other formats too
