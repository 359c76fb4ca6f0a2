"""A decoder step as one CUDA graph, search included.

A step is well over a hundred kernels of a few microseconds each, and Python needs longer to launch
them than the GPU to run them. A graph launches them all at once, but always on the same addresses
and shapes. So a step runs the graph of the next larger batch size, on a padded list of rows.
"""

import gc
import logging
import threading
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from tolka_model.engine.checks import MAX_BEAMS
from tolka_model.engine.cuda.device_table import MAX_BANNED, DeviceTable, read_choices
from tolka_model.engine.cuda.memory import is_device_lost, upload
from tolka_model.engine.decoding.batch import Batch
from tolka_model.engine.decoding.search import Choices, candidates_needed, extend
from tolka_model.engine.decoding.table import NO_ROW, BeamTable, Rows, largest
from tolka_model.transformer.model import Decoder

BEAM_BUCKETS = (1, 4, MAX_BEAMS)  # each candidate is one more pass over a row's logits

Work = Callable[[], None]
Recorder = Callable[[Work], Work]  # gives a function that does the same work again

logger = logging.getLogger(__name__)
_recording = threading.Lock()


@contextmanager
def graph_recorder() -> Iterator[Recorder]:
    """Its graphs share their memory, so they must run one at a time.

    Another engine's thread may be using the GPU meanwhile. So this is not `torch.cuda.graph`, which
    waits for the whole device, and that spoils any recording in progress.
    """

    def record(work: Work) -> Work:
        work()  # compiling and loading kernels cannot be recorded
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.stream(stream):
            graph.capture_begin(pool, capture_error_mode="thread_local")
            try:
                work()
            finally:
                graph.capture_end()
        return graph.replay

    with _recording:
        gc.collect()  # freeing an old graph in the middle of a recording would spoil it
        torch.cuda.empty_cache()  # nor can a recording take over the memory of old ones
        pool = torch.cuda.graph_pool_handle()
        stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        try:
            yield record
        finally:
            # cuBLAS took a workspace from our pool. torch would keep it after the model is gone,
            # and lend it to the next recording on this stream.
            torch._C._cuda_clearCublasWorkspaces()


class Launched(NamedTuple):
    """A step whose choices are on their way to the host."""

    rows: Rows
    admission: NDArray[np.int64]  # of those rows, at the launch
    choices: Tensor
    copied: torch.Event | None  # None on a CPU, where tests run this


class GraphStepper:
    """Launches a step, and while that runs, writes the one before it into the host's table.

    So the host is a step behind, and a sentence that has ended idles on the device for one step.
    It records at once, so that no request waits for that. Any thread may then call it.
    """

    def __init__(
        self, decoder: Decoder, cache: Sequence[Tensor], table: BeamTable, record: Recorder
    ) -> None:
        self._decoder = decoder
        self._cache = cache
        self._table = table
        self._sizes = bucket_sizes(table.max_rows)
        self._sent: Batch | None = None
        self._launched: Launched | None = None
        # Not inference mode: what it allocates, torch would refuse to change outside it.
        with torch.inference_mode(False), torch.no_grad():
            self._device_table = DeviceTable(table, cache[0].device)
            self._rows = self._device_table.records.new_zeros(table.max_rows)
            shape = (table.max_rows, 2, len(Choices._fields))
            self._choices = self._rows.new_zeros(shape, dtype=torch.float64)
            self._graphs = {
                (size, beams): record(partial(self._compute, size, beams))
                for size in reversed(self._sizes)  # the smaller reuse the memory of the largest
                for beams in reversed(BEAM_BUCKETS)
            }

    def step(self, batch: Batch) -> bool:
        """False if this step must run without a graph, from where the host's table stands."""
        previous, self._launched = self._launched, None
        try:
            if self._bans_fit(batch):
                launched = self._launch(batch)
                if previous is None or self._collect(previous):
                    self._launched = launched
                    return True
        except Exception as error:
            if is_device_lost(error):
                raise
            logger.warning("A step failed in its graph, and runs again without: %r", error)
        self._device_table.forget()
        self._sent = None
        return False

    def _compute(self, size: int, beams: int) -> None:
        """What a graph records."""
        rows, decoder = self._rows[:size], self._decoder
        batch, banned = self._device_table.inputs(rows)
        count = min(candidates_needed(beams), self._table.checkpoint.spec.output_size)
        best = decoder.output.best(decoder(batch, self._cache), count, banned)
        self._device_table.advance(rows, *best, self._choices[:size])

    def _bans_fit(self, batch: Batch) -> bool:
        table, most = self._table, batch.most_bans
        if batch.any_no_repeat:  # one for each token at most, and the device may have one more
            limited = batch.rows[table.no_repeat[batch.rows] > 0]
            most = max(most, largest(table.ban_count[limited] + table.position[limited]) + 1)
        return most <= MAX_BANNED

    def _launch(self, batch: Batch) -> Launched:
        rows, device = batch.rows, self._rows.device
        size = self._sizes[bisect_left(self._sizes, len(rows))]
        if batch is not self._sent:
            self._device_table.send_new(rows)
            padded = np.full(size, NO_ROW, np.int32)
            padded[: len(rows)] = rows
            self._rows[:size] = upload(torch.from_numpy(padded), device)
            self._sent = batch
        self._graphs[size, BEAM_BUCKETS[bisect_left(BEAM_BUCKETS, batch.most_beams)]]()
        # This copy goes to pinned memory, and does not wait.
        choices = self._choices[: len(rows)].to("cpu", non_blocking=True, copy=True)
        copied = torch.cuda.current_stream().record_event() if device.type == "cuda" else None
        return Launched(rows, self._table.admission[rows], choices, copied)

    def _collect(self, step: Launched) -> bool:
        """False, with nothing changed, if the model overflowed."""
        if step.copied:
            step.copied.synchronize()
        stayed = self._table.admission[step.rows] == step.admission
        choices = read_choices(step.choices.numpy()[stayed])
        if np.isnan(choices.score).any():
            return False
        extend(self._table, step.rows[stayed], choices)
        return True


def bucket_sizes(max_rows: int) -> list[int]:
    """Doubling while rows cost next to nothing, and then in smaller steps."""
    sizes = [1]
    while (size := sizes[-1]) < max_rows:
        sizes.append(2 * size if size < 64 else size + max(32, 1 << (size.bit_length() - 3)))
    return [*sizes[:-1], max_rows]
