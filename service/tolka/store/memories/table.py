"""The interface of memory storage, which Redis and SQLite implement."""

from collections.abc import Sequence
from typing import Protocol


class Table(Protocol):
    """Heads and parts by owner and id. Each write is atomic, and a failure is a `TolkaError`."""

    async def head(self, owner: str, id: str) -> bytes | None: ...

    async def heads(self, owner: str) -> list[bytes]: ...

    async def parts(self, owner: str, id: str, start: int, stop: int) -> list[bytes]:
        """Fewer than were asked for if the memory has been deleted."""

    async def create(self, owner: str, id: str, head: bytes, parts: Sequence[bytes]) -> None: ...

    async def append(
        self, owner: str, id: str, old_head: bytes, head: bytes, start: int, parts: Sequence[bytes]
    ) -> bool:
        """Compare and swap: write only if the stored head is still `old_head`."""

    async def delete(self, owner: str, id: str) -> bool:
        """Whether there was such a memory."""
