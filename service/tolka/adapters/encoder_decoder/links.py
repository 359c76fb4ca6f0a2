"""From the decoder's attention between tokens to links between words."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tolka.results import Link, Span
from tolka.text.draft import Draft
from tolka.text.words import word_spans
from tolka_model.checkpoints.checkpoint import Piece

FAINTEST = 0.02


def link_words(
    source: Draft,
    source_pieces: Sequence[Piece],
    text: str,
    pieces: Sequence[Piece],
    attention: NDArray[np.float16],  # [pieces, source pieces]
) -> tuple[Link, ...]:
    """Link each word of `text` to the passage, by way of the words of `source` and their links.

    After a pivot those links are themselves attention, and the two are multiplied.
    """
    source_words, words = word_spans(source.text), word_spans(text)
    read = _rows_to_one(_overlaps(_spans(source_pieces), source_words))  # [source pieces, words]
    written = _overlaps(words, _spans(pieces))  # [words, pieces]
    weights = _rows_to_one(written @ attention.astype(np.float32) @ read)
    earlier = _overlaps([link.target for link in source.links], source_words)  # [links, words]
    onward = weights @ _rows_to_one(earlier).T  # [words, links]
    links = []
    for word, row in zip(words, onward, strict=True):
        totals: defaultdict[Span, float] = defaultdict(float)
        for index in np.flatnonzero(row >= FAINTEST / 4).tolist():
            link = source.links[index]
            totals[link.source] += float(row[index]) * link.weight
        links += [
            Link(span, word, round(min(weight, 1), 3))
            for span, weight in sorted(totals.items())
            if weight >= FAINTEST
        ]
    return tuple(links)


def _spans(pieces: Sequence[Piece]) -> list[Span]:
    return [(piece.start, piece.end) for piece in pieces]


def _overlaps(rows: Sequence[Span], columns: Sequence[Span]) -> NDArray[np.float32]:
    a, b = np.array(rows).reshape(-1, 1, 2), np.array(columns).reshape(1, -1, 2)
    shared = np.minimum(a[..., 1], b[..., 1]) - np.maximum(a[..., 0], b[..., 0])
    return np.asarray(shared > 0, dtype=np.float32)


def _rows_to_one(matrix: NDArray[np.float32]) -> NDArray[np.float32]:
    totals = np.maximum(matrix.sum(axis=1, keepdims=True), 1e-9)
    return np.asarray(matrix / totals, dtype=np.float32)
