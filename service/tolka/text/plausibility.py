"""Signs that a translation has left something out, or was never made."""

from tolka.text.rules import any_language
from tolka.text.words import IDEOGRAPH, WORD, joins_words, pattern

_DENSE = pattern(rf"{IDEOGRAPH} | \p{{Hangul}}")
_AROUND_A_NUMBER = pattern(rf"\b{any_language('prepositions')} \ \p{{Lu}}?\d")
_DENSITY = 3  # letters of an alphabet that one such character is worth
_SLACK = 20  # characters; short texts vary the most
_SHORTEST, _LONGEST = 0.6, 2.0


def is_implausible_length(source: str, translation: str) -> bool:
    before, after = _length(source), _length(translation)
    # The estimate is rougher from one kind of script to another.
    leeway = 1 if (before > len(source)) == (after > len(translation)) else 1.3
    return not _SHORTEST / leeway <= (after + _SLACK) / (before + _SLACK) <= _LONGEST * leeway


def breaks_off(source: str, translation: str) -> bool:
    """Whether a whole sentence has become a shorter one that stops at a word."""
    stops_short = joins_words(translation, len(translation) - 1) and source[-1] in ".!?。！？"
    return stops_short and _length(translation) + _SLACK < _length(source)


def is_copy(source: str, translation: str) -> bool:
    """Names and single words are often the same in both languages. Whole clauses are not."""
    if abs(len(source) - len(translation)) > 4:  # more than punctuation differs
        return False
    words, written = ([*filter(str.isalpha, WORD.findall(text))] for text in (source, translation))
    if words != written:
        return False
    # `Page X1 of X2` is no name, though `Bank of America` is.
    few = _AROUND_A_NUMBER.search(source)
    return sum(not word[0].isupper() for word in words) >= (1 if few else 2)


def _length(text: str) -> int:
    if max(text, default="") < "\u1100":  # where the first of those scripts begins
        return len(text)
    return len(text) + (_DENSITY - 1) * len(_DENSE.findall(text))
