"""What formats hand to the pipeline, and what they get back."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from tolka.results import Link, Span, TranslationWarning

Position = tuple[int, int]  # the index of a passage, and an offset in it
Place = int | str | None  # a line's number from 1, or a name such as a key or `cue 3`

_NEXT_LINE = re.compile(r"[\r\n]\s*+")  # with blank lines and indentation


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


@dataclass(frozen=True)
class Passage:
    """Plain running text with no markup: a paragraph, a subtitle, a message."""

    text: str
    kept: tuple[Span, ...] = ()  # in order and disjoint; each comes back verbatim, once
    align: bool = False  # links are wanted
    places: tuple[tuple[int, Place], ...] = ()  # each holds from its offset on; the first is at 0
    is_printf: bool | None = None  # it is part of a format string; None if only its text can tell

    def where(self, offset: int) -> str | None:
        """The place in the document that this offset was read from."""
        index = bisect_right(self.places, offset, key=lambda place: place[0]) - 1
        return describe_place(self.places[index][1]) if self.places else None


@dataclass(frozen=True)
class TranslatedPassage:
    text: str
    kept: tuple[Span, ...] = ()  # where each of the passage's kept spans is now, by index
    links: Sequence[Link] = ()  # between words of the passage and words of this text


class Document(Protocol):
    """A parsed input of any format."""

    @property
    def passages(self) -> Sequence[Passage]: ...

    @property
    def warnings(self) -> Sequence[TranslationWarning]:
        """What the format itself could not do. Read after `render`."""

    @property
    def warning_positions(self) -> Mapping[TranslationWarning, Position]:
        """Of those warnings that are about a translation. Read after `render`."""

    def kept_texts(self, index: int, translated: Sequence[TranslatedPassage]) -> Sequence[str]:
        """What each kept span of a passage is written as, with these translations."""

    def render(self, translated: Sequence[TranslatedPassage]) -> str:
        """The input, with each passage replaced by its translation."""
