"""Where in a translation does a stretch of its source end up?

Each target word has a share: how much of the decoder's attention, while writing it, lay on that
stretch. An element first claims the word with the highest share, and then grows over its
neighbours while that pays. So siblings never overlap, and children stay inside their parent.
"""

import unicodedata
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import regex

from tolka.results import Link, Span
from tolka.text.passage import Passage, TranslatedPassage

_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")
_NUMBER = regex.compile(r"(?<!\d)\d++(?:[.,:\u00a0\u202f]\d++)++")
_EDGE = regex.compile(r"[^\p{L}\p{N}\p{M}\ufffc]*")
_PUNCTUATION = regex.compile(r"(?|()\p{P}+|(\s)\p{P}+(?=\s))")  # French has « mot »

# A word is worth taking if its share is this much of the best word's. The bar is higher for a short
# span, since an article looks at its noun.
_THRESHOLD = 0.3
_SHORT_SPAN = 0.6  # added, over the span's length in words
_OBJECT_WEIGHT = 4.0  # where an object went is certain, so it counts as several words


@dataclass(frozen=True)
class Place:
    index: int  # of the span that was asked about
    span: Span  # empty for a mark, and for an element that found no word
    guessed: bool = False


class Placer:
    def __init__(
        self, passage: Passage, translated: TranslatedPassage, cuts: Sequence[int]
    ) -> None:
        self._source, self._target = passage.text, translated.text
        links = list(self._cut_words(_word_links(passage, translated), sorted(set(cuts))))
        links += map(Link, passage.kept, translated.kept, [1.0] * len(passage.kept))
        self._words = _words(self._target, links)
        self._starts = [start for start, _ in self._words]
        self._objects = {self._word_at(start) for start, _ in translated.kept}

        totals: dict[int, float] = defaultdict(float)
        for link in links:
            totals[self._word_at(link.target[0])] += link.weight
        self._linked = set(totals)
        self._links = sorted(  # source span, target word, share
            (link.source, word, link.weight / max(totals[word], 1.0))
            for link in links
            for word in [self._word_at(link.target[0])]
        )

    def place(self, spans: Sequence[Span], source: Span, target: Span) -> list[Place]:
        """Places for siblings, in target order. Their parent went from `source` to `target`."""
        room = range(bisect_left(self._starts, target[0]), bisect_left(self._starts, target[1]))
        elements = {index: span for index, span in enumerate(spans) if span[0] < span[1]}
        gains = {index: self._gains(span, room) for index, span in elements.items()}

        owners: dict[int, int] = {}  # of target words
        anchors: dict[int, int] = {}  # of elements
        bids = [
            ((word in best, gain), word, index)
            for index in elements
            for best in [self._best_range(gains[index])]
            for word, gain in gains[index].items()
        ]
        for _, word, index in sorted(bids, key=lambda bid: bid[0], reverse=True):
            if index not in anchors and word not in owners:
                anchors[index], owners[word] = word, index
        guessed = [index for index in elements if index not in anchors]
        for index in guessed:
            expected = self._word_at(_in_proportion(spans[index][0], source, target))
            near = (word for step in range(50) for word in (expected + step, expected - step))
            if (word := next((w for w in near if w in room and w not in owners), -1)) >= 0:
                anchors[index], owners[word] = word, index

        ranges: dict[int, Span] = {}  # first and last word
        for index in sorted(anchors, key=anchors.__getitem__):
            first, last = (
                self._grow(anchors[index], d, gains[index], room, owners) for d in (-1, 1)
            )
            owners.update(dict.fromkeys(range(first, last + 1), index))
            ranges[index] = first, last
        if ranges and self._cover_all_words(list(elements.values()), source):  # so they still do
            firsts = [room.start, *(first for first, _ in list(ranges.values())[1:]), room.stop]
            ranges = {index: (firsts[n], firsts[n + 1] - 1) for n, index in enumerate(ranges)}

        places: list[Place] = []
        done = target[0]
        for index, (first, last) in ranges.items():
            span = self._with_edges(spans[index], first, last, (done, target[1]))
            places.append(Place(index, span, index in guessed))
            done = span[1]

        taken = [place.span for place in places]
        done = target[0]
        for index, (offset, _) in enumerate(spans):
            if index not in elements:
                offset = min(max(self._point(offset, source, target, room), done), target[1])
                done = _outside(offset, taken, done)
                places.append(Place(index, (done, done)))
            elif index not in anchors:
                places.append(Place(index, (target[1], target[1]), guessed=True))
        return sorted(places, key=lambda place: place.span)

    def _shares(self, span: Span, room: range) -> dict[int, float]:
        first = bisect_right(self._links, span[0], key=lambda link: link[0][1])
        last = bisect_left(self._links, span[1], key=lambda link: link[0][0])
        shares: dict[int, float] = defaultdict(float)
        for _, word, share in self._links[first:last]:
            if word in room:
                shares[word] += share
        return dict(shares)

    def _gains(self, span: Span, room: range) -> dict[int, float]:
        """What each word that looked at the span is worth to its element."""
        shares = self._shares(span, room)
        length = len(_WORD.findall(self._source, *span))
        threshold = max(shares.values(), default=0) * (_THRESHOLD + _SHORT_SPAN / max(length, 1))
        return {
            word: (share - threshold) * (_OBJECT_WEIGHT if word in self._objects else 1)
            for word, share in shares.items()
        }

    def _gain(self, gains: Mapping[int, float], word: int) -> float:
        if word in gains or word not in self._linked:
            return gains.get(word, -0.01)
        return -_THRESHOLD * (_OBJECT_WEIGHT if word in self._objects else 1)

    def _best_range(self, gains: Mapping[int, float]) -> range:
        """The consecutive words with the highest total gain."""
        best, highest = range(0), 0.0
        start, total = 0, 0.0
        for word in range(min(gains, default=0), max(gains, default=-1) + 1):
            if total <= 0:
                start, total = word, 0.0
            total += self._gain(gains, word)
            if total > highest:
                best, highest = range(start, word + 1), total
        return best

    def _grow(
        self,
        anchor: int,
        step: int,
        gains: Mapping[int, float],
        room: range,
        owners: Mapping[int, int],
    ) -> int:
        """The farthest word worth taking in one direction."""
        farthest = (max if step > 0 else min)(gains, default=anchor)
        best, highest, total = anchor, 0.0, 0.0
        word = anchor + step
        while word in room and word not in owners and (farthest - word) * step >= 0:
            total += self._gain(gains, word)
            if total > highest:
                best, highest = word, total
            word += step
        return best

    def _cover_all_words(self, spans: Sequence[Span], parent: Span) -> bool:
        edges = [parent[0], *(edge for span in spans for edge in span), parent[1]]
        gaps = zip(edges[::2], edges[1::2], strict=True)
        return all(_EDGE.fullmatch(self._source, start, end) for start, end in gaps)

    def _with_edges(self, source: Span, first: int, last: int, limits: Span) -> Span:
        """From word to word, and over punctuation at an edge if the source's span has some."""
        start, end = self._words[first][0], self._words[last][1]
        left = max(limits[0], self._words[first - 1][1] if first else 0)
        right = min([limits[1], *self._starts[last + 1 : last + 2]])
        inside = self._source[slice(*source)]
        start -= _edge_length(inside, self._target[left:start][::-1])
        end += _edge_length(inside[::-1], self._target[end:right])
        return start, end

    def _point(self, offset: int, source: Span, target: Span, room: range) -> int:
        """A mark goes after the word that it is glued to, or else before the next word."""
        if offset <= source[0] or offset >= source[1]:
            return target[offset >= source[1]]
        before = self._source[offset - 1]
        trails = not before.isspace()
        following = bisect_left(self._links, offset, key=lambda link: link[0][0])
        nearest = min(max(following - trails, 0), len(self._links) - 1)
        shares = self._shares(self._links[nearest][0], room) if self._links else {}
        if not shares:
            word = self._word_at(_in_proportion(offset, source, target))
            return self._words[word][trails] if word in room else target[1]
        point = self._words[max(shares, key=shares.__getitem__)][trails]
        start, end = self._links[nearest][0]
        if not trails:
            gap = self._source[offset:start]
            return self._outside_words(point - len(gap) * self._target.endswith(gap, 0, point))
        if self._target.startswith(gap := self._source[end:offset], point):
            return self._outside_words(point + len(gap))
        if _is_punctuation(before):  # such as a footnote's sign after a full stop
            same = regex.compile(regex.escape(before) + r"(?!\S)")
            if found := same.search(self._target, point, min(point + 200, target[1])):
                return self._outside_words(found.end())
        return point

    def _outside_words(self, offset: int) -> int:
        start, end = self._words[self._word_at(offset)]
        return end if start < offset < end else offset

    def _word_at(self, offset: int) -> int:
        return max(bisect_right(self._starts, offset) - 1, 0)

    def _cut_words(self, links: Sequence[Link], cuts: Sequence[int]) -> Iterator[Link]:
        """A tag may stand inside a word that came back the same, or after a first letter."""
        split: dict[Span, list[Link]] = {}
        for link in links:
            (start, end), (to, to_end) = link.source, link.target
            inner = cuts[bisect_right(cuts, start) : bisect_left(cuts, end)]
            same = inner and self._source[start:end] == self._target[to:to_end]
            initial = inner == [start + 1] and to_end - to > 1 and link.weight > 0.5
            if same or initial:
                edges = [start, *inner, end]
                moved = [to, *(to + cut - start for cut in inner), to_end]
                split[link.target] = [
                    Link((edges[i], edges[i + 1]), (moved[i], moved[i + 1]), 1.0)
                    for i in range(len(edges) - 1)
                ]
        yield from (link for link in links if link.target not in split)
        yield from (link for pieces in split.values() for link in pieces)


def _word_links(passage: Passage, translated: TranslatedPassage) -> list[Link]:
    """Without the links of objects, whose places are known, and of punctuation."""
    objects = {offset for span in translated.kept for offset in range(*span)}
    return [
        link
        for link in translated.links
        if link.weight > 0
        and objects.isdisjoint(range(*link.target))
        and _WORD.search(translated.text, *link.target)
        and _WORD.search(passage.text, *link.source)
    ]


def _words(text: str, links: Sequence[Link]) -> list[Span]:
    """The spans that no tag may cut: numbers, the linked words, and any others between them."""
    words: list[Span] = []
    done = 0
    numbers = (match.span() for match in _NUMBER.finditer(text))
    for start, end in sorted({*numbers, *(link.target for link in links)}):
        if start < done:
            words[-1] = words[-1][0], max(end, done)
        else:
            words += (match.span() for match in _WORD.finditer(text, done, start))
            words.append((start, end))
        done = words[-1][1]
    return words + [match.span() for match in _WORD.finditer(text, done)]


def _edge_length(inside: str, gap: str) -> int:
    """How much of the gap beside a word answers to the symbols that `inside` begins with."""
    match = _EDGE.match(inside)
    edge = match[0][::-1] if match else ""
    if gap.startswith(edge):
        return len(edge)
    punctuation = _PUNCTUATION.match(gap)
    return min(len(punctuation[0]), len(punctuation[1]) + len(edge)) if punctuation else 0


def _is_punctuation(character: str) -> bool:
    return unicodedata.category(character).startswith("P")


def _in_proportion(offset: int, source: Span, target: Span) -> int:
    return target[0] + (offset - source[0]) * (target[1] - target[0]) // max(
        source[1] - source[0], 1
    )


def _outside(offset: int, taken: Sequence[Span], earliest: int) -> int:
    """The offset, or the nearer edge of the span that it falls in."""
    index = bisect_left(taken, offset, key=lambda span: span[0]) - 1
    if index < 0 or taken[index][1] <= offset:
        return offset
    start, end = taken[index]
    return start if start >= earliest and offset - start < end - offset else end
