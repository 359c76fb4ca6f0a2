"""An encoder or a decoder, as a gateway sees it."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable, Coroutine, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Any, Protocol

from tolka.cluster.host import Item, Output, job_id
from tolka_model.engine.messages import Progress, Tokens

CALL_BYTES = 3 << 20  # Serve's gRPC messages hold 4 MiB
PING_EVERY_SECONDS = 2.0
PING_SECONDS = 15.0  # a machine that is lost closes no connection, so silence must count too

logger = logging.getLogger(__name__)


class Line(Protocol):
    """Calls to one replica. Any of them may raise anything."""

    name: str
    metadata: Mapping[str, Any]

    async def call(self, method: str, *args: Any) -> None: ...

    def stream(self, method: str, *args: Any, large: bool) -> AsyncGenerator[Any, None]: ...


@dataclass(eq=False, slots=True)
class Ticket:
    """One segment's trip to a replica."""

    item: Item
    size: int  # bytes that it may add to a message, in either direction
    answer: asyncio.Future[Output | None]  # None: the replica was lost
    on_tokens: Callable[[Tokens], None] | None
    replica: "Replica | None" = None


class Replica:
    """Carries groups of tickets to one replica, and keeps an eye on it while they are there."""

    def __init__(self, line: Line, on_change: Callable[[], None]) -> None:
        self.line = line
        self.healthy = True
        self.listed = True  # by Serve, as running
        self._on_change = on_change
        self._tickets: dict[str, Ticket] = {}  # by job
        self._withdrawn: list[str] = []
        self._calls: dict[asyncio.Task[None], list[str]] = {}
        self._chores: set[asyncio.Task[None]] = set()
        self._watching = False
        self._hold: asyncio.Task[None] | None = None

    @property
    def load(self) -> int:
        return len(self._tickets)

    @property
    def is_held(self) -> bool:
        return self._hold is not None and not self._hold.done()

    def carry(self, tickets: list[Ticket]) -> None:
        jobs = [job_id(ticket.item) for ticket in tickets]
        for job, ticket in zip(jobs, tickets, strict=True):
            ticket.replica = self
            self._tickets[job] = ticket
        call = asyncio.create_task(self._run(tickets))
        self._calls[call] = jobs
        call.add_done_callback(self._after_call)
        self._keep_watch()

    def withdraw(self, job: str) -> None:
        """Forget a job, and have the replica free what it holds for it."""
        if self._tickets.pop(job, None):
            self._withdrawn.append(job)
            if len(self._withdrawn) == 1:
                self._start(self._send_withdrawals())

    def hold(self, wanted: bool) -> None:
        """Keep the replica from stopping although Serve drains it, or let it go."""
        if wanted and not self._hold:
            self._hold = self._start(self._call_quietly("hold"))
            self._hold.add_done_callback(lambda _: self._on_change())
        elif self._hold and not wanted:
            self._hold.cancel()
            self._hold = None

    async def _run(self, tickets: list[Ticket]) -> None:
        large = sum(ticket.size for ticket in tickets) > CALL_BYTES
        items = [ticket.item for ticket in tickets]
        try:
            async with aclosing(self.line.stream("run", items, large=large)) as messages:
                async for outputs in messages:
                    for output in outputs:
                        self._deliver(output)
        except Exception as error:
            self._mark_lost(error)

    def _deliver(self, output: Output) -> None:
        ticket = self._tickets.get(job_id(output))
        if ticket is None or ticket.answer.done():
            return
        if not isinstance(output, Progress):
            del self._tickets[job_id(output)]
            ticket.answer.set_result(output)
        elif ticket.on_tokens:
            try:
                ticket.on_tokens(output.tokens)
            except Exception as error:  # the fault of one request, not of the replica
                ticket.answer.set_exception(error)

    def _after_call(self, call: asyncio.Task[None]) -> None:
        for job in self._calls.pop(call):
            if (ticket := self._tickets.pop(job, None)) and not ticket.answer.done():
                ticket.answer.set_result(None)

    async def _send_withdrawals(self) -> None:
        withdrawn, self._withdrawn = set(self._withdrawn), []
        for call, jobs in self._calls.items():
            if not withdrawn.isdisjoint(jobs) and self._tickets.keys().isdisjoint(jobs):
                call.cancel()  # which frees all its jobs
                withdrawn.difference_update(jobs)
        if withdrawn:
            await self._call_quietly("cancel", list(withdrawn))

    def _keep_watch(self) -> None:
        if not self._watching:
            self._watching = True
            self._start(self._watch())

    async def _watch(self) -> None:
        while self._needs_watching():
            await asyncio.sleep(PING_EVERY_SECONDS)
            if self._needs_watching():
                await self.ping()
        self._watching = False

    def _needs_watching(self) -> bool:
        wanted = self.listed or self._hold is not None
        return bool(self._calls) or (wanted and not self.healthy)

    async def ping(self) -> None:
        try:
            await asyncio.wait_for(self.line.call("check_health"), PING_SECONDS)
        except Exception as error:
            self._mark_lost(error)
            for call in self._calls:
                call.cancel()
        else:
            if not self.healthy:
                self.healthy = True
                self._on_change()

    def _mark_lost(self, error: Exception) -> None:
        if self.healthy:
            fields = {"replica": self.line.name, "exception": type(error).__name__}
            logger.warning("replica_lost", extra={"fields": fields})
        self.healthy = False
        self._keep_watch()

    async def _call_quietly(self, method: str, *args: Any) -> None:
        with suppress(Exception):  # a replica that is gone has nothing to free or to hold
            await self.line.call(method, *args)

    def _start(self, chore: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(chore)
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)
        return task
