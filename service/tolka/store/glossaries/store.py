"""Creates, reads, changes and deletes glossaries. Each belongs to one account."""

import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime

from cachetools import LRUCache

from tolka.errors import TolkaError
from tolka.pipeline.compute import compute
from tolka.store.glossaries.record import (
    GlossarySummary,
    Pair,
    Record,
    StoredGlossary,
    Terms,
    pack,
    unpack,
    unpack_summary,
)
from tolka.store.glossaries.table import Table
from tolka.text.glossary import Glossary

MAX_GLOSSARIES = 1000  # for each owner
MAX_GLOSSARY_BYTES = 10 << 20
_PREPARED_CHARACTERS = 2_000_000  # of source terms; about twenty glossaries of 5,000 terms


class GlossaryStore:
    """Every call reads the table, so that every gateway sees a change at once."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._prepared: LRUCache[tuple[bytes, str, str], Glossary] = LRUCache(
            _PREPARED_CHARACTERS, getsizeof=lambda glossary: glossary.characters + 1000
        )

    async def create(
        self, owner: str, name: str, dictionaries: Mapping[Pair, Terms]
    ) -> StoredGlossary:
        if len(await self._table.heads(owner)) >= MAX_GLOSSARIES:
            message = f"A key may store {MAX_GLOSSARIES:,} glossaries. Delete one."
            raise TolkaError(message, "too_many_glossaries", 413)
        while True:
            glossary = StoredGlossary(str(uuid.uuid4()), name, datetime.now(UTC), dictionaries)
            if await self._store(owner, glossary, None):
                return glossary

    async def get(self, owner: str, id: str) -> StoredGlossary:
        return unpack(await self._record(owner, id))

    async def prepared(self, owner: str, id: str, source: str, target: str) -> Glossary:
        """One language pair's terms, indexed for search. The index is cached for each revision."""
        if (head := await self._table.head(owner, id)) is None:
            raise _unknown(id)
        if known := self._prepared.get((head, source, target)):
            return known
        record = await self._record(owner, id)
        glossary = await compute(
            len(record.body), lambda: Glossary(unpack(record).terms(source, target))
        )
        with suppress(ValueError):  # it is larger than the whole cache
            self._prepared[record.head, source, target] = glossary
        return glossary

    async def summaries(self, owner: str) -> list[GlossarySummary]:
        """Oldest first."""
        summaries = map(unpack_summary, await self._table.heads(owner))
        return sorted(summaries, key=lambda summary: summary.created)

    async def change(
        self, owner: str, id: str, edit: Callable[[StoredGlossary], StoredGlossary]
    ) -> StoredGlossary:
        """`edit` runs again if another request writes first, so that neither change is lost."""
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

    async def _store(self, owner: str, glossary: StoredGlossary, old_head: bytes | None) -> bool:
        record = pack(glossary)
        if sum(map(len, record)) > MAX_GLOSSARY_BYTES:
            message = f"A glossary may hold {MAX_GLOSSARY_BYTES >> 20} MB. Split it."
            raise TolkaError(message, "glossary_too_large", 413)
        return await self._table.swap(owner, glossary.id, old_head, record)


def _unknown(id: str) -> TolkaError:
    message = f"This key has no glossary {id!r:.70}. GET /v3/glossaries lists those it has."
    return TolkaError(message, "unknown_glossary", 404)
