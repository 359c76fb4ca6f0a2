"""Stored glossaries. The head is a summary, so that a list of them need not read their terms."""

import secrets
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import orjson
from cachetools import LRUCache

from tolka.errors import TolkaError
from tolka.languages.router import is_auto
from tolka.pipeline.compute import compute
from tolka.store.records import Kind, Record, Records, chunked
from tolka.text.glossary import Glossary
from tolka_model.checkpoints.tags import standard_tag

GLOSSARIES = Kind(
    name="glossaries",
    singular="glossary",
    version=1,
    parts=("terms",),  # JSON: the terms of each dictionary, in the head's order
    unavailable_code="glossaries_unavailable",
    unsafe_code="glossaries_unsafe",
    too_new_code="glossary_too_new",
)
MAX_GLOSSARIES = 1000  # for each owner
MAX_GLOSSARY_BYTES = 10 << 20
_PREPARED_CHARACTERS = 2_000_000  # of source terms; about twenty glossaries of 5,000 terms

Pair = tuple[str, str]  # source and target, as `base_language` gives them
Terms = Mapping[str, str]


@dataclass(frozen=True)
class StoredGlossary:
    id: str
    name: str
    created: datetime
    dictionaries: Mapping[Pair, Terms]

    def summary(self) -> "GlossarySummary":
        sizes = {pair: len(terms) for pair, terms in self.dictionaries.items()}
        return GlossarySummary(self.id, self.name, self.created, sizes)

    def terms(self, source: str, target: str) -> Terms:
        """Codes are as the user wrote them. `auto` works if one dictionary has the target."""
        wanted = base_language(source), base_language(target)
        fitting = [
            terms
            for pair, terms in self.dictionaries.items()
            if pair == wanted or (is_auto(source) and pair[1] == wanted[1])
        ]
        if len(fitting) == 1:
            return fitting[0]
        if fitting:
            message = "The glossary has terms for several source languages. Give `source_lang`."
        else:
            held = ", ".join(" to ".join(pair) for pair in self.dictionaries) or "none"
            message = f"The glossary has no terms for {source} to {target}. Its pairs: {held}."
        raise TolkaError(message, "glossary_mismatch")


@dataclass(frozen=True)
class GlossarySummary:
    """A glossary without its terms, so that a list of them is small."""

    id: str
    name: str
    created: datetime
    sizes: Mapping[Pair, int]


def base_language(code: str) -> str:
    """Terms are for a language in all its variants: `EN-US` gives `en`."""
    return (standard_tag(code) or code).partition("-")[0]


class GlossaryStore:
    """Every call reads the record, so that every gateway sees a change at once."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self._prepared: LRUCache[tuple[bytes, str, str], Glossary] = LRUCache(
            _PREPARED_CHARACTERS, getsizeof=lambda glossary: glossary.characters + 1000
        )

    async def create(
        self, owner: str, name: str, dictionaries: Mapping[Pair, Terms]
    ) -> StoredGlossary:
        if len(await self._records.select(owner)) >= MAX_GLOSSARIES:
            message = f"A key may store {MAX_GLOSSARIES:,} glossaries. Delete one."
            raise TolkaError(message, "too_many_glossaries", 413)
        glossary = StoredGlossary(str(uuid.uuid4()), name, datetime.now(UTC), dictionaries)
        await self._write(Record(glossary.id, owner, b""), glossary)
        return glossary

    async def get(self, owner: str, id: str) -> StoredGlossary:
        return _unpack(*await self._read(owner, id))

    async def prepared(self, owner: str, id: str, source: str, target: str) -> Glossary:
        """One language pair's terms, indexed for search. The index is cached for each revision."""
        if known := self._prepared.get(((await self._record(owner, id)).head, source, target)):
            return known
        record, terms = await self._read(owner, id)
        glossary = await compute(
            len(terms), lambda: Glossary(_unpack(record, terms).terms(source, target))
        )
        with suppress(ValueError):  # it is larger than the whole cache
            self._prepared[record.head, source, target] = glossary
        return glossary

    async def summaries(self, owner: str) -> list[GlossarySummary]:
        """Oldest first."""
        summaries = map(_summary, await self._records.select(owner))
        return sorted(summaries, key=lambda summary: summary.created)

    async def change(
        self, owner: str, id: str, edit: Callable[[StoredGlossary], StoredGlossary]
    ) -> StoredGlossary:
        """`edit` runs again if another request writes first, so that neither change is lost."""
        while True:
            record, terms = await self._read(owner, id)
            if await self._write(record, glossary := edit(_unpack(record, terms))):
                return glossary

    async def delete(self, owner: str, id: str) -> None:
        if not await self._records.table.delete(await self._record(owner, id)):
            raise _unknown(id)

    async def _record(self, owner: str, id: str) -> Record:
        if (record := await self._records.get(owner, id)) is None:
            raise _unknown(id)
        return record

    async def _read(self, owner: str, id: str) -> tuple[Record, bytes]:
        """A head, and the terms of the same revision."""
        while True:
            record = await self._record(owner, id)
            terms = b"".join(await self._records.table.read(id, "terms"))
            if record != await self._record(owner, id):
                continue
            if not terms:
                raise GLOSSARIES.unavailable("this one is damaged. Delete it, and store it again")
            return record, terms

    async def _write(self, old: Record, glossary: StoredGlossary) -> bool:
        fields = {
            "revision": secrets.token_hex(8),  # differs even after the store goes back to a backup
            "id": glossary.id,
            "name": glossary.name,
            "created": glossary.created.isoformat(),
            "dictionaries": [[*pair, len(terms)] for pair, terms in glossary.dictionaries.items()],
        }
        head = GLOSSARIES.pack(fields)
        terms = orjson.dumps([dict(terms) for terms in glossary.dictionaries.values()])
        if len(head) + len(terms) > MAX_GLOSSARY_BYTES:
            message = f"A glossary may hold {MAX_GLOSSARY_BYTES >> 20} MB. Split it."
            raise TolkaError(message, "glossary_too_large", 413)
        await self._records.table.check_safe(durable=True)
        return bool(await self._records.write(old._replace(head=head), {"terms": chunked(terms)}))


def _summary(record: Record) -> GlossarySummary:
    fields = GLOSSARIES.unpack(record.head)
    sizes = {(source, target): size for source, target, size in fields["dictionaries"]}
    created = datetime.fromisoformat(fields["created"])
    return GlossarySummary(record.id, fields["name"], created, sizes)


def _unpack(record: Record, terms: bytes) -> StoredGlossary:
    summary = _summary(record)
    dictionaries = dict(zip(summary.sizes, orjson.loads(terms), strict=True))
    return StoredGlossary(summary.id, summary.name, summary.created, dictionaries)


def _unknown(id: str) -> TolkaError:
    message = f"This key has no glossary {id!r:.70}. GET /v3/glossaries lists those it has."
    return TolkaError(message, "unknown_glossary", 404)
