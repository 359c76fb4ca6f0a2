"""A journal is a record that grows by entries. Each gateway follows it, and keeps what they add up
to in memory, so that a request needs no trip to the store.
"""

import asyncio
import contextvars
import logging
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any, Generic, Protocol, TypeVar

from tolka.errors import TolkaError
from tolka.pipeline.compute import compute
from tolka.store.records import Kind, Record, Records

Entry = dict[str, Any]

ENTRIES = "entries"  # the one part, with a chunk of JSON for each entry
_OWNER = "service"
_PATIENCE_SECONDS = 2  # that a request, a start or a shutdown waits for the store

_log = logging.getLogger(__name__)


class State(Protocol):
    def apply(self, entry: Entry) -> None: ...


S = TypeVar("S", bound=State)


class Journal(Generic[S]):
    """The head has the number of entries, and a `generation` that changes when they are replaced.

    Idle, `catch_up` costs one small read.
    """

    def __init__(self, records: Records, kind: Kind, id: str, new_state: Callable[[], S]) -> None:
        self.state = new_state()
        self.length = 0
        self._records = records
        self._kind = kind
        self._new_state = new_state
        self._seen = Record(id, _OWNER, b"")
        self._generation = ""
        self._lock = asyncio.Lock()

    async def catch_up(self) -> None:
        async with self._lock:
            while not await self._read():
                pass

    async def append(self, make: Callable[[S], Sequence[Entry]]) -> None:
        """Add the entries that `make` gives for the latest state, all or none."""
        async with self._lock:
            while not (await self._read() and await self._write(make(self.state))):
                pass

    async def compact(self, make: Callable[[S], Sequence[Entry]]) -> None:
        """Replace all entries by fewer that give the same state, unless another write is first."""
        async with self._lock:
            await self._write(make(self.state), replace=True)

    async def _read(self) -> bool:
        """False if the entries were replaced meanwhile."""
        record, generation, length = await self._head()
        if record == self._seen:
            return True
        start = self.length if generation == self._generation and length > self.length else 0
        chunks = (await self._records.table.read(record.id, ENTRIES, start))[: length - start]
        if (await self._head())[1] != generation:
            return False
        if start + len(chunks) < length:
            raise self._kind.unavailable("the store has lost some, as under an `allkeys` policy")
        if start:
            self._apply(self.state, chunks)
        else:
            size = sum(map(len, chunks))
            self.state = await compute(size, self._apply, self._new_state(), chunks)
        self._seen, self._generation, self.length = record, generation, length
        return True

    async def _head(self) -> tuple[Record, str, int]:
        if (record := await self._records.table.get(self._seen.id)) is None:
            return Record(self._seen.id, _OWNER, b""), "", 0
        head = self._kind.unpack(record.head)
        return record, head["generation"], head["length"]

    async def _write(self, entries: Sequence[Entry], replace: bool = False) -> bool:
        if not entries:
            return True
        generation = secrets.token_hex(8) if replace or not self.length else self._generation
        length = len(entries) + (0 if replace else self.length)
        head = self._kind.pack({"generation": generation, "length": length})
        part = {ENTRIES: [self._kind.pack(entry) for entry in entries]}
        parts = (part, None) if replace else (None, part)
        if (written := await self._records.write(self._seen._replace(head=head), *parts)) is None:
            return False
        if not replace:
            self._apply(self.state, part[ENTRIES])
        self._seen, self._generation, self.length = written, generation, length
        return True

    def _apply(self, state: S, chunks: Sequence[bytes]) -> S:
        for entry in [self._kind.unpack(chunk) for chunk in chunks]:
            state.apply(entry)
        return state


class Sync:
    """Runs `work` with the store, one run at a time, however many callers ask for it.

    A failure is logged as `event` once for each outage, and is not raised.
    """

    def __init__(self, work: Callable[[], Awaitable[None]], event: str) -> None:
        self._work = work
        self._event = event
        self._has_failed = False
        self._lock = asyncio.Lock()
        self._next: asyncio.Task[None] | None = None

    async def __call__(self, patience: float | None = _PATIENCE_SECONDS) -> None:
        """Wait for a run that begins after this call. It goes on if the caller leaves."""
        if self._next is None:
            # In an empty context, or Ray Serve would take it for a part of some request.
            self._next = asyncio.create_task(self._run(), context=contextvars.Context())
        await asyncio.wait([self._next], timeout=patience)

    @asynccontextmanager
    async def every(self, seconds: float) -> AsyncIterator[None]:
        """Also at the start and at the end."""

        async def repeat() -> None:
            while True:
                await asyncio.sleep(seconds)
                await self(patience=None)

        await self()
        repeating = asyncio.create_task(repeat(), context=contextvars.Context())
        try:
            yield
        finally:
            repeating.cancel()
            await self()

    async def _run(self) -> None:
        async with self._lock:
            self._next = None
            try:
                await self._work()
                self._has_failed = False
            except TolkaError as error:
                if not self._has_failed:
                    _log.warning(self._event, extra={"fields": {"cause": error.message}})
                self._has_failed = True
