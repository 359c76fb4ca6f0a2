"""A file or a piece of markup as plain data: what formats hand over, and what they get back."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from tolka.formats.encoding import Encoding
from tolka.results import Link, Span, TranslationWarning

Position = tuple[int, int]  # the index of a passage, and an offset in it
Place = int | str | None  # a line's number from 1, or a name such as a key or `cue 3`
State = Literal["untranslated", "fuzzy", "translated", "header"]

_NEXT_LINE = re.compile(r"[\r\n]\s*+")  # with blank lines and indentation


class Hints(NamedTuple):
    """What a file says of a passage, for whoever translates it."""

    key: str = ""
    note: str = ""
    counts: tuple[int, ...] = ()  # some of those that a plural form is for
    max_length: int = 0  # in characters, of all passages of its section together
    section: int = 0  # a string, a slide or a footnote. Passages of another are no context for it.
    column: str = ""  # in a table, the first text of its column
    before: tuple[str, ...] = ()  # texts before its section, which need not be passages
    after: tuple[str, ...] = ()


@dataclass(frozen=True)
class Passage:
    """Running text with no markup, as a model reads it."""

    text: str
    kept: tuple[Span, ...] = ()  # in order and disjoint; each comes back verbatim, once
    align: bool = False  # links are wanted
    places: tuple[tuple[int, Place], ...] = ()  # each holds from its offset on; the first is at 0
    is_printf: bool | None = None  # it is part of a format string; None if only its text can tell
    tags: tuple[Span, ...] = ()  # its formatted stretches, for a model that gives no alignment
    hints: Hints = field(default=Hints())

    def where(self, offset: int) -> str | None:
        """The place in the document that this offset was read from."""
        index = bisect_right(self.places, offset, key=lambda place: place[0]) - 1
        return describe_place(self.places[index][1]) if self.places else None


@dataclass(frozen=True)
class TranslatedPassage:
    text: str
    kept: tuple[Span, ...] = ()  # where each of the passage's kept spans is now, by index
    links: Sequence[Link] = ()  # between words of the passage and words of this text


Translations = Sequence[TranslatedPassage]  # one for each passage of a document


class Unit(NamedTuple):
    """A string, a paragraph or a cue. `--update` keeps or replaces it as a whole."""

    key: str | None  # unique in its file; None where units only have an order
    place: str | None  # for messages, such as `menu.open` or `line 3`
    source: str  # a string without its escapes, or a paragraph as it is spelled
    target: str | None = None  # its translation; None unless the file holds both
    state: State = "untranslated"  # what the file says of `target`
    note: str = ""  # for the translator
    plural: tuple[str, str] | None = None  # a second source and target, in the plural
    languages: tuple[str, str] = ("", "")  # of `source` and `target`, if the file states them

    passages: tuple[str, ...] = ()  # what a model reads of it; a header has none
    is_open: bool = False  # translating the file translates some of it

    # These hold if the document was read with no target language, or has translations.
    span: Span = (0, 0)  # in the document's text; of source and target, if the file holds both
    text: str = ""  # as spelled there, with quotes and markup; of `target`, if there is one
    basis: str = ""  # all that its translation depends on. Locks hold a digest, so keep it stable.
    cleared: str | None = None  # all of it without `target`, if that was made for another source
    file_digest: str = ""  # if it stands for a whole file
    original: str = ""  # the text to translate, if that is `target`; `source` may then be a key

    @property
    def is_empty(self) -> bool:
        return not re.search(r"""[^\s"']""", self.text)


@dataclass(frozen=True)
class TagRules:
    """How the caller wants elements treated, by their names in lower case."""

    ignored: frozenset[str] = frozenset()  # kept as they are
    splitting: frozenset[str] = frozenset()  # no sentence goes on across them
    non_splitting: frozenset[str] = frozenset()


@dataclass(frozen=True)
class ReadOptions:
    target_lang: str = ""  # with none, the units are the file's own, and no plural form is added
    is_file: bool = False  # a whole file, which others may link to, and not a piece of markup
    tag_rules: TagRules = TagRules()
    known: frozenset[str] = frozenset()  # messages that a memory has; their markup is not parsed
    in_blocks: bool | None = None  # the units of plain text are blocks; None if the text decides
    forms_apart: bool = False  # each plural form is a passage, even if another has the same text
    bilingual: bool = False  # a PDF gets each source page beside its translation


@dataclass(frozen=True)
class Document:
    format: str
    text: str = ""
    encoding: Encoding = field(default_factory=Encoding)  # to write in
    archive: bytes = b""  # a zipped document or a PDF has this in place of a text
    options: ReadOptions = ReadOptions()

    title: str = ""
    units: Sequence[Unit] = ()
    passages: Sequence[Passage] = ()  # of the open units; `write` takes a translation of each
    warnings: Sequence[TranslationWarning] = ()  # about what could not be read
    messages: frozenset[str] = frozenset()  # those that would be read otherwise if `known`
    is_bilingual: bool = False  # it holds each source beside its translation, as PO does
    has_translations: bool = False  # some unit came with one, which stays
    shares_forms: bool = False  # it would be read otherwise with `forms_apart`

    # Holds the reader's template. That cannot be pickled, so another process reads the text again.
    cache: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"cache": {}}

    def raw(self, unit: Unit) -> str:
        return self.text[slice(*unit.span)]

    def untranslated(self) -> Translations:
        """Each passage as its own translation."""
        return [TranslatedPassage(each.text, each.kept) for each in self.passages]


@dataclass(frozen=True)
class Rendered:
    text: str  # of a zipped document, its changed parts end to end
    warnings: Sequence[TranslationWarning] = ()  # those of reading too
    positions: Mapping[TranslationWarning, Position] = field(default_factory=dict)
    # For each passage, how its kept spans are spelled in the source and in the translation.
    kept_sources: Sequence[Sequence[str]] = ()
    kept_targets: Sequence[Sequence[str]] = ()


def place_after(place: Place, source: str) -> Place:
    """The place at the end of a piece of source. A name holds for all its lines."""
    if not isinstance(place, int):
        return place
    return place + source.count("\n") + source.count("\r") - source.count("\r\n")


def line_places(text: str, place: Place) -> Iterator[tuple[int, Place]]:
    """The offset and the place of each line of a text that begins at `place`."""
    yield 0, place
    for match in _NEXT_LINE.finditer(text) if isinstance(place, int) else ():
        place = place_after(place, match[0])
        yield match.end(), place


def describe_place(place: Place) -> str | None:
    return f"line {place}" if isinstance(place, int) else place
