"""Finds the sentences that run over several cues."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import regex

from tolka.formats.inline.flow import Close, Open
from tolka.formats.inline.nodes import Break, Node, Text, literal, plain
from tolka.text.draft import Draft
from tolka.text.sentences import split_sentences
from tolka.text.words import has_letters

_MOST_CUES = 8  # for one sentence; captions with no punctuation are cut here
_LONGEST_CUE = 500  # characters; a longer one is a page of text, and stands alone

_ENDED = regex.compile(r"(?r)[.!?。！？؟।…][\p{Pe}\p{Pf}\"' ]*+")
_STANDS_ALONE = regex.compile(r"(?r)[\])♪♫:：–—-]")  # a sound, a song, a label, an interruption
_STARTS_SMALL = regex.compile(r"[\p{Pi}\"']?\p{Ll}")
_DOTS = re.compile(r"(\A(?:\.{3}|…)|(?:\.{3}|…)\Z)")
_TITLE = re.compile(r"\b(?:Mr|Mrs|Ms|Dr|Prof|St)\.\Z")


@dataclass(frozen=True)
class Piece:
    """A cue, or the part of it that belongs to a sentence with other cues."""

    cue: int
    nodes: Sequence[Node]
    ends_cue: bool = True

    @cached_property
    def _bounds(self) -> tuple[int, int]:
        """The words, with the elements that hold only some of them."""
        nodes = self.nodes
        worded = [i for i, node in enumerate(nodes) if _is_worded(node)]
        if not worded:
            return 0, 0
        start, end = worded[0], worded[-1] + 1
        for opening, closing in _pairs(nodes):
            if worded[0] < opening < worded[-1] or worded[0] < closing < worded[-1]:
                start, end = min(start, opening), max(end, closing + 1)
        return start, end

    @property
    def before(self) -> Sequence[Node]:
        """Tags and signs that stay in this cue, whatever words it gets."""
        return self.nodes[: self._bounds[0]]

    @property
    def core(self) -> Sequence[Node]:
        return self.nodes[slice(*self._bounds)]

    @property
    def after(self) -> Sequence[Node]:
        return self.nodes[self._bounds[1] :]

    @cached_property
    def text(self) -> str:
        return plain(self.core)

    @cached_property
    def can_move(self) -> bool:
        """Whether its words may go to another cue. Not with a time or a lone tag among them."""
        others = sum(not isinstance(node, Text) for node in self.core)
        fits = has_letters(self.text) and len(self.text) <= _LONGEST_CUE
        return fits and others == 2 * len(list(_pairs(self.core)))


def group_sentences(cues: Sequence[list[Node]], follows: Sequence[bool]) -> Iterator[list[Piece]]:
    """Every piece once, in order. `follows` says if a cue's time and speaker let it go on."""
    run: list[Piece] = []
    for pieces in _cut(cues, follows):
        for number, piece in enumerate(pieces):
            goes_on = number == 0 and follows[piece.cue] and run and _goes_on(run[-1], piece)
            if not goes_on or len(run) == _MOST_CUES:
                yield from _confirmed(run)
                run = []
            run.append(piece)
    yield from _confirmed(run)


def _cut(cues: Sequence[list[Node]], follows: Sequence[bool]) -> Iterator[list[Piece]]:
    """Each cue whole, or its sentences and turns if one of them may go on in a neighbour."""
    wholes = [Piece(number, nodes) for number, nodes in enumerate(cues)]
    joined = [
        follows[second.cue] and (not _has_ended(first) or _trails_off(first))
        for first, second in pairwise(wholes)
    ]
    for whole, before, after in zip(wholes, [False, *joined], [*joined, False], strict=False):
        is_cut = (before or after) and len(whole.nodes) + len(whole.text) <= _LONGEST_CUE
        parts = _split(whole.nodes) if is_cut else [list(whole.nodes)]
        yield [Piece(whole.cue, part, n == len(parts)) for n, part in enumerate(parts, 1)]


def _split(nodes: Sequence[Node]) -> list[list[Node]]:
    nodes = _without_line_tags(nodes)
    text = plain(nodes)
    starts = [start for start, _ in split_sentences(Draft(text), "en", "sentences")][1:]
    parts: list[list[Node]] = [[]]
    offset = 0
    worded = [index for index, node in enumerate(nodes) if _is_worded(node)]
    inside = {  # an element that holds only some of the words is not cut
        index
        for opening, closing in _pairs(nodes)
        if worded and not opening < worded[0] <= worded[-1] < closing
        for index in range(opening + 1, closing)
    }
    for index, node in enumerate(nodes):
        if index in inside:
            if offset in starts and isinstance(nodes[index - 1], Open) and index - 1 not in inside:
                _begin_part(parts)
            parts[-1].append(node)
        elif isinstance(node, Text) and node.raw == node.plain:
            cuts = [at - offset for at in starts if offset <= at < offset + len(node.plain)]
            for number, (start, end) in enumerate(pairwise([0, *cuts, len(node.plain)])):
                if number:
                    _begin_part(parts)
                parts[-1] += _text_nodes(node, node.plain[start:end])
        else:
            if isinstance(node, Break) and "\n" in str(node.part):
                _begin_part(parts)
            parts[-1].append(node)
        offset += len(plain([node]))
    return parts


def _begin_part(parts: list[list[Node]]) -> None:
    """Tags that open before a sentence's first word belong to it."""
    if any(map(_is_worded, parts[-1])):
        opening: list[Node] = []
        while isinstance(parts[-1][-1], Open):
            opening.insert(0, parts[-1].pop())
        parts.append(opening)


def _text_nodes(node: Text, text: str) -> list[Node]:
    """With white space and dots at the edges apart, so that they can stay in their cue."""
    words = (plain([each]) for each in literal(text))
    pieces = (each for word in words for piece in _DOTS.split(word) for each in literal(piece))
    return [replace(node, raw=plain([each]), plain=plain([each])) for each in pieces]


def _without_line_tags(nodes: Sequence[Node]) -> list[Node]:
    """`<i>One</i> <i>two</i>` as one element. Editors tag each line of a cue by itself."""
    closed = {closing: nodes[opening] for opening, closing in _pairs(nodes)}
    needless = {
        each
        for index, opening in closed.items()
        if nodes[index + 1 : index + 3] == [Text(" ", " "), opening]
        for each in (index, index + 2)
    }
    return [node for index, node in enumerate(nodes) if index not in needless]


def _pairs(nodes: Sequence[Node]) -> Iterator[tuple[int, int]]:
    opens: list[tuple[int, str]] = []
    for index, node in enumerate(nodes):
        if isinstance(node, Open):
            opens.append((index, node.name))
        elif isinstance(node, Close) and opens and opens[-1][1] == node.name:
            yield opens.pop()[0], index


def _is_worded(node: Node) -> bool:
    return isinstance(node, Text) and node.plain.strip() not in ("", "...", "…")


def _has_ended(piece: Piece) -> bool:
    text = plain(piece.nodes).rstrip()
    return bool(_ENDED.match(text) and not _TITLE.search(text[-6:]))


def _trails_off(piece: Piece) -> bool:
    return plain(piece.nodes).rstrip().endswith(("...", "…"))


def _goes_on(first: Piece, second: Piece) -> bool:
    if not (first.can_move and second.can_move) or _STANDS_ALONE.match(first.text):
        return False
    if any(isinstance(node, Break) for node in second.before) or second.text[0] in "([":
        return False
    if (
        first.text.isupper() != second.text.isupper()
        and min(map(len, (first.text, second.text))) > 3
    ):
        return False  # a sign on the screen
    if _trails_off(first):
        return bool(_STARTS_SMALL.match(second.text) or plain(second.before).strip())
    return not _has_ended(first)


def _confirmed(run: Sequence[Piece]) -> Iterator[list[Piece]]:
    """A capital may be a name or a new start. It goes on only in a sentence that has an end."""
    is_sentence = bool(run) and _has_ended(run[-1])
    starts = [
        index
        for index, piece in enumerate(run)
        if not index or not (is_sentence or _STARTS_SMALL.match(piece.text))
    ]
    for start, end in pairwise([*starts, len(run)]):
        yield list(run[start:end])
