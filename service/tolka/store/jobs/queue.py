"""The workers' side of the store: takes a job, saves its progress, and ends it or puts it back.

    queued ──claim──▶ running ──finish──▶ done
       ▲                 │ │
       └────requeue──────┘ └─────fail───▶ failed

Each change is given the head as its caller last saw it, and is made only if that is still the
stored one. It returns the new head, or None if another change came first.
"""

import asyncio
import time
from dataclasses import replace

from tolka.errors import TolkaError
from tolka.store.jobs import record
from tolka.store.jobs.record import Ending, Head, Part, Parts, pack_head
from tolka.store.jobs.table import Table


class JobQueue:
    def __init__(self, table: Table, ttl: int) -> None:
        self.ttl = ttl  # seconds from a job's end until it expires
        self.changed = asyncio.Event()  # wakes this gateway's worker before its next poll
        self.unwanted: set[str] = set()  # ids of jobs to delete once the store answers again
        self._table = table

    async def unfinished(self) -> list[Head]:
        """Of all owners, oldest first."""
        return await record.unpack_heads(await self._table.unfinished_heads())

    async def head(self, id: str) -> Head | None:
        packed = await self._table.head(id)
        return None if packed is None else record.unpack_head(packed)

    async def part(self, id: str, name: Part) -> bytes:
        return await self._table.part(id, name)

    async def claim(self, head: Head, worker: str, models: str) -> Head | None:
        new = replace(head, status="running", worker=worker, models=models)
        return await self._update(head, new)

    async def save(self, head: Head, done: int, total: int, segments: bytes) -> Head | None:
        """A job that gets further is no longer suspected of killing its worker."""
        new = replace(head, done=done, total=total, size=head.size + len(segments))
        return await self._update(head, replace(new, crashes=0) if segments else new, segments)

    async def requeue(self, head: Head, crashed: bool = False) -> Head | None:
        new = replace(head, status="queued", worker="", crashes=head.crashes + crashed)
        return await self._update(head, new)

    async def finish(self, head: Head, ending: Ending) -> Head | None:
        return await self._end(head, replace(head, status="done", **ending.fields), ending.parts)

    async def fail(self, head: Head, error: TolkaError, worker: str) -> Head | None:
        message = error.message.encode(errors="replace").decode()  # it may quote the file
        new = replace(head, status="failed", error_code=error.code, error_message=message)
        return await self._end(head, replace(new, worker=worker), {})

    async def delete_unwanted(self) -> None:
        """One that cannot be deleted is given up, and expires."""
        for id in list(self.unwanted):
            is_stored = await self._table.head(id)  # raises while the store is down
            self.unwanted.discard(id)
            if is_stored:
                await self._table.delete(id)

    async def delete_expired(self) -> None:
        for head in await record.unpack_heads(await self._table.heads()):
            if head.has_expired:
                await self._table.delete(head.id)

    async def _update(self, old: Head, new: Head, segments: bytes = b"") -> Head | None:
        new = replace(new, revision=old.revision + 1)
        swapped = await self._table.update(old.id, pack_head(old), pack_head(new), segments)
        return new if swapped else None

    async def _end(self, old: Head, new: Head, parts: Parts) -> Head | None:
        new = replace(new, size=sum(map(len, parts.values())), expires=time.time() + self.ttl)
        swapped = await self._table.finish(old.id, pack_head(old), pack_head(new), parts)
        return new if swapped else None
