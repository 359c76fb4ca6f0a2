"""What is known of a sentence beyond its words, for a model that can be told.

It all comes from the source, so that sentences do not wait for each other. Nothing is worked out
until an adapter asks.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from tolka.formats.document import Hints, Passage
from tolka.formats.locales.plurals import example_counts
from tolka.results import Span
from tolka.text.words import OBJECT

_BEFORE, _AFTER = 300, 150  # characters
_MOST_PASSAGES = 3  # on each side


@dataclass(slots=True)
class Context:
    passages: Sequence[Passage] = (Passage(""),)  # of the sentence's text or document
    index: int = 0  # of its passage
    span: Span = (0, 0)  # in that
    title: str = ""  # of the document
    target_lang: str = ""  # of the route, which may have two legs
    selector: str = ""  # of the ICU plural branch that it is in: `few`, or `=0`

    @property
    def hints(self) -> Hints:
        return self.passages[self.index].hints

    @property
    def counts(self) -> Sequence[int]:
        """Some of the numbers that this plural form is for."""
        if self.selector:
            return example_counts(self.target_lang, self.selector)
        return self.hints.counts

    @property
    def tags(self) -> list[Span]:
        """The formatted stretches of the passage that reach into the sentence."""
        start, end = self.span
        return [(a, b) for a, b in self.passages[self.index].tags if a < end and start < b]

    @property
    def before(self) -> str:
        start = self.span[0]
        own = self.passages[self.index].text[max(start - _BEFORE - 1, 0) : start]
        others = self._neighbours(max(self.index - _MOST_PASSAGES, 0), self.index)
        text = " ".join([*(each[-_BEFORE - 1 :] for each in others), own])
        return _one_line("…" + text[-_BEFORE:] if len(text) > _BEFORE else text)

    @property
    def after(self) -> str:
        end = self.span[1]
        own = self.passages[self.index].text[end : end + _AFTER + 1]
        others = self._neighbours(self.index + 1, self.index + 1 + _MOST_PASSAGES)
        text = " ".join([own, *(each[: _AFTER + 1] for each in others)])
        return _one_line(text[:_AFTER] + "…" if len(text) > _AFTER else text)

    def _neighbours(self, start: int, end: int) -> list[str]:
        """The strings of a catalogue have nothing to do with those beside them."""
        return [] if self.hints.key else [each.text for each in self.passages[start:end]]


def _one_line(text: str) -> str:
    return " ".join(text.replace(OBJECT, "…").split())
