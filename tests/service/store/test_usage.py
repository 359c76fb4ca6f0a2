"""Usage, and the journal under it, in both stores."""

import asyncio
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from tests.service.jobs.test_worker import Link
from tolka.errors import TolkaError
from tolka.gateway.service import ThisProcess
from tolka.settings import Settings
from tolka.store import usage as usage_module
from tolka.store.journal import ENTRIES
from tolka.store.keys import Key, KeyStore, digest
from tolka.store.metering import Meter, Metering
from tolka.store.records import Records
from tolka.store.redis_client import RedisClient
from tolka.store.redis_table import RedisTable
from tolka.store.sqlite_table import SqliteTable
from tolka.store.usage import USAGE, UsageStore

PAIR = "en", "de"


@pytest.fixture(params=["sqlite", "redis"])
async def table(request, tmp_path):
    if request.param == "sqlite":
        yield SqliteTable(USAGE, tmp_path, ThisProcess().node_count)
        return
    redis = RedisClient(request.getfixturevalue("redis_server").url, 60)
    yield RedisTable(USAGE, redis)
    await redis.close()


@pytest.fixture(autouse=True)
def set_date(monkeypatch):
    def set_date(date):
        day = int(datetime.fromisoformat(date).replace(tzinfo=UTC).timestamp()) // 86400
        monkeypatch.setattr(usage_module, "_day_number", lambda: day)

    set_date("2030-01-30")
    return set_date


def usage_on(table):
    return UsageStore(Records(table), lambda: asyncio.sleep(0, {}))


async def use(store, characters, owner="ann"):
    store.add(owner, PAIR, characters, 1)
    await store.sync(patience=None)


@pytest.mark.parametrize("write", ["create", "append"])
async def test_a_write_whose_answer_is_lost_counts_once(table, write):
    store = usage_on(link := Link(table))
    link.lose_answer_to = write
    for characters in 1, 20, 300:
        await use(store, characters)
    assert link.lose_answer_to is None
    assert store.characters("ann", "2030-01") == 321
    assert await usage_on(table).current_characters("ann") == 321


async def test_gateways_that_write_and_compact_at_once_lose_nothing(table, monkeypatch):
    monkeypatch.setattr(usage_module, "_ENTRIES_BEFORE_COMPACTING", 4)
    monkeypatch.setattr(usage_module, "_ROWS_PER_ENTRY", 2)
    stores = [usage_on(table) for _ in range(4)]

    async def work(store):
        for n in range(15):
            await use(store, 1, f"owner{n % 5}")

    await asyncio.gather(*map(work, stores))
    await use(stores[0], 1)
    for store in stores:
        await store.sync(patience=None)
        assert [store.characters(f"owner{n}", "2030-01") for n in range(5)] == [12] * 5
    assert len(await table.read("2030-01-30", ENTRIES)) <= 7


async def test_a_month_ends_and_an_outage_keeps_its_dates(table, set_date):
    store = usage_on(link := Link(table))
    await use(store, 1)
    link.is_cut = True
    set_date("2030-01-31")
    await use(store, 20)
    await use(store, 300)
    set_date("2030-02-04")
    link.is_cut = False
    await use(store, 4000)
    for each in store, usage_on(table):
        await each.sync(patience=None)
        assert each.characters("ann", "2030-02") == 4000
        assert await each.current_characters("ann") == 4321
        rows = await each.rows("2030-01-31", "2030-01-31")
        assert rows == [("2030-01-31", "ann", *PAIR, 320, 2)]


async def test_far_from_its_quota_a_request_makes_no_trip_to_the_store(table):
    link, trips = Link(table), []
    link.refuses = trips.append
    keys = {"ann": Key("ann", "Ann", characters_per_month=1_000_000)}
    metering = Metering(keys, usage_on(link))
    for _ in range(100):
        meter = Meter(metering, "ann")
        await meter.reserve({PAIR: 100})
        await meter.commit(SimpleNamespace(characters=100, source_tokens=0, target_tokens=0))
    assert (trips, metering.left("ann")) == ([], 990_000)


async def test_a_journal_that_was_lost_or_is_too_new_is_noticed(table):
    one, other = (KeyStore(Records(table), Settings()) for _ in range(2))
    _, lost = await one.create(name="a")
    await table.delete(await table.get("keys"))
    _, kept = await other.create(name="b")
    await one.sync(patience=None)
    assert [bool(one.find(digest(each))) for each in (lost, kept)] == [False, True]

    await Records(table).write((await table.get("keys"))._replace(head=b'{"version": 2}'))
    with pytest.raises(TolkaError, match="Upgrade"):
        await one.all()
    assert one.find(digest(kept))
