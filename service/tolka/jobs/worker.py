"""Watches the queue, takes jobs, and takes over those of dead workers.

A worker holds a *lease* on a job for as long as it keeps writing the job's head. The others time
that by their own clocks, so the machines need not agree on the time.
"""

import asyncio
import contextvars
import logging
import time
import uuid
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress

from tolka.errors import TolkaError
from tolka.jobs.models import ModelFilter
from tolka.jobs.run import JobRunner, Services
from tolka.jobs.turns import Turns
from tolka.settings.jobs import JobSettings
from tolka.store.jobs.record import Head

_WRITES_PER_LEASE = 10
_BYTES_PER_LEASE = 5 << 20  # a large job gets more time: its head stands still while it is stored
_LEASES_FOR_OTHER_MODELS = 30  # their service may only be restarting
_SWEEP_SECONDS = 60  # between searches for expired jobs and memories
_SHUTDOWN_SECONDS = 5  # to put jobs back; if the store is down, their leases lapse instead

_log = logging.getLogger(__name__)


class Worker:
    def __init__(self, services: Services, settings: JobSettings) -> None:
        self._id = uuid.uuid4().hex
        self._services = services
        self._queue = services.stores.jobs.queue
        self._lease = settings.job_lease
        self._interval = settings.job_lease / _WRITES_PER_LEASE  # also between polls
        self._turns = Turns(settings.job_slots)
        self._filter = ModelFilter(services.offered, _LEASES_FOR_OTHER_MODELS * self._lease)
        self._runs: dict[asyncio.Task[None], JobRunner] = {}
        self._unchanged: dict[tuple[str, int], float] = {}  # seconds, by a job's id and revision
        self._last_poll = 0.0
        self._next_sweep = 0.0
        self._is_closing = False

    @asynccontextmanager
    async def running(self, ready: asyncio.Future[None]) -> AsyncIterator[None]:
        """Takes jobs once `ready` is, and at the end puts back those that it has."""
        # In an empty context, or Ray Serve would take the jobs for a part of some request.
        polling = asyncio.create_task(self._keep_polling(ready), context=contextvars.Context())
        try:
            yield
        finally:
            self._is_closing = True
            self._queue.changed.set()
            for run in self._runs.values():
                run.stop()
            await asyncio.wait([polling, *self._runs], timeout=_SHUTDOWN_SECONDS)
            for task in (polling, *self._runs):
                task.cancel()

    async def _keep_polling(self, ready: asyncio.Future[None]) -> None:
        while not self._is_closing:
            self._queue.changed.clear()
            try:
                await self._queue.delete_unwanted()
                await self._sweep_if_due()
                if ready.done():
                    await self._poll()
            except Exception as error:
                # The other workers may not have been able to write either: time them anew.
                self._unchanged.clear()
                if not isinstance(error, TolkaError):
                    _log.exception("worker_failure")
            with suppress(TimeoutError):
                await asyncio.wait_for(self._queue.changed.wait(), self._interval)

    async def _sweep_if_due(self) -> None:
        if time.monotonic() >= self._next_sweep:
            # First, since a sweep that fails each time, as on a full disk, must not stop the jobs.
            self._next_sweep = time.monotonic() + min(_SWEEP_SECONDS, self._queue.ttl)
            await self._queue.delete_expired()
            await self._services.stores.memories.delete_expired()

    async def _poll(self) -> None:
        heads = await self._queue.unfinished()
        unchanged = self._time_heads(heads)
        ours = {run.head.id for run in self._runs.values()}
        for head in heads:
            if head.status != "running" or head.id in ours:
                continue
            if head.worker == self._id:  # we claimed it, and the store's answer was lost
                await self._queue.requeue(head)
            elif unchanged[head.id] > self._lease * (1 + head.size // _BYTES_PER_LEASE):
                await self._take_over(head)
        for run in self._runs.values():
            if run.head.id not in unchanged and not run.is_stopping:  # deleted
                run.stop()

        runs = self._runs.values()
        if waiting := self._turns.next_job(self._filter.ours(heads, unchanged), runs):
            if self._turns.has_room(runs):
                await self._start(waiting)
            elif unchanged[waiting.id] > 2 * self._interval:  # so no other worker has room
                self._turns.make_room(waiting, heads, runs)

    def _time_heads(self, heads: Sequence[Head]) -> dict[str, float]:
        """For how long each job's head has stood still.

        A poll adds one interval at most, so that a pause of the whole machine ends no lease.
        """
        now, before = time.monotonic(), self._unchanged
        step, self._last_poll = min(now - self._last_poll, self._interval), now
        versions = ((head.id, head.revision) for head in heads)
        self._unchanged = {each: before[each] + step if each in before else 0 for each in versions}
        return {id: seconds for (id, _), seconds in self._unchanged.items()}

    async def _take_over(self, head: Head) -> None:
        if await self._queue.requeue(head):
            _log.warning("job_taken_over", extra={"fields": {"job_id": head.id}})
            self._queue.changed.set()

    async def _start(self, head: Head) -> None:
        if claimed := await self._queue.claim(head, self._id, self._filter.models_on_claim(head)):
            if self._is_closing:
                await self._queue.requeue(claimed)
                return
            self._turns.note_start(claimed)
            run = JobRunner(claimed, self._services, self._interval)
            task = asyncio.create_task(run.supervise())
            self._runs[task] = run
            task.add_done_callback(self._forget)
        self._queue.changed.set()  # there may be room for another

    def _forget(self, task: asyncio.Task[None]) -> None:
        self._turns.note_end(self._runs.pop(task))
        self._queue.changed.set()
