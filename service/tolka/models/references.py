"""Ordinary sentences in many languages, and whether translations of them make sense.

A translation's likeness to a reference is the share of character n-grams that they have in common.
Some languages share many n-grams between any two sentences, so a *score* is the likeness to the
right reference less that to the others. Nonsense scores about 0 in any script.
"""

import tomllib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean

from tolka.text.loops import find_loop
from tolka.text.plausibility import is_copy, is_implausible_length, likeness
from tolka_model.checkpoints.prompts import Pair
from tolka_model.checkpoints.tags import english_name, without_region

# Nonsense gets under 8, a correct translation that avoids the reference's words about 18, and
# published models 30 to 70.
_LEAST_SCORE = 12.0
_RIVAL_LEAD = 1.4  # a close language, such as Bosnian to Croatian, can score a little higher


@dataclass(frozen=True)
class Grade:
    score: float | None  # up to 100. None: the language has no references
    failure: str | None


@cache
def sentences_by_language() -> Mapping[str, Sequence[str]]:
    return tomllib.loads(Path(__file__).with_name("ordinary_sentences.toml").read_text("utf-8"))


def ordinary_sentences(language: str) -> Sequence[str]:
    """Empty for a language that no catalogue has."""
    return sentences_by_language().get(without_region(language), ())


def grade(translations: Sequence[str], pair: Pair) -> Grade:
    """`translations` are of the source language's ordinary sentences, in their order."""
    source, target = map(without_region, pair)
    sources = ordinary_sentences(source)
    if not sources:
        return Grade(None, None)

    def count(has_fault: Callable[[str, str], object], fault: str) -> str | None:
        found = sum(bool(has_fault(*each)) for each in zip(sources, translations, strict=True))
        is_common = 3 * found > len(sources)
        return f"{fault} in {found} of {len(sources)} ordinary sentences." if is_common else None

    loops = count(lambda sentence, text: find_loop(text, sentence), "It repeated itself")
    scores = {tag: _score(translations, each) for tag, each in sentences_by_language().items()}
    # `sr` may be written as `sr-Latn`, but not the reverse.
    own = [score for tag, score in scores.items() if target in (tag, tag.partition("-")[0])]
    if not own:
        copies = count(is_copy, "It copied its source")
        lengths = count(is_implausible_length, "It wrote far too much or too little")
        return Grade(None, loops or copies or lengths)

    score, rival = max(own), max(scores, key=scores.__getitem__)
    if scores[rival] > _RIVAL_LEAD * max(score, _LEAST_SCORE):
        fault = "copied its source" if rival == source else "wrote the wrong language"
        return Grade(
            score,
            f"It {fault}: its translations of ordinary sentences scored {scores[rival]:.0f} as "
            f"{english_name(rival)} and {score:.0f} as {english_name(target)}.",
        )
    if score < _LEAST_SCORE:
        return Grade(
            score,
            f"Its translations of ordinary sentences scored {int(score)} of 100 against their "
            f"references, and a usable model scores at least {_LEAST_SCORE:.0f}.",
        )
    return Grade(score, loops)


def _score(written: Sequence[str], references: Sequence[str]) -> float:
    right: list[float] = []
    others: list[float] = []
    for row, expected in enumerate(references[: len(written)]):
        for column, found in enumerate(written[: len(references)]):
            (right if row == column else others).append(likeness(found, expected))
    return max(100 * (fmean(right) - fmean(others)), 0.0)
