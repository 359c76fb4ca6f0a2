"""What formats hand to the pipeline, and what they get back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from tolka.results import Link, Span, TranslationWarning


@dataclass(frozen=True)
class Passage:
    """Plain running text with no markup: a paragraph, a subtitle, a message."""

    text: str
    kept: tuple[Span, ...] = ()  # in order and disjoint; each comes back verbatim, once
    align: bool = False  # links are wanted


@dataclass(frozen=True)
class TranslatedPassage:
    text: str
    kept: tuple[Span, ...] = ()  # where each of the passage's kept spans is now, by index
    links: tuple[Link, ...] = ()  # between words of the passage and words of this text


class Document(Protocol):
    """A parsed input of any format."""

    @property
    def passages(self) -> Sequence[Passage]: ...

    @property
    def warnings(self) -> Sequence[TranslationWarning]:
        """What the format itself could not do. Read after `render`."""

    def render(self, translated: Sequence[TranslatedPassage]) -> str:
        """The input, with each passage replaced by its translation."""
