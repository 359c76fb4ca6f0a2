"""One step without a graph: from the beam table through the model, and back to the table."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tolka_model.engine.decoding.batch import Batch
from tolka_model.engine.decoding.constraints import force_tokens, repeating_tokens
from tolka_model.engine.decoding.search import Floats, Integers, candidates_needed, choose, extend
from tolka_model.engine.decoding.table import BeamTable, Rows, largest
from tolka_model.transformer.model import Decoder, DecoderBatch
from tolka_model.transformer.view import View


class FixedInputs(NamedTuple):
    """The model's inputs that do not change while the same rows take steps."""

    rows: Rows
    own_row: Tensor
    source: tuple[Tensor, Tensor, Tensor]  # a view's slots, groups and visible keys
    banned: Tensor
    keeping_queries: list[int]  # indexes of `rows`


class Stepper:
    def __init__(self, decoder: Decoder, cache: Sequence[Tensor], table: BeamTable) -> None:
        self._decoder = decoder
        self._cache = cache
        self._table = table
        device = cache[0].device
        self._on_cpu = device.type == "cpu"
        self._tensor = torch.from_numpy if self._on_cpu else partial(torch.as_tensor, device=device)
        self._fixed: FixedInputs | None = None

    def __call__(self, batch: Batch) -> None:
        table, rows = self._table, batch.rows
        live = table.score[rows] > -np.inf
        if np.count_nonzero(live) == len(rows):
            log_probabilities, tokens = self._predict(batch, rows)
        else:  # a row without a beam gets its neighbour's candidates, which score -inf there
            neighbour = live.cumsum() - 1
            log_probabilities, tokens = (a[neighbour] for a in self._predict(batch, rows[live]))
        if np.count_nonzero(np.isfinite(log_probabilities[:, 0])) < len(rows):
            raise FloatingPointError("no token has a probability")
        if batch.any_forced:
            force_tokens(table, rows, log_probabilities, tokens)

        # Nothing above has changed the table, so after an error the step can be tried again.
        start = 0
        for group in batch.groups:
            own = slice(start, start + group.size), slice(candidates_needed(group.shape[1]))
            extend(table, group, choose(table, group, log_probabilities[own], tokens[own]))
            start += group.size

    def _predict(self, batch: Batch, rows: Rows) -> tuple[Floats, Integers]:
        """Each row's likeliest next tokens and their log-probabilities."""
        table, tensor = self._table, self._tensor
        if self._fixed is None or self._fixed.rows is not rows:
            self._fixed = self._fix(batch, rows)
        _, own_row, source, banned, keeping_queries = self._fixed
        if batch.any_no_repeat:
            banned = torch.hstack([banned, tensor(repeating_tokens(table, rows))])

        positions = table.position[rows]
        visible, column = positions + 1, positions.astype(np.intp)
        position, slots = tensor(positions), tensor(table.slots[rows, : largest(visible)])
        inputs = DecoderBatch(
            tokens=tensor(table.tokens[rows, column]),
            new_slots=tensor(table.slots[rows, column].astype(np.int64)),
            target_view=View(slots, own_row, tensor(visible), position, 1),
            source_view=View(*source, position, batch.most_beams),
            query_log=[] if keeping_queries else None,
        )
        count = min(candidates_needed(batch.most_beams), table.checkpoint.spec.output_size)
        states = self._decoder(inputs, self._cache)
        if inputs.query_log:
            queries = torch.stack(inputs.query_log, dim=1)
            for index in keeping_queries:
                kept = table.sentences[rows[index]].queries
                if len(kept) == positions[index]:  # not if a step is tried again, or was a graph's
                    kept.append(queries[index].clone())
        log_probabilities, tokens = self._decoder.output.best(states, count, banned)
        return log_probabilities.numpy(force=True), tokens.numpy(force=True)

    def _fix(self, batch: Batch, rows: Rows) -> FixedInputs:
        table, tensor = self._table, self._tensor
        is_first, source_length = table.beam[rows] == 0, table.source_length[rows]
        source_slots = table.source_slots[rows[is_first], : largest(source_length)]
        sentence = is_first.cumsum(dtype=np.int32) - 1
        return FixedInputs(
            rows,
            own_row=tensor(np.arange(len(rows), dtype=np.int32)),
            source=(tensor(source_slots), tensor(sentence), tensor(source_length)),
            banned=tensor(table.banned[rows, : batch.most_bans]),
            keeping_queries=table.keeps_queries[rows].nonzero()[0].tolist() if self._on_cpu else [],
        )
