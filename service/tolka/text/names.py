"""Words that may be names: those with a capital in the middle of a sentence."""

from collections.abc import Callable
from difflib import SequenceMatcher

from rapidfuzz import fuzz, process

from tolka.results import Span
from tolka.text.rules import rules_for
from tolka.text.words import WORD, pattern

_CAPITALISED = pattern(r"\b\p{Lu}\p{L}*+")
_IN_SENTENCE = pattern(r"(?<= [\p{L},]\ ) \p{Lu}\p{Ll}{3,}+ \b")
_LOWER_CASE_WORD = pattern(r"\b\p{Ll}{3}")
_SIMILAR = 0.6  # `Californians` and `Kalifornier`


def missing_names(
    source: str, translation: str, language: str, is_common: Callable[[str], bool] | None = None
) -> list[Span]:
    """The source's capitalised words that the translation has nothing like.

    Some are rightly translated, as `Monday` is. In a title, capitals say nothing.
    """
    if rules_for(language).capitalises_nouns or not _LOWER_CASE_WORD.search(source):
        return []
    written = translation.lower()
    absent = [
        name
        for name in _IN_SENTENCE.finditer(source)
        if name[0].lower() not in written and not (is_common and is_common(name[0]))
    ]
    words = WORD.findall(written) if absent else []
    return [name.span() for name in absent if not _has_similar(words, name[0].lower())]


def without_names(translation: str, source: str) -> str:
    """Without the capitalised words that it shares with its source, which have no language."""
    return _CAPITALISED.sub(lambda word: "" if word[0] in source else word[0], translation)


def _has_similar(words: list[str], name: str) -> bool:
    # rapidfuzz is far faster, and more lenient: it finds all that difflib would, and some more.
    near = process.extract(
        name, words, scorer=fuzz.ratio, limit=None, score_cutoff=100 * _SIMILAR - 1
    )
    return any(SequenceMatcher(None, word, name).ratio() >= _SIMILAR for word, _, _ in near)
