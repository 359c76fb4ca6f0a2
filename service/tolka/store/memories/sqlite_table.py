"""Memories in an SQLite file."""

from collections.abc import Sequence
from pathlib import Path

from tolka.store.errors import MEMORIES
from tolka.store.sqlite_file import NodeCount, SqliteFile, Statement

_SCHEMA = """
CREATE TABLE IF NOT EXISTS heads (
    owner TEXT NOT NULL, id TEXT NOT NULL, head BLOB NOT NULL, PRIMARY KEY (owner, id)
);
CREATE TABLE IF NOT EXISTS parts (
    owner TEXT NOT NULL, id TEXT NOT NULL, number INTEGER NOT NULL, part BLOB NOT NULL,
    PRIMARY KEY (owner, id, number)
)
"""
_OF_ONE = "WHERE owner = ? AND id = ?"


class SqliteTable:
    def __init__(self, folder: Path, node_count: NodeCount) -> None:
        self._file = SqliteFile(folder, MEMORIES, _SCHEMA, node_count)

    async def head(self, owner: str, id: str) -> bytes | None:
        rows = await self._file.query(f"SELECT head FROM heads {_OF_ONE}", owner, id)
        return rows[0][0] if rows else None

    async def heads(self, owner: str) -> list[bytes]:
        rows = await self._file.query("SELECT head FROM heads WHERE owner = ?", owner)
        return [head for (head,) in rows]

    async def parts(self, owner: str, id: str, start: int, stop: int) -> list[bytes]:
        select = f"SELECT part FROM parts {_OF_ONE} AND number >= ? AND number < ? ORDER BY number"
        return [part for (part,) in await self._file.query(select, owner, id, start, stop)]

    async def create(self, owner: str, id: str, head: bytes, parts: Sequence[bytes]) -> None:
        insert = "INSERT INTO heads VALUES (?, ?, ?)", owner, id, head
        await self._file.write(insert, *_inserts(owner, id, 0, parts))

    async def append(
        self, owner: str, id: str, old_head: bytes, head: bytes, start: int, parts: Sequence[bytes]
    ) -> bool:
        update = f"UPDATE heads SET head = ? {_OF_ONE} AND head = ?", head, owner, id, old_head
        return await self._file.write(update, *_inserts(owner, id, start, parts))

    async def delete(self, owner: str, id: str) -> bool:
        head, parts = ((f"DELETE FROM {name} {_OF_ONE}", owner, id) for name in ("heads", "parts"))
        return await self._file.change(head, parts)


def _inserts(owner: str, id: str, start: int, parts: Sequence[bytes]) -> list[Statement]:
    insert = "INSERT INTO parts VALUES (?, ?, ?, ?)"
    return [(insert, owner, id, number, part) for number, part in enumerate(parts, start)]
