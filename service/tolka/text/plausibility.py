"""Signs that a translation has left something out, or was never made."""

import re
import unicodedata
from functools import lru_cache

from tolka.text.rules import any_language
from tolka.text.words import IDEOGRAPH, WORD, has_ideographs, joins_words, pattern

_DENSE = pattern(rf"{IDEOGRAPH} | \p{{Hangul}}")
_MAY_BE_DENSE = re.compile("[\u1100-\u11ff\u2e80-\U0010ffff]")  # a faster test
_AROUND_A_NUMBER = pattern(rf"\b{any_language('prepositions')} \ \p{{Lu}}?\d")
_ENDS_PHRASE = pattern(r"\p{L}{2}\ \p{Ll}{2,}+ \W*+$")
_DENSITY = 3  # letters of an alphabet that one such character is worth
_SLACK = 20  # characters; short texts vary the most
_SHORTEST, _LONGEST = 0.6, 2.0
_SHORTEST_WHOLE = 0.7  # of the length that the model usually gives
_COMMON_WORD = pattern(r"(?<![\w\-]) \p{Ll}{2,}+ (?![\w\-])")  # no name, and no part of a code


def is_implausible_length(source: str, translation: str) -> bool:
    before, after = length_in_letters(source), length_in_letters(translation)
    # The estimate is rougher from one kind of script to another.
    leeway = 1 if (before > len(source)) == (after > len(translation)) else 1.3
    return not _SHORTEST / leeway <= (after + _SLACK) / (before + _SLACK) <= _LONGEST * leeway


def breaks_off(source: str, translation: str) -> bool:
    """Whether a whole sentence has become a shorter one that stops at a word."""
    stops_short = joins_words(translation, len(translation) - 1) and source[-1] in ".!?。！？"
    return stops_short and length_in_letters(translation) + _SLACK < length_in_letters(source)


def seems_incomplete(source: str, translation: str, usual_ratio: float) -> bool:
    """`usual_ratio` is the length of the model's translations over that of their sources."""
    expected = usual_ratio * length_in_letters(source)
    return length_in_letters(translation) + _SLACK < _SHORTEST_WHOLE * (expected + _SLACK)


def has_same_words(source: str, translation: str) -> bool:
    if abs(len(source) - len(translation)) > 4:  # more than punctuation differs
        return False
    if (first := WORD.search(source)) and first[0].isalpha() and first[0] not in translation:
        return False
    words, written = ([*filter(str.isalpha, WORD.findall(text))] for text in (source, translation))
    return words == written and any(len(word) > 2 for word in words)


def is_copy(source: str, translation: str) -> bool:
    """Whether most of the source's common words are still there.

    Names and single words are often the same in both languages, so they do not count.
    """
    if not has_same_words(source, translation):
        return copied_share(source, translation) > 0.6
    # `View feed` and `Page X1 of X2` are no names, though `Bank of America` is.
    common = _COMMON_WORD.findall(source)
    return len(common) > 1 or bool(_AROUND_A_NUMBER.search(source) or _ENDS_PHRASE.search(source))


@lru_cache(maxsize=16)  # the confidence asks, and then the checks
def copied_share(source: str, translation: str) -> float:
    """Of the source's common words, and of one more, since a single word proves little."""
    common = set(_COMMON_WORD.findall(source))
    return len(common.intersection(_COMMON_WORD.findall(translation))) / (len(common) + 1)


def likeness(text: str, other: str) -> float:
    """The share of their character n-grams that two texts have in common."""
    ours, theirs = _ngrams(text), _ngrams(other)
    return 2 * len(ours & theirs) / max(len(ours) + len(theirs), 1)


@lru_cache(maxsize=64)
def _ngrams(text: str) -> frozenset[str]:
    # Decomposed, a Korean syllable is its letters. An ideograph says as much as several letters.
    letters = "".join(unicodedata.normalize("NFKD", text.casefold()).split())
    sizes = (1, 2) if has_ideographs(text) else (3, 4)
    return frozenset(letters[i : i + n] for n in sizes for i in range(len(letters) - n + 1))


def length_in_letters(text: str) -> int:
    """A character of Chinese, Japanese or Korean counts as several."""
    if text.isascii() or not _MAY_BE_DENSE.search(text):
        return len(text)
    return len(text) + (_DENSITY - 1) * len(_DENSE.findall(text))
