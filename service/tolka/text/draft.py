"""Text on its way from one language to another, which remembers where its parts came from."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Literal

import numpy as np

from tolka.results import Link, Span
from tolka.text.packed_links import PackedLinks
from tolka.text.words import OBJECT, word_spans

Kind = Literal[
    "kept",  # the format needs to know where it ends up
    "name",  # a URL, an identifier, a named placeholder
    "ordered",  # means something else if it changes places with its like: `%s`, `</b>`
    "symbol",
    "emoji",
    "term",  # from the glossary
    "choice",  # an ICU plural or select
    "verbatim",  # an ordinary word or number that this model would damage
    "label_number",  # the 3 of `Wave 3`
]


@dataclass(frozen=True, slots=True)
class Term:
    """An entry of the glossary, at one place of a text."""

    source: str  # `ticket`
    target: str  # `Vorgang`
    written: str  # `tickets`
    is_plural: bool = False
    is_verb: bool = False
    is_shown: bool = False  # the model sees it in the target language, and no placeholder
    plural_target: str = ""  # `Vorgänge`, if it is needed and the model knows it

    @property
    def is_name(self) -> bool:
        """A name that is kept as it is takes no ending."""
        return self.source == self.target != self.target.lower()

    @property
    def is_inflected(self) -> bool:
        return self.written.lower() != self.source.lower()

    @property
    def is_in_capitals(self) -> bool:
        return len(self.written) > 1 and self.written.isupper() and not self.source.isupper()

    @property
    def translation(self) -> str:
        """In the number and the letter case of what is written."""
        target = self.plural_target or self.target
        if self.is_in_capitals:
            return target.upper()
        has_gained_capital = self.written[0].isupper() and not self.source[0].isupper()
        takes_capital = target.split()[0].islower()  # unlike `iPhone`
        return target[0].upper() + target[1:] if has_gained_capital and takes_capital else target


@dataclass(frozen=True, slots=True)
class ProtectedSpan:
    """A span that the model must not touch."""

    start: int
    end: int
    kind: Kind
    origin: Span | None = None  # where it stood in the passage
    content: "Draft | None" = None  # of a choice
    term: Term | None = None  # until the model has written it

    @property
    def is_shown(self) -> bool:
        return self.term is not None and self.term.is_shown

    def moved(self, by: int) -> "ProtectedSpan":
        return ProtectedSpan(
            self.start + by, self.end + by, self.kind, self.origin, self.content, self.term
        )


@dataclass(frozen=True, slots=True)
class Draft:
    """Marks and links follow their text through every cut and join."""

    text: str
    marks: tuple[ProtectedSpan, ...] = ()  # in order and disjoint
    links: Sequence[Link] = ()  # from the passage to this text, in this text's order

    def cut(self, start: int, end: int | None = None) -> "Draft":
        """A slice, with the marks and links that lie wholly inside it."""
        if start == 0 and end in (None, len(self.text)):
            return self
        if not (self.marks or self.links):
            return Draft(self.text[start:end])
        end = len(self.text) if end is None else end
        first, last = (bisect_left(self.marks, at, key=lambda m: m.start) for at in (start, end))
        return Draft(
            self.text[start:end],
            tuple(mark.moved(-start) for mark in self.marks[first:last] if mark.end <= end),
            PackedLinks.of(self.links).cut(start, end) if self.links else (),
        )

    @staticmethod
    def join(parts: Iterable["Draft"]) -> "Draft":
        texts: list[str] = []
        marks: list[ProtectedSpan] = []
        links: list[tuple[Sequence[Link], int]] = []
        length = 0
        for part in parts:
            texts.append(part.text)
            marks += [mark.moved(length) for mark in part.marks]
            links += [(part.links, length)] if part.links else []
            length += len(part.text)
        return Draft("".join(texts), tuple(marks), PackedLinks.join(links) if links else ())

    def splice(self, edits: Iterable[tuple[int, int, "Draft"]]) -> "Draft":
        """Replace spans, which are in order and disjoint."""
        parts, done = [], 0
        for start, end, new in edits:
            parts += [self.cut(done, start), new]
            done = end
        return Draft.join([*parts, self.cut(done)]) if parts else self

    def respelt(self, characters: list[str]) -> "Draft":
        """Replace each character by a string, which may be longer: `ß` by `SS`."""
        at = [0, *accumulate(map(len, characters))]
        return Draft(
            "".join(characters),
            tuple(replace(m, start=at[m.start], end=at[m.end]) for m in self.marks),
            PackedLinks.of(self.links).moved(at) if self.links else (),
        )

    def marked(self, marks: Iterable[ProtectedSpan]) -> "Draft":
        """With further marks, which overlap none of the present ones."""
        everything = sorted([*self.marks, *marks], key=lambda mark: mark.start)
        return Draft(self.text, tuple(everything), self.links)

    def linked(self, offset: int) -> "Draft":
        """With each unmarked word linked to itself, in a passage where this starts at `offset`."""
        words = np.array(word_spans(self.blanked()))
        links = PackedLinks(words + offset, words, np.ones(len(words)))
        return Draft(self.text, self.marks, links)

    def blanked(self, filler: Callable[[ProtectedSpan], str] = lambda _: OBJECT) -> str:
        """The text at the same length, with each mark overwritten by one repeated character."""
        if not self.marks:
            return self.text
        parts, done = [], 0
        for mark in self.marks:
            parts += [self.text[done : mark.start], filler(mark) * (mark.end - mark.start)]
            done = mark.end
        return "".join([*parts, self.text[done:]])
