"""Tokens that a beam must write, and those that it may not."""

import numpy as np
from numpy.typing import NDArray

from tolka_model.engine.decoding.search import Floats, Integers
from tolka_model.engine.decoding.table import BeamTable, Rows


def force_tokens(table: BeamTable, rows: Rows, log_probabilities: Floats, tokens: Integers) -> None:
    """Leave a row that is within its forced tokens only one candidate, at no cost."""
    position = table.position[rows]
    forced = (position < table.forced[rows]).nonzero()[0]
    log_probabilities[forced] = -np.inf
    log_probabilities[forced, 0] = 0
    tokens[forced, 0] = table.tokens[rows[forced], position[forced] + 1]


def repeating_tokens(table: BeamTable, rows: Rows) -> NDArray[np.int32]:
    """[rows, any] padded with -1: those that would complete a run which the beam already has."""
    limited = table.no_repeat[rows].nonzero()[0]
    own = rows[limited, None]
    size, position = table.no_repeat[own], table.position[own]
    tokens = table.tokens[rows[limited], : position.max() + 1]
    column = np.arange(tokens.shape[1])
    # A run ends in this column, and what comes before its last token is what the beam ends with.
    repeats = (size <= column) & (column <= position)
    for back in range(1, min(size.max(), len(column))):
        latest = table.tokens[own, position + 1 - back]
        repeats[:, back:] &= (tokens[:, :-back] == latest) | (back >= size)

    most = repeats.sum(1).max()
    banned = np.full((len(rows), most), -1, np.int32)
    banned[limited] = -np.sort(np.where(repeats, -tokens, 1))[:, :most]
    return banned
