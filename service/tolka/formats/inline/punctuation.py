"""Links join words only. These rules say on which side of a tag the punctuation falls."""

import regex

from tolka.formats.inline.word_map import WordMap
from tolka.results import Span

SYMBOLS = regex.compile(r"[^\p{L}\p{N}\p{M}\ufffc]*")
_PUNCTUATION = regex.compile(r"(?|()\p{P}+|(\s)\p{P}+(?=\s))")  # French has « mot »
_REACH = 200  # characters, about a sentence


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
        same = regex.compile(regex.escape(before) + r"(?!\S)")
        found = same.search(words.target, point, min(point + _REACH, target[1]))
        point = found.end() if found else point
    start, end = words.spans[words.at(point)]
    return end if start < point < end else point
