"""ICU MessageFormat's choices: `{n, plural, one {# file} other {# files}}` and `select`."""

from collections.abc import Iterator

from tolka.results import Span
from tolka.text.words import pattern

_KIND = pattern(r", \s*+ (?:plural|selectordinal|select) \s*+,")
_HEADER = pattern(rf"\{{ \s*+ [\w.$\-]++ \s*+ {_KIND.pattern}")
_BRACE = pattern(r"'[{}]' (*SKIP)(*FAIL) | [{}]")  # a quoted brace is text
_SELECTOR = pattern(r"(?r) (=?\w++) \s*+ \{")
_REST_OF_LINE = pattern(r"[^\r\n]*+")


def has_choice(text: str) -> bool:
    """Also where markup stands for the choice's argument, which `find_choices` passes over."""
    return bool(_KIND.search(text))


def find_choices(text: str) -> Iterator[Span]:
    """The outermost choices. One that is never closed runs to the end of its line."""
    ends, end = None, 0
    while header := _HEADER.search(text, end):
        ends = _pair_braces(text) if ends is None else ends
        line = None if header.start() in ends else _REST_OF_LINE.match(text, header.end())
        end = line.end() if line else ends[header.start()]
        yield header.start(), end


def find_branches(choice: str) -> list[Span]:
    """The messages of one choice, without their braces; none if it is malformed."""
    ends = _pair_braces(choice)
    branches, end = [], 1
    while (start := choice.find("{", end)) >= 0:
        if 0 not in ends or start not in ends:
            return []
        end = ends[start]
        branches.append((start + 1, end - 1))
    return branches


def counts(choice: str) -> bool:
    """Whether `#` stands for a number in its branches."""
    return choice.split(",", 2)[1].strip() != "select"


def plural_selector(choice: str, start: int) -> str:
    """`few` or `=0`, for the branch that starts there. Empty in a choice of another kind."""
    kind, found = _KIND.search(choice), _SELECTOR.match(choice, 0, start)
    return found[1] if found and kind and "plural" in kind[0] else ""


def _pair_braces(text: str) -> dict[int, int]:
    """From the start of each closed pair to its end."""
    ends, unclosed = {}, []
    for brace in _BRACE.finditer(text):
        if brace[0] == "{":
            unclosed.append(brace.start())
        elif unclosed:
            ends[unclosed.pop()] = brace.end()
    return ends
