"""Creates, reads and deletes jobs. Each belongs to one account."""

import asyncio
import hashlib
import hmac
import secrets
import time
import uuid
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import replace

import orjson

from tolka.errors import TolkaError
from tolka.pipeline.compute import compute
from tolka.results import TranslatedFile, TranslationWarning
from tolka.settings.jobs import JobSettings
from tolka.store.jobs import record
from tolka.store.jobs.queue import JobQueue
from tolka.store.jobs.record import RESULT_PARTS, Head, JobRequest, Part
from tolka.store.records import Records, chunked

_LONGEST_FILENAME = 255
_FULL_SECONDS = 60


class JobStore:
    """What routes need. Workers use `queue`."""

    def __init__(self, records: Records, settings: JobSettings) -> None:
        self.queue = JobQueue(records, settings.job_ttl)
        self._records = records
        self._settings = settings
        self._creating = asyncio.Lock()  # or uploads that arrive together would all find room

    async def create(
        self,
        owner: str,
        filename: str,
        content: bytes,
        request: JobRequest,
        models: str,
        charge: AbstractAsyncContextManager[object],
        characters: int,
        ttl: int | None = None,
        id: str | None = None,
    ) -> Head:
        """Returns once the job is stored. If there is room, it is written within `charge`.

        A job with a `ttl` of its own stands for a request whose client waits, and keeps its file.
        With an `id` from `idempotent_id`, a job that is there already is returned.
        """
        parts = {
            "request": chunked(record.pack_request(request)),
            "source": chunked(content),
            "reserve": record.reserve_for(len(content), characters, request.options),
        }
        head = Head(
            id=id or str(uuid.uuid4()),
            owner=owner,
            token=secrets.token_hex(),
            filename=filename[-_LONGEST_FILENAME:],
            source_lang=request.options.source_lang,
            target_lang=request.options.target_lang,
            models=models,
            created=time.time(),
            size=sum(len(chunk) for part in parts.values() for chunk in part),
            ttl=ttl,
        )
        await self._records.table.check_safe(durable=ttl is None)
        async with self._creating:
            self._check_room(head, await self.heads())
            async with charge:
                try:
                    written = await self._records.write(record.pack_head(head), parts)
                except TolkaError:  # a write that timed out may yet have been made
                    if id is None:  # or else the client's retry will find it
                        self.queue.unwanted.add(head.id)
                    raise
        self.queue.changed.set()
        return replace(head, revision=1) if written else await self.head(owner, head.id)

    async def find(self, id: str) -> Head | None:
        """An expired job is deleted, to free its id."""
        stored = await self._records.table.get(id)
        if stored and stored.has_expired:
            await self._records.table.delete(stored)
            return None
        return None if stored is None else record.unpack_head(stored)

    async def head(self, owner: str | None, id: str) -> Head:
        if (stored := await self._records.get(owner, id)) is None:
            raise _unknown(id)
        return record.unpack_head(stored)

    async def verified(self, head: Head) -> Head:
        """A job that is done has failed if the store has lost its result."""
        if head.status != "done":
            return head
        missing = set(RESULT_PARTS) - await self._records.table.part_names(head.id)
        return (await self._read_result(head))[0] if missing else head

    async def head_by_token(self, id: str, token: str) -> Head:
        """For a caller who has the job's token, whatever its account."""
        head = await self.head(None, id)
        if not hmac.compare_digest(head.token.encode(), token.encode(errors="replace")):
            raise _unknown(id)
        return head

    async def heads(self, owner: str | None = None) -> list[Head]:
        """Of one owner, or of all. Oldest first."""
        return await record.unpack_heads(await self._records.select(owner))

    async def warnings(self, head: Head) -> tuple[TranslationWarning, ...]:
        """Empty until the job is done."""
        if head.warning_count:
            packed = await self.queue.part(head.id, "warnings")
            with suppress(ValueError):  # cut short: the job has just been deleted
                return await compute(len(packed), record.unpack_warnings, packed)
        return ()

    async def result(self, head: Head) -> TranslatedFile:
        """A 409 unless the job is done."""
        head, parts = await self._read_result(head) if head.status == "done" else (head, {})
        if head.status == "failed":
            raise TolkaError(f"The job failed. {head.error_message}", "job_failed", 409)
        if head.status != "done":
            message = f"The job is {head.status}. Ask again when its status is done."
            raise TolkaError(message, "job_not_done", 409)
        size = len(parts["warnings"]) + len(parts["sentences"])
        return await compute(size, record.unpack_file, head, parts)

    async def delete(self, head: Head) -> None:
        """A worker that has the job stops at its next write."""
        if not await self._records.table.delete(record.pack_head(head)):
            raise _unknown(head.id)
        self.queue.changed.set()

    async def discard(self, head: Head) -> None:
        """Like `delete`, where no client could be told of a failure and try again."""
        try:
            await self.delete(head)
        except TolkaError:
            self.queue.unwanted.add(head.id)

    async def _read_result(self, head: Head) -> tuple[Head, dict[Part, bytes]]:
        parts = {name: await self.queue.part(head.id, name) for name in RESULT_PARTS}
        if sum(map(len, parts.values())) != head.size:
            blank = replace(head, warning_count=0, confidence=None)
            failed = await self.queue.fail(blank, record.lost())
            head = failed or await self.head(None, head.id)  # a 404 if it was deleted meanwhile
        return head, parts

    def _check_room(self, new: Head, others: list[Head]) -> None:
        def exceed(heads: list[Head], count: int, size: int) -> bool:
            return len(heads) >= count or new.size + sum(head.size for head in heads) > size

        settings = self._settings
        count, size = settings.max_jobs_per_key, settings.max_stored_job_bytes_per_key
        if exceed([head for head in others if head.owner == new.owner], count, size):
            message = f"A key may have {count:,} jobs, with {size:,} bytes in all."
            raise TolkaError(f"{message} Delete one that has ended.", "too_many_jobs", 413)
        if exceed(others, settings.max_jobs, settings.max_stored_job_bytes):
            message = "The service has no room for more jobs. Send this one again later."
            raise TolkaError(message, "jobs_full", 503, _FULL_SECONDS)


def idempotent_id(key: str, owner: str, content: bytes, *fields: object) -> str:
    """From the whole request, so that a key that was guessed or reused gives no one's file away."""
    digest = hashlib.sha256(orjson.dumps([key, owner, *fields], option=orjson.OPT_SORT_KEYS))
    digest.update(content)
    return str(uuid.UUID(bytes=digest.digest()[:16], version=4))


def _unknown(id: str) -> TolkaError:
    message = f"This key has no job {id!r:.70}. It may have expired, or have been deleted."
    return TolkaError(message, "unknown_job", 404)
