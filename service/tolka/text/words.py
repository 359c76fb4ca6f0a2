"""What counts as a word, in scripts with spaces and without."""

from typing import Any, cast

import regex

from tolka.results import Span

OBJECT = "\ufffc"  # takes the place of something that is not text
HOLE = "\ufffd"  # takes the place of a letter that the model could not write

# Character classes, for patterns compiled by `pattern`.
IDEOGRAPH = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]"
UNSPACED = rf"[{IDEOGRAPH}\p{{Thai}}\p{{Lao}}\p{{Khmer}}\p{{Myanmar}}]"
SPACED = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]"


class _LazyPattern:
    def __init__(self, source: str) -> None:
        self.pattern = source

    def __reduce__(self) -> tuple[Any, ...]:
        return pattern, (self.pattern,)

    def __getattr__(self, name: str) -> Any:
        """Runs once for each name. `regex` keeps what it has compiled."""
        value = getattr(regex.compile(self.pattern, regex.VERSION1 | regex.VERBOSE), name)
        setattr(self, name, value)
        return value


def pattern(source: str) -> regex.Pattern[str]:
    """Verbose syntax, with nested sets and their operators. It is compiled at its first use."""
    return cast("regex.Pattern[str]", _LazyPattern(source))


# With no dictionary at hand, each character of an unspaced script is a word.
# `a-z` adds nothing but speed: it is tried before the properties.
WORD = pattern(rf"[a-z{SPACED}{HOLE}]++ | {UNSPACED}\p{{M}}*+")
_LETTER = pattern(r"\p{L}")
_IDEOGRAPH = pattern(IDEOGRAPH)
_SPACED = pattern(SPACED)


def word_spans(text: str) -> list[Span]:
    return [word.span() for word in WORD.finditer(text)]


def has_letters(text: str) -> bool:
    return _LETTER.search(text) is not None


def has_ideographs(text: str) -> bool:
    return _IDEOGRAPH.search(text) is not None


def joins_words(text: str, index: int) -> bool:
    """Whether the character at `index`, if any, would run into a word written next to it."""
    return 0 <= index < len(text) and _SPACED.match(text, index) is not None


def trimmed(text: str, start: int, end: int) -> Span:
    """The span without the white space at its ends."""
    part = text[start:end]
    start = end - len(part.lstrip())
    return start, start + len(part.strip())
