"""Gathers the segments of many requests into few calls, and spreads them over replicas."""

import asyncio
import contextvars
import math
import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tolka.cluster.host import Item, Output, job_id
from tolka.cluster.replica import CALL_BYTES, Line, Replica, Ticket
from tolka.errors import TolkaError
from tolka_model.engine.messages import Tokens

GATHER_SECONDS = 0.3  # the longest that a segment waits for company
WORTH_A_CALL = 8  # segments; a busy lane does not split a group into smaller parts


class Lane:
    """The way from one gateway to the encoders, or to the decoders."""

    def __init__(self, edition: str) -> None:
        self.opened = asyncio.Event()  # a replica of this edition has been seen
        self.metadata: Mapping[str, Any] = {}  # what that replica said of itself
        self._edition = edition
        self._replicas: dict[str, Replica] = {}
        self._superseded = False  # only replicas of other editions are running
        self._closing = False
        self._waiting: dict[str, Ticket] = {}  # by job
        self._departure: asyncio.Handle | None = None
        self._roll_call: asyncio.Task[None] | None = None
        self._loop = asyncio.get_running_loop()
        # A call that began in a request's context would be cancelled along with that request.
        self._context = contextvars.Context()

    @property
    def replicas(self) -> list[Replica]:
        """Those that can take work."""
        return [
            replica
            for replica in self._replicas.values()
            if replica.healthy and (replica.listed or self._superseded or self._closing)
        ]

    def update(self, running: Sequence[Line]) -> None:
        """Follow Serve's list of running replicas."""
        ours = [line for line in running if line.metadata.get("edition") == self._edition]
        self._superseded = bool(running) and not ours
        listed = {line.name for line in ours}
        for name, replica in self._replicas.items():
            replica.listed = name in listed
        if ours:
            for replica in self._replicas.values():
                replica.hold(False)
            self._replicas = {
                line.name: self._replicas.get(line.name) or Replica(line, self._depart_soon)
                for line in ours
            }
            self.metadata = ours[0].metadata
            self.opened.set()
        self._keep_the_last()

    def set_closing(self, closing: bool) -> None:
        """Say whether this gateway is itself being drained."""
        self._closing = closing
        self._keep_the_last()

    async def call_the_roll(self) -> None:
        """Find every replica that is gone, without a segment having to visit it."""
        if not self._roll_call or self._roll_call.done():  # a lost batch's segments share one
            self._roll_call = self._loop.create_task(self._ping_all(), context=self._context)
        await asyncio.shield(self._roll_call)

    async def send(
        self,
        item: Item,
        size: int,
        *,
        company: int = 1,
        on_tokens: Callable[[Tokens], None] | None = None,
    ) -> Output | None:
        """A replica's last word on an item, or None if the replica was lost on the way.

        The item leaves with all others that are waiting, once there are `company` of them.
        """
        job = job_id(item)
        ticket = self._waiting[job] = Ticket(item, size, self._loop.create_future(), on_tokens)
        if len(self._waiting) >= company:
            self._depart_soon()
        elif not self._departure:
            self._departure = self._loop.call_later(
                GATHER_SECONDS, self._depart, context=self._context
            )
        try:
            return await ticket.answer
        except BaseException:
            self._waiting.pop(job, None)
            if ticket.replica:
                self._loop.call_soon(ticket.replica.withdraw, job, context=self._context)
            raise

    async def _ping_all(self) -> None:
        await asyncio.gather(*(replica.ping() for replica in self.replicas))

    def _may_recover(self) -> bool:
        """Serve replaces a lost replica, but not one of an edition that it has left behind."""
        return not self._superseded or any(replica.is_held for replica in self._replicas.values())

    def _keep_the_last(self) -> None:
        """Serve drains all deployments at once, but a gateway needs its engines to the end."""
        for replica in self._replicas.values():
            replica.hold(not replica.listed and (self._superseded or self._closing))
        self._depart_soon()

    def _depart_soon(self) -> None:
        """After this turn of the event loop, which may bring more."""
        if self._departure:
            self._departure.cancel()
        self._departure = self._loop.call_soon(self._depart, context=self._context)

    def _depart(self) -> None:
        self._departure = None
        if not (replicas := self.replicas) and self._may_recover():
            return  # until `update`, or a recovery
        tickets, self._waiting = list(self._waiting.values()), {}
        if not replicas:
            _turn_away(tickets)
            return
        random.shuffle(replicas)  # so that gateways do not all break a tie the same way
        total = len(tickets) + sum(replica.load for replica in replicas)
        fair = math.ceil(total / len(replicas))
        while tickets:
            replica = min(replicas, key=lambda replica: replica.load)
            room = max(fair - replica.load, min(fair, WORTH_A_CALL))
            count = _how_many_fit(tickets[:room])
            replica.carry(tickets[:count])
            del tickets[:count]


def _turn_away(tickets: Sequence[Ticket]) -> None:
    """Only a new gateway can use the new edition."""
    message = "The service is changing its model. Send the request again shortly."
    for ticket in tickets:
        if not ticket.answer.done():
            ticket.answer.set_exception(TolkaError(message, "not_ready", 503, retry_after=5))


def _how_many_fit(tickets: Sequence[Ticket]) -> int:
    """In one call. A ticket that is too large travels alone."""
    size = 0
    for count, ticket in enumerate(tickets):
        size += ticket.size
        if size > CALL_BYTES:
            return max(count, 1)
    return len(tickets)
