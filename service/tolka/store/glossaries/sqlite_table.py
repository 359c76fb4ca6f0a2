"""Glossaries in an SQLite file."""

from pathlib import Path

from tolka.store.errors import GLOSSARIES
from tolka.store.glossaries.record import Record
from tolka.store.sqlite_file import NodeCount, SqliteFile

_SCHEMA = """
CREATE TABLE IF NOT EXISTS glossaries (
    owner TEXT NOT NULL, id TEXT NOT NULL, head BLOB NOT NULL, body BLOB NOT NULL,
    PRIMARY KEY (owner, id)
)
"""
_ONE = "FROM glossaries WHERE owner = ? AND id = ?"


class SqliteTable:
    def __init__(self, folder: Path, node_count: NodeCount) -> None:
        self._file = SqliteFile(folder, GLOSSARIES, _SCHEMA, node_count)

    async def get(self, owner: str, id: str) -> Record | None:
        rows = await self._file.query(f"SELECT head, body {_ONE}", owner, id)
        return Record(*rows[0]) if rows else None

    async def head(self, owner: str, id: str) -> bytes | None:
        rows = await self._file.query(f"SELECT head {_ONE}", owner, id)
        return rows[0][0] if rows else None

    async def heads(self, owner: str) -> list[bytes]:
        rows = await self._file.query("SELECT head FROM glossaries WHERE owner = ?", owner)
        return [head for (head,) in rows]

    async def swap(self, owner: str, id: str, old_head: bytes | None, new: Record) -> bool:
        if old_head is None:
            insert = "INSERT OR IGNORE INTO glossaries VALUES (?, ?, ?, ?)"
            return await self._file.write((insert, owner, id, *new))
        update = "UPDATE glossaries SET head = ?, body = ? WHERE owner = ? AND id = ? AND head = ?"
        return await self._file.write((update, *new, owner, id, old_head))

    async def delete(self, owner: str, id: str) -> bool:
        return await self._file.change((f"DELETE {_ONE}", owner, id))
