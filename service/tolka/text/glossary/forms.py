"""Whether a word is a form of another, by Snowball's stemmers and a language's `endings`."""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from operator import eq

import Stemmer

from tolka.results import Span
from tolka.text.draft import Term
from tolka.text.rules import Rules, rules_for
from tolka.text.words import WORD, pattern

_LONGEST_WORD = 64  # anything longer is no word to inflect, or to keep in a cache
_SHORTEST_ROOT = 3  # letters
_SHORTEST_PART = 4  # of the rest of a compound; `Ansicht` is no kind of `Sicht`
_LONGEST_TERM = 60  # characters; a longer one is a set phrase, and nothing agrees with it
_WORDS = pattern(r"[\p{L}\p{M}]++ (?: [\ \-'’] [\p{L}\p{M}]++ )*+")
_compiled = lru_cache(maxsize=256)(pattern)


def is_words(term: str) -> bool:
    """Whether it can take part in a sentence's grammar, as `S3` and `C++` cannot."""
    return len(term) <= _LONGEST_TERM and _WORDS.fullmatch(term) is not None


def stem(word: str, language: str) -> str:
    """The word itself, if the language has no stemmer."""
    return word if len(word) > _LONGEST_WORD else _stem(word, language.partition("-")[0])


@lru_cache(maxsize=2**15)
def _stem(word: str, language: str) -> str:
    try:  # a stemmer is cheap to make, and cannot be shared between threads
        return str(Stemmer.Stemmer(language, 0).stemWord(word))
    except (KeyError, UnicodeError):
        return word


def has_ending(word: str, base: str, language: str) -> bool:
    """Whether the two, in lower case, differ only as an inflection makes them.

    A stem alone says too little: `updated` and `updater` have that of `update`.
    """
    if word == base or len(base) < _SHORTEST_ROOT or not word.isalpha():
        return False
    word, base = _without_accents(word), _without_accents(base)
    shared = len(list(takewhile(bool, map(eq, word, base))))
    change = f"{base[:shared]}|{base[shared:]}>{word[shared:]}"
    endings = _compiled(rules_for(language).endings)
    return shared >= _SHORTEST_ROOT and endings.fullmatch(change, shared + 1) is not None


def is_plural(inflected: str, language: str) -> bool:
    return _compiled(rules_for(language).plural_ending).search(inflected.lower()) is not None


def verb_root(target: str, language: str) -> str | None:
    """What is left of an infinitive without its ending. None for any other word."""
    ending = _compiled(rules_for(language).infinitive).search(target)
    return target[: ending.start()] if ending else None


def find_forms(text: str, target: str, language: str) -> Iterator[Span]:
    """Where the text has these words, in any letter case and with any inflection."""
    words, wanted = list(WORD.finditer(text)), WORD.findall(target.lower())
    for first in range(len(words) - len(wanted) + 1):
        run = words[first : first + len(wanted)]
        if all(_is_form(a[0].lower(), b, language) for a, b in zip(run, wanted, strict=True)):
            span = run[0].start(), run[-1].end()
            if len(text[slice(*span)]) - sum(len(word[0]) for word in run) < len(run):
                yield span  # no more than a space or a hyphen is between the words


def find_terms(text: str, terms: Sequence[Term], language: str) -> list[Span | None]:
    """A place of its own for each term of a translation, or None where it is missing."""
    places: list[Span | None] = [None] * len(terms)
    longest_first = sorted(range(len(terms)), key=lambda index: -len(terms[index].target))
    for find in _find_whole, _find_inside_words:
        for index in longest_first:
            taken = [place for place in places if place]
            free = (
                (start, end)
                for start, end in find(text, terms[index], language)
                if all(end <= first or last <= start for first, last in taken)
            )
            places[index] = places[index] or next(free, None)
    return places


def spelt_like(target: str, form: str, keep_capital: bool = False) -> str:
    """The form, with capitals where the glossary has them. A sentence may have given it one."""
    letters = list(form if keep_capital else form.lower())
    for word, model in zip(WORD.finditer(form), WORD.findall(target), strict=False):
        for at, letter in zip(range(*word.span()), model, strict=False):
            if letter.isupper() and letter.lower() == form[at].lower():
                letters[at] = letter
    return "".join(letters)


def _find_whole(text: str, term: Term, language: str) -> Iterator[Span]:
    """A known plural rules out other changes to the stem: `Vorgänger` is no form of `Vorgang`."""
    yield from find_forms(text, term.plural_target or term.target, language)
    if term.plural_target:
        singulars = find_forms(text, term.target, language)
        yield from (s for s in singulars if text[slice(*s)].lower().startswith(term.target.lower()))


def _find_inside_words(text: str, term: Term, language: str) -> Iterator[Span]:
    """A conjugated verb, or a part of a compound: `gelöscht`, `Paketname`."""
    root = verb_root(term.target, language) if term.is_verb else None
    if not root and not rules_for(language).closed_compounds:
        return
    part = _without_accents((root or term.target).lower())
    for word in WORD.finditer(text) if len(part) >= _SHORTEST_ROOT else ():
        at = _without_accents(word[0].lower()).find(part)
        if at >= 0 and (root or max(at, len(word[0]) - at - len(part)) >= _SHORTEST_PART):
            yield word.start() + at, word.start() + at + len(part)


def _is_form(word: str, base: str, language: str) -> bool:
    if word == base:
        return True
    if not has_ending(word, base, language):
        return False
    # The default endings fit too much to count alone. A language's own also know loanwords.
    has_own_endings = rules_for(language).endings != Rules.endings
    return has_own_endings or word.startswith(base) or stem(word, language) == stem(base, language)


def _without_accents(word: str) -> str:
    """At the same length. A plural may gain one: `Vorgänge`."""
    if word.isascii():
        return word
    letters = (unicodedata.normalize("NFD", letter) for letter in word)
    return "".join(
        parts[0] if unicodedata.combining(parts[-1]) else letter
        for letter, parts in zip(word, letters, strict=True)
    )
