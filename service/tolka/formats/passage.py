"""What formats hand to the pipeline, and what they get back."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from tolka.formats.places import Place, describe_place
from tolka.results import Link, Span, TranslationWarning

Position = tuple[int, int]  # the index of a passage, and an offset in it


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
