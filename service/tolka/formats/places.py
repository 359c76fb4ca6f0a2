"""Where a text stands in its document, for warnings and reviews."""

import re
from collections.abc import Iterator

Place = int | str | None  # a line's number from 1, or a name such as a key or `cue 3`

_NEXT_LINE = re.compile(r"[\r\n]\s*+")  # with blank lines and indentation


def place_after(place: Place, source: str) -> Place:
    """The place at the end of a piece of source. A name holds for all its lines."""
    if not isinstance(place, int):
        return place
    return place + source.count("\n") + source.count("\r") - source.count("\r\n")


def line_places(text: str, place: Place) -> Iterator[tuple[int, Place]]:
    """The offset and the place of each line of a text that begins at `place`."""
    yield 0, place
    for match in _NEXT_LINE.finditer(text) if isinstance(place, int) else ():
        place = place_after(place, match[0])
        yield match.end(), place


def describe_place(place: Place) -> str | None:
    return f"line {place}" if isinstance(place, int) else place
