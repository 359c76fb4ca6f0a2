"""Each owner's glossaries."""

import uuid
from collections.abc import Callable, Mapping
from datetime import UTC, datetime

from tolka.errors import TolkaError
from tolka.store.glossaries.glossary import (
    Glossary,
    Pair,
    Record,
    Summary,
    Terms,
    pack,
    unpack,
    unpack_summary,
)
from tolka.store.glossaries.table import Table

MAX_GLOSSARIES = 1000  # for each owner
MAX_GLOSSARY_BYTES = 10 << 20


class Library:
    """Keeps nothing in memory, so that every gateway sees a change at once."""

    def __init__(self, table: Table) -> None:
        self._table = table

    async def create(self, owner: str, name: str, dictionaries: Mapping[Pair, Terms]) -> Glossary:
        if len(await self._table.heads(owner)) >= MAX_GLOSSARIES:
            message = f"A key may store {MAX_GLOSSARIES:,} glossaries. Delete one."
            raise TolkaError(message, "too_many_glossaries", 413)
        while True:
            glossary = Glossary(str(uuid.uuid4()), name, datetime.now(UTC), dictionaries)
            if await self._store(owner, glossary, None):
                return glossary

    async def get(self, owner: str, id: str) -> Glossary:
        return unpack(await self._record(owner, id))

    async def summaries(self, owner: str) -> list[Summary]:
        """Oldest first."""
        summaries = map(unpack_summary, await self._table.heads(owner))
        return sorted(summaries, key=lambda summary: summary.created)

    async def change(self, owner: str, id: str, edit: Callable[[Glossary], Glossary]) -> Glossary:
        """`edit` runs again if someone else writes in between, so that neither change is lost."""
        while True:
            record = await self._record(owner, id)
            glossary = edit(unpack(record))
            if await self._store(owner, glossary, record.head):
                return glossary

    async def delete(self, owner: str, id: str) -> None:
        if not await self._table.delete(owner, id):
            raise _unknown(id)

    async def _record(self, owner: str, id: str) -> Record:
        record = await self._table.get(owner, id)
        if record is None:
            raise _unknown(id)
        return record

    async def _store(self, owner: str, glossary: Glossary, old_head: bytes | None) -> bool:
        record = pack(glossary)
        if sum(map(len, record)) > MAX_GLOSSARY_BYTES:
            message = f"A glossary may hold {MAX_GLOSSARY_BYTES >> 20} MB. Split it."
            raise TolkaError(message, "glossary_too_large", 413)
        return await self._table.swap(owner, glossary.id, old_head, record)


def _unknown(id: str) -> TolkaError:
    message = f"This key has no glossary {id!r:.70}. GET /v3/glossaries lists those it has."
    return TolkaError(message, "unknown_glossary", 404)
