"""Cuts a translation into cues, and a cue into lines. `tag` is a pattern for what is unseen."""

import re
from collections.abc import Sequence
from math import ceil

import regex

from tolka.results import Span

# Where a line may end: at a space, or between two characters of a script that has no spaces.
_GAP = (
    r"\{[^{}]{0,100}\}|(?P<gap> +"  # but not within a placeholder
    r"|(?<=[\p{Han}\p{Hiragana}\p{Katakana}，。、！？])(?=\p{Han}|(?<!\p{Katakana})\p{Katakana}))"
)
_OPENING = re.compile(r"<[A-Za-z]|\{\\[bius]1\}")
_CLOSING = re.compile(r"</|\{\\[bius]0\}")
_PAUSES = ",;:.!?，；：、。！？"
_PAUSE_REACH = 0.15  # of the text's length, that a cut may move by to fall at a pause


def share_out(text: str, lengths: Sequence[int], tag: str) -> list[str]:
    """A piece for each cue, in proportion to `lengths`. No element is cut.

    With too few words for all, the last piece stays on the screen for the cues that are left.
    """
    gaps, width = _gaps(text, tag, in_elements=False)
    pieces: list[str] = []
    start = used = 0
    for number in range(1, min(len(lengths), len(gaps) + 1)):
        ideal = width * sum(lengths[:number]) / sum(lengths)
        last = max(len(gaps) - (len(lengths) - 1 - number), used + 1)  # later cuts need gaps too
        _, chosen = min(
            (abs(column - ideal) - _PAUSE_REACH * width * (text[span[0] - 1] in _PAUSES), index)
            for index, (column, span) in enumerate(gaps[used:last], used)
        )
        end, following = gaps[chosen][1]
        pieces.append(text[start:end])
        start, used = following, chosen + 1
    pieces.append(text[start:])
    words = re.sub(tag, "", pieces[-1])
    return pieces + [words] * (len(lengths) - len(pieces))


def _gaps(text: str, tag: str, in_elements: bool = True) -> tuple[list[tuple[int, Span]], int]:
    """Each gap with the number of visible characters before it, and the number of them all."""
    gaps = []
    hidden = depth = 0
    for match in regex.finditer(f"(?P<tag>{tag})|{_GAP}", text):
        if match["gap"] is not None and (in_elements or not depth):
            gaps.append((match.start() - hidden, match.span()))
        elif found := match["tag"]:
            hidden += len(found)
            depth += bool(_OPENING.match(found)) - bool(_CLOSING.match(found))
    width = len(text) - hidden
    return [gap for gap in gaps if 0 < gap[0] < width - 1], width


def wrap(text: str, at_least: int, limit: int, tag: str) -> list[str]:
    """Lines of about equal length, and as few as fit the limit."""
    gaps, width = _gaps(text, tag)
    count = max(at_least, ceil(width / limit))
    lines: list[str] = []
    start = column = index = 0
    while index < len(gaps) and (count > 1 or width - column > limit):
        ideal = column + (width - column) / max(count, 2)
        while index + 1 < len(gaps) and gaps[index + 1][0] - column <= limit:
            rest_is_too_long = width - gaps[index][0] - 1 > limit * max(count - 1, 1)
            if not rest_is_too_long and gaps[index + 1][0] - ideal >= ideal - gaps[index][0]:
                break
            index += 1
        column, (end, following) = gaps[index]
        lines.append(text[start:end])
        start, column, index, count = following, column + following - end, index + 1, count - 1
    return [*lines, text[start:]]
