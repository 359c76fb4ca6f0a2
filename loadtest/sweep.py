"""Finds the highest rate that meets a latency target, in a bounded number of runs."""

from collections.abc import Awaitable, Callable, Iterable
from itertools import takewhile

from loadtest.summary import Summary

# Shares of the estimated capacity. Those above 1 are for when the estimate is too low.
CAPACITY_SHARES = (0.2, 0.4, 0.6, 0.8, 1.0, 1.5, 2.5, 4.0)
BISECTIONS = 2


async def sweep(
    measure: Callable[[float], Awaitable[Summary]], capacity: float, p99_target: float
) -> None:
    """Raise the rate until it misses the target, then bisect."""
    met = 0.0
    for share in CAPACITY_SHARES:
        missed = share * capacity
        if not (await measure(missed)).meets(p99_target):
            break
        met = missed
    else:
        return
    for _ in range(BISECTIONS):
        middle = (met + missed) / 2
        if (await measure(middle)).meets(p99_target):
            met = middle
        else:
            missed = middle


def highest_rate(summaries: Iterable[Summary], p99_target: float) -> float | None:
    """The highest rate that met the target, with every lower rate meeting it too."""
    by_rate = sorted((run for run in summaries if run.rate), key=lambda run: run.rate or 0)
    met = list(takewhile(lambda run: run.meets(p99_target), by_rate))
    return met[-1].rate if met else None
