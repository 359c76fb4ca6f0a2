"""The state of every beam, in arrays with a row for each."""

from itertools import count

import numpy as np
from numpy.typing import NDArray

from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.engine.blocks import BLOCK_SLOTS
from tolka_model.engine.checks import MAX_BEAMS
from tolka_model.engine.decoding.sentence import Sentence

Rows = NDArray[np.intp]

NO_ROW = 0  # belongs to no sentence, so that padding and ended hypotheses can point at it
_MOST_KEPT_QUERIES = 128  # each is as large as a slot, and lies outside the KV cache's budget


def largest(numbers: NDArray[np.integer]) -> int:
    """`max` takes several times as long on a few numbers, and a step of one sentence shows it."""
    return int(numbers[numbers.argmax()])


def record_type(columns: int) -> np.dtype[np.void]:
    """All that a step needs to know of a row. In one piece, so that one copy takes it to a GPU."""
    numbers = "position", "ended", "beam", "beams"
    limits = "max_tokens", "forced", "no_repeat", "source_length"
    return np.dtype(
        [("score", np.float64)]
        + [(name, np.int32) for name in numbers + limits]
        + [("history", np.int32, (2, columns))]
        + [(name, np.int32, columns) for name in ("own_slots", "source_slots")]
    )


class BeamTable:
    """A sentence holds one row for each of its beams, from admission to its end.

    Its live beams are in its first rows, best first, and the first row stands for the sentence.
    Column 0 of a history is the start token.
    """

    def __init__(self, max_rows: int, blocks: int, checkpoint: Checkpoint) -> None:
        self.max_rows = max_rows
        self.blocks = blocks  # the highest number of one
        self.checkpoint = checkpoint
        size, columns = 1 + max_rows, 1 + checkpoint.spec.max_positions
        self.records = records = np.zeros(size, record_type(columns))

        # What search changes.
        self.score = records["score"]  # the sum of log-probabilities; -inf unless the beam is live
        self.position = records["position"]  # of its latest token
        self.history = records["history"]  # what a beam passes on: the next two
        self.tokens = self.history[:, 0]  # [rows, columns]; forced ones are there in advance
        self.slots = self.history[:, 1]  # [rows, columns] where their keys and values lie, then 0
        self.log_probabilities = np.zeros((1 + blocks) * BLOCK_SLOTS, np.float32)  # by slot
        self.ended = records["ended"]  # in a first row: counts ended hypotheses, up to `beams`
        self.floor = np.zeros(size)  # in a first row: it is over once no beam scores more

        # What admission sets.
        self.beam = records["beam"]  # which of its sentence's rows this is
        self.beams = records["beams"]
        self.max_tokens = records["max_tokens"]
        self.forced = records["forced"]  # the number of forced tokens
        self.no_repeat = records["no_repeat"]
        self.own_slots = records["own_slots"]  # [rows, columns] where this row writes at each step
        self.source_slots = records["source_slots"]  # [rows, columns] padded with 0
        self.source_length = records["source_length"]
        self.banned = np.full((size, 0), -1, np.int32)  # padded with -1; widens as needed
        self.ban_count = np.zeros(size, np.int32)
        self.rows = np.zeros((size, MAX_BEAMS), np.intp)  # in a first row: all of the sentence's
        self.admission = np.zeros(size, np.int64)  # tells a row's sentence from its earlier ones
        self.keeps_queries = np.zeros(size, bool)  # which spares alignment a pass of the decoder
        self.sentences: dict[int, Sentence] = {}  # by row

        self._admissions = count(1)

    def add(self, sentence: Sentence) -> None:
        request, first = sentence.job.request, sentence.rows[0]
        forced = request.forced[: request.max_tokens]
        banned = self.checkpoint.banned_tokens + request.banned
        if (missing := len(banned) - self.banned.shape[1]) > 0:
            self.banned = np.pad(self.banned, ((0, 0), (0, missing)), constant_values=-1)

        admission = next(self._admissions)
        for beam, row in enumerate(sentence.rows):
            self.score[row] = -np.inf if beam else 0.0
            self.position[row] = self.ended[row] = self.slots[row] = self.source_slots[row] = 0
            self.beam[row], self.beams[row] = beam, request.beams
            self.max_tokens[row], self.forced[row] = request.max_tokens, len(forced)
            self.no_repeat[row] = min(request.no_repeat_ngram, request.max_tokens)
            self.own_slots[row, : request.max_tokens] = sentence.target_slots[:, beam]
            self.source_slots[row, : len(request.source)] = sentence.source_slots
            self.source_length[row] = len(request.source)
            if banned or self.ban_count[row]:
                self.banned[row] = -1
                self.banned[row, : len(banned)], self.ban_count[row] = banned, len(banned)
            self.rows[first, beam], self.admission[row] = row, admission
            self.sentences[row] = sentence

        self.tokens[first, : 1 + len(forced)] = (self.checkpoint.start_token, *forced)
        self.slots[first, 0] = self.own_slots[first, 0]
        self.floor[first] = -np.inf
        if request.attention and request.beams == 1:
            self.keeps_queries[first] = request.max_tokens <= _MOST_KEPT_QUERIES
        if not self.checkpoint.early_stopping:  # so far back that only the floor stops the search
            self.ended[first] = -request.beams * request.max_tokens

    def remove(self, sentence: Sentence) -> None:
        for row in sentence.rows:
            del self.sentences[row]
            self.admission[row] = self.keeps_queries[row] = 0
