"""Beam search for all sentences at once, a step at a time. With one beam it is greedy search.

`choose` decides, and `extend` writes that down. `hypotheses.py` says when a sentence is over.
On a GPU, `kernels/cuda/search.py` does the work of `choose`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tolka_model.engine.decoding.hypotheses import end_hypothesis
from tolka_model.engine.decoding.table import NO_ROW, BeamTable, Rows, largest

Floats = NDArray[np.floating]
Integers = NDArray[np.integer]


class Choices(NamedTuple):
    """Beams with one more token each. Those of a sentence come best first."""

    parent: Rows
    child: Rows  # where it goes on; NO_ROW if it ends here
    token: Integers
    log_probability: Floats
    score: Floats


def candidates_needed(beams: int) -> int:
    """For each row. One more than there are beams, as one of them may be the end token."""
    return 1 if beams == 1 else beams + 1


def choose(table: BeamTable, rows: Rows, log_probabilities: Floats, tokens: Integers) -> Choices:
    """`rows` is [sentences, beams]. The others are each row's likeliest tokens, [rows, count]."""
    beams, count, end_token = rows.shape[1], tokens.shape[1], table.checkpoint.end_token
    log_probabilities, tokens = log_probabilities.ravel(), tokens.ravel()
    parents, first = rows.repeat(count), rows[:, 0]
    scores = table.score[rows].repeat(count) + log_probabilities
    at_limit = table.position[first] + 1 == table.max_tokens[first]
    if beams == 1:  # nothing to rank
        child = np.where((tokens == end_token) | at_limit, NO_ROW, parents)
        return Choices(parents, child, tokens, log_probabilities, scores)

    # Each sentence's best candidates. Twice the beams, so that enough go on even if each beam ends.
    ranked = (-scores).reshape(len(rows), -1).argsort(kind="stable")[:, : 2 * beams]
    ranked = ranked + np.arange(0, len(scores), beams * count)[:, None]
    ends = (tokens[ranked] == end_token) | at_limit[:, None]
    # The best that do not end take the sentence's rows. One that ends must rank as high as a beam.
    place = np.arange(ranked.shape[1]) - ends.cumsum(1) * ~ends
    kept = (place < beams) & (scores[ranked] > -np.inf)
    best = ranked[kept]
    child = np.where(ends[kept], NO_ROW, rows[best // (beams * count), place[kept]])
    return Choices(parents[best], child, tokens[best], log_probabilities[best], scores[best])


def extend(table: BeamTable, rows: Rows, choices: Choices) -> None:
    """Replace the beams in these rows with the chosen ones."""
    parent, child, token, log_probability, score = choices
    for at in (child == NO_ROW).nonzero()[0].tolist():
        end_hypothesis(table, parent[at], token[at], log_probability[at], score[at])

    position = table.position[parent].astype(np.intp) + 1
    if len(moved := (parent != child).nonzero()[0]):
        longest = largest(position[moved])
        table.history[child[moved], :, :longest] = table.history[parent[moved], :, :longest]
    table.score[rows] = -np.inf
    table.score[child], table.position[child] = score, position
    table.tokens[child, position] = token
    table.slots[child, position] = slot = table.own_slots[child, position]
    table.log_probabilities[slot] = log_probability
