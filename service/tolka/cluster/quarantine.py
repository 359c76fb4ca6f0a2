"""Lets one suspect segment at a time into the engines, whichever gateway it came through.

The first gateway by name is the warden, and hands out the turns. A turn is an open call to it, so
it ends when its holder dies.
"""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from tolka.cluster.replica import Line

logger = logging.getLogger(__name__)


class Quarantine:
    def __init__(self) -> None:
        self._warden: Line | None = None
        self._patience: asyncio.Timeout | None = None  # of the suspect that waits for the warden
        self._among_ours = asyncio.Lock()
        self._among_gateways = asyncio.Lock()  # used only in the warden

    def update(self, gateways: Sequence[Line]) -> None:
        names = {gateway.name for gateway in gateways}
        if self._patience and self._warden and self._warden.name not in names:
            self._patience.reschedule(0)  # a machine that is lost closes no connection
            self._patience = None
        self._warden = min(gateways, key=lambda gateway: gateway.name, default=None)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        async with self._among_ours, AsyncExitStack() as stack:
            if self._warden:
                call = self._warden.stream("grant_turn", large=False)
                await self._await_grant(await stack.enter_async_context(aclosing(call)))
            yield

    async def grant_turn(self, seconds: float) -> AsyncGenerator[None, None]:
        """The warden's side: yields when the turn begins. The holder hangs up to end it early."""
        async with self._among_gateways:
            yield
            await asyncio.sleep(seconds)

    async def _await_grant(self, call: AsyncIterator[None]) -> None:
        try:
            async with asyncio.timeout(None) as self._patience:
                await anext(call)
        except Exception as error:  # the suspect still gets its try
            logger.warning("no_turn", extra={"fields": {"exception": type(error).__name__}})
        finally:
            self._patience = None
