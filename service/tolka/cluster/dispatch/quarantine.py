"""A lock across all gateways, so that only one quarantined segment at a time is in the engines.

The gateway whose name sorts first is the coordinator, and grants turns. A turn is an open call to
the coordinator, so it also ends if the gateway that holds it dies.
"""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from typing import Any, Protocol

logger = logging.getLogger(__name__)


class GatewayReplica(Protocol):
    name: str

    def stream(self, method: str) -> AsyncGenerator[Any, None]:
        """Call a method through Serve. A call that fails may raise any exception."""


class Quarantine:
    def __init__(self) -> None:
        self._coordinator: GatewayReplica | None = None
        self._grant_timeout: asyncio.Timeout | None = None  # set while we wait for a turn
        self._local_lock = asyncio.Lock()
        self._service_lock = asyncio.Lock()  # used only in the coordinator

    def update(self, gateways: Sequence[GatewayReplica]) -> None:
        names = {gateway.name for gateway in gateways}
        if self._grant_timeout and self._coordinator and self._coordinator.name not in names:
            self._grant_timeout.reschedule(0)  # stop waiting: a lost machine closes no connection
            self._grant_timeout = None
        self._coordinator = min(gateways, key=lambda gateway: gateway.name, default=None)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        async with self._local_lock, AsyncExitStack() as stack:
            if self._coordinator:
                call = self._coordinator.stream("grant_turn")
                await self._await_grant(await stack.enter_async_context(aclosing(call)))
            yield

    async def grant_turn(self, seconds: float) -> AsyncGenerator[None, None]:
        """Runs in the coordinator. Yields when the turn begins; closing the call ends it early."""
        async with self._service_lock:
            yield
            await asyncio.sleep(seconds)

    async def _await_grant(self, call: AsyncIterator[None]) -> None:
        try:
            async with asyncio.timeout(None) as self._grant_timeout:
                await anext(call)
        except Exception as error:  # without a coordinator, the segment is tried anyway
            logger.warning("no_turn", extra={"fields": {"exception": type(error).__name__}})
        finally:
            self._grant_timeout = None
