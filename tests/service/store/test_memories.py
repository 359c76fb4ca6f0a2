import json
import shutil
import sqlite3
import zlib
from contextlib import closing

import pytest

from tolka.errors import TolkaError
from tolka.gateway.service import ThisProcess
from tolka.settings import Settings
from tolka.store.redis_client import RedisClient
from tolka.store.stores import open_stores

PARTS = [b'[["Open","Auf"],["Save","Sichern"]]', b'[["Open","\xc3\x96ffnen"]]']
HEAD = {
    **{"version": 1, "id": "old", "name": "App", "source_lang": "en", "target_lang": "de"},
    **{"created": "2026-01-02T03:04:05.000006+00:00", "entries": 2, "parts": 2},
    **{"size": len(b"".join(PARTS)), "checksum": zlib.crc32(b"".join(PARTS))},
}


def open_store(folder, redis=None):
    return open_stores(Settings(data_dir=folder), redis, ThisProcess().node_count).memories


@pytest.fixture
async def redis(redis_server):
    client = RedisClient(redis_server.url, timeout=60)
    yield client
    await client.close()


@pytest.fixture(params=["sqlite", "redis"])
def stored(request, redis, redis_server, tmp_path):
    """`stored(head, parts)`: a store with these in form 1, which every later release must read."""

    def in_redis(head, parts):
        redis_server.client.hset("tolka:memory:anyone:heads", "old", json.dumps(head))
        redis_server.client.hset("tolka:memory:anyone:parts:old", mapping=dict(enumerate(parts)))
        return open_store(tmp_path, redis)

    def in_sqlite(head, parts):
        with closing(sqlite3.connect(tmp_path / "memories.sqlite3")) as db, db:
            db.execute("CREATE TABLE heads (owner, id, head)")
            db.execute("CREATE TABLE parts (owner, id, number, part)")
            db.execute("INSERT INTO heads VALUES ('anyone', 'old', ?)", [json.dumps(head).encode()])
            db.executemany("INSERT INTO parts VALUES ('anyone', 'old', ?, ?)", enumerate(parts))
        return open_store(tmp_path)

    return in_redis if request.param == "redis" else in_sqlite


async def pairs(store, id):
    return dict((await store.memory("anyone", id)).pairs())


async def test_the_first_stored_form_is_read(stored):
    assert await pairs(stored(HEAD, PARTS), "old") == {"Open": "Öffnen", "Save": "Sichern"}


@pytest.mark.parametrize(
    ("head", "parts", "cause"),
    [(HEAD | {"version": 2}, PARTS, "form 2"), (HEAD, PARTS[:1], "damaged")],
)
async def test_a_later_form_or_a_lost_part_is_not_misread(stored, head, parts, cause):
    store = stored(head, parts)
    for call in (store.memory("anyone", "old"), store.add("anyone", "old", [("a", "b")])):
        with pytest.raises(TolkaError, match=cause):
            await call


@pytest.mark.parametrize("later_writes", [0, 1, 2])
async def test_a_gateway_follows_a_store_that_was_restored_from_a_backup(tmp_path, later_writes):
    running, other = open_store(tmp_path), open_store(tmp_path)
    id = (await running.create("anyone", "App", "en", "de", [("Open", "Auf")])).id
    shutil.copy(tmp_path / "memories.sqlite3", tmp_path / "backup")
    await running.add("anyone", id, [("x", "y")])
    assert "x" in await pairs(running, id)
    shutil.copy(tmp_path / "backup", tmp_path / "memories.sqlite3")
    later = [("a", "b"), ("c", "d")][:later_writes]
    for pair in later:
        await other.add("anyone", id, [pair])
    assert await pairs(running, id) == {"Open": "Auf", **dict(later)}


async def test_in_redis_nothing_expires_and_nothing_is_left_behind(redis, redis_server, tmp_path):
    store, client = open_store(tmp_path, redis), redis_server.client
    entries = [(f"Message m{n}", "Meldung " * 10) for n in range(5000)]
    head = await store.create("anyone", "App", "en", "de", entries)
    assert head.parts > 3 and await pairs(store, head.id) == dict(entries)
    assert {client.ttl(key) for key in client.scan_iter()} == {-1}
    await store.delete("anyone", head.id)
    assert client.keys() == []


async def test_a_full_redis_confirms_nothing(redis, redis_server, tmp_path):
    store, client = open_store(tmp_path, redis), redis_server.client
    id = (await store.create("anyone", "App", "en", "de", [("Open", "Auf")])).id
    client.config_set("maxmemory-policy", "volatile-lru")
    client.config_set("maxmemory", client.info("memory")["used_memory"] + (1 << 20))
    entries = [(f"Message m{n}", "Meldung " * 100) for n in range(5000)]
    with pytest.raises(TolkaError, match="full"):
        await store.create("anyone", "Large", "en", "de", entries)
    assert [head.id for head in await store.heads("anyone")] == [id]
    assert await pairs(store, id) == {"Open": "Auf"}
