"""Measurements of both sides, and their ratios."""

import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass


@dataclass(frozen=True)
class Sample:
    value: float
    bleu: float | None = None


@dataclass(frozen=True)
class Comparison:
    work: str
    ours: str  # the names of two series of samples
    other: str
    target: float
    unit: str = "sentences/s"  # in any other, less is better


@dataclass(frozen=True)
class Row:
    comparison: Comparison
    ours: Sample
    other: Sample
    ratios: list[float]  # one for each run; above 1, ours is the better

    @property
    def ratio(self) -> float:
        return statistics.median(self.ratios)


class Samples:
    def __init__(self) -> None:
        self.series: dict[str, list[Sample]] = defaultdict(list)

    def add(self, name: str, sample: Sample) -> None:
        print(f"{name}: {sample.value:.1f}", file=sys.stderr, flush=True)
        self.series[name].append(sample)

    def median(self, name: str) -> Sample:
        series = self.series[name]
        return Sample(statistics.median(sample.value for sample in series), series[-1].bleu)

    def compare(self, comparison: Comparison) -> Row | None:
        pairs = zip(self.series[comparison.ours], self.series[comparison.other], strict=False)
        power = 1 if comparison.unit == "sentences/s" else -1
        if not (ratios := [(ours.value / other.value) ** power for ours, other in pairs]):
            return None
        return Row(comparison, self.median(comparison.ours), self.median(comparison.other), ratios)
