"""Finds the most similar of many texts, without comparing them all."""

import threading
from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from tolka.memory.values import normalised
from tolka.text.words import WORD

LOWEST_SCORE = 60
_STEM = 5  # letters of a word that are indexed, so that `delete` finds `deleted`
_VOTES = 2000  # read for one search, from the rarest words on
_COMPARED = 30  # texts with the most votes


class WordIndex:
    """An inverted index over a list that may grow. Any thread may use it."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts
        self._postings: defaultdict[str, array[int]] = defaultdict(lambda: array("I"))
        self._indexed = 0
        self._lock = threading.Lock()

    @property
    def is_current(self) -> bool:
        return self._indexed == len(self._texts)

    def update(self) -> None:
        with self._lock:
            while not self.is_current:
                for stem in _stems(self._texts[self._indexed]):
                    self._postings[stem].append(self._indexed)
                self._indexed += 1

    def nearest(self, text: str) -> tuple[str, int] | None:
        """With its score: the percentage of characters that need no edit, but never 100."""
        votes: Counter[int] = Counter()
        left = _VOTES
        stems = sorted(stem for stem in _stems(text) if stem in self._postings)
        for posting in sorted(map(self._postings.__getitem__, stems), key=len):
            votes.update(posting[-left:])
            if (left := left - len(posting)) <= 0:
                break
        # Among equals, those of a similar length.
        texts = self._texts
        ranked = sorted(votes, key=lambda n: (-votes[n], abs(len(texts[n]) - len(text))))
        wanted = normalised(text)
        scored = (
            (Levenshtein.normalized_similarity(wanted, normalised(texts[n])), n)
            for n in ranked[:_COMPARED]
        )
        similarity, index = max(scored, default=(0.0, 0))
        score = min(int(100 * similarity), 99)
        return (texts[index], score) if score >= LOWEST_SCORE else None


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in WORD.findall(text.lower())}
