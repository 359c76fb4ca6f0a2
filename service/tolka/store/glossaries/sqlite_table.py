"""Glossaries in an SQLite file, which the gateways of one node share."""

import asyncio
import sqlite3
from collections.abc import Awaitable, Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from tolka.errors import TolkaError
from tolka.store.glossaries.record import Record
from tolka.store.glossaries.table import unavailable

FILE_NAME = "glossaries.sqlite3"

_SCHEMA = """
CREATE TABLE IF NOT EXISTS glossaries (
    owner TEXT NOT NULL, id TEXT NOT NULL, head BLOB NOT NULL, body BLOB NOT NULL,
    PRIMARY KEY (owner, id)
)
"""
_LOCK_SECONDS = 30


class SqliteTable:
    """The first write makes the file, so a service that stores nothing needs no folder."""

    def __init__(self, folder: Path, node_count: Callable[[], Awaitable[int]]) -> None:
        self._path = folder.expanduser() / FILE_NAME
        self._node_count = node_count

    async def get(self, owner: str, id: str) -> Record | None:
        rows = await self._run(
            "SELECT head, body FROM glossaries WHERE owner = ? AND id = ?", owner, id
        )
        return Record(*rows[0]) if rows else None

    async def head(self, owner: str, id: str) -> bytes | None:
        rows = await self._run("SELECT head FROM glossaries WHERE owner = ? AND id = ?", owner, id)
        return rows[0][0] if rows else None

    async def heads(self, owner: str) -> list[bytes]:
        rows = await self._run("SELECT head FROM glossaries WHERE owner = ?", owner)
        return [head for (head,) in rows]

    async def swap(self, owner: str, id: str, old_head: bytes | None, new: Record) -> bool:
        if await self._node_count() > 1:
            message = (
                "This service runs on several nodes, which can share glossaries only through "
                "Redis. Start it with --redis-url."
            )
            raise TolkaError(message, "glossaries_unsafe")
        if old_head is None:
            insert = "INSERT OR IGNORE INTO glossaries VALUES (?, ?, ?, ?)"
            return bool(await self._run(insert, owner, id, *new, make_file=True))
        update = "UPDATE glossaries SET head = ?, body = ? WHERE owner = ? AND id = ? AND head = ?"
        return bool(await self._run(update, *new, owner, id, old_head))

    async def delete(self, owner: str, id: str) -> bool:
        return bool(await self._run("DELETE FROM glossaries WHERE owner = ? AND id = ?", owner, id))

    async def _run(self, sql: str, *values: str | bytes, make_file: bool = False) -> list[Any]:
        """A query's rows, or one item for each row that was changed."""

        def execute() -> list[Any]:
            if make_file:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._path.touch(mode=0o600)
            elif not self._path.exists():
                return []
            # Each statement is a transaction, and is on the disk when it returns.
            with closing(sqlite3.connect(self._path, _LOCK_SECONDS, isolation_level=None)) as db:
                db.execute(_SCHEMA)
                return db.execute(sql, values).fetchall() or [None] * db.total_changes

        try:
            return await asyncio.to_thread(execute)
        except (sqlite3.Error, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error  # without the path
            raise unavailable(f'{FILE_NAME} in --data-dir gave "{cause}"') from None
