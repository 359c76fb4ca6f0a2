"""The records of one kind in an SQLite file, which the gateways of one node share."""

import asyncio
import errno
import shutil
import sqlite3
import threading
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, TypeVar

from tolka.errors import TolkaError
from tolka.store.migration import move_in_sqlite
from tolka.store.records import CHUNK_BYTES, Kind, Parts, Record

NodeCount = Callable[[], Awaitable[int]]
_Work = Callable[[sqlite3.Connection], bool]
T = TypeVar("T")

_VERSION = 1  # of the layout, as `user_version`
# Deleting a row copies it to the journal, which takes room. So a write only sets a chunk's `id`
# to NULL, and its bytes, in `contents`, are purged afterwards in steps that fit on the disk.
_SCHEMA = (
    """CREATE TABLE records (
        id TEXT PRIMARY KEY, owner TEXT NOT NULL, head BLOB NOT NULL,
        revision INTEGER NOT NULL, expires REAL
    )""",
    "CREATE INDEX records_by_owner ON records (owner)",
    "CREATE INDEX records_by_expiry ON records (expires)",
    "CREATE TABLE chunks (key INTEGER PRIMARY KEY, id TEXT, part TEXT NOT NULL)",
    "CREATE INDEX chunks_by_part ON chunks (id, part)",
    "CREATE TABLE contents (key INTEGER PRIMARY KEY, bytes BLOB NOT NULL)",
    f"PRAGMA user_version = {_VERSION}",
)
_OWN_TABLES = {"records", "chunks", "contents"}
# secure_delete overwrites what is deleted. EXTRA also syncs the removal of the journal, without
# which a power cut could undo a commit.
_PRAGMAS = "PRAGMA secure_delete = ON; PRAGMA synchronous = EXTRA"
_LOCK_SECONDS = 30
_STEPS_PER_FREE_ROOM = 8  # a step of a purge or a migration also needs room for its journal
_SPARE_BYTES = 4 * CHUNK_BYTES  # enough for the journal of a step that purges one chunk


class SqliteTable:
    """The first write makes the file, so a service that stores nothing needs no folder."""

    def __init__(self, kind: Kind, folder: Path, node_count: NodeCount) -> None:
        self._kind = kind
        self._path = folder.expanduser() / f"{kind.name}.sqlite3"
        self._spare = self._path.with_name("spare-room")
        self._node_count = node_count
        self._writing = threading.Lock()

    async def get(self, id: str) -> Record | None:
        return next(iter(await self._records("id = ?", id)), None)

    async def select(self, owner: str | None = None) -> list[Record]:
        return await (self._records("1") if owner is None else self._records("owner = ?", owner))

    async def select_by_expiry(self, before: float | None) -> list[Record]:
        return await self._records("expires IS ?" if before is None else "expires <= ?", before)

    async def read(self, id: str, part: str, start: int = 0) -> list[bytes]:
        keys = "SELECT key FROM chunks WHERE id = ? AND part = ? ORDER BY key LIMIT -1 OFFSET ?"
        query = f"SELECT bytes FROM contents WHERE key IN ({keys}) ORDER BY key"
        return [chunk for (chunk,) in await self._query(query, id, part, start)]

    async def part_names(self, id: str) -> set[str]:
        query = "SELECT DISTINCT part FROM chunks WHERE id = ?"
        return {name for (name,) in await self._query(query, id)}

    async def swap(self, record: Record, replaced: Parts, appended: Parts) -> bool:
        def clear(db: sqlite3.Connection, parts: Iterable[str | None]) -> bool:
            stored = db.execute("SELECT revision FROM records WHERE id = ?", [record.id]).fetchone()
            if (stored[0] if stored else 0) != record.revision - 1:
                return False
            unlink = "UPDATE chunks SET id = NULL WHERE id = ? AND part = ?"
            db.executemany(unlink, [(record.id, part) for part in parts])
            return True

        def write(db: sqlite3.Connection) -> bool:
            if grows:
                self._fill_spare()
            if is_current := clear(db, replaced):
                _insert_head(db, record)
                for part, chunks in (*replaced.items(), *appended.items()):
                    _append(db, record.id, part, chunks)
            return is_current

        def change(db: sqlite3.Connection) -> bool:
            try:
                return self._change(db, write, may_use_spare=not grows)
            except (sqlite3.Error, OSError) as error:
                if not (_is_full(error) and self._kind.spends_reserve(replaced)):
                    raise
            _hold_lock(db)
            self._change(db, lambda db: clear(db, [self._kind.reserve]))
            return self._change(db, write, may_use_spare=not grows)

        is_new = record.revision == 1
        grows = is_new or any(replaced.values()) or any(appended.values())
        return bool(await self._run(change, make_file=is_new, lock=self._writing))

    async def delete(self, record: Record) -> bool:
        def delete(db: sqlite3.Connection) -> bool:
            db.execute("UPDATE chunks SET id = NULL WHERE id = ?", [record.id])
            return db.execute("DELETE FROM records WHERE id = ?", [record.id]).rowcount > 0

        return bool(await self._run(lambda db: self._change(db, delete), lock=self._writing))

    async def check_safe(self, durable: bool) -> None:
        if await self._node_count() > 1:
            message = (
                f"This service runs on several nodes, which can share {self._kind.name} only "
                "through Redis. Start it with --redis-url."
            )
            raise TolkaError(message, self._kind.unsafe_code)

    async def migrate(self, owner: str | None) -> None:
        """Every connection does that. This only ends a purge that a kill cut short."""
        if owner is None and await self._query("SELECT 1 FROM chunks WHERE id IS NULL LIMIT 1"):
            await self._run(lambda db: self._change(db, lambda _: True), lock=self._writing)

    async def _records(self, condition: str, *values: object) -> list[Record]:
        rows = await self._query(f"SELECT * FROM records WHERE {condition}", *values)
        return list(map(Record._make, rows))

    async def _query(self, sql: str, *values: object) -> list[Any]:
        return await self._run(lambda db: db.execute(sql, values).fetchall()) or []

    def _change(self, db: sqlite3.Connection, work: _Work, may_use_spare: bool = True) -> bool:
        """A spare file keeps room on the disk, which only writes that add nothing may use."""

        def transact(work: _Work, may_use_spare: bool) -> bool:
            try:
                with _transaction(db):
                    return work(db)
            except sqlite3.Error as error:
                if not may_use_spare or not _is_full(error):
                    raise
            _hold_lock(db)
            self._spare.unlink(missing_ok=True)
            return transact(work, may_use_spare=False)

        is_done = transact(work, may_use_spare)
        with suppress(sqlite3.Error, OSError):  # it is committed; the next write goes on
            while transact(self._purge, may_use_spare=True):
                pass
            self._make_shrinkable(db)
            with _transaction(db):
                self._fill_spare()
        return is_done

    def _fill_spare(self) -> None:
        """Only within a transaction, or it would take the room that another gateway just made."""
        if not self._spare.exists() or self._spare.stat().st_size < _SPARE_BYTES:
            self._spare.write_bytes(bytes(_SPARE_BYTES))

    def _purge(self, db: sqlite3.Connection) -> bool:
        """Whether there was anything to purge."""
        sizes = "SELECT key, length(bytes) FROM chunks JOIN contents USING (key) WHERE id IS NULL"
        unused = db.execute(f"{sizes} ORDER BY key DESC").fetchall()
        room = self._free_bytes() // _STEPS_PER_FREE_ROOM if unused else 0
        for key, size in unused:
            db.execute("DELETE FROM chunks WHERE key = ?", [key])
            db.execute("DELETE FROM contents WHERE key = ?", [key])
            if (room := room - size) <= 0:
                break
        return bool(unused)

    def _set_up(self, db: sqlite3.Connection) -> None:
        if (version := db.execute("PRAGMA user_version").fetchone()[0]) > _VERSION:
            raise self._kind.too_new(version, _VERSION)
        if _tables(db) == _OWN_TABLES:
            return
        db.execute("PRAGMA auto_vacuum = FULL")  # so that the file shrinks
        has_moved = True
        while has_moved:
            with _transaction(db):
                tables = _tables(db)  # again, since another gateway may have come first
                for statement in () if tables >= _OWN_TABLES else _SCHEMA:
                    db.execute(statement)
                room = self._free_bytes() // _STEPS_PER_FREE_ROOM
                has_moved = move_in_sqlite(db, self._kind, tables, room, _insert_head, _append)
        with suppress(sqlite3.OperationalError):  # the next write tries again
            self._make_shrinkable(db)

    def _make_shrinkable(self, db: sqlite3.Connection) -> None:
        """A file from before `auto_vacuum` gets it by a rewrite, once there is room for that."""
        if db.execute("PRAGMA auto_vacuum").fetchone()[0]:
            return
        used = "SELECT (page_count - freelist_count) * page_size FROM"
        used += " pragma_page_count, pragma_freelist_count, pragma_page_size"
        if 3 * db.execute(used).fetchone()[0] < self._free_bytes():
            db.executescript("PRAGMA auto_vacuum = FULL; VACUUM")

    def _free_bytes(self) -> int:
        return shutil.disk_usage(self._path).free

    async def _run(
        self,
        work: Callable[[sqlite3.Connection], T],
        make_file: bool = False,
        lock: AbstractContextManager[object] | None = None,
    ) -> T | None:
        def connect_and_work() -> T | None:
            if not self._path.exists():
                if not make_file:
                    return None
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._path.touch(mode=0o600)
            with closing(sqlite3.connect(self._path, _LOCK_SECONDS, isolation_level=None)) as db:
                db.executescript(_PRAGMAS)
                self._set_up(db)
                with lock or nullcontext():
                    return work(db)

        try:
            return await asyncio.to_thread(connect_and_work)
        except (sqlite3.Error, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error  # without the path
            fault = f'{self._path.name} in --data-dir gave "{cause}"'
            raise self._kind.unavailable(fault, _is_full(error)) from None


@contextmanager
def _transaction(db: sqlite3.Connection) -> Iterator[None]:
    with db:
        db.execute("BEGIN IMMEDIATE")
        yield


def _hold_lock(db: sqlite3.Connection) -> None:
    """Until the connection closes, so that no other gateway takes room between transactions."""
    db.executescript(
        "PRAGMA journal_size_limit = 0; BEGIN EXCLUSIVE; PRAGMA locking_mode = EXCLUSIVE; COMMIT"
    )


def _tables(db: sqlite3.Connection) -> set[str]:
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    return {name for (name,) in db.execute(query)}


def _insert_head(db: sqlite3.Connection, record: Record) -> None:
    db.execute("REPLACE INTO records VALUES (?, ?, ?, ?, ?)", record)


def _append(db: sqlite3.Connection, id: str, part: str, chunks: Iterable[bytes]) -> None:
    for chunk in chunks:
        row = db.execute("INSERT INTO chunks (id, part) VALUES (?, ?)", (id, part))
        db.execute("INSERT INTO contents VALUES (?, ?)", (row.lastrowid, chunk))


def _is_full(error: Exception) -> bool:
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    # SQLite reports a user's disk quota as a failed write.
    return getattr(error, "sqlite_errorname", "") in ("SQLITE_FULL", "SQLITE_IOERR_WRITE")
