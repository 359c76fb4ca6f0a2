"""Where in a translation does each tag go?

Each element first claims the target word that looked at it most, and then grows over that word's
neighbours while they are worth it. So siblings never overlap, and children stay inside their
parent, whatever the links say.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import regex

from tolka.formats.inline.word_map import WordMap
from tolka.results import Span
from tolka.text.words import WORD

# A word is worth taking if its share is this much of the best word's. The bar is higher for a short
# span, since an article looks at its noun.
_BAR = 0.3
_BAR_FOR_ONE_WORD = 0.6  # added, over the span's length in words
_OBJECT_WEIGHT = 4.0  # where an object went is certain, so it counts as several words
_FAINT = 0.1  # a place that rests on a lower share is a guess
_GUESS_REACH = 50  # words

SYMBOLS = regex.compile(r"[^\p{L}\p{N}\p{M}\ufffc]*")
_PUNCTUATION = regex.compile(r"(?|()\p{P}+|(\s)\p{P}+(?=\s))")  # French has « mot »
_CLOSER = r"""(?:\s?»|[”“’‘"'«)\]」』）])"""
_SENTENCE_END = regex.compile(rf"(?:[.!?…]++{_CLOSER}*+(?!\S)|[。！？]{_CLOSER}*+)")
_QUOTE_END = regex.compile(rf"{_CLOSER}(?!\w)")
_REACH = 200  # characters, about a sentence


@dataclass(frozen=True)
class Place:
    index: int  # of the span that was asked about
    span: Span  # empty for a mark, and for an element that found no word
    guessed: bool = False


class _Claim:
    """What each target word is worth to one element."""

    def __init__(self, words: WordMap, source: Span, room: range) -> None:
        self._words = words
        self.source = source
        self.shares = words.shares(source, room)
        # A protected span has a share of 1, which says nothing of how sharp the attention is.
        best = max([_BAR, *(share for share in self.shares.values() if share < 1)])
        length = max(len(WORD.findall(words.source, *source)), 1)
        self._bar = best * (_BAR + _BAR_FOR_ONE_WORD / length)
        self.reach = range(min(self.shares, default=0), max(self.shares, default=-1) + 1)

    def gain(self, word: int) -> float:
        if word not in self._words.totals:
            return -0.01
        gain = self.shares[word] - self._bar if word in self.shares else -_BAR
        return gain * _OBJECT_WEIGHT if word in self._words.objects else gain

    def best_range(self) -> range:
        """The consecutive words with the highest total gain."""
        best, highest = range(0), 0.0
        start, total = 0, 0.0
        for word in self.reach:
            if total <= 0:
                start, total = word, 0.0
            total += self.gain(word)
            if total > highest:
                best, highest = range(start, word + 1), total
        return best

    def grow(self, anchor: int, step: int, taken: set[int]) -> int:
        """The farthest word worth taking in one direction."""
        best, highest, total = anchor, 0.0, 0.0
        word = anchor + step
        while word in self.reach and word not in taken:
            total += self.gain(word)
            if total > highest:
                best, highest = word, total
            word += step
        return best


def place(words: WordMap, spans: Sequence[Span], source: Span, target: Span) -> list[Place]:
    """Places for siblings, in target order. Their parent went from `source` to `target`."""
    room = words.within(target)
    claims = {i: _Claim(words, span, room) for i, span in enumerate(spans) if span[0] < span[1]}
    anchors = _anchors(words, claims, source, target)

    ranges: dict[int, range] = {}
    taken = set(anchors.values())
    for index in sorted(anchors, key=anchors.__getitem__):
        first, last = (claims[index].grow(anchors[index], step, taken) for step in (-1, 1))
        ranges[index] = range(first, last + 1)
        taken.update(ranges[index])
    if ranges and _cover(words.source, [claim.source for claim in claims.values()], source):
        edges = [room.start, *(each.start for each in list(ranges.values())[1:]), room.stop]
        if len(ranges) > 1 and words.drop_cap and spans[next(iter(ranges))][1] == words.drop_cap[1]:
            edges[1] = room.start + 1
        ranges = {index: range(*pair) for index, pair in zip(ranges, pairwise(edges), strict=True)}

    places: list[Place] = []
    done = target[0]
    for index, each in ranges.items():
        span = element_span(words, spans[index], each, (done, target[1]))
        places.append(Place(index, span, claims[index].shares.get(anchors[index], 0) < _FAINT))
        done = span[1]

    elements = [each.span for each in places]
    done = target[0]  # marks keep their order, since they may be the halves of a pair
    for index, (offset, _) in enumerate(spans):
        if index not in claims:
            offset = min(max(mark_offset(words, offset, source, target), done), target[1])
            done = _outside(offset, elements, done)
            places.append(Place(index, (done, done)))
        elif index not in anchors:
            places.append(Place(index, (target[1], target[1]), guessed=True))
    return sorted(places, key=lambda each: each.span)


def _anchors(
    words: WordMap, claims: Mapping[int, _Claim], source: Span, target: Span
) -> dict[int, int]:
    """A word of its own for each element, while there are any. The highest bid comes first."""
    bids = []
    for index, claim in claims.items():
        best = claim.best_range()
        bids += [(word in best, claim.gain(word), -word, index) for word in claim.shares]
    wishes = [(index, -word) for _, _, word, index in sorted(bids, reverse=True)]

    anchors: dict[int, int] = {}
    taken: set[int] = set()
    for index, word in wishes:
        if index not in anchors and word not in taken:
            anchors[index] = word
            taken.add(word)

    room = words.within(target)
    for index in sorted(claims.keys() - anchors.keys()):
        expected = words.in_proportion(claims[index].source[0], source, target)
        near = (word for step in range(_GUESS_REACH) for word in (expected + step, expected - step))
        if (free := next((w for w in near if w in room and w not in taken), None)) is not None:
            anchors[index] = free
            taken.add(free)
    return anchors


def _cover(text: str, spans: Sequence[Span], parent: Span) -> bool:
    """Whether the spans hold every word of their parent. Then they must do so afterwards too."""
    gaps = (SYMBOLS.fullmatch(text, a[1], b[0]) for a, b in pairwise(spans))
    return (spans[0][0], spans[-1][1]) == parent and all(gaps)


def _outside(offset: int, spans: Sequence[Span], earliest: int) -> int:
    """The offset, or the nearer edge of the span that it falls in."""
    index = bisect_left(spans, offset, key=lambda span: span[0]) - 1
    if index < 0 or spans[index][1] <= offset:
        return offset
    start, end = spans[index]
    return start if start >= earliest and offset - start < end - offset else end


def element_span(words: WordMap, source: Span, taken: range, limits: Span) -> Span:
    """From word to word, and over punctuation at an edge if the source's span has some there."""
    spans = words.spans
    start, end = spans[taken[0]][0], spans[taken[-1]][1]
    left = max(limits[0], spans[taken[0] - 1][1] if taken[0] else 0)
    right = min(limits[1], spans[taken.stop][0] if taken.stop < len(spans) else limits[1])
    inside = words.source[slice(*source)]
    held = words.target[start:end]
    start -= _edge_length(inside, held, words.target[left:start][::-1])
    end += _edge_length(inside[::-1], held[::-1], words.target[end:right])
    return start, end


def _edge_length(inside: str, held: str, gap: str) -> int:
    """How much of the gap beside the words `held` answers to the symbols that begin `inside`."""
    match = SYMBOLS.match(inside)
    if not match or held.startswith(match[0]):  # a word such as `{name}` has its own
        return 0
    edge = match[0][::-1]
    if gap.startswith(edge):
        return len(edge)
    punctuation = _PUNCTUATION.match(gap)
    return min(len(punctuation[0]), len(punctuation[1]) + len(edge)) if punctuation else 0


def mark_offset(words: WordMap, offset: int, source: Span, target: Span) -> int:
    """A mark goes after the word that it is glued to, or else before the next word."""
    if offset <= source[0] or offset >= source[1]:
        return target[offset >= source[1]]
    room = words.within(target)
    before = words.source[offset - 1]
    trails = not before.isspace()
    neighbour = words.source_word(offset, before=trails)
    shares = words.shares(neighbour, room) if neighbour else {}
    if not neighbour or not shares:
        word = words.in_proportion(offset, source, target)
        return words.spans[word][trails] if word in room else target[1]

    point = words.spans[max(shares, key=shares.__getitem__)][trails]
    if not trails:
        gap = words.source[offset : min(neighbour[0], offset + _REACH)]
        point -= len(gap) * words.target.endswith(gap, 0, point)
    elif words.target.startswith(
        gap := words.source[neighbour[1] : min(offset, neighbour[1] + _REACH)], point
    ):
        point += len(gap)
    elif _PUNCTUATION.match(before):  # such as a footnote's sign after a full stop
        found = _ending(gap, before).search(words.target, point, min(point + _REACH, target[1]))
        point = found.end() if found else point
    start, end = words.spans[words.at(point)]
    return end if start < point < end else point


def _ending(gap: str, last: str) -> regex.Pattern[str]:
    """What answers to the punctuation before a mark. Languages order stops and quotes their way."""
    if any(found.end() == len(gap) for found in _SENTENCE_END.finditer(gap)):
        return _SENTENCE_END
    return _QUOTE_END if last in '”“’"»' else regex.compile(regex.escape(last) + r"(?!\S)")
