"""Bounds how many beams are in the engines at once."""

import asyncio
from collections import deque


class Window:
    """Those who wait for it are served in order, each with all its beams at once."""

    def __init__(self, beams: int) -> None:
        self._size = self._free = beams
        self._waiting: deque[tuple[int, asyncio.Future[None]]] = deque()

    async def take(self, beams: int) -> None:
        beams = min(beams, self._size)
        if beams <= self._free and not self._waiting:
            self._free -= beams
            return
        turn = asyncio.get_running_loop().create_future()
        self._waiting.append((beams, turn))
        try:
            await turn
        except asyncio.CancelledError:
            self.give_back(0 if turn.cancelled() else beams)  # its turn may have come already
            raise

    def give_back(self, beams: int) -> None:
        self._free += min(beams, self._size)
        while self._waiting:
            wanted, turn = self._waiting[0]
            if not turn.cancelled():
                if wanted > self._free:
                    return
                self._free -= wanted
                turn.set_result(None)
            self._waiting.popleft()
