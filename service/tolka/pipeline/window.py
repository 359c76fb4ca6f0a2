"""Bounds how many beams are in the engines at once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager


class Window:
    """Those who wait for it are served in order."""

    def __init__(self, beams: int) -> None:
        self._size = beams
        self._free = asyncio.Semaphore(beams)
        self._taking = asyncio.Lock()  # two searches with half their beams would deadlock

    @asynccontextmanager
    async def take(self, beams: int) -> AsyncIterator[None]:
        async with AsyncExitStack() as taken:
            async with self._taking:
                for _ in range(min(beams, self._size)):
                    await taken.enter_async_context(self._free)
            yield
