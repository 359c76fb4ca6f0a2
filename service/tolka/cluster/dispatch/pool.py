"""Batches the segments of many requests into few calls, and balances them over replicas."""

import asyncio
import contextvars
import math
import random
from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Any

from tolka.cluster.dispatch.protocol import Connection, Item, Output, job_id
from tolka.cluster.dispatch.replica import CALL_BYTES, PendingJob, Replica
from tolka.errors import TolkaError
from tolka_model.engine.messages import Tokens

BATCH_WAIT_SECONDS = 0.3  # the longest that a segment waits for its batch to fill
MIN_SPLIT = 8  # a busy pool splits a batch into parts of at least this many segments


class ReplicaPool:
    """The encoders, or the decoders, that one gateway can use: those of its own edition."""

    def __init__(self, edition: str) -> None:
        self.ready = asyncio.Event()  # set once a replica of this edition has been seen
        self.metadata: Mapping[str, Any] = {}  # of that replica
        self._edition = edition
        self._replicas: dict[str, Replica] = {}
        self._superseded = False  # only replicas of other editions are running
        self._draining = False
        self._queue: dict[str, PendingJob] = {}  # by job id
        self._next_flush: asyncio.Handle | None = None
        self._health_check: asyncio.Task[None] | None = None
        self._loop = asyncio.get_running_loop()
        # Calls start in an empty context: Serve cancels those in a request's context with it.
        self._context = contextvars.Context()

    @property
    def replicas(self) -> list[Replica]:
        """The replicas that can take work."""
        return [
            replica
            for replica in self._replicas.values()
            if replica.healthy and (replica.listed or self._superseded or self._draining)
        ]

    def update(self, running: Sequence[Connection]) -> None:
        """Follow Serve's list of running replicas."""
        ours = {one.name: one for one in running if one.metadata.get("edition") == self._edition}
        self._superseded = bool(running) and not ours
        for name, replica in self._replicas.items():
            replica.listed = name in ours
        if ours:
            for replica in self._replicas.values():
                replica.hold(False)
            self._replicas = {
                name: self._replicas.get(name) or Replica(connection, self._flush_soon)
                for name, connection in ours.items()
            }
            self.metadata = next(iter(ours.values())).metadata
            self.ready.set()
        self._hold_last_replicas()

    def set_draining(self, draining: bool) -> None:
        """Say whether Serve is draining this gateway itself."""
        self._draining = draining
        self._hold_last_replicas()

    async def check_health(self) -> None:
        """Ping every replica. The segments of a lost batch all ask at once, and share one check."""
        if not self._health_check or self._health_check.done():
            self._health_check = self._loop.create_task(self._ping_all(), context=self._context)
        await asyncio.shield(self._health_check)

    async def send(
        self, item: Item, size: int, *, min_batch: int, on_tokens: Callable[[Tokens], None] | None
    ) -> Output | None:
        """Queue an item, and return its final output, or None if its replica was lost.

        The whole queue is sent once it holds `min_batch` items, or after BATCH_WAIT_SECONDS.
        """
        key = job_id(item)
        job = self._queue[key] = PendingJob(item, size, self._loop.create_future(), on_tokens)
        if len(self._queue) >= min_batch:
            self._flush_soon()
        elif not self._next_flush:
            self._next_flush = self._loop.call_later(
                BATCH_WAIT_SECONDS, self._flush, context=self._context
            )
        try:
            return await job.output
        except BaseException:
            self._queue.pop(key, None)
            if job.replica:
                self._loop.call_soon(job.replica.cancel, key, context=self._context)
            raise

    async def _ping_all(self) -> None:
        await asyncio.gather(*(replica.ping() for replica in self.replicas))

    def _may_recover(self) -> bool:
        """Serve replaces a lost replica, unless an update has superseded its edition."""
        return not self._superseded or any(replica.is_held for replica in self._replicas.values())

    def _hold_last_replicas(self) -> None:
        """Serve drains all deployments at once, but a draining gateway still needs its engines."""
        for replica in self._replicas.values():
            replica.hold(not replica.listed and (self._superseded or self._draining))
        self._flush_soon()

    def _flush_soon(self) -> None:
        """Flush after this iteration of the event loop, which may queue more items."""
        if self._next_flush:
            self._next_flush.cancel()
        self._next_flush = self._loop.call_soon(self._flush, context=self._context)

    def _flush(self) -> None:
        """Send the queue to the least loaded replicas, so that their loads become about equal."""
        self._next_flush = None
        if not (replicas := self.replicas) and self._may_recover():
            return  # flushed again when a replica is added or recovers
        jobs, self._queue = list(self._queue.values()), {}
        if not replicas:
            _refuse(jobs)
            return
        random.shuffle(replicas)  # so that gateways do not all break a tie the same way
        even_load = math.ceil((len(jobs) + sum(one.load for one in replicas)) / len(replicas))
        while jobs:
            replica = min(replicas, key=lambda replica: replica.load)
            share = max(even_load - replica.load, min(even_load, MIN_SPLIT))
            sizes = list(accumulate(job.size for job in jobs[:share]))
            count = max(1, bisect_right(sizes, CALL_BYTES))  # an oversized job is sent alone
            replica.submit(jobs[:count])
            del jobs[:count]


def _refuse(jobs: Sequence[PendingJob]) -> None:
    """This gateway's edition is gone. The client must retry, and so reach a new gateway."""
    message = "The service is changing its model. Send the request again shortly."
    for job in jobs:
        if not job.output.done():
            job.output.set_exception(TolkaError(message, "not_ready", 503, retry_after=5))
