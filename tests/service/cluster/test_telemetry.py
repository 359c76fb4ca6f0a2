"""Adding up the replicas' metrics, without Ray. tests/e2e/test_monitoring.py has the real thing."""

import random
import threading

import pytest
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from prometheus_client.parser import text_string_to_metric_families

from tolka.cluster.telemetry.snapshot import Series, Snapshot, render, service_total, take_snapshot
from tolka.cluster.telemetry.store import SnapshotStore

REQUESTS = Series("requests", "requests_total", (("status", "200"),))


def replica_that_served(*latencies, status="200", queue=0):
    registry = CollectorRegistry()
    requests = Counter("requests", "Help.", ["status"], registry=registry)
    seconds = Histogram("seconds", "Help.", buckets=(1, 10), registry=registry)
    Gauge("queue", "Help.", ["stage"], registry=registry).labels("decoder").set(queue)
    for latency in latencies:
        requests.labels(status).inc()
        seconds.observe(latency)
    return registry


class MemoryStore:
    """Each call is atomic, as in Ray's store. `between_calls` lets others get in between."""

    def __init__(self, between_calls=lambda: None):
        self.data = {}
        self.between_calls = between_calls

    def put(self, key, value, *, overwrite):
        self.between_calls()
        if overwrite or key not in self.data:
            self.data[key] = value

    def keys(self):
        self.between_calls()
        return list(self.data)

    def get_many(self, keys):
        self.between_calls()
        return {key: self.data[key] for key in keys if key in self.data}

    def delete(self, key):
        self.between_calls()
        self.data.pop(key, None)


def requests_in(snapshots):
    stored = snapshots.read()
    return service_total(stored.replicas.values(), [stored.retired]).get(REQUESTS, 0)


def test_counters_add_up_over_all_replicas_and_gauges_over_the_living():
    one = replica_that_served(0.5, 5, queue=2)
    other = replica_that_served(0.5, status='a "quoted"\nlabel', queue=3)
    dead = replica_that_served(50, queue=100)
    live = [take_snapshot(one, {}), take_snapshot(other, {})]

    text = render(service_total(live, [take_snapshot(dead, {})]), one).decode()

    families = list(text_string_to_metric_families(text))
    assert [family.type for family in families] == ["counter", "histogram", "gauge"]
    assert [(s.name, *s.labels.values(), s.value) for f in families for s in f.samples] == [
        ("requests_total", "200", 3),
        ("requests_total", 'a "quoted"\nlabel', 1),
        ("seconds_bucket", "1.0", 2),
        ("seconds_bucket", "10.0", 3),
        ("seconds_bucket", "+Inf", 4),
        ("seconds_count", 4),
        ("seconds_sum", 56),
        ("queue", "decoder", 5),
    ]


def test_a_snapshot_comes_back_from_the_store_unchanged():
    snapshots = SnapshotStore(MemoryStore())
    snapshot = take_snapshot(replica_that_served(0.1, queue=7), {"node": "n", "gpus": [0]})
    snapshots.publish("a", snapshot)
    assert snapshots.read().replicas == {"a": snapshot}
    assert snapshot.value("queue") == snapshot.value("queue", stage="decoder") == 7
    assert snapshot.value("queue", stage="encoder") == 0


def test_the_store_stops_growing_however_many_replicas_die():
    store = MemoryStore()
    snapshots = SnapshotStore(store)
    sizes = []
    for number in range(1000):
        snapshots.publish(f"{number:04}", Snapshot({REQUESTS: 1}))
        snapshots.retire([f"{number:04}"])
        sizes.append(sum(map(len, store.data.values())))
    assert requests_in(snapshots) == 1000
    assert len(store.data) == 1
    assert sizes[998] == sizes[500]


def test_a_replica_that_writes_after_it_was_retired_is_not_counted_twice():
    snapshots = SnapshotStore(MemoryStore())
    snapshots.publish("a", Snapshot({REQUESTS: 5}))
    snapshots.retire(["a"])
    snapshots.publish("a", Snapshot({REQUESTS: 5}))
    assert requests_in(snapshots) == 5
    snapshots.retire(["a"])
    assert (requests_in(snapshots), snapshots.replicas()) == (5, set())


class Killed(Exception):
    pass


@pytest.mark.parametrize("seed", range(40))
def test_totals_are_exact_while_gateways_race_to_retire_the_dead_and_are_killed(seed):
    chance = random.Random(seed)
    store = MemoryStore()
    snapshots = SnapshotStore(store)
    names = [str(number) for number in range(8)]
    for name in names:
        snapshots.publish(name, Snapshot({REQUESTS: 10 ** int(name)}))

    # One gateway runs at a time. Before each call to the store, a seeded draw picks the next.
    turns = {gateway: threading.Semaphore(0) for gateway in "abc"}
    totals = []

    def take_turns():
        turns[chance.choice(sorted(turns))].release()
        turns[threading.current_thread().name].acquire()
        if chance.random() < 0.01:
            raise Killed

    def run_gateway():
        me = threading.current_thread().name
        turns[me].acquire()
        for _ in range(6):
            try:
                snapshots.retire(chance.sample(names, 2))
                totals.append(requests_in(snapshots))
            except Killed:
                continue
        del turns[me]
        if turns:
            turns[min(turns)].release()

    store.between_calls = take_turns
    threads = [threading.Thread(target=run_gateway, name=name, daemon=True) for name in turns]
    for thread in threads:
        thread.start()
    turns["a"].release()
    for thread in threads:
        thread.join()
    store.between_calls = lambda: None

    assert set(totals) == {11_111_111}
    snapshots.retire(names)
    assert (requests_in(snapshots), len(store.data)) == (11_111_111, 1)
