"""Finds where a model has begun to repeat itself."""

import re
from dataclasses import dataclass
from itertools import pairwise

from tolka.results import Span
from tolka.text.separators import is_separator
from tolka.text.words import HOLE, WORD, has_ideographs, pattern, word_spans

_RUN = re.compile(r"(.{1,24}?)\1+", re.DOTALL)  # on a string with one character for each word

_BULLET = pattern(r"(?: [\-–—•*] | \(?[a-z]\) | \d(?:\.\d){2,}+ ) \ ++ | -(?=\p{L})")


@dataclass(frozen=True)
class Loop:
    surplus: Span  # everything after the first time
    is_whole: bool  # the text says one thing twice, and nothing else: `Suppe Suppe`


def most_repeats(text: str) -> int:
    """How often in a row it says any one thing."""
    return max((len(run[0]) // len(run[1]) for run in _RUN.finditer(_spell(text))), default=1)


def find_loop(text: str, source: str) -> Loop | None:
    """The first run of repeated words that the source gives no reason for."""
    words = WORD.findall(text.lower())
    if len(words) > 2 and len(set(pairwise(words))) == len(words) - 1:
        return None  # any loop repeats a pair of words
    letters = _spell(text)
    for run in _RUN.finditer(letters):
        spans = word_spans(text)
        size, times = len(run[1]), len(run[0]) // len(run[1])
        first_end, end = spans[run.start() + size - 1][1], spans[run.end() - 1][1]
        joint = text[first_end : spans[run.start() + size][0]].strip()
        if run[0] == letters and is_separator(joint) and source.count(joint) >= times - 1:
            return None  # items of the source share a translation: `Anmelden / Anmelden`
        if has_ideographs(text[first_end:end]):
            size //= 2  # its words have about two characters, and 谢谢 is one of them
        is_whole = size > 0 and run[0] == letters
        is_odd = is_whole or times >= (2 if size >= 3 else 3 if size else 6)
        if is_odd and text[first_end:end].strip("0123456789., ") and times > most_repeats(source):
            return Loop((first_end, end), is_whole and times == 2)
    return None


def added_bullet(text: str, source: str) -> int:
    """The length of a leading dash, `a)` or `2.2.1` that the source lacks.

    Models take a source that begins in lower case for a list item, or for the end of a compound.
    """
    found = _BULLET.match(text)
    return found.end() if found and not _BULLET.match(source) else 0


def settled_length(text: str, source: str) -> int:
    """How much of an unfinished output no repair will ever change.

    That is up to the last complete word that is new, since a repeated word may begin a loop.
    It never passes a loop, nor a letter that the model could not write.
    """
    if added_bullet(text, source):
        return 0
    loop = find_loop(text, source)
    limit = loop.surplus[0] + 1 if loop else len(text)
    seen, length = set(), 0
    for word in WORD.finditer(text):
        if word.end() >= limit or HOLE in word[0]:
            break
        if (key := word[0].lower()) not in seen:
            seen.add(key)
            length = word.end()
    return length


def _spell(text: str) -> str:
    """One character for each word, the same for the same word."""
    numbers: dict[str, int] = {}
    return "".join([chr(numbers.setdefault(w.lower(), len(numbers))) for w in WORD.findall(text)])
