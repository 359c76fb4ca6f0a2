"""Usage by key, day and pair. Days and months are those of UTC.

A gateway counts in memory, and appends what it has to the journal of the day on which it writes.
An entry is `{"rows": [[date, owner, source, target, characters, requests]], "batches": {writer:
number}}`. The numbers show whether a write that timed out was made, so that none counts twice.
"""

import secrets
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from tolka.errors import TolkaError
from tolka.store.journal import ENTRIES, Entry, Journal, Sync
from tolka.store.records import Kind, Records

USAGE = Kind(
    name="usage",
    singular="day's usage",
    version=1,
    parts=(ENTRIES,),
    unavailable_code="usage_unavailable",
    unsafe_code="usage_unsafe",
    too_new_code="usage_too_new",
)
UNDATED = "1970-01-01"  # the day of the totals from before usage had days and pairs

_DAY_SECONDS = 24 * 3600
_ROWS_PER_ENTRY = 1500  # so that it fits in a chunk
_ENTRIES_BEFORE_COMPACTING = 300


class Row(NamedTuple):
    date: str
    owner: str
    source_lang: str
    target_lang: str
    characters: int
    requests: int


class _Tally:
    def __init__(self) -> None:
        self.counts: dict[tuple[str, str, str, str], tuple[int, int]] = {}
        self.characters: Counter[tuple[str, str]] = Counter()  # by owner and month; "" for all
        self.batches: dict[str, int] = {}  # each writer's last

    def add(self, row: Row) -> None:
        characters, requests = self.counts.get(row[:4], (0, 0))
        self.counts[row[:4]] = characters + row.characters, requests + row.requests
        self.characters[row.owner, row.date[:7]] += row.characters
        self.characters[row.owner, ""] += row.characters

    def rows(self) -> list[Row]:
        return [Row(*place, *counts) for place, counts in self.counts.items()]

    def apply(self, entry: Entry) -> None:
        self.batches |= entry["batches"]
        for row in entry["rows"]:
            self.add(Row(*row))

    def entries(self) -> list[Entry]:
        rows = [(*place, *counts) for place, counts in self.counts.items()]
        return [
            {"rows": rows[at : at + _ROWS_PER_ENTRY], "batches": {} if at else self.batches}
            for at in range(0, len(rows), _ROWS_PER_ENTRY)
        ]


@dataclass(frozen=True)
class _Batch:
    """It is sent to the same journal until it is known to be there."""

    tally: _Tally
    journal: Journal[_Tally]

    def missing_from(self, stored: _Tally) -> list[Entry]:
        return [] if self.is_in(stored) else self.tally.entries()

    def is_in(self, stored: _Tally) -> bool:
        return all(stored.batches.get(writer, 0) >= n for writer, n in self.tally.batches.items())


class UsageStore:
    """`sync` saves this gateway's counts, and reads the others'.

    `undated_totals` gives the characters that each owner had before there were journals.
    """

    def __init__(
        self,
        records: Records,
        undated_totals: Callable[[], Awaitable[Mapping[str, int]]],
    ) -> None:
        self.sync = Sync(self._sync, "usage_not_saved")
        self._records = records
        self._undated_totals = undated_totals
        self._has_migrated = False
        self._writer, self._batches = secrets.token_hex(8), 0
        self._unsent = _Tally()
        self._sending: _Batch | None = None
        # Yesterday's journal stays open, since clocks differ. Of older ones, only totals are kept.
        self._open: dict[str, Journal[_Tally]] = {}
        self._closed: Counter[tuple[str, str]] = Counter()
        today = _day_number()
        self._next_to_close = today - int(_date(today)[8:]) + 1  # the first of the month
        self._first_day = _date(self._next_to_close)
        self._earlier: Counter[tuple[str, str]] | None = None  # months; read when asked for

    def add(self, owner: str, pair: tuple[str, str], characters: int, requests: int) -> None:
        self._unsent.add(Row(_date(_day_number()), owner, *pair, characters, requests))

    def unsaved(self, owner: str, month: str) -> int:
        """The characters that other gateways cannot know of yet."""
        characters, batch = self._unsent.characters[owner, month], self._sending
        if batch and not batch.is_in(batch.journal.state):
            characters += batch.tally.characters[owner, month]
        return characters

    def characters(self, owner: str, month: str) -> int:
        """As of the last `sync`, with all of this gateway's own."""
        in_open = sum(each.state.characters[owner, month] for each in self._open.values())
        return self._closed[owner, month] + in_open + self.unsaved(owner, month)

    async def current_characters(self, owner: str, month: str = "") -> int:
        """In a month, or ever. While the store is down, those that this gateway knows of."""
        await self.sync()
        if month:
            return self.characters(owner, month)
        if self._earlier is None and self._has_migrated:
            with suppress(TolkaError):
                earlier: Counter[tuple[str, str]] = Counter()
                async for tally in self._tallies(lambda day: day < self._first_day):
                    earlier.update(tally.characters)
                self._earlier = earlier
        return self.characters(owner, "") + (self._earlier or Counter())[owner, ""]

    async def rows(self, first: str, last: str) -> list[Row]:
        """From the first date to the last, both included."""
        await self.sync()
        found = _Tally()
        # After an outage, a day's rows are in a later day's journal.
        async for tally in self._tallies(lambda day: day >= first):
            for row in tally.rows():
                if first <= row.date <= last:
                    found.add(row)
        return sorted(found.rows())

    async def _tallies(self, is_wanted: Callable[[str], bool]) -> AsyncIterator[_Tally]:
        for record in await self._records.table.select():
            if is_wanted(record.id):
                journal = self._journal(record.id)
                await journal.catch_up()
                yield journal.state

    async def _sync(self) -> None:
        try:
            await self._save()
        finally:  # a store that is full can still be read
            await self._catch_up()
        if not self._has_migrated:
            await self._migrate()

    async def _save(self) -> None:
        if self._sending:
            await self._send(self._sending)
        if self._unsent.counts:
            self._batches += 1
            self._unsent.batches[self._writer] = self._batches
            self._sending = _Batch(self._unsent, self._opened(_day_number()))
            self._unsent = _Tally()
            await self._send(self._sending)

    async def _send(self, batch: _Batch) -> None:
        journal = batch.journal
        await journal.append(batch.missing_from)
        self._sending = None
        needed = len(journal.state.counts) // _ROWS_PER_ENTRY
        if journal.length > needed + _ENTRIES_BEFORE_COMPACTING:
            await journal.compact(_Tally.entries)

    async def _catch_up(self) -> None:
        today = _day_number()
        for day in range(self._next_to_close, today + 1):
            await self._opened(day).catch_up()
            if day < today - 1:
                self._closed.update(self._open.pop(_date(day)).state.characters)
                self._next_to_close = day + 1

    async def _migrate(self) -> None:
        for owner, characters in (await self._undated_totals()).items():
            tally = _Tally()
            tally.add(Row(UNDATED, owner, "und", "und", characters, 0))
            tally.batches[owner] = 1
            batch = _Batch(tally, self._journal(UNDATED))
            await batch.journal.append(batch.missing_from)
        self._has_migrated = True

    def _opened(self, day: int) -> Journal[_Tally]:
        if _date(day) not in self._open:
            self._open[_date(day)] = self._journal(_date(day))
        return self._open[_date(day)]

    def _journal(self, date: str) -> Journal[_Tally]:
        return Journal(self._records, USAGE, date, _Tally)


def this_month() -> str:
    return _date(_day_number())[:7]


def _day_number() -> int:
    return int(time.time() // _DAY_SECONDS)


@lru_cache(64)
def _date(day_number: int) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(day_number * _DAY_SECONDS))
