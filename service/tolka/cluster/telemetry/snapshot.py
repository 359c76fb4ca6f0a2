"""What one replica has counted, and how the counts of many add up. Pure functions."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, NamedTuple

from prometheus_client import CollectorRegistry, Metric, generate_latest


class Series(NamedTuple):
    family: str  # tolka_request_seconds
    name: str  # tolka_request_seconds_bucket
    labels: tuple[tuple[str, str], ...]


Values = dict[Series, float]


@dataclass(frozen=True)
class Snapshot:
    counters: Values  # and histograms; they stay in the totals after the replica dies
    gauges: Values = field(default_factory=dict)  # dropped when the replica dies
    about: Mapping[str, Any] = field(default_factory=dict)  # deployment, node and the like

    def value(self, name: str, **labels: str) -> float:
        """The sum of the series that have this name and these labels."""
        return sum(
            value
            for series, value in (self.counters | self.gauges).items()
            if series.name == name and labels.items() <= set(series.labels)
        )


def take_snapshot(registry: CollectorRegistry, about: Mapping[str, Any]) -> Snapshot:
    snapshot = Snapshot({}, {}, about)
    for family in registry.collect():
        values = snapshot.gauges if family.type == "gauge" else snapshot.counters
        for sample in family.samples:
            if sample.name != f"{family.name}_created":  # timestamps cannot be added up
                series = Series(family.name, sample.name, tuple(sample.labels.items()))
                values[series] = sample.value
    return snapshot


def add_up(parts: Iterable[Values]) -> Values:
    total: Values = {}
    for values in parts:
        for series, value in values.items():
            total[series] = total.get(series, 0) + value
    return total


def service_total(live: Iterable[Snapshot], gone: Iterable[Snapshot]) -> Values:
    """Counters of every replica that has ever run, and gauges of those that run now."""
    parts = [values for snapshot in live for values in (snapshot.counters, snapshot.gauges)]
    return add_up([*parts, *(snapshot.counters for snapshot in gone)])


def render(values: Values, registry: CollectorRegistry) -> bytes:
    """Prometheus's text format. The registry gives each family's type and help."""
    families = {
        known.name: Metric(known.name, known.documentation, known.type)
        for known in registry.collect()
    }
    for series, value in values.items():
        if family := families.get(series.family):
            family.add_sample(series.name, dict(series.labels), value)
    return generate_latest(SimpleNamespace(collect=families.values))
