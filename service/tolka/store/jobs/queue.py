"""The workers' side of the store: takes a job, saves its progress, and ends it or puts it back.

    queued ──claim──▶ running ──finish──▶ done
       ▲                 │ │
       └────requeue──────┘ └─────fail───▶ failed

Each change is given the head as its caller last saw it, and is made only if that is still the
stored one. It returns the new head, or None if another change came first.
"""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import replace

from tolka.errors import TolkaError
from tolka.store.jobs import record
from tolka.store.jobs.record import JOBS, Ending, Head, Part
from tolka.store.records import Parts, Records, StoreFull, chunked


class JobQueue:
    def __init__(self, records: Records, ttl: int) -> None:
        self.ttl = ttl  # seconds from a job's end until it expires
        self.changed = asyncio.Event()  # wakes this gateway's worker before its next poll
        self.unwanted: set[str] = set()  # ids of jobs to delete once the store answers again
        self._records = records

    async def unfinished(self) -> list[Head]:
        """Of all owners, oldest first. Only a job that has ended has an expiry."""
        return await record.unpack_heads(await self._records.table.select_by_expiry(None))

    async def head(self, id: str) -> Head | None:
        stored = await self._records.table.get(id)
        return None if stored is None else record.unpack_head(stored)

    async def part(self, id: str, name: Part) -> bytes:
        """Empty if there is none."""
        return b"".join(await self._records.table.read(id, name))

    async def source(self, head: Head) -> bytes:
        chunks = await self._records.table.read(head.id, "source")
        # A job of form 1 has no chunk for an empty file.
        if not chunks and head.size > len(await self.part(head.id, "request")):
            raise record.lost()
        return b"".join(chunks)

    async def claim(self, head: Head, worker: str, models: str) -> Head | None:
        return await self._write(replace(head, status="running", worker=worker, models=models))

    async def save(self, head: Head, done: int, total: int, segments: bytes) -> Head | None:
        new = replace(head, done=done, total=total, size=head.size + len(segments))
        return await self._write(
            new, appended={"segments": chunked(segments)} if segments else None
        )

    async def requeue(self, head: Head) -> Head | None:
        return await self._write(replace(head, status="queued", worker=""))

    async def finish(self, head: Head, ending: Ending) -> Head | None:
        """If the store cannot trade the reserve for the result at once, it takes two writes."""
        try:
            return await self._end(replace(head, status="done", **ending.fields), ending.parts)
        except StoreFull:
            if not (freed := await self._write(head, {"reserve": [], "segments": []})):
                return None
            return await self._end(replace(freed, status="done", **ending.fields), ending.parts)

    async def fail(self, head: Head, error: TolkaError) -> Head | None:
        message = error.message.encode(errors="replace").decode()  # it may quote the file
        new = replace(head, status="failed", error_code=error.code, error_message=message)
        return await self._end(new, {})

    async def delete_unwanted(self) -> None:
        """One that cannot be deleted is given up, and expires."""
        for id in list(self.unwanted):
            stored = await self._records.table.get(id)  # raises while the store is down
            self.unwanted.discard(id)
            if stored:
                await self._records.table.delete(stored)

    async def delete_expired(self) -> None:
        await self._records.delete_expired()

    async def _end(self, head: Head, parts: Mapping[Part, bytes]) -> Head | None:
        """`parts` replace all that the job had."""
        expires = time.time() + min(head.ttl or self.ttl, self.ttl)
        new = replace(head, size=sum(map(len, parts.values())), expires=expires)
        replaced: dict[str, list[bytes]] = {name: [] for name in JOBS.parts}
        replaced.update((name, chunked(content)) for name, content in parts.items())
        return await self._write(new, replaced)

    async def _write(
        self, head: Head, replaced: Parts | None = None, appended: Parts | None = None
    ) -> Head | None:
        written = await self._records.write(record.pack_head(head), replaced, appended)
        return None if written is None else replace(head, revision=written.revision)
