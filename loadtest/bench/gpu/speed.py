"""Tokens a second, ours and transformers', and the time of one decoder step."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import median
from time import perf_counter
from typing import Any
from unittest.mock import patch

import torch
from torch.nn.utils.rnn import pad_sequence

from loadtest.bench.gpu.seeded import START, Seeded
from tolka_model.engine.decoding.batch import Batch
from tolka_model.engine.engine import Engine
from tolka_model.engine.messages import Job, Request


def tokens_per_second(work: Callable[[], object], requests: list[Request], runs: int) -> float:
    """The median of `runs`, after one to warm up. `work` must wait for its results."""
    seconds = [_seconds(work) for _ in range(1 + runs)][1:]
    return sum(request.max_tokens for request in requests) / median(seconds)


def generate(peer: Any, requests: list[Request], batch_size: int) -> None:
    """Batches sorted by source length, each of which runs until its longest output has ended."""
    ordered = sorted(requests, key=lambda request: len(request.source))
    for first in range(0, len(ordered), batch_size):
        batch = ordered[first : first + batch_size]
        sources = [torch.tensor(request.source) for request in batch]
        padded = pad_sequence(sources, batch_first=True, padding_value=START).to(peer.device)
        longest = max(request.max_tokens for request in batch)
        written = peer.generate(
            input_ids=padded,
            attention_mask=(padded != START).long(),
            max_new_tokens=longest,
            do_sample=False,
        ).tolist()
        if len(written[0]) != 1 + longest:
            raise RuntimeError(f"transformers wrote {len(written[0]) - 1} of {longest} tokens")


@dataclass(frozen=True)
class StepTime:
    whole: float  # seconds, with scheduling and search
    graph: float | None  # the GPU's own time for a step; None if no graph ran
    host_syncs: int  # waits for the step that was just launched


def time_step(seeded: Seeded, engine: Engine, sequences: int, steps: int) -> StepTime:
    """The median step of a batch that nobody joins or leaves."""
    for index, request in enumerate(seeded.requests(sequences)):
        engine.add(Job(str(index), replace(request, max_tokens=2 * steps + 5)))
    engine.step()
    if engine.load().running != sequences:
        raise RuntimeError(f"only {engine.load().running} of {sequences} sequences are running")

    # Each waits for the step before it, so they come at the pace of the slower of host and GPU.
    seconds = [_seconds(engine.step) for _ in range(steps)]
    on_gpu = engine.options.device == "cuda"
    syncs = _count_syncs(engine.step) if on_gpu else 0
    graph_seconds = _time_graphs(engine.step, steps) if on_gpu else []
    for index in range(sequences):
        engine.cancel(str(index))
    return StepTime(median(seconds), median(graph_seconds) if graph_seconds else None, syncs)


def _seconds(work: Callable[[], object]) -> float:
    start = perf_counter()
    work()
    return perf_counter() - start


def _time_graphs(step: Callable[[], object], steps: int) -> list[float]:
    """By the GPU's clock, with the copy of the choices to the host."""
    from tolka_model.engine.cuda.graphs import GraphStepper, Launched  # it needs Triton

    launch, spans = GraphStepper._launch, []

    def now() -> Any:
        event: Any = torch.cuda.Event(enable_timing=True)  # type: ignore[no-untyped-call]
        event.record()
        return event

    def timed(stepper: GraphStepper, batch: Batch) -> Launched:
        start = now()
        launched = launch(stepper, batch)
        spans.append((start, now()))
        return launched

    with patch.object(GraphStepper, "_launch", timed):
        for _ in range(steps):
            step()
    torch.cuda.synchronize()
    return [start.elapsed_time(end) / 1000 for start, end in spans]


def _count_syncs(work: Callable[[], object]) -> int:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            work()
        finally:
            torch.cuda.set_sync_debug_mode("default")
    return sum("called a synchronizing" in str(warning.message) for warning in caught)
