"""Beam search for all sentences at once, a step at a time. With one beam it is greedy search.

`choose` decides, and `extend` writes that down. On a GPU, `kernels/cuda/search.py` stands in for
`choose`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tolka_model.engine.decoding.hypotheses import end_hypothesis
from tolka_model.engine.decoding.table import NO_ROW, BeamTable, Rows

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
    (sentences, beams), count = rows.shape, tokens.shape[1]
    parents, end_token = rows.ravel(), table.checkpoint.end_token
    scores = table.score[parents][:, None] + log_probabilities
    ends = (tokens == end_token) | (table.position[parents] + 1 >= table.max_tokens[parents])[
        :, None
    ]
    if beams == 1:  # nothing to rank
        child = np.where(ends[:, 0], NO_ROW, parents)
        return Choices(parents, child, tokens[:, 0], log_probabilities[:, 0], scores[:, 0])

    # Each sentence's best candidates. Twice the beams, so that enough go on even if each beam ends.
    ranked = (-scores).reshape(sentences, -1).argsort(kind="stable")[:, : 2 * beams]
    ranked += np.arange(0, scores.size, beams * count)[:, None]
    ends = ends.take(ranked)
    # The best that do not end take the sentence's rows. One that ends must rank as high as a beam.
    place = np.where(ends, np.arange(ranked.shape[1]), (~ends).cumsum(1) - 1)
    sentence, rank = ((place < beams) & (scores.take(ranked) > -np.inf)).nonzero()
    child = np.where(ends[sentence, rank], NO_ROW, rows[sentence, place[sentence, rank]])
    kept = ranked[sentence, rank]
    return Choices(
        parents[kept // count],
        child,
        tokens.take(kept),
        log_probabilities.take(kept),
        scores.take(kept),
    )


def extend(table: BeamTable, rows: Rows, choices: Choices) -> None:
    """Replace the beams in these rows with the chosen ones."""
    parent, child, token, log_probability, score = choices
    for at in (child == NO_ROW).nonzero()[0].tolist():
        end_hypothesis(table, parent[at], token[at], log_probability[at], score[at])

    position = table.position[parent].astype(np.intp) + 1
    if len(moved := ((parent != child) & (child != NO_ROW)).nonzero()[0]):
        origin, destination, longest = parent[moved], child[moved], position[moved].max()
        for history in (table.tokens, table.slots, table.log_probabilities):
            history[destination, :longest] = history[origin, :longest]
    table.score[rows] = -np.inf
    table.score[child], table.position[child] = score, position
    table.tokens[child, position] = token
    table.log_probabilities[child, position] = log_probability
    table.slots[child, position] = table.own_slots[child, position]
