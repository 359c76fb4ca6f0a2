"""An SQLite file in the data folder, which the gateways of one node share."""

import asyncio
import sqlite3
from collections.abc import Awaitable, Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from tolka.errors import TolkaError
from tolka.store.errors import Contents

Statement = tuple[str | bytes | memoryview | int, ...]  # SQL, and then its values
NodeCount = Callable[[], Awaitable[int]]

_LOCK_SECONDS = 30


class SqliteFile:
    """The first write makes the file, so a service that stores nothing needs no folder."""

    def __init__(
        self, folder: Path, contents: Contents, schema: str, node_count: NodeCount
    ) -> None:
        self._path = folder.expanduser() / f"{contents.name}.sqlite3"
        self._contents = contents
        self._schema = schema
        self._node_count = node_count

    async def query(self, sql: str, *values: str | bytes | int) -> list[Any]:
        return await self._run(lambda db: db.execute(sql, values).fetchall())

    async def write(self, first: Statement, *others: Statement) -> bool:
        """Like `change`, for what must not be stored on only one of several nodes."""
        if await self._node_count() > 1:
            message = (
                f"This service runs on several nodes, which can share {self._contents.name} only "
                "through Redis. Start it with --redis-url."
            )
            raise TolkaError(message, self._contents.unsafe_code)
        return await self.change(first, *others, make_file=True)

    async def change(self, first: Statement, *others: Statement, make_file: bool = False) -> bool:
        """Whether `first` changed a row. Only then do the others run.

        They are one transaction, which is on the disk when this returns.
        """

        def transact(db: sqlite3.Connection) -> list[Any]:
            with db:
                db.execute("BEGIN IMMEDIATE")
                if not db.execute(str(first[0]), first[1:]).rowcount:
                    return []
                return [first, *(db.execute(str(each[0]), each[1:]).rowcount for each in others)]

        return bool(await self._run(transact, make_file))

    async def _run(
        self, work: Callable[[sqlite3.Connection], list[Any]], make_file: bool = False
    ) -> list[Any]:
        def connect_and_work() -> list[Any]:
            if make_file and not self._path.exists():
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._path.touch(mode=0o600)
            elif not self._path.exists():
                return []
            with closing(sqlite3.connect(self._path, _LOCK_SECONDS, isolation_level=None)) as db:
                db.executescript(self._schema)
                return work(db)

        try:
            return await asyncio.to_thread(connect_and_work)
        except (sqlite3.Error, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error  # without the path
            fault = f'{self._path.name} in --data-dir gave "{cause}"'
            raise self._contents.unavailable(fault) from None
