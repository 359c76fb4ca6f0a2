"""Finds the most similar of many texts, without comparing them all."""

import threading
from array import array
from collections import defaultdict
from collections.abc import Sequence
from heapq import nlargest

import numpy as np
from rapidfuzz.distance import Levenshtein

from tolka.memory.values import normalised
from tolka.text.words import WORD

LOWEST_SCORE = 60
_MOST = 3  # matches for one text
_STEM = 5  # letters of a word that are indexed, so that `delete` finds `deleted`
_VOTES = 2000  # read for one search, from the rarest words on
_COMPARED = 30  # texts with the most votes
_LENGTHS = 1 << 20  # a posting is `index * _LENGTHS + length`, so that ranking reads no text


class WordIndex:
    """An inverted index over a list that may grow. Any thread may use it."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts
        self._postings: defaultdict[str, array[int]] = defaultdict(lambda: array("q"))
        self._indexed = 0
        self._lock = threading.Lock()

    @property
    def is_current(self) -> bool:
        return self._indexed == len(self._texts)

    def update(self) -> None:
        with self._lock:
            while not self.is_current:
                text = self._texts[self._indexed]
                for stem in _stems(text):
                    self._postings[stem].append(self._indexed * _LENGTHS + len(text))
                self._indexed += 1

    def nearest(self, text: str) -> list[tuple[str, int]]:
        """The best first. A score is the percentage of characters that need no edit, up to 99."""
        wanted, texts = normalised(text), self._texts
        scored = (
            (Levenshtein.normalized_similarity(wanted, normalised(texts[n])), n)
            for n in self._candidates(text)
        )
        best = (
            (texts[n], min(int(100 * similarity), 99)) for similarity, n in nlargest(_MOST, scored)
        )
        return [(each, score) for each, score in best if score >= LOWEST_SCORE]

    def _candidates(self, text: str) -> list[int]:
        """The texts that share the most words with it. Among equals, those of a similar length."""
        read = array("q")
        stems = sorted(stem for stem in _stems(text) if stem in self._postings)
        for postings in sorted(map(self._postings.__getitem__, stems), key=len):
            read += postings[len(read) - _VOTES :]
            if len(read) >= _VOTES:
                break
        found, votes = np.unique(np.frombuffer(read, np.int64), return_counts=True)
        indexes, lengths = np.divmod(found, _LENGTHS)
        order = np.argsort(np.abs(lengths - len(text)) - votes * _LENGTHS, kind="stable")
        return list(indexes[order[:_COMPARED]].tolist())


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in WORD.findall(text.lower())}
