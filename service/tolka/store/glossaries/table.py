"""The interface of glossary storage, which Redis and SQLite implement."""

from typing import Protocol

from tolka.store.glossaries.record import Record


class Table(Protocol):
    """Records by owner and id. Each call is atomic, and a failure is a `TolkaError`."""

    async def get(self, owner: str, id: str) -> Record | None: ...

    async def head(self, owner: str, id: str) -> bytes | None: ...

    async def heads(self, owner: str) -> list[bytes]: ...

    async def swap(self, owner: str, id: str, old_head: bytes | None, new: Record) -> bool:
        """Compare and swap: store `new` only if the stored head is still `old_head`."""

    async def delete(self, owner: str, id: str) -> bool:
        """Whether there was such a record."""
