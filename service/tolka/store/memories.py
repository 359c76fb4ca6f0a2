"""Stored translation memories.

Each chunk of a memory's entries is a JSON list of `[source, target]`. Chunks are only ever
appended, and a later entry corrects an earlier one. So a gateway reads only those that are new.
"""

import asyncio
import time
import uuid
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import reduce
from weakref import WeakValueDictionary

import orjson
from cachetools import LRUCache

from tolka.errors import TolkaError
from tolka.memory.memory import Memory
from tolka.pipeline.compute import compute
from tolka.store.memory_transfers import TransferStore
from tolka.store.records import Kind, Record, Records

MEMORIES = Kind(
    name="memories",
    singular="memory",
    version=1,
    parts=("entries",),
    unavailable_code="memories_unavailable",
    unsafe_code="memories_unsafe",
    too_new_code="memory_too_new",
)
MAX_MEMORIES = 100  # for each owner, and as many temporary ones
MAX_ENTRIES = 250_000
MAX_SIZE = 64 << 20  # bytes of a memory's chunks, in which a corrected entry counts again
MAX_OWNER_SIZE = 4 * MAX_SIZE
TEMPORARY_SECONDS = 24 * 3600  # from its last use
_RENEWAL_SECONDS = 600  # between the writes that put off its expiry
_INDEXED_SIZE = 2 * MAX_SIZE  # of the memories that a gateway holds
_ENTRY_SIZE = 100  # what an entry weighs there besides its text
_CHUNK_CHARACTERS = 100_000

Pair = tuple[str, str]


@dataclass(frozen=True)
class Head:
    id: str
    name: str
    source_lang: str
    target_lang: str
    created: str  # ISO 8601, with microseconds and in UTC, so that it sorts as text
    entries: int = 0  # different sources
    parts: int = 0  # chunks
    size: int = 0  # bytes of all the chunks
    checksum: int = 0  # their CRC-32

    def with_chunks(self, chunks: Sequence[bytes]) -> "Head":
        checksum = reduce(lambda so_far, chunk: zlib.crc32(chunk, so_far), chunks, self.checksum)
        size = self.size + sum(map(len, chunks))
        return replace(self, parts=self.parts + len(chunks), size=size, checksum=checksum)

    def without_chunks(self) -> "Head":
        return Head(self.id, self.name, self.source_lang, self.target_lang, self.created)


@dataclass(frozen=True)
class _Indexed:
    memory: Memory
    head: Head  # how far it has been read

    @property
    def weight(self) -> int:
        return self.head.size + _ENTRY_SIZE * (self.head.entries + 100)


class _Locks:
    """A lock for each memory, which exists only while it is in use."""

    def __init__(self) -> None:
        self._locks = WeakValueDictionary[str, asyncio.Lock]()

    def of(self, id: str) -> asyncio.Lock:
        return self._locks.setdefault(id, asyncio.Lock())


class MemoryStore:
    """Every call reads the memory's head, so that every gateway sees a correction at once."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self.transfers = TransferStore(MEMORIES, records)
        self._indexed: LRUCache[str, _Indexed] = LRUCache(_INDEXED_SIZE, lambda each: each.weight)
        self._indexing = _Locks()
        self._writing = _Locks()  # saves retries; other gateways are met by the swap

    async def create(
        self,
        owner: str,
        name: str,
        source_lang: str,
        target_lang: str,
        pairs: Sequence[Pair],
        temporary: bool = False,
    ) -> Head:
        """A temporary memory is a client's copy of its own files. It is unlisted, and expires."""
        entries = dict(pairs)
        chunks = await compute(_ENTRY_SIZE * len(entries), _pack_chunks, entries.items())
        created = datetime.now(UTC).isoformat(timespec="microseconds")
        empty = Head(str(uuid.uuid4()), name, source_lang, target_lang, created)
        expires = time.time() + TEMPORARY_SECONDS if temporary else None
        record = Record(empty.id, owner, MEMORIES.pack(vars(empty)), expires=expires)
        record = await self._grown(owner, record, len(entries), chunks)
        await self._records.write(record, {"entries": chunks})
        return _head(record)

    async def head(self, owner: str, id: str) -> Head:
        return _head(await self._record(owner, id))

    async def heads(self, owner: str) -> list[Head]:
        """Oldest first, and without the temporary ones."""
        kept = (each for each in await self._records.select(owner) if each.expires is None)
        return sorted(map(_head, kept), key=lambda head: head.created)

    async def memory(self, owner: str, id: str) -> Memory:
        """Indexed for search, with every correction that was confirmed before this call."""
        record = await self._record(owner, id)
        if record.expires and record.expires < time.time() + TEMPORARY_SECONDS - _RENEWAL_SECONDS:
            with suppress(TolkaError):  # the next use tries again
                await self._records.write(record._replace(expires=time.time() + TEMPORARY_SECONDS))
        return await self._memory(owner, record)

    async def add(self, owner: str, id: str, pairs: Sequence[Pair]) -> Head:
        """Starts again if another gateway writes first, so that neither change is lost."""
        async with self._writing.of(id):
            while True:
                old = await self._record(owner, id)
                known = (await self._memory(owner, old)).get
                changes = [pair for pair in dict(pairs).items() if known(pair[0]) != pair[1]]
                if not changes:
                    return _head(old)
                added, chunks = sum(not known(each) for each, _ in changes), _pack_chunks(changes)
                new = await self._grown(owner, old, added, chunks)
                if await self._records.write(new, appended={"entries": chunks}):
                    return _head(new)

    async def delete(self, owner: str, id: str) -> None:
        if not await self._records.table.delete(await self._record(owner, id)):
            raise _unknown(id)
        self._indexed.pop(id, None)

    async def delete_expired(self) -> None:
        await self._records.delete_expired()

    async def _record(self, owner: str, id: str) -> Record:
        if (record := await self._records.get(owner, id)) is None:
            raise _unknown(id)
        return record

    async def _memory(self, owner: str, record: Record) -> Memory:
        """As of this record, or later."""
        if (indexed := self._indexed.get(record.id)) and indexed.head == _head(record):
            return indexed.memory
        return await asyncio.shield(self._index(owner, record.id))  # others wait for the same work

    async def _index(self, owner: str, id: str) -> Memory:
        """Read the chunks that are new to this gateway, or all if the store went back in time."""
        async with self._indexing.of(id):
            head, known = await self.head(owner, id), self._indexed.get(id)
            if known and known.head == head:
                return known.memory
            empty = _Indexed(Memory((), head.source_lang, head.target_lang), head.without_chunks())
            for start in (known, empty) if known else (empty,):
                chunks = await self._records.table.read(id, "entries", start.head.parts)
                del chunks[max(head.parts - start.head.parts, 0) :]  # appended meanwhile
                if start.head.with_chunks(chunks).checksum == head.checksum:
                    pairs = (pair for chunk in chunks for pair in orjson.loads(chunk))
                    await asyncio.to_thread(start.memory.add, pairs)
                    self._indexed[id] = _Indexed(start.memory, head)
                    return start.memory
            await self.head(owner, id)  # a 404 if it was deleted meanwhile
            raise MEMORIES.unavailable("this one is damaged. Delete it, and import it again")

    async def _grown(self, owner: str, old: Record, entries: int, chunks: list[bytes]) -> Record:
        """The record after a write, unless that would pass a limit or could be lost."""
        head, is_kept = _head(old), old.expires is None
        new = replace(head.with_chunks(chunks), entries=head.entries + entries)
        if new.entries > MAX_ENTRIES or new.size > MAX_SIZE:
            message = (
                f"A memory may hold {MAX_ENTRIES:,} entries and {MAX_SIZE >> 20} MB, corrected "
                "entries included. Split it, or export it and import it again."
            )
            raise TolkaError(message, "memory_too_large", 413)
        others = [
            _head(each).size
            for each in await self._records.select(owner)
            if each.id != old.id and (each.expires is None) == is_kept
        ]
        if len(others) >= MAX_MEMORIES or sum(others) + new.size > MAX_OWNER_SIZE:
            what, cure = ("", "Delete one.") if is_kept else (" temporary", "Each lasts a day.")
            message = (
                f"A key may store {MAX_MEMORIES}{what} memories and {MAX_OWNER_SIZE >> 20} MB."
            )
            raise TolkaError(f"{message} {cure}", "too_many_memories", 413)
        await self._records.table.check_safe(durable=is_kept)
        return old._replace(head=MEMORIES.pack(vars(new)))


def _head(record: Record) -> Head:
    return Head(**MEMORIES.unpack(record.head))


def _pack_chunks(pairs: Iterable[Pair]) -> list[bytes]:
    chunks: list[list[Pair]] = []
    room = 0
    for pair in pairs:
        if room <= 0:
            chunks.append([])
            room = _CHUNK_CHARACTERS
        chunks[-1].append(pair)
        room -= sum(map(len, pair))
    return [orjson.dumps(chunk) for chunk in chunks]


def _unknown(id: str) -> TolkaError:
    message = f"This key has no memory {id!r:.70}. GET /memories lists those it has."
    return TolkaError(message, "unknown_memory", 404)
