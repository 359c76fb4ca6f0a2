"""From a stream of text and tags to the runs that are translated as wholes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from tolka.formats.inline.nodes import (
    Break,
    Element,
    Fold,
    Kept,
    Mark,
    Node,
    Text,
    has_words,
    plain,
    verbatim,
)
from tolka.formats.inline.run import Run, Style
from tolka.formats.limits import check_depth
from tolka.formats.template import Gap, Part, Template, Translations, fill
from tolka.text.words import OBJECT, pattern

_EMPHASIS = frozenset({"b", "c", "em", "font", "i", "mark", "s", "strong", "u", "*", "**", "~~"})
_STYLING = _EMPHASIS | {"g", "span"}
_STOP = pattern(r"(?r) [.!?…。！？] [\p{P}\s\d]{0,10}")  # with any quotes and note signs after it


@dataclass(frozen=True)
class Open(Mark):
    name: str


@dataclass(frozen=True)
class Close(Mark):
    name: str


class Piece(NamedTuple):
    nodes: Sequence[Node]
    parent: Element | None  # the innermost element around them
    is_passage: bool = False


class Flow:
    """Nodes in source order, with `Open` and `Close` for elements, as parts and runs."""

    def __init__(self, nodes: Sequence[Node], template: Template) -> None:
        self._pieces = [
            Run(piece.nodes, template) if piece.is_passage else verbatim(piece.nodes)
            for piece in split_passages(_nest(nodes), separates_items=True)
        ]

    def render(self, translations: Translations, style: Style) -> str:
        return "".join(
            piece.render(translations, style)
            if isinstance(piece, Run)
            else fill(piece, translations)
            for piece in self._pieces
        )

    def styled(self, style: Style) -> Part:
        layout = (piece.unit if isinstance(piece, Run) else piece for piece in self._pieces)
        return Gap(lambda translations: self.render(translations, style), layout)


def split_passages(
    nodes: Sequence[Node], parent: Element | None = None, *, separates_items: bool
) -> Iterator[Piece]:
    """Without `separates_items`, a sentence goes on from any element into the next."""
    groups = _groups(nodes)
    if separates_items:
        groups = (item for group in groups for item in _items(group))
    for group in groups:
        worded = [node for node in group if has_words(node)]
        if len(worded) > 1 or any(isinstance(node, Text) for node in worded):
            start, end = _core(group)
            yield Piece(group[:start], parent)
            yield Piece(group[start:end], parent, is_passage=True)
            yield Piece(group[end:], parent)
            continue
        for node in group:
            if isinstance(node, Element):  # around all the words, so it needs no placing
                yield Piece([Mark(node.open)], parent)
                yield from split_passages(node.children, node, separates_items=separates_items)
                yield Piece([Mark(node.close)], parent)
            else:
                yield Piece([node], parent)


def _nest(nodes: Sequence[Node]) -> list[Node]:
    """Make elements of the tags that pair up. The others stay marks, and so keep their order."""
    opens: list[tuple[int, Open]] = []
    open_names: Counter[str] = Counter()
    paired: set[int] = set()
    for index, node in enumerate(nodes):
        if isinstance(node, Open):
            opens.append((index, node))
            open_names[node.name] += 1
        elif isinstance(node, Close) and open_names[node.name]:
            if opens[-1][1].name == node.name:
                paired |= {opens[-1][0], index}
            name = None
            while name != node.name:
                name = opens.pop()[1].name
                open_names[name] -= 1

    levels: list[list[Node]] = [[]]
    for index, node in enumerate(nodes):
        if index in paired and isinstance(node, Close):
            opening, *children = levels.pop()
            levels[-1].append(Element(node.name, verbatim([opening]), children, node.part))
        elif index in paired:
            check_depth(len(levels))
            levels.append([node])
        else:
            levels[-1].append(node)
    return levels[0]


def _groups(nodes: Sequence[Node]) -> Iterator[Sequence[Node]]:
    """Cut wherever a sentence cannot go on."""
    start = 0
    for index, node in enumerate(nodes):
        if isinstance(node, Break) or (isinstance(node, Element) and node.is_block):
            yield nodes[start:index]
            yield [node]
            start = index + 1
    yield nodes[start:]


def _items(nodes: Sequence[Node]) -> Iterator[Sequence[Node]]:
    """Elements with no words between them are mostly separate things: menu items, fields."""
    cuts = [len(nodes)]  # from the last to the first
    if not any(isinstance(node, Text) and has_words(node) for node in nodes):
        worded = [(i, n) for i, n in enumerate(nodes) if isinstance(n, Element) and has_words(n)]
        in_sentence = False  # whether the item that holds `second` ends as a sentence does
        following = len(nodes)
        for (left, first), (right, second) in reversed(list(pairwise(worded))):
            in_sentence = in_sentence or bool(_STOP.match(plain(nodes[right:following])))
            if not _continues(first, nodes[left + 1 : right], second, in_sentence):
                cuts.append(right)
                in_sentence = False
            following = right
    return (nodes[start:end] for start, end in pairwise([0, *reversed(cuts)]))


def _continues(first: Element, between: Sequence[Node], second: Element, in_sentence: bool) -> bool:
    """Exports wrap every phrase in a span, and may cut a word in two."""
    names, before, after = {first.name, second.name}, first.plain, second.plain
    if not names & _STYLING:
        return False
    gap = before[len(before.rstrip()) :] + plain(between) + after[: -len(after.lstrip())]
    is_lower = after.lstrip()[0].islower()
    if after[0] in ",.;:!?)’”":
        return True
    if not any(map(str.isspace, gap)):
        is_initial = sum(map(str.isalpha, before)) == 1 and before[-1].isupper()
        if is_initial and not gap and (is_lower or after[:2].isupper()):
            return True
        is_two_words = not gap and before[-1].isalnum() and after[0].isupper()
        return in_sentence and not is_two_words
    if is_lower or (len(gap) == 1 and not plain(between)):  # the space is part of a phrase
        return True
    if names <= _EMPHASIS and not any(isinstance(node, Fold) for node in between):
        return True
    stands_alone = len(after.split()) > 2 and _STOP.match(after)  # as the text below a title does
    return in_sentence and not stands_alone


def _core(group: Sequence[Node]) -> tuple[int, int]:
    """Leave out white space and marks at the edges, and objects that lie outside the sentence."""
    visible = [index for index, node in enumerate(group) if plain([node]).strip()]
    textual = [index for index in visible if not isinstance(group[index], Kept)]
    text = plain(group).strip()
    inner = text.strip(OBJECT + " ")
    starts_anew = inner[0].isupper() and OBJECT + inner[0] not in text
    has_ended = inner[-1] in ".!?。！？"
    return (textual if starts_anew else visible)[0], (textual if has_ended else visible)[-1] + 1
