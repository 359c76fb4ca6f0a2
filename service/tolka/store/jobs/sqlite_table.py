"""Jobs in an SQLite file."""

from pathlib import Path

from tolka.store.errors import JOBS
from tolka.store.jobs.record import Part, Parts
from tolka.store.sqlite_file import NodeCount, SqliteFile, Statement

# secure_delete overwrites what is deleted, which would otherwise stay in the file's free pages.
# EXTRA also syncs the removal of the journal, without which a power cut could undo a commit.
_SCHEMA = """
PRAGMA secure_delete = ON;
PRAGMA synchronous = EXTRA;
CREATE TABLE IF NOT EXISTS heads (
    id TEXT PRIMARY KEY, owner TEXT NOT NULL, finished INTEGER NOT NULL, head BLOB NOT NULL
);
CREATE INDEX IF NOT EXISTS heads_by_finished ON heads (finished);
CREATE TABLE IF NOT EXISTS parts (id TEXT NOT NULL, name TEXT NOT NULL, bytes BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS parts_by_id ON parts (id, name)
"""
_ROW_BYTES = 1 << 20  # SQLite holds two copies of a row while it writes it
_SWAP = "UPDATE heads SET head = ?, finished = ? WHERE id = ? AND head = ?"
_DELETE_PARTS = "DELETE FROM parts WHERE id = ?"


class SqliteTable:
    """A part is all the rows that have its name, in order."""

    def __init__(self, folder: Path, node_count: NodeCount) -> None:
        self._file = SqliteFile(folder, JOBS, _SCHEMA, node_count)

    async def head(self, id: str) -> bytes | None:
        return next(iter(await self._select("head FROM heads WHERE id = ?", id)), None)

    async def heads(self, owner: str | None = None) -> list[bytes]:
        if owner is None:
            return await self._select("head FROM heads")
        return await self._select("head FROM heads WHERE owner = ?", owner)

    async def unfinished_heads(self) -> list[bytes]:
        return await self._select("head FROM heads WHERE finished = 0")

    async def part(self, id: str, name: Part) -> bytes:
        select = "bytes FROM parts WHERE id = ? AND name = ? ORDER BY rowid"
        return b"".join(await self._select(select, id, name))

    async def create(self, id: str, owner: str, head: bytes, parts: Parts) -> None:
        insert = "INSERT INTO heads VALUES (?, ?, 0, ?)", id, owner, head
        await self._file.write(insert, *_inserts(id, parts))

    async def update(self, id: str, old_head: bytes, head: bytes, segments: bytes) -> bool:
        swap = _SWAP, head, 0, id, old_head
        return await self._file.change(swap, *_inserts(id, {"segments": segments}))

    async def finish(self, id: str, old_head: bytes, head: bytes, parts: Parts) -> bool:
        swap = _SWAP, head, 1, id, old_head
        return await self._file.change(swap, (_DELETE_PARTS, id), *_inserts(id, parts))

    async def delete(self, id: str) -> bool:
        return await self._file.change(("DELETE FROM heads WHERE id = ?", id), (_DELETE_PARTS, id))

    async def _select(self, query: str, *values: str) -> list[bytes]:
        return [value for (value,) in await self._file.query(f"SELECT {query}", *values)]


def _inserts(id: str, parts: Parts) -> list[Statement]:
    insert = "INSERT INTO parts VALUES (?, ?, ?)"
    return [
        (insert, id, name, memoryview(content)[start : start + _ROW_BYTES])
        for name, content in parts.items()
        for start in range(0, len(content), _ROW_BYTES)
    ]
