"""What one replica has counted, and how the counts of many add up. Pure functions."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from prometheus_client import CollectorRegistry, Metric, generate_latest
from prometheus_client.registry import Collector


class Series(NamedTuple):
    family: str  # tolka_request_seconds
    name: str  # tolka_request_seconds_bucket
    labels: tuple[tuple[str, str], ...]


Values = dict[Series, float]


@dataclass(frozen=True)
class Snapshot:
    counters: Values  # histograms too. They still count once the replica is dead
    gauges: Values = field(default_factory=dict)  # they end with the replica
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
            if sample.name != f"{family.name}_created":  # a sum of dates means nothing
                values[Series(family.name, sample.name, tuple(sample.labels.items()))] = (
                    sample.value
                )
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
    return generate_latest(_Totals(values, registry))


@dataclass
class _Totals(Collector):
    values: Values
    registry: CollectorRegistry

    def collect(self) -> Iterator[Metric]:
        for known in self.registry.collect():
            family = Metric(known.name, known.documentation, known.type)
            for series, value in self.values.items():
                if series.family == family.name:
                    family.add_sample(series.name, dict(series.labels), value)
            yield family
