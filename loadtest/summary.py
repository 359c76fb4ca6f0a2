"""Summarises a run: throughput, latency percentiles and errors."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from loadtest.traffic import Run


@dataclass(frozen=True)
class Summary:
    rate: float | None  # offered, in an open loop
    concurrency: int | None  # in a closed loop
    seconds: float
    sent: int
    errors: int
    statuses: dict[str, int]
    requests_per_second: float  # these figures count translated requests only
    tokens_per_second: float
    p50: float | None  # seconds. None if nothing was translated
    p95: float | None
    p99: float | None
    generator_lag_p99: float | None
    first_error: str | None

    def meets(self, p99_target: float) -> bool:
        """A refusal is quick, so latency alone would reward a server that turns work away."""
        return not self.errors and self.p99 is not None and self.p99 <= p99_target


def summarise(run: Run, *, rate: float | None = None, concurrency: int | None = None) -> Summary:
    translated = [outcome for outcome in run.outcomes if outcome.ok]
    latencies = [outcome.latency for outcome in translated]
    return Summary(
        rate=rate,
        concurrency=concurrency,
        seconds=run.seconds,
        sent=len(run.outcomes),
        errors=len(run.outcomes) - len(translated),
        statuses=dict(Counter(str(outcome.status or "none") for outcome in run.outcomes)),
        requests_per_second=len(translated) / run.seconds,
        tokens_per_second=sum(outcome.target_tokens for outcome in translated) / run.seconds,
        p50=percentile(latencies, 50),
        p95=percentile(latencies, 95),
        p99=percentile(latencies, 99),
        generator_lag_p99=percentile([outcome.lag for outcome in run.outcomes], 99),
        first_error=next((outcome.error for outcome in run.outcomes if not outcome.ok), None),
    )


def percentile(values: Sequence[float], percent: float) -> float | None:
    """By nearest rank, so the answer is always a value that was measured."""
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1] if values else None
