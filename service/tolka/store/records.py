"""What users store is records: a small head, and named parts that are read only when needed.

A part is a list of chunks of bytes, so that no call to the store takes long. `sqlite_table.py`
and `redis_table.py` each implement `Table` once, for every kind of record.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import orjson

from tolka.errors import TolkaError

# With its header a chunk must fit in 256 KB, or Redis allocates 320 KB for it.
CHUNK_BYTES = (256 << 10) - 64

Parts = Mapping[str, Sequence[bytes]]


class StoreFull(TolkaError):
    """The write was not made, for lack of room."""


@dataclass(frozen=True)
class Kind:
    name: str
    singular: str
    version: int  # of the head and the parts; every earlier one is read too
    parts: tuple[str, ...]
    unavailable_code: str
    unsafe_code: str
    too_new_code: str
    reserve: str | None = None  # a part that only keeps room, for the write that empties it

    def spends_reserve(self, replaced: Parts) -> bool:
        return any(name == self.reserve and not part for name, part in replaced.items())

    def unavailable(self, cause: str, is_full: bool = False) -> TolkaError:
        message = f"{self.name.title()} cannot be read or stored just now: {cause}."
        return (StoreFull if is_full else TolkaError)(message, self.unavailable_code, 503)

    def too_new(self, version: int, known: int) -> TolkaError:
        message = (
            f"A {self.singular} is stored in form {version}, and this Tolka reads form {known}."
        )
        return TolkaError(f"{message} Upgrade it.", self.too_new_code, 503)

    def pack(self, fields: Mapping[str, Any]) -> bytes:
        return orjson.dumps({"version": self.version, **fields})

    def unpack(self, head: bytes) -> dict[str, Any]:
        fields: dict[str, Any] = orjson.loads(head)
        if (version := fields.pop("version")) > self.version:
            raise self.too_new(version, self.version)
        return fields


class Record(NamedTuple):
    id: str
    owner: str
    head: bytes  # JSON
    revision: int = 0  # 0 until it is stored, and one more after each write
    expires: float | None = None  # seconds since 1970

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires <= time.time()


class Table(Protocol):
    """The records of one kind. Each write is atomic, and a failure is a `TolkaError`.

    A full store still deletes, and still takes a write that adds no chunks.
    """

    async def get(self, id: str) -> Record | None: ...

    async def select(self, owner: str | None = None) -> list[Record]:
        """Of one owner, or of all."""

    async def select_by_expiry(self, before: float | None) -> list[Record]:
        """Those that expire before this time. For None, those that have no expiry."""

    async def read(self, id: str, part: str, start: int = 0) -> list[bytes]:
        """The chunks from number `start` on. A write or a deletion meanwhile may cut them short."""

    async def part_names(self, id: str) -> set[str]: ...

    async def swap(self, record: Record, replaced: Parts, appended: Parts) -> bool:
        """Compare and swap: write only if the stored revision is one less than the record's."""

    async def delete(self, record: Record) -> bool:
        """Whether it was there."""

    async def check_safe(self, durable: bool) -> None:
        """Raises if a new write could be lost. Unless `durable`, a crash of the store may."""

    async def migrate(self, owner: str | None) -> None:
        """Move the records that are still in the layout of `migration.py`."""


class Records:
    """Adds owners and expiry to a table. `aliases` gives the other ids that an owner has had."""

    def __init__(self, table: Table, aliases: Mapping[str, Sequence[str]] | None = None) -> None:
        self.table = table
        self._aliases = aliases or {}

    async def get(self, owner: str | None, id: str) -> Record | None:
        """For the owner None, whoever's it is."""
        record = await self.table.get(id)
        if record is None:
            for each in self._ids(owner):
                await self.table.migrate(each)
            record = await self.table.get(id)  # another gateway may just have moved it
        if record is None or record.has_expired:
            return None
        return record if owner is None or record.owner in self._ids(owner) else None

    async def select(self, owner: str | None) -> list[Record]:
        found = []
        for each in self._ids(owner):
            await self.table.migrate(each)
            found += await self.table.select(each)
        return [record for record in found if not record.has_expired]

    async def write(
        self, record: Record, replaced: Parts | None = None, appended: Parts | None = None
    ) -> Record | None:
        """`record` has the revision that was read. None if another write came first."""
        new = record._replace(revision=record.revision + 1)
        return new if await self.table.swap(new, replaced or {}, appended or {}) else None

    async def delete_expired(self) -> None:
        await self.table.migrate(None)
        for record in await self.table.select_by_expiry(time.time()):
            await self.table.delete(record)

    def _ids(self, owner: str | None) -> Sequence[str | None]:
        return [None] if owner is None else [owner, *self._aliases.get(owner, ())]


def chunked(content: bytes) -> list[bytes]:
    """At least one chunk, so that an empty part differs from a lost one."""
    return [content[at : at + CHUNK_BYTES] for at in range(0, len(content) or 1, CHUNK_BYTES)]
