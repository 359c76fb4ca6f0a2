"""A gateway's client for one encoder or decoder."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Any

from tolka.cluster.dispatch.protocol import Connection, Item, Output, job_id
from tolka_model.engine.messages import Progress, Tokens

CALL_BYTES = 3 << 20  # Serve's gRPC messages hold 4 MiB
PING_EVERY_SECONDS = 2.0
PING_TIMEOUT_SECONDS = 15.0  # a lost machine closes no connection, so only a timeout finds it

logger = logging.getLogger(__name__)


@dataclass(eq=False, slots=True)
class PendingJob:
    """One segment that waits for a stage's output."""

    item: Item
    size: int  # bytes that it may add to a message, in either direction
    output: asyncio.Future[Output | None]  # None: the replica was lost
    on_tokens: Callable[[Tokens], None] | None
    replica: "Replica | None" = None


class Replica:
    """Sends batches of jobs to one replica, and pings it while it has any or is unhealthy."""

    def __init__(self, connection: Connection, on_change: Callable[[], None]) -> None:
        self.healthy = True
        self.listed = True  # by Serve, as running
        self._connection = connection
        self._on_change = on_change
        self._jobs: dict[str, PendingJob] = {}  # by job id
        self._cancelled: list[str] = []
        self._calls: dict[asyncio.Task[None], list[str]] = {}  # the job ids in each open call
        self._background_tasks: set[asyncio.Task[None]] = set()  # asyncio holds tasks only weakly
        self._monitor: asyncio.Task[None] | None = None
        self._hold: asyncio.Task[None] | None = None

    @property
    def load(self) -> int:
        return len(self._jobs)

    @property
    def is_held(self) -> bool:
        return self._hold is not None and not self._hold.done()

    def submit(self, jobs: list[PendingJob]) -> None:
        """Send the jobs in one streamed call."""
        for job in jobs:
            job.replica = self
            self._jobs[job_id(job.item)] = job
        call = asyncio.create_task(self._run(jobs))
        self._calls[call] = [job_id(job.item) for job in jobs]
        call.add_done_callback(self._after_call)
        self._start_monitor()

    def cancel(self, key: str) -> None:
        """Forget a job, and have the replica free what it holds for it."""
        if self._jobs.pop(key, None):
            self._cancelled.append(key)
            if len(self._cancelled) == 1:
                self._in_background(self._send_cancellations())

    def hold(self, wanted: bool) -> None:
        """Open or close a call that never returns. Serve stops no replica that has an open call."""
        if wanted and not self._hold:
            self._hold = self._in_background(self._call_ignoring_errors("hold"))
            self._hold.add_done_callback(lambda _: self._on_change())
        elif self._hold and not wanted:
            self._hold.cancel()
            self._hold = None

    async def ping(self) -> None:
        try:
            await asyncio.wait_for(self._connection.call("check_health"), PING_TIMEOUT_SECONDS)
        except Exception as error:
            self._mark_lost(error)
            for call in self._calls:
                call.cancel()
        else:
            if not self.healthy:
                self.healthy = True
                self._on_change()

    async def _run(self, jobs: list[PendingJob]) -> None:
        large = sum(job.size for job in jobs) > CALL_BYTES
        items = [job.item for job in jobs]
        try:
            async with aclosing(self._connection.stream("run", items, large=large)) as messages:
                async for outputs in messages:
                    for output in outputs:
                        self._deliver(output)
        except Exception as error:
            self._mark_lost(error)

    def _deliver(self, output: Output) -> None:
        job = self._jobs.get(job_id(output))
        if job is None or job.output.done():
            return
        if not isinstance(output, Progress):
            del self._jobs[job_id(output)]
            job.output.set_result(output)
        elif job.on_tokens:
            try:
                job.on_tokens(output.tokens)
            except Exception as error:  # fail this request only: the replica did nothing wrong
                job.output.set_exception(error)

    def _after_call(self, call: asyncio.Task[None]) -> None:
        for key in self._calls.pop(call):
            if (job := self._jobs.pop(key, None)) and not job.output.done():
                job.output.set_result(None)

    async def _send_cancellations(self) -> None:
        cancelled, self._cancelled = set(self._cancelled), []
        for call, keys in self._calls.items():
            if not cancelled.isdisjoint(keys) and self._jobs.keys().isdisjoint(keys):
                call.cancel()  # no job in it is wanted, and closing it frees them all
                cancelled.difference_update(keys)
        if cancelled:
            await self._call_ignoring_errors("cancel", list(cancelled))

    def _start_monitor(self) -> None:
        if not self._monitor or self._monitor.done():
            self._monitor = asyncio.create_task(self._ping_while_needed())

    async def _ping_while_needed(self) -> None:
        while self._needs_pings():
            await asyncio.sleep(PING_EVERY_SECONDS)
            if self._needs_pings():
                await self.ping()

    def _needs_pings(self) -> bool:
        wanted = self.listed or self._hold is not None
        return bool(self._calls) or (wanted and not self.healthy)

    def _mark_lost(self, error: Exception) -> None:
        if self.healthy:
            fields = {"replica": self._connection.name, "exception": type(error).__name__}
            logger.warning("replica_lost", extra={"fields": fields})
        self.healthy = False
        self._start_monitor()

    async def _call_ignoring_errors(self, method: str, *args: Any) -> None:
        with suppress(Exception):  # a replica that is gone has nothing to free or to hold
            await self._connection.call(method, *args)

    def _in_background(self, coroutine: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(coroutine)
        self._background_tasks.add(task)
        task.add_done_callback(self._background_tasks.discard)
        return task
