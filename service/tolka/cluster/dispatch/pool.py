"""Gathers the segments of many requests into batches, and balances them over replicas."""

import asyncio
import math
import random
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from tolka.cluster.dispatch.channel import Endpoint
from tolka.cluster.dispatch.protocol import StageName, Superseded
from tolka.cluster.dispatch.replica import PendingJob, Replica

BATCH_WAIT_SECONDS = 0.3  # the longest that a segment waits for its batch to fill
MIN_SPLIT = 8  # a busy pool splits a batch into parts of at least this many segments


class Listed(Protocol):
    """A replica in Serve's list."""

    name: str
    metadata: Mapping[str, Any]  # with its "edition" and its "endpoint"


class ReplicaPool:
    """The encoders, or the decoders, that one client can use: those of its own edition."""

    def __init__(self, stage: StageName, edition: str) -> None:
        self.stage = stage
        self.ready = asyncio.Event()  # set once a replica of this edition has been seen
        self.metadata: Mapping[str, Any] = {}  # of that replica
        self._edition = edition
        self._replicas: dict[str, Replica] = {}
        self._superseded = False  # only replicas of other editions are running
        self._draining = False
        self._queue: dict[str, PendingJob] = {}  # by job id
        self._next_flush: asyncio.Handle | None = None
        self._loop = asyncio.get_running_loop()

    @property
    def replicas(self) -> list[Replica]:
        """The replicas in use."""
        return [one for one in self._replicas.values() if one.wanted and one.connected]

    def update(self, running: Sequence[Listed]) -> None:
        """Follow Serve's list of running replicas."""
        ours = {one.name: one for one in running if one.metadata.get("edition") == self._edition}
        self._superseded = bool(running) and not ours
        for name, replica in self._replicas.items():
            replica.listed = name in ours
            replica.want(replica.listed)
        if ours:
            self._replicas = {
                name: self._replicas.get(name) or self._new_replica(one)
                for name, one in ours.items()
            }
            self.metadata = next(iter(ours.values())).metadata
            self.ready.set()
        self._choose_replicas()

    def set_draining(self, draining: bool) -> None:
        """Say whether Serve is draining this client itself."""
        self._draining = draining
        self._choose_replicas()

    def submit(self, pending: PendingJob, min_batch: int = 1) -> None:
        """The whole queue is sent once it holds `min_batch` jobs, or after BATCH_WAIT_SECONDS."""
        self._queue[pending.job.id] = pending
        if len(self._queue) >= min_batch:
            self._flush_soon()
        elif not self._next_flush:
            self._next_flush = self._loop.call_later(BATCH_WAIT_SECONDS, self._flush)

    def cancel(self, pending: PendingJob) -> None:
        self._queue.pop(pending.job.id, None)
        if pending.replica:
            pending.replica.cancel(pending.job.id)

    def _new_replica(self, listed: Listed) -> Replica:
        endpoint = Endpoint(**listed.metadata["endpoint"])
        return Replica(self.stage, listed.name, endpoint, self._flush_soon, self._suspect_all)

    def _choose_replicas(self) -> None:
        """A draining or outdated client keeps its old replicas, since it will get no new ones."""
        for replica in self._replicas.values():
            replica.want(replica.listed or self._superseded or self._draining)
        self._flush_soon()

    def _suspect_all(self) -> None:
        """A node's replicas die together, and each would cost a retried segment one try."""
        for replica in self._replicas.values():
            replica.suspect()

    def _may_recover(self) -> bool:
        """Serve replaces a lost replica, unless an update has superseded its edition."""
        all_ended = self.ready.is_set() and all(one.ended for one in self._replicas.values())
        return not (self._superseded and all_ended)

    def _flush_soon(self) -> None:
        """Flush after this iteration of the event loop, which may queue more jobs."""
        if self._next_flush:
            self._next_flush.cancel()
        self._next_flush = self._loop.call_soon(self._flush)

    def _flush(self) -> None:
        """Send the queue to the least loaded replicas, so that their loads become about equal."""
        self._next_flush = None
        replicas = [one for one in self.replicas if one.responsive]
        if not replicas and self._may_recover():
            return  # flushed again when a replica is added or recovers
        jobs, self._queue = list(self._queue.values()), {}
        if not replicas:
            for pending in jobs:
                pending.deliver(Superseded(pending.job.id))
            return
        random.shuffle(replicas)  # so that clients do not all break a tie the same way
        even_load = math.ceil((len(jobs) + sum(one.load for one in replicas)) / len(replicas))
        while jobs:
            replica = min(replicas, key=lambda replica: replica.load)
            share = max(even_load - replica.load, min(even_load, MIN_SPLIT))
            replica.submit(jobs[:share])
            del jobs[:share]
