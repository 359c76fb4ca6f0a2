"""ICU MessageFormat's choices: `{n, plural, one {# file} other {# files}}` and `select`."""

from collections.abc import Iterator

from tolka.results import Span
from tolka.text.words import pattern

_HEADER = pattern(r"\{ \s*+ [\w.$\-]++ \s*+,\s*+ (?:plural|selectordinal|select) \s*+,")
_BRACE = pattern(r"'[{}]' (*SKIP)(*FAIL) | [{}]")  # a quoted brace is text


def find_choices(text: str) -> Iterator[Span]:
    """The outermost choices. One that is never closed runs to the end of the text."""
    end = 0
    while header := _HEADER.search(text, end):
        end = _closed_at(text, header.start()) or len(text)
        yield header.start(), end


def find_branches(choice: str) -> list[Span]:
    """The messages of one choice, without their braces; none if it is malformed."""
    if _closed_at(choice, 0) is None:
        return []
    branches, end = [], 1
    while (start := choice.find("{", end)) >= 0:
        if (closed := _closed_at(choice, start)) is None:
            return []
        branches.append((start + 1, closed - 1))
        end = closed
    return branches


def counts(choice: str) -> bool:
    """Whether `#` stands for a number in its branches."""
    return choice.split(",", 2)[1].strip() != "select"


def _closed_at(text: str, start: int) -> int | None:
    depth = 0
    for brace in _BRACE.finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if depth == 0:
            return int(brace.end())
    return None
