"""What is known of a sentence beyond its words, for a model that can be told.

It all comes from the source, so that sentences do not wait for each other. Nothing is worked out
until an adapter asks.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import regex

from tolka.formats.document import Hints, Passage
from tolka.formats.locales.plurals import CATEGORIES, example_counts
from tolka.results import Span
from tolka.text.words import OBJECT, UNSPACED, pattern

_BEFORE, _AFTER = 300, 150  # characters
_MOST_PASSAGES = 8  # on each side; cells and cues are short
_BETWEEN = " | "  # passages, or a heading would run into its paragraph
_SENTENCE_END = pattern(r"(?: [.!?][\p{Pe}\p{Pf}\"']*+(?=\ [^\p{Ll}]) | [。！？] | (?=\ \|\ ) )")
_WORD_END = pattern(rf"(?=\ ) | (?<={UNSPACED}) (?!\p{{M}})")
_CUTS = ((_SENTENCE_END, ""), (_WORD_END, "…"))  # the better first, with what shows the cut

_KEY_WORD = regex.compile(r"\p{Lu}?\p{Ll}{2,}+|\p{Lu}{2,}+(?!\p{Ll})|\p{Lo}++")  # also in camelCase
# A hash or a UUID, or an id of Interface Builder.
_ID = re.compile(r"(?=[a-f]*\d)[a-f\d]{8}|\A\w{3}-\w\w-\w{3}\.", re.IGNORECASE)
_FILLERS = frozenset({"id", "item", "key", "msg", "segment", "str", "string", "text", "tu", "unit"})


@dataclass(slots=True)
class Context:
    passages: Sequence[Passage] = (Passage(""),)  # of the sentence's text or document
    index: int = 0  # of its passage
    span: Span = (0, 0)  # in that
    document_title: str = ""
    target_lang: str = ""  # of the route, which may have two legs
    selector: str = ""  # of the ICU plural branch that it is in: `few`, or `=0`

    @property
    def hints(self) -> Hints:
        return self.passages[self.index].hints

    @property
    def title(self) -> str:
        """Of the document, unless the sentence is in that very title."""
        title = _one_line(self.document_title[:_BEFORE])
        return "" if title == _one_line(self.passages[self.index].text[:_BEFORE]) else title

    @property
    def key(self) -> str:
        """Empty if it is only the text again, or an id that says nothing."""
        key = self.hints.key
        words = _words(key).difference(_FILLERS, CATEGORIES)
        if not words or _ID.search(key) or key == self.passages[self.index].text:
            return ""
        if " " not in key:
            return key
        in_text = words & _words(" ".join(each[:_BEFORE] for each in self._section()))
        return "" if 2 * len(in_text) >= len(words) else key

    @property
    def counts(self) -> Sequence[int]:
        """Some of the numbers that this plural form is for."""
        if self.selector:
            return example_counts(self.target_lang, self.selector)
        return self.hints.counts

    @property
    def max_length(self) -> int:
        """The sentence's share of the characters that its string may have."""
        if not (most := self.hints.max_length):
            return 0
        whole = sum(len(each.strip()) for each in self._section())
        return max(min(most * (self.span[1] - self.span[0]) // max(whole, 1), most), 1)

    @property
    def tags(self) -> list[Span]:
        """The formatted stretches of the passage that reach into the sentence."""
        start, end = self.span
        return [(a, b) for a, b in self.passages[self.index].tags if a < end and start < b]

    @property
    def before(self) -> str:
        """Whole sentences, or the last words of one that is too long."""
        start, reach = self.span[0], 2 * _BEFORE  # white space may take half
        own = self.passages[self.index].text[max(start - reach, 0) : start]
        others = self._neighbours(self.index - _MOST_PASSAGES, self.index)
        text = _joined([*(each[-reach:] for each in (*self.hints.before, *others)), own])
        if len(text) <= _BEFORE:
            return text
        for ends, dots in _CUTS:
            if (found := ends.search(text, len(text) - _BEFORE)) and found.end() < len(text):
                return dots + text[found.end() :].lstrip(_BETWEEN)
        return "…" + text[-_BEFORE:]

    @property
    def after(self) -> str:
        """Whole sentences, or the first words of one that is too long."""
        end, reach = self.span[1], 2 * _AFTER
        own = self.passages[self.index].text[end : end + reach]
        others = self._neighbours(self.index + 1, self.index + 1 + _MOST_PASSAGES)
        text = _joined([own, *(each[:reach] for each in (*others, *self.hints.after))])
        if len(text) <= _AFTER:
            return text
        for ends, dots in _CUTS:
            if cuts := [each.end() for each in ends.finditer(text) if 0 < each.end() <= _AFTER]:
                return text[: cuts[-1]] + dots
        return text[:_AFTER] + "…"

    def _section(self) -> list[str]:
        """All of a string, and the nearest part of anything longer."""
        return self._neighbours(self.index - _MOST_PASSAGES, self.index + 1 + _MOST_PASSAGES)

    def _neighbours(self, start: int, end: int) -> list[str]:
        section, near = self.hints.section, self.passages[max(start, 0) : end]
        return [each.text for each in near if each.hints.section == section]


def _words(text: str) -> set[str]:
    return {word.lower() for word in _KEY_WORD.findall(text)}


def _joined(texts: Sequence[str]) -> str:
    return _BETWEEN.join(filter(None, map(_one_line, texts)))


def _one_line(text: str) -> str:
    return " ".join(text.replace(OBJECT, "…").split())
