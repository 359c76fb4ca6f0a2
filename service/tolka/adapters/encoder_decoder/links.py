"""From the decoder's attention between tokens to links between words."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tolka.results import Span
from tolka.text.draft import Draft
from tolka.text.packed_links import PackedLinks
from tolka.text.words import word_spans
from tolka_model.checkpoints.checkpoint import Piece

FAINTEST = 0.02


def link_words(
    source: Draft,
    source_pieces: Sequence[Piece],
    text: str,
    pieces: Sequence[Piece],
    attention: NDArray[np.float16],  # [pieces, source pieces]
) -> PackedLinks:
    """Link each word of `text` to the passage, by way of the words of `source` and their links.

    After a pivot those links are themselves attention, and the two are multiplied.
    """
    source_words, words = _spans(word_spans(source.text)), _spans(word_spans(text))
    links = PackedLinks.of(source.links)
    read = _rows_to_one(_overlaps(_spans(source_pieces), source_words))  # [source pieces, words]
    written = _overlaps(words, _spans(pieces))  # [words, pieces]
    weights = _rows_to_one(written @ attention.astype(np.float32) @ read)
    earlier = _overlaps(links.targets, source_words)  # [links, words]
    onward = weights @ _rows_to_one(earlier).T  # [words, links]
    # Several links may come from one span of the passage.
    keys = links.sources.astype(np.int64) @ np.array([2**32, 1])
    _, firsts, origins = np.unique(keys, return_index=True, return_inverse=True)
    from_span = (origins[:, None] == np.arange(len(firsts))) * links.weights[:, None]
    totals = (onward * (onward >= FAINTEST / 4)) @ from_span  # [words, spans]
    rows, columns = (totals >= FAINTEST).nonzero()
    shares = np.minimum(totals[rows, columns], 1).round(3)
    return PackedLinks(links.sources[firsts[columns]], words[rows], shares)


def _spans(items: Sequence[Span] | Sequence[Piece]) -> NDArray[np.int32]:
    return np.array([edge for each in items for edge in each[-2:]], np.int32).reshape(-1, 2)


def _overlaps(rows: NDArray[np.int32], columns: NDArray[np.int32]) -> NDArray[np.float32]:
    shared = np.minimum(rows[:, 1:], columns[:, 1]) > np.maximum(rows[:, :1], columns[:, 0])
    return np.asarray(shared, dtype=np.float32)


def _rows_to_one(matrix: NDArray[np.float32]) -> NDArray[np.float32]:
    totals = np.maximum(matrix.sum(axis=1, keepdims=True), 1e-9)
    return np.asarray(matrix / totals, dtype=np.float32)
