"""Adds and removes members of a list or a mapping, in the layout that their neighbours have."""

from collections.abc import Iterator, Mapping, Sequence

from tolka.formats.template import Edit, Part, join
from tolka.results import Span


def space_before(source: str, offset: int) -> str:
    """The last line end with the indentation after it, or else the spaces on the same line."""
    start = offset
    while start and source[start - 1] in " \t":
        start -= 1
    start -= 2 if source.endswith("\r\n", 0, start) else source.endswith(("\n", "\r"), 0, start)
    return source[start:offset]


def replace_members(
    source: str, spans: Sequence[Span], new: Mapping[int, Sequence[Part]], separator: str = ""
) -> Iterator[Edit]:
    """Puts any number of members in the place of those at these indexes. One must be left.

    `separator` is a comma, if the syntax has one. Comments between members stay.
    """
    first_left = next((index for index in range(len(spans)) if new.get(index, True)), 0)
    for index, parts in new.items():
        start, end = spans[index]
        if parts:
            between = separator + space_before(source, spans[max(index, len(spans) > 1)][0])
            yield start, end, join([each for part in parts for each in (between, part)][1:])
        elif index < first_left:
            following = spans[index + 1][0]
            yield start, following, source[end:following].replace(separator, "", 1).lstrip()
        else:
            before = spans[index - 1][1]
            yield before, end, source[before:start].replace(separator, "", 1).rstrip()
