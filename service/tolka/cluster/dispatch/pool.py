"""Gathers the segments of many requests into batches, and balances them over replicas."""

import asyncio
import math
import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from typing import Any, Protocol

from cachetools import TTLCache

from tolka.cluster.dispatch.channel import Endpoint
from tolka.cluster.dispatch.protocol import StageName, Superseded
from tolka.cluster.dispatch.replica import PendingJob, Replica
from tolka_model.engine.messages import Job, Request

BATCH_WAIT_SECONDS = 0.3  # the longest that a segment waits for its batch to fill
MIN_SPLIT = 8  # a busy pool splits a batch into parts of at least this many segments
HOT_RATIO = 4  # a model spreads when its replicas have this many times the jobs of another
SPREAD_SECONDS = 1.0  # and to one more replica in this time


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
        self._spreading: TTLCache[str, None] = TTLCache(math.inf, SPREAD_SECONDS)  # by model
        self._next_flush: asyncio.Handle | None = None
        self._loop = asyncio.get_running_loop()

    @property
    def replicas(self) -> list[Replica]:
        """The replicas in use."""
        return [one for one in self._replicas.values() if one.wanted and one.connected]

    @property
    def models(self) -> set[str]:
        """The names of those that any replica in use has loaded."""
        return {model for one in self.replicas for model in one.models}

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
        """Send each job of the queue to a replica that has its model, if there is one."""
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
        by_model: dict[str, list[PendingJob]] = defaultdict(list)
        for pending in jobs:
            by_model[pending.job.request.model].append(pending)
        for model, own in by_model.items():
            if holders := [one for one in replicas if model in one.models]:
                _balance(own, holders)
                self._spread_if_hot(own[0].job, holders, replicas)
            else:
                _first_holder(model, replicas).submit(own)

    def _spread_if_hot(self, job: Job, holders: list[Replica], replicas: list[Replica]) -> None:
        """Have a far less busy replica load the model too, by a job that nobody waits for."""
        model = job.request.model
        others = [one for one in replicas if model not in one.models]
        if not others or model in self._spreading:
            return
        other = min(others, key=lambda one: one.load)
        is_hot = min(one.load for one in holders) >= HOT_RATIO * max(1, other.load)
        if is_hot and not any(model in one.jobs_by_model for one in others):
            self._spreading[model] = None
            revision, full_precision = job.request.revision, job.request.full_precision
            least = Request(model, (0,), 1, revision=revision, full_precision=full_precision)
            other.submit([PendingJob(Job(f"{job.id}-load", least), lambda output: None)])


def _balance(jobs: list[PendingJob], replicas: list[Replica]) -> None:
    """Send the jobs to the least loaded replicas, so that their loads become about equal."""
    even_load = math.ceil((len(jobs) + sum(one.load for one in replicas)) / len(replicas))
    while jobs:
        replica = min(replicas, key=lambda replica: replica.load)
        share = max(even_load - replica.load, min(even_load, MIN_SPLIT))
        replica.submit(jobs[:share])
        jobs = jobs[share:]


def _first_holder(model: str, replicas: list[Replica]) -> Replica:
    """The one that is loading it. Or else a hash picks, so that all clients pick the same."""

    def rank(replica: Replica) -> tuple[bool, bytes]:
        return model in replica.jobs_by_model, blake2b(f"{replica.name} {model}".encode()).digest()

    return max(replicas, key=rank)
