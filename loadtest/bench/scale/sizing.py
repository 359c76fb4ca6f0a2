"""How many processes of each kind it takes to keep a number of simulated GPUs busy."""

from collections.abc import Mapping
from math import ceil
from statistics import fmean

from loadtest.bench.scale.model import Answers, Device, steps_for

GPU_COUNTS = (1, 8, 64)


def device_rate(device: Device, answers: Answers) -> float:
    """The segments a second of one GPU that both encodes and decodes, in full batches."""
    encoding = fmean(len(request.source) for request in answers) / device.batch_tokens
    decoding = fmean(map(steps_for, answers.values())) / device.batch_rows
    return 1 / (device.step_seconds * (encoding + decoding))


def search_seconds(device: Device, answers: Answers) -> float:
    """A segment's CPU time in the real scheduler and search, which a simulated decoder lacks."""
    from loadtest.bench.host_time import Case, time_steps  # imports torch

    steps = time_steps(Case(device.batch_rows, 1, turnover=True))
    next(steps)  # until sentences end at an even pace
    step_seconds = fmean(next(steps) for _ in range(5))
    return step_seconds * fmean(map(steps_for, answers.values())) / device.batch_rows


def sizing_table(rate: float, capacities: Mapping[str, float]) -> str:
    """In Markdown. `rate` is the sentences a second of one GPU, and a capacity of one process."""
    rows = [
        ["", "Sentences a second, each", *(f"For {n} GPU{'s' * (n > 1)}" for n in GPU_COUNTS)],
        ["---"] * (2 + len(GPU_COUNTS)),
        ["GPU", f"{rate:,.0f}", *(f"{n * rate:,.0f} a second" for n in GPU_COUNTS)],
    ]
    for name, capacity in capacities.items():
        counts = (f"{ceil(n * rate / capacity):,}" for n in GPU_COUNTS)
        rows.append([name, f"{capacity:,.0f}", *counts])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
