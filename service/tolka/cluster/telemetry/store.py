"""Snapshots in a key-value store that all replicas share, with no lock and no leader.

    replica/<name>   a replica's latest snapshot. Only that replica writes it.
    retired/<n>      the counters of dead replicas, added up. The highest n is current.

Any replica may retire dead ones: it creates `retired/<n+1>`, which succeeds for only one writer,
and then deletes their snapshots. A total lists the replicas that were last added to it, so a
snapshot that has not been deleted yet is not counted twice.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import orjson

from tolka.cluster.ray_internals.head_store import HeadStore
from tolka.cluster.telemetry.snapshot import Series, Snapshot, Values, add_up

_REPLICA = "replica/"
_RETIRED = "retired/"
_NAMES_KEPT = 256  # of earlier retired replicas, in case one was not really dead and writes again


@dataclass(frozen=True)
class Stored:
    """What the store holds. Each count is in either `replicas` or `retired`, never in both."""

    replicas: dict[str, Snapshot]
    retired: Snapshot
    generation: int
    obsolete_keys: list[str]


class SnapshotStore:
    def __init__(self, store: HeadStore) -> None:
        self._store = store

    def publish(self, replica: str, snapshot: Snapshot) -> None:
        self._store.put(_REPLICA + replica, _encode(snapshot), overwrite=True)

    def replicas(self) -> set[str]:
        return set(_suffixes(self._store.keys(), _REPLICA))

    def read(self) -> Stored:
        while True:
            keys = self._store.keys()
            stored = self._store.get_many(keys)
            if len(stored) == len(keys):  # otherwise a replica was retired between the two calls
                break
        generation = max(map(int, _suffixes(keys, _RETIRED)), default=0)
        total_key = f"{_RETIRED}{generation}"
        retired = _decode(stored[total_key]) if generation else Snapshot({}, about={"names": []})
        names = sorted(set(_suffixes(keys, _REPLICA)) - set(retired.about["names"]))
        needed = {total_key, *(_REPLICA + name for name in names)}
        return Stored(
            replicas={name: _decode(stored[_REPLICA + name]) for name in names},
            retired=retired,
            generation=generation,
            obsolete_keys=[key for key in keys if key not in needed],
        )

    def retire(self, dead: Collection[str]) -> None:
        """Move the counters of these replicas, which must write no more, into the total."""
        stored = self._delete_obsolete()
        if names := [name for name in dead if name in stored.replicas]:
            parts = [stored.retired.counters, *(stored.replicas[name].counters for name in names)]
            remembered = [*stored.retired.about["names"][-_NAMES_KEPT:], *names]
            total = Snapshot(add_up(parts), about={"names": remembered})
            self._store.put(f"{_RETIRED}{stored.generation + 1}", _encode(total), overwrite=False)
            self._delete_obsolete()  # reads again, since another replica's total may have won

    def _delete_obsolete(self) -> Stored:
        stored = self.read()
        for key in stored.obsolete_keys:
            self._store.delete(key)
        return stored


def _suffixes(keys: Sequence[str], prefix: str) -> list[str]:
    return [key.removeprefix(prefix) for key in keys if key.startswith(prefix)]


def _encode(snapshot: Snapshot) -> bytes:
    def rows(values: Values) -> list[object]:
        return [[*series, value] for series, value in values.items()]

    return orjson.dumps([rows(snapshot.counters), rows(snapshot.gauges), dict(snapshot.about)])


def _decode(stored: bytes) -> Snapshot:
    *tables, about = orjson.loads(stored)
    counters, gauges = (
        {
            Series(family, name, tuple(map(tuple, labels))): value
            for family, name, labels, value in rows
        }
        for rows in tables
    )
    return Snapshot(counters, gauges, about)
