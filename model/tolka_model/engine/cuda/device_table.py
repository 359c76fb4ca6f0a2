"""The beam table's copy on the device, which steps read and change without the host."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tolka_model.engine.checks import MAX_BEAMS
from tolka_model.engine.cuda.memory import upload
from tolka_model.engine.decoding.search import Choices
from tolka_model.engine.decoding.table import NO_ROW, BeamTable, Rows
from tolka_model.kernels.cuda.search import COLUMNS_AT_ONCE, advance, gather_inputs
from tolka_model.transformer.model import DecoderBatch
from tolka_model.transformer.view import View

MAX_BANNED = 128  # for each row


class DeviceTable:
    """Row 0 pads a batch: a sentence with one token, in slot 0, that is never live."""

    def __init__(self, table: BeamTable, device: torch.device) -> None:
        self._table = table
        self._device = device
        self._words = table.records.view(np.int32).reshape(len(table.records), -1)
        self._stride = self._words.shape[1]
        self.records = torch.zeros(self._words.shape, dtype=torch.int32, device=device)
        self.banned = self.records.new_full((len(self.records), MAX_BANNED), -1)
        self._fields = self.fields(self.records)
        self._fields["score"][:] = -torch.inf
        self._fields["source_length"][NO_ROW] = 1
        self._admission = np.zeros_like(table.admission)  # of the sentences that the device has

    def fields(self, records: Tensor) -> dict[str, Tensor]:
        """Views of [rows, words], by the names that they have in the host's records."""
        views = {"score": records.view(torch.float64)[:, 0]}
        for name, (kind, offset, *_) in (self._table.records.dtype.fields or {}).items():
            start, end = offset // 4, (offset + kind.itemsize) // 4
            views.setdefault(name, records[:, start:end] if kind.shape else records[:, start])
        views["tokens"], views["slots"] = views["history"].chunk(2, dim=1)
        return views

    def send_new(self, rows: Rows) -> None:
        """Upload those of these rows whose sentence the device does not have yet."""
        table = self._table
        if not len(new := rows[self._admission[rows] != table.admission[rows]]):
            return
        banned = np.full((len(new), MAX_BANNED), -1, np.int32)
        banned[:, : table.banned.shape[1]] = table.banned[new, :MAX_BANNED]
        index = upload(torch.from_numpy(new), self._device)
        for target, values in ((self.records, self._words[new]), (self.banned, banned)):
            target.index_copy_(0, index, upload(torch.from_numpy(values), self._device))
        self._admission[new] = table.admission[new]

    def forget(self) -> None:
        """The host's table has gone another way, so every row must be sent again."""
        self._admission[:] = 0

    def inputs(self, rows: Tensor) -> tuple[DecoderBatch, Tensor]:
        """The model's inputs for these rows, and their banned tokens."""
        count = len(rows)
        indexes, numbers = rows.new_empty(2, count, dtype=torch.int64), rows.new_empty(5, count)
        banned = rows.new_empty(count, MAX_BANNED)
        state = self._pointers(
            ["score", "position", "source_length", "no_repeat", "tokens", "slots"]
        )
        gather_inputs[(count,)](
            rows, indexes, numbers, banned, self.banned, *state,
            count, self._stride, MAX_BANNED, num_warps=1,
        )  # fmt: skip

        live, new_slots = indexes
        own_row, tokens, position, visible, source_length = numbers
        own = self.fields(self.records.index_select(0, live))
        batch = DecoderBatch(
            tokens=tokens,
            new_slots=new_slots,
            target_view=View(own["slots"], own_row, visible, position, 1),
            source_view=View(own["source_slots"], own_row, source_length, position, 1),
        )
        return batch, banned

    def advance(self, rows: Tensor, log_probabilities: Tensor, tokens: Tensor, out: Tensor) -> None:
        """Search and extend. `out` is float64 [rows, 2, 5], for `read_choices`."""
        state = self._pointers(["score", "position", "ended", "beam", "beams", "max_tokens"])
        lists = self._pointers(["forced", "tokens", "slots", "own_slots"])
        advance[(len(rows),)](
            rows, log_probabilities, tokens, out.zero_(), *state, *lists,
            tokens.shape[1], self._table.checkpoint.end_token,
            self._stride, MAX_BEAMS, COLUMNS_AT_ONCE, num_warps=1,
        )  # fmt: skip

    def _pointers(self, names: Sequence[str]) -> list[Tensor]:
        return [self._fields[name] for name in names]


def read_choices(out: NDArray[np.float64]) -> Choices:
    entries = out.reshape(-1, len(Choices._fields))
    columns = entries[entries[:, 0] != NO_ROW].T
    parent, child, token = columns[:3].astype(np.intp)
    return Choices(parent, child, token, columns[3], columns[4])
