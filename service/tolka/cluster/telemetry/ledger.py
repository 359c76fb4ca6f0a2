"""Snapshots in a key-value store that all replicas share, with no lock and no leader.

    replica/<name>   a replica's latest snapshot. Only that replica writes it.
    retired/<n>      the counters of dead replicas, added up. The highest n holds.

Any replica may retire the dead: it creates `retired/<n+1>`, which only one can do, and deletes
their snapshots afterwards. A total names the replicas that it took in last, so a snapshot that is
still there is not counted twice.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Protocol

import orjson

from tolka.cluster.telemetry.snapshot import Series, Snapshot, Values, add_up

_REPLICA = "replica/"
_RETIRED = "retired/"
_NAMES_KEPT = 256  # beyond those just retired, in case one that was given up for dead writes again


class KeyValueStore(Protocol):
    def put(self, key: str, value: bytes, *, overwrite: bool) -> None: ...

    def keys(self) -> list[str]: ...

    def get_many(self, keys: Sequence[str]) -> dict[str, bytes]:
        """Keys that are gone are left out."""

    def delete(self, key: str) -> None: ...


@dataclass(frozen=True)
class Books:
    """Everything that was counted, each count once."""

    replicas: dict[str, Snapshot]
    retired: Snapshot
    generation: int
    obsolete_keys: list[str]


class Ledger:
    def __init__(self, store: KeyValueStore) -> None:
        self._store = store

    def publish(self, replica: str, snapshot: Snapshot) -> None:
        self._store.put(_REPLICA + replica, _encode(snapshot), overwrite=True)

    def replicas(self) -> set[str]:
        return set(_suffixes(self._store.keys(), _REPLICA))

    def read(self) -> Books:
        while True:
            keys = self._store.keys()
            stored = self._store.get_many(keys)
            if len(stored) == len(keys):  # else it was just retired, to a total that we missed
                break
        generation = max(map(int, _suffixes(keys, _RETIRED)), default=0)
        total_key = f"{_RETIRED}{generation}"
        retired = _decode(stored[total_key]) if generation else Snapshot({}, about={"names": []})
        names = sorted(set(_suffixes(keys, _REPLICA)) - set(retired.about["names"]))
        needed = {total_key, *(_REPLICA + name for name in names)}
        return Books(
            replicas={name: _decode(stored[_REPLICA + name]) for name in names},
            retired=retired,
            generation=generation,
            obsolete_keys=[key for key in keys if key not in needed],
        )

    def retire(self, dead: Collection[str]) -> None:
        """Move the counters of these replicas, which must write no more, into the total."""
        books = self._tidy()
        if names := [name for name in dead if name in books.replicas]:
            parts = [books.retired.counters, *(books.replicas[name].counters for name in names)]
            remembered = [*books.retired.about["names"][-_NAMES_KEPT:], *names]
            total = Snapshot(add_up(parts), about={"names": remembered})
            self._store.put(f"{_RETIRED}{books.generation + 1}", _encode(total), overwrite=False)
            self._tidy()  # by the total that won, which may be another replica's

    def _tidy(self) -> Books:
        books = self.read()
        for key in books.obsolete_keys:
            self._store.delete(key)
        return books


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
