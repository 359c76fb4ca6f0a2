"""Words that may be names: those with a capital in the middle of a sentence."""

from difflib import get_close_matches

from tolka.results import Span
from tolka.text.rules import rules_for
from tolka.text.words import WORD, pattern

_CAPITALISED = pattern(r"\b\p{Lu}\p{L}*+")
_IN_SENTENCE = pattern(r"(?<= [\p{L},]\ ) \p{Lu}\p{Ll}{3,}+ \b")
_LOWER_CASE_WORD = pattern(r"\b\p{Ll}{3}")
_SIMILAR = 0.6  # `Californians` and `Kalifornier`


def missing_names(source: str, translation: str, language: str) -> list[Span]:
    """The source's capitalised words that the translation has nothing like.

    Some are rightly translated, as `Monday` is. In a title, capitals say nothing.
    """
    if rules_for(language).capitalises_nouns or not _LOWER_CASE_WORD.search(source):
        return []
    written = translation.lower()
    absent = [name for name in _IN_SENTENCE.finditer(source) if name[0].lower() not in written]
    words = WORD.findall(written) if absent else []
    return [n.span() for n in absent if not get_close_matches(n[0].lower(), words, 1, _SIMILAR)]


def without_names(translation: str, source: str) -> str:
    """Without the capitalised words that it shares with its source, which have no language."""
    return _CAPITALISED.sub(lambda word: "" if word[0] in source else word[0], translation)
