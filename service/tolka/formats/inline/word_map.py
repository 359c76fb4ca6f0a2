"""The words of a translation, and how much each has to do with a stretch of the source."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise, repeat
from operator import itemgetter

import regex

from tolka.formats.document import Passage, TranslatedPassage
from tolka.results import Span
from tolka.text.packed_links import PackedLinks, Triple
from tolka.text.words import WORD

_NUMBER = regex.compile(r"(?<!\d)\d++(?:[.,:\u00a0\u202f]\d++)++")
_FIRST_LETTER = regex.compile(r"[\p{P}\s]*+(?=\p{L})(\X)")


class WordMap:
    """Words are known by their index in `spans`. No tag may cut one."""

    def __init__(
        self,
        passage: Passage,
        translated: TranslatedPassage,
        cuts: Sequence[int],
        drop_cap: int | None = None,
    ) -> None:
        """`cuts` are the offsets in the passage at which tags stand. `drop_cap` is one too."""
        self.source, self.target = passage.text, translated.text
        links = _word_links(translated)
        first = _FIRST_LETTER.match(self.target)
        self.drop_cap = None  # its span in the source
        if first and drop_cap is not None:
            self.drop_cap = drop_cap, drop_cap + 1
            links = _with_drop_cap(links, self.drop_cap, first)
        links = self._cut_words(links, sorted(set(cuts)))
        links += zip(passage.kept, translated.kept, repeat(1.0))
        targets = {target for _, target, _ in links}
        self.spans = _words(self.target, targets)
        self._starts = [start for start, _ in self.spans]
        self.objects = {self.at(start) for start, _ in translated.kept}

        words = {target: self.at(target[0]) for target in targets}
        self._links = sorted([(*source, words[target], weight) for source, target, weight in links])
        self.totals: dict[int, float] = defaultdict(float)  # of the words that have links
        for _, _, word, weight in self._links:
            self.totals[word] += weight

    def at(self, offset: int) -> int:
        """The word at this offset of the target, or the last one before it."""
        return max(bisect_right(self._starts, offset) - 1, 0)

    def within(self, target: Span) -> range:
        return range(bisect_left(self._starts, target[0]), bisect_left(self._starts, target[1]))

    def shares(self, source: Span, room: range) -> dict[int, float]:
        """For the words in `room`: how much of each one's attention lay on this span."""
        first = bisect_right(self._links, source[0], key=itemgetter(1))
        last = bisect_left(self._links, source[1], key=itemgetter(0))
        shares: dict[int, float] = defaultdict(float)
        for _, _, word, weight in self._links[first:last]:
            if word in room:
                shares[word] += weight / max(self.totals[word], 1.0)
        return dict(shares)

    def source_word(self, offset: int, before: bool) -> Span | None:
        """The nearest linked word on one side of an offset of the source."""
        index = bisect_left(self._links, offset, key=itemgetter(0)) - before
        return self._links[index][:2] if 0 <= index < len(self._links) else None

    def in_proportion(self, offset: int, source: Span, target: Span) -> int:
        """A guess: the word that is as far into `target` as the offset is into `source`."""
        share = (offset - source[0]) / max(source[1] - source[0], 1)
        return self.at(target[0] + int(share * (target[1] - target[0])))

    def _cut_words(self, links: list[Triple], cuts: Sequence[int]) -> list[Triple]:
        """A tag may stand inside a word that came back the same, or after a first letter."""
        cuts_in = {
            (start, end): inner
            for start, end in {source for source, _, _ in links}
            if (inner := cuts[bisect_right(cuts, start) : bisect_left(cuts, end)])
        }
        pieces: dict[Span, list[Triple]] = {}
        for (start, end), (to, to_end), weight in (link for link in links if link[0] in cuts_in):
            inner = cuts_in[start, end]
            same = self.source[start:end] == self.target[to:to_end]
            initial = inner == [start + 1] and to_end - to > 1 and weight > 0.5
            if same or initial:
                sources = pairwise([start, *inner, end])
                targets = pairwise([to, *(to + cut - start for cut in inner), to_end])
                pieces[to, to_end] = list(zip(sources, targets, repeat(1.0)))
        whole = [link for link in links if link[1] not in pieces] if pieces else links
        return whole + [link for split in pieces.values() for link in split]


def _word_links(translated: TranslatedPassage) -> list[Triple]:
    """Without the links of objects, whose places are known."""
    objects = {offset for span in translated.kept for offset in range(*span)}
    links = PackedLinks.of(translated.links).triples()
    return [link for link in links if not objects or objects.isdisjoint(range(*link[1]))]


def _with_drop_cap(links: list[Triple], letter: Span, first: regex.Match[str]) -> list[Triple]:
    """A drop cap answers to the first letter of the translation, whichever word that begins."""
    cut = first.end(1)
    moved = [(letter, first.span(1), 1.0)]
    for (start, end), (to, to_end), weight in links:
        start, to = max(start, letter[1]), max(to, cut)
        if start < end and to < to_end:
            moved.append(((start, end), (to, to_end), weight))
    return moved


def _words(text: str, linked: set[Span]) -> list[Span]:
    """Numbers, the linked words, and any other words between them."""
    words: list[Span] = []
    done = 0
    numbers = (match.span() for match in _NUMBER.finditer(text))
    for start, end in sorted({*numbers, *linked}):
        if start < done:
            words[-1] = words[-1][0], max(end, done)
        else:
            if text[done:start] != " ":
                words += (match.span() for match in WORD.finditer(text, done, start))
            words.append((start, end))
        done = words[-1][1]
    return words + [match.span() for match in WORD.finditer(text, done)]
