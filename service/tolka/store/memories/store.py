"""Creates, reads, corrects and deletes memories. Each belongs to one account."""

import asyncio
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from weakref import WeakValueDictionary

from cachetools import LRUCache

from tolka.errors import TolkaError
from tolka.memory.memory import Memory
from tolka.pipeline.compute import compute
from tolka.store.errors import MEMORIES
from tolka.store.memories.record import Head, Pair, pack_head, pack_parts, unpack_head, unpack_parts
from tolka.store.memories.table import Table

MAX_MEMORIES = 100  # for each owner
MAX_ENTRIES = 250_000
MAX_SIZE = 64 << 20  # bytes of a memory's parts, in which a corrected entry counts again
MAX_OWNER_SIZE = 4 * MAX_SIZE
_INDEXED_SIZE = 2 * MAX_SIZE  # of the memories that a gateway holds
_ENTRY_SIZE = 100  # what an entry weighs there besides its text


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
        self._locks = WeakValueDictionary[tuple[str, str], asyncio.Lock]()

    def of(self, owner: str, id: str) -> asyncio.Lock:
        return self._locks.setdefault((owner, id), asyncio.Lock())


class MemoryStore:
    """Every call reads the memory's head, so that every gateway sees a correction at once."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._indexed: LRUCache[str, _Indexed] = LRUCache(_INDEXED_SIZE, lambda each: each.weight)
        self._indexing = _Locks()
        self._writing = _Locks()  # saves retries; other gateways are met by the swap

    async def create(
        self, owner: str, name: str, source_lang: str, target_lang: str, pairs: Sequence[Pair]
    ) -> Head:
        entries = dict(pairs)
        parts = await compute(_ENTRY_SIZE * len(entries), pack_parts, entries.items())
        created = datetime.now(UTC).isoformat(timespec="microseconds")
        empty = Head(str(uuid.uuid4()), name, source_lang, target_lang, created)
        head = await self._grown(owner, empty, len(entries), parts)
        await self._table.create(owner, head.id, pack_head(head), parts)
        return head

    async def head(self, owner: str, id: str) -> Head:
        if (packed := await self._table.head(owner, id)) is None:
            raise _unknown(id)
        return unpack_head(packed)

    async def heads(self, owner: str) -> list[Head]:
        """Oldest first."""
        return sorted(map(unpack_head, await self._table.heads(owner)), key=lambda h: h.created)

    async def memory(self, owner: str, id: str) -> Memory:
        """Indexed for search, with every correction that was confirmed before this call."""
        return (await self._current(owner, id)).memory

    async def add(self, owner: str, id: str, pairs: Sequence[Pair]) -> Head:
        """Starts again if another gateway writes first, so that neither change is lost."""
        async with self._writing.of(owner, id):
            while True:
                indexed = await self._current(owner, id)
                old, known = indexed.head, indexed.memory.get
                changes = [pair for pair in dict(pairs).items() if known(pair[0]) != pair[1]]
                if not changes:
                    return old
                added, parts = sum(not known(source) for source, _ in changes), pack_parts(changes)
                new = await self._grown(owner, old, added, parts)
                heads = pack_head(old), pack_head(new)
                if await self._table.append(owner, id, *heads, old.parts, parts):
                    return new

    async def delete(self, owner: str, id: str) -> None:
        if not await self._table.delete(owner, id):
            raise _unknown(id)
        self._indexed.pop(id, None)

    async def _current(self, owner: str, id: str) -> _Indexed:
        head, indexed = await self.head(owner, id), self._indexed.get(id)
        if indexed and indexed.head == head:
            return indexed
        return await asyncio.shield(self._index(owner, id))  # others wait for the same work

    async def _index(self, owner: str, id: str) -> _Indexed:
        """Read the parts that are new to this gateway, or all if the store went back in time."""
        async with self._indexing.of(owner, id):
            head, known = await self.head(owner, id), self._indexed.get(id)
            if known and known.head == head:
                return known
            empty = _Indexed(Memory((), head.source_lang, head.target_lang), head.without_parts())
            for start in (known, empty) if known else (empty,):
                parts = await self._table.parts(owner, id, start.head.parts, head.parts)
                if start.head.with_parts(parts).checksum == head.checksum:
                    await asyncio.to_thread(start.memory.add, unpack_parts(parts))
                    indexed = self._indexed[id] = _Indexed(start.memory, head)
                    return indexed
            await self.head(owner, id)  # a 404 if it was deleted meanwhile
            raise MEMORIES.unavailable("this one is damaged. Delete it, and import it again")

    async def _grown(self, owner: str, old: Head, entries: int, parts: list[bytes]) -> Head:
        """The head after a write, unless that would pass a limit."""
        new = replace(old.with_parts(parts), entries=old.entries + entries)
        if new.entries > MAX_ENTRIES or new.size > MAX_SIZE:
            message = (
                f"A memory may hold {MAX_ENTRIES:,} entries and {MAX_SIZE >> 20} MB, corrected "
                "entries included. Split it, or export it and import it again."
            )
            raise TolkaError(message, "memory_too_large", 413)
        others = [head.size for head in await self.heads(owner) if head.id != new.id]
        if len(others) >= MAX_MEMORIES or sum(others) + new.size > MAX_OWNER_SIZE:
            message = f"A key may store {MAX_MEMORIES} memories and {MAX_OWNER_SIZE >> 20} MB."
            raise TolkaError(f"{message} Delete one.", "too_many_memories", 413)
        return new


def _unknown(id: str) -> TolkaError:
    message = f"This key has no memory {id!r:.70}. GET /memories lists those it has."
    return TolkaError(message, "unknown_memory", 404)
