"""Recovers letters that a model knows how to use but has no token for.

T5 was trained on `Öffnen` and `cœur` with an unknown token in place of one letter, and writes them
that way. Few words of a language have each such letter, so the letters around the hole tell which.
"""

from collections.abc import Callable
from functools import lru_cache

from tolka.text.words import HOLE, WORD


def fill_holes(text: str, stems: str, can_write: Callable[[str], bool]) -> str:
    """The text at the same length, with a letter in each hole that has only one answer.

    `stems` are those of `Habits`. A hole never stands for a letter that the model `can_write`.
    """
    if HOLE not in text:
        return text

    def filled(word: str) -> str:
        if word.count(HOLE) == 1:
            whole = f"^{word.lower()}$"
            for stem, letter in _holed(stems):
                if stem in whole and not can_write(letter):
                    return word.replace(HOLE, letter)
        return word

    return WORD.sub(lambda word: filled(word[0]), text)


@lru_cache(maxsize=1024)
def _holed(stems: str) -> list[tuple[str, str]]:
    """Each stem with a hole for its letter, and that letter; the longest first."""
    parts = (s.replace("]", "[").split("[") for s in stems.split())
    holed = [(before + HOLE + after, letter) for before, letter, after in parts]
    return sorted(holed, key=lambda entry: -len(entry[0]))
