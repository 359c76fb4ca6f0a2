"""The interface of job storage, which Redis and SQLite implement."""

from typing import Protocol

from tolka.store.jobs.record import Part, Parts


class Table(Protocol):
    """Heads and parts by id. Each write is atomic, and a failure is a `TolkaError`.

    `update` and `finish` compare and swap: they write only if the stored head is still
    `old_head`, and say whether it was. So neither can bring back a job that was deleted.
    """

    async def head(self, id: str) -> bytes | None: ...

    async def heads(self, owner: str | None = None) -> list[bytes]:
        """Of one owner, or of all."""

    async def unfinished_heads(self) -> list[bytes]: ...

    async def part(self, id: str, name: Part) -> bytes:
        """Empty if there is none. It may be cut short if it is deleted meanwhile."""

    async def create(self, id: str, owner: str, head: bytes, parts: Parts) -> None: ...

    async def update(self, id: str, old_head: bytes, head: bytes, segments: bytes) -> bool:
        """`segments` are appended to the part of that name."""

    async def finish(self, id: str, old_head: bytes, head: bytes, parts: Parts) -> bool:
        """`parts` replace all that the job had."""

    async def delete(self, id: str) -> bool:
        """Whether there was such a job."""
