"""Ordinary sentences in many languages, and whether translations of them make sense."""

import tomllib
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean

from tolka.text.words import has_ideographs
from tolka_model.checkpoints.tags import without_region


@cache
def sentences_by_language() -> Mapping[str, Sequence[str]]:
    return tomllib.loads(Path(__file__).with_name("ordinary_sentences.toml").read_text("utf-8"))


def ordinary_sentences(language: str) -> Sequence[str]:
    """Empty for a language that no catalogue has."""
    return sentences_by_language().get(without_region(language), ())


def likeness(translations: Sequence[str], references: Sequence[str]) -> float:
    """From 0 to 100: the share of character n-grams that each has in common with its reference."""
    pairs = zip(map(_ngrams, translations), map(_ngrams, references), strict=False)
    return 100 * fmean(2 * len(a & b) / (len(a) + len(b) or 1) for a, b in pairs)


def _ngrams(text: str) -> set[str]:
    letters = "".join(unicodedata.normalize("NFKD", text.casefold()).split())
    sizes = (1, 2) if has_ideographs(text) else (3, 4)
    return {letters[i : i + n] for n in sizes for i in range(len(letters) - n + 1)}
