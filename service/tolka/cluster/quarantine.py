"""Lets one suspect segment at a time into the engines, whichever gateway it came through.

The first gateway by name is the warden, and hands out the turns. A turn is an open call to it, so
it ends when its holder dies.
"""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import AsyncExitStack, aclosing, asynccontextmanager

from tolka.cluster.replica import Line

TURN_SECONDS = 60.0  # the longest that one lasts, or is waited for: a warden may fall silent

logger = logging.getLogger(__name__)


class Quarantine:
    def __init__(self) -> None:
        self._warden: Line | None = None
        self._among_ours = asyncio.Lock()
        self._among_gateways = asyncio.Lock()  # used only in the warden

    def update(self, gateways: Sequence[Line]) -> None:
        self._warden = min(gateways, key=lambda gateway: gateway.name, default=None)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        async with self._among_ours, AsyncExitStack() as stack:
            if self._warden:
                call = self._warden.stream("grant_turn", large=False)
                await stack.enter_async_context(aclosing(call))
                try:
                    await asyncio.wait_for(anext(call), TURN_SECONDS)
                except Exception as error:  # the suspect still gets its try
                    logger.warning("no_turn", extra={"fields": {"exception": type(error).__name__}})
            yield

    async def grant_turn(self) -> AsyncGenerator[None, None]:
        """The warden's side. It yields when the turn begins, and the caller hangs up to end it."""
        async with self._among_gateways:
            yield
            await asyncio.sleep(TURN_SECONDS)
