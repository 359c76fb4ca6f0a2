"""A translation memory: entries that people translated, and the search for a text among them."""

import os
import re
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from tolka.errors import TolkaError
from tolka.languages.router import is_auto
from tolka.memory.near import WordIndex
from tolka.memory.reading import read_parallel_text
from tolka.memory.reading.parallel_text import closeness, language_tags
from tolka.memory.tags import has_markup, tagged_phrases, without_tags
from tolka.memory.values import find_values, normalised, replace_values, shape
from tolka.results import NearMatch
from tolka.text.draft import Draft, ProtectedSpan
from tolka.text.words import OBJECT, has_letters

LONGEST_ENTRY = 10_000  # characters of a source; a longer text is not looked up
_KEPT_BY_SHAPE = 8  # the newest entries, of which the first that fits is used
_BREAK = re.compile(r"\s*[\r\n\t]\s*")  # between lines or columns

DataPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Match:
    draft: Draft  # the translation, with the text's kept spans in their new places
    phrases: Sequence[tuple[str, str]]  # parts of the two that are known to belong together


class Memory:
    """Pairs of a source and its translation. Of two with the same source, the later one counts.

    Other threads may search it while one thread adds to it.
    """

    def __init__(
        self, pairs: Iterable[tuple[str, str]], source_lang: str, target_lang: str
    ) -> None:
        self.source_lang, self.target_lang = language_tags(source_lang, target_lang)
        self._targets = OrderedDict[str, str]()  # by source, the newest last
        self._sources: list[str] = []
        self._spellings: dict[str, str] = {}  # sources by their normalised text, if that differs
        self._shapes: dict[str, tuple[str, ...]] = {}  # sources that have values, newest first
        self.words = WordIndex(self._sources)  # filled only when near matches are wanted
        self.add(pairs)

    @classmethod
    def read(
        cls, data: DataPath | Sequence[DataPath], source_lang: str, target_lang: str
    ) -> "Memory":
        """From files, folders and `SOURCE=TARGET`, as `tolka translate --memory` takes them."""
        items = [data] if isinstance(data, str | os.PathLike) else data
        text = read_parallel_text([os.fspath(each) for each in items], source_lang, target_lang)
        return cls(text.pairs, source_lang, target_lang)

    def __len__(self) -> int:
        return len(self._targets)

    def add(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Add entries, or correct them. Empty ones are left out."""
        for source, target in pairs:
            if not source.strip() or not target.strip() or len(source) > LONGEST_ENTRY:
                continue
            is_new = source not in self._targets
            self._targets[source] = target
            self._targets.move_to_end(source)
            if is_new:
                self._sources.append(source)
            self._index(source, source)
            if has_markup(source):
                self._index(source, without_tags(source))

    def pairs(self) -> list[tuple[str, str]]:
        """The newest last, so that a copy of the memory prefers the same entries."""
        sources = list(self._targets)  # a copy: an export runs in a thread, beside writes
        return [(source, self._targets[source]) for source in sources]

    def get(self, source: str) -> str | None:
        """The translation of exactly this source."""
        return self._targets.get(source)

    def check_languages(self, source: str, target: str) -> None:
        source, target = language_tags(source, target)
        either = is_auto(source) or is_auto(self.source_lang)
        if not closeness(self.target_lang, target) or not (
            either or closeness(self.source_lang, source)
        ):
            held = f"{self.source_lang} to {self.target_lang}"
            message = f"The memory is for {held}, and not for {source} to {target}."
            raise TolkaError(message, "memory_mismatch")

    def find(self, text: Draft) -> Match | None:
        """The translation of this text, or of one that differs only in its values."""
        if len(text.text) > LONGEST_ENTRY:
            return None
        key = shape(text.text)
        for source in self._candidates(text.text, key):
            target = self._targets[source]
            phrases: Sequence[tuple[str, str]] = ()
            if shape(source) != key and has_markup(source):  # it matches only without its tags
                phrases = tagged_phrases(source, target)
                source, target = without_tags(source), without_tags(target)
            if shape(source) == key and (draft := self._adapted(source, target, text)):
                return Match(draft, phrases)
        return None

    def find_near(self, text: str) -> list[NearMatch]:
        """Up to three, the best first. Call `words.update` before."""
        found = self.words.nearest(text)
        return [NearMatch(source, self._targets[source], score) for source, score in found]

    def _index(self, source: str, text: str) -> None:
        """Lets `text` find the entry also with other white space, and with other values."""
        if (plain := normalised(text)) != source:
            self._spellings[plain] = source
        if (key := shape(text)) != plain and has_letters(key):
            older = (each for each in self._shapes.get(key, ()) if each != source)
            self._shapes[key] = (source, *older)[:_KEPT_BY_SHAPE]

    def _candidates(self, text: str, key: str) -> Iterator[str]:
        """Sources, the closest first."""
        plain = normalised(text)
        yield from (each for each in (text, plain) if each in self._targets)
        if plain in self._spellings:
            yield self._spellings[plain]
        yield from self._shapes.get(key, ())

    def _adapted(self, source: str, target: str, text: Draft) -> Draft | None:
        """The target, with the text's white space and values in place of the source's."""
        spaced = _respaced(source, target, text.text)
        old, new = find_values(source), find_values(text.text)
        if not spaced or len(old) != len(new):
            return None
        edits = replace_values(old, new, spaced, (self.source_lang, self.target_lang))
        if edits is None:
            return None
        kept = {mark.start: mark.origin for mark in text.marks if mark.kind == "kept"}

        def value(index: int, written: str) -> Draft:
            origin = kept.pop(new[index].start, None) if written == OBJECT else None
            return Draft(written, (ProtectedSpan(0, 1, "kept", origin),) if origin else ())

        draft = Draft(spaced).splice((at.start, at.end, value(n, s)) for at, n, s in edits)
        return None if kept or draft.text.count(OBJECT) != text.text.count(OBJECT) else draft


def _respaced(source: str, target: str, text: str) -> str | None:
    """None if the text has lines or tabs that the entry lacks, since they would be lost."""
    if not target.strip():  # it had only tags
        return None
    if text == source:
        return target
    inner, target = text.strip(), target.strip()
    breaks, old_breaks = (len(_BREAK.findall(each)) for each in (inner, source.strip()))
    if breaks != old_breaks:
        if breaks:
            return None
        target = _BREAK.sub(" ", target)
    if "\r\n" in inner:
        target = re.sub(r"\r?\n", "\r\n", target)
    before, _, after = text.partition(inner)
    return before + target + after
