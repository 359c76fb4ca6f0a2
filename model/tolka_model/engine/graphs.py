"""A decoder step as one CUDA graph.

A step is some two hundred kernels of a few microseconds each, and Python needs longer to launch
them than the GPU to run them. A graph launches them all at once, but always on the same addresses
and shapes. So each step's plan is written into the fixed buffers of the next larger batch size.
"""

import gc
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import partial
from math import prod

import numpy as np
import torch
from torch import Tensor

from tolka_model.engine.checks import MAX_BEAMS
from tolka_model.engine.plan import Plan
from tolka_model.engine.step import Choices, Stepper
from tolka_model.transformer.model import Decoder, DecoderBatch
from tolka_model.transformer.spec import Spec
from tolka_model.transformer.view import View

MAX_BANNED = 128  # for each row; a step with a longer list runs without a graph

Work = Callable[[], None]
Recorder = Callable[[Work], Work]  # gives a function that does the same work again


class GraphRecorder:
    """Its graphs share their memory, so they must run one at a time."""

    def __init__(self) -> None:
        gc.collect()  # freeing an old graph in the middle of a recording would spoil it
        self._pool = torch.cuda.graph_pool_handle()
        # A stream of our own, since a graph that is freed frees its stream's cuBLAS workspace.
        self._stream = torch.cuda.Stream()  # type: ignore[no-untyped-call]

    def __call__(self, work: Work) -> Work:
        work()  # compiling and loading kernels cannot be recorded
        graph = torch.cuda.CUDAGraph()
        with (
            torch.cuda.stream(self._stream),  # a failed recording does not restore the stream
            # Another engine's thread may be using the GPU meanwhile.
            torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"),
        ):
            work()
        return graph.replay


class Buffers:
    """A `Plan` of fixed shapes, on the host and on the device, each in one piece of memory.

    A row that the plan does not use is a sentence of its own with one token, in slot 0. Columns
    beyond a row's length keep whatever they held, as attention does not see them.
    """

    def __init__(self, rows: int, spec: Spec, device: torch.device) -> None:
        self.rows = rows
        shapes: dict[str, tuple[int, ...]] = {
            "tokens": (rows,),
            "position": (rows,),
            "new_slots": (rows,),
            "sentence": (rows,),
            "source_length": (rows,),
            "banned": (rows, MAX_BANNED),
            "target_slots": (rows, spec.max_positions),
            "source_slots": (rows, spec.max_positions),
        }
        sizes = [prod(shape) for shape in shapes.values()]

        def fields(whole: Tensor) -> dict[str, Tensor]:
            parts = zip(shapes.items(), whole.split_with_sizes(sizes), strict=True)
            return {name: part.view(shape) for (name, shape), part in parts}

        self._staged = torch.zeros(sum(sizes), dtype=torch.int32, pin_memory=device.type == "cuda")
        self._sent = torch.zeros(sum(sizes), dtype=torch.int32, device=device)
        self._host = {name: part.numpy() for name, part in fields(self._staged).items()}
        self._device = fields(self._sent)
        self._own_row = torch.arange(rows, dtype=torch.int32, device=device)
        # Scores and tokens together, for one copy back. Tokens are exact in float32.
        self.choices = torch.zeros(2, rows, min(2 * MAX_BEAMS, spec.output_size), device=device)
        self._pad(used_rows=0, used_sentences=0)
        self._sent.copy_(self._staged)

    def send(self, plan: Plan) -> None:
        host, used = self._host, len(plan.tokens)
        self._pad(used, len(plan.source_slots))
        for name in ("tokens", "position", "new_slots", "sentence", "source_length"):
            host[name][:used] = getattr(plan, name)
        for name in ("banned", "target_slots", "source_slots"):
            table = getattr(plan, name)
            host[name][: table.shape[0], : table.shape[1]] = table
        self._sent.copy_(self._staged, non_blocking=True)

    def _pad(self, used_rows: int, used_sentences: int) -> None:
        host = self._host
        for name in ("tokens", "position", "new_slots"):
            host[name][used_rows:] = 0
        host["source_length"][used_rows:] = 1
        host["sentence"][used_rows:] = used_sentences + np.arange(self.rows - used_rows)
        host["target_slots"][used_rows:, 0] = 0
        host["source_slots"][used_sentences:, 0] = 0
        host["banned"].fill(-1)

    def compute(self, decoder: Decoder, cache: Sequence[Tensor]) -> None:
        """What the graph records: from the device's copy of the plan to `choices`."""
        plan = self._device
        position = plan["position"]
        batch = DecoderBatch(
            tokens=plan["tokens"],
            new_slots=plan["new_slots"].long(),
            target_view=View(plan["target_slots"], self._own_row, position + 1, position, 1),
            source_view=View(
                plan["source_slots"], plan["sentence"], plan["source_length"], position, MAX_BEAMS
            ),
        )
        states = decoder(batch, cache)
        scores, tokens = decoder.output.best(states, self.choices.shape[2], plan["banned"])
        self.choices[0].copy_(scores)
        self.choices[1].copy_(tokens)


class GraphStepper(Stepper):
    """A step is one copy to the device, one launch, and one wait for the chosen tokens.

    It records at once, so that no request waits for that. Any thread may then call it.
    """

    def __init__(
        self, decoder: Decoder, cache: Sequence[Tensor], spec: Spec, max_rows: int, record: Recorder
    ) -> None:
        super().__init__(decoder, cache)
        self._sizes = bucket_sizes(max_rows)
        self._buckets: dict[int, tuple[Buffers, Work]] = {}
        # Not inference mode: what it allocates, torch would refuse to change outside it.
        with torch.inference_mode(False), torch.no_grad():
            for rows in reversed(self._sizes):  # the smaller reuse the memory of the largest
                buffers = Buffers(rows, spec, cache[0].device)
                self._buckets[rows] = buffers, record(partial(buffers.compute, decoder, cache))

    def __call__(self, plan: Plan) -> Choices:
        if plan.banned.shape[1] > MAX_BANNED:
            return super().__call__(plan)
        rows = len(plan.tokens)
        buffers, replay = self._buckets[self._sizes[bisect_left(self._sizes, rows)]]
        buffers.send(plan)
        replay()
        # This waits, so the staged plan has been read by the time that the next is written.
        scores, tokens = buffers.choices.cpu().numpy()[:, :rows, : plan.candidates]
        return scores.copy(), tokens.astype(np.int64)


def bucket_sizes(max_rows: int) -> list[int]:
    """Doubling while rows cost next to nothing, and then in smaller steps."""
    sizes = [1]
    while (size := sizes[-1]) < max_rows:
        sizes.append(2 * size if size < 64 else size + max(32, 1 << (size.bit_length() - 3)))
    return [*sizes[:-1], max_rows]
