"""ALL CAPS is rare in training data, so it is translated as ordinary text."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from tolka.results import Span
from tolka.text.draft import Draft, ProtectedSpan
from tolka.text.rules import any_language, rules_for
from tolka.text.words import OBJECT, pattern

_CAPITALS = pattern(r"\p{Lu}{3} | \p{Lu}{2}\W++\p{Lu}{2}")  # `OK` and `US` are too short to count
_CASELESS = pattern(r"\p{Lo}")
_WORD = r"\p{Lu}++ (?:['’\-]\p{Lu}++)*+ (?!\w)"
_RUN = pattern(rf"(?<![\w'’\-]) {_WORD} (?: ,?\ {_WORD} )++ | ^ \p{{Lu}}{{4,}}+ (?=[:!])")
_STAYS_CAPITAL = pattern(rf"\A\P{{L}}*+\K\p{{L}} | \b{any_language('always_capital')}\b")


def without_capitals(
    sentence: Draft, language: str, are_words: Callable[[str], bool]
) -> tuple[Draft, Callable[[Draft], Draft]]:
    """The sentence in ordinary case, and what puts capitals into its translation to `language`.

    `are_words` tells a run of ordinary words from acronyms.
    """
    if is_all_caps(sentence):
        lowered = to_sentence_case(sentence, [(0, len(sentence.text))])
        return lowered, lambda translation: to_upper_case(translation, language)
    runs = [run for run in find_capitals(sentence) if are_words(sentence.cut(*run).text)]
    if not runs:
        return sentence, lambda translation: translation
    # Attention tells which words of the translation to put in capitals.
    linked = sentence if sentence.links else sentence.linked(0)
    origins = {link.source for run in runs for link in linked.cut(*run).links}

    def restore(translation: Draft) -> Draft:
        raised = to_upper_case(translation, language, origins)
        return raised if sentence.links else replace(raised, links=())

    return to_sentence_case(linked, runs), restore


def is_all_caps(sentence: Draft) -> bool:
    """Not so in a script without case: `SQL 函数` has an acronym, and is not shouted."""
    text = sentence.blanked()
    return text.isupper() and bool(_CAPITALS.search(text)) and not _CASELESS.search(text)


def find_capitals(sentence: Draft) -> list[Span]:
    """Runs of words in capitals, and a heading such as `WARNING:`. They may be acronyms."""
    return [run.span() for run in _RUN.finditer(sentence.blanked()) if _CAPITALS.search(run[0])]


def to_sentence_case(sentence: Draft, spans: Sequence[Span]) -> Draft:
    text = sentence.blanked()
    stays = {found.start() for found in _STAYS_CAPITAL.finditer(text)}
    characters = list(sentence.text)
    for start, end in spans:
        for at in range(start, end):
            lower = text[at].lower()
            if at not in stays and lower != text[at] and lower.upper() == text[at]:
                characters[at] = lower
    return sentence.respelt(characters)


def to_upper_case(sentence: Draft, language: str, origins: set[Span] | None = None) -> Draft:
    """Every word, or those that are linked mostly to these words of the passage."""

    def filler(mark: ProtectedSpan) -> str:
        return " " if mark.kind == "verbatim" else OBJECT

    shares: defaultdict[Span, float] = defaultdict(float)
    for link in sentence.links if origins else ():
        shares[link.target] += link.weight if link.source in (origins or ()) else -link.weight
    spans = [span for span, share in shares.items() if share > 0]
    special = rules_for(language).upper_case
    text, characters = sentence.blanked(filler), list(sentence.text)
    for start, end in [(0, len(text))] if origins is None else spans:
        for at in range(start, end):
            if text[at] != OBJECT:
                characters[at] = special.get(characters[at], characters[at].upper())
    return sentence.respelt(characters)
