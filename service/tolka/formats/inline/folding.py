"""Wraps a translation into as many lines as its source had."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from tolka.results import Span

# None within a placeholder, and none before French punctuation: `: ` begins a Markdown definition.
_SPACE = re.compile(r"\{[^{}]{0,100}\}|(?<=\S)( )(?![\s»]|[:;!?%|](?!\S))")
_SENTENCE_ENDS = ".!?:"
_REACH = 40  # characters that a line may grow or shrink by, to end with a sentence as it did


def refold(
    source: str, folds: Sequence[tuple[int, str]], target: str
) -> Iterator[tuple[Span, str]]:
    """For each line break at an offset of the source, the space of the target that it replaces."""
    spaces = [match.start() for match in _SPACE.finditer(target) if match[1]] if folds else []
    used = source_done = target_done = 0
    for number, (offset, markup) in enumerate(folds):
        if used == len(spaces):
            return
        share = (offset - source_done) / (len(source) - source_done)
        ideal = target_done + share * (len(target) - target_done)
        limit = max(used + 1, len(spaces) - (len(folds) - number - 1))  # the later folds need some
        first = max(used, bisect_left(spaces, ideal - _REACH, used, limit) - 1)
        last = min(limit, bisect_left(spaces, ideal + _REACH, used, limit) + 1)
        ends = _SENTENCE_ENDS if source[offset - 1] in _SENTENCE_ENDS else ""
        _, chosen = min(
            (abs(spaces[index] - ideal) - _REACH * (target[spaces[index] - 1] in ends), index)
            for index in range(first, last)
        )
        used, source_done, target_done = chosen + 1, offset, spaces[chosen]
        yield (target_done, target_done + 1), markup
