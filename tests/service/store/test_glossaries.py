import json
import sqlite3
from contextlib import closing

import pytest

from tolka.errors import TolkaError
from tolka.gateway.service import ThisProcess
from tolka.settings import Settings
from tolka.store.redis_client import RedisClient
from tolka.store.stores import open_stores

TERMS = {("en", "de"): {"house": "Palast"}}


def open_store(folder="unused", redis=None):
    return open_stores(Settings(data_dir=folder), redis, ThisProcess().node_count).glossaries


@pytest.fixture
async def glossaries(redis_server):
    redis = RedisClient(redis_server.url, timeout=60)
    yield open_store(redis=redis)
    await redis.close()


def write_file(folder, version):
    """As the first release wrote it. Every later one must read this."""
    head = {
        "version": version,
        "revision": "0",
        "id": "old",
        "name": "Buildings",
        "created": "2026-01-02T03:04:05+00:00",
        "dictionaries": [["en", "de", 1]],
    }
    with closing(sqlite3.connect(folder / "glossaries.sqlite3")) as db, db:
        db.execute("CREATE TABLE glossaries (owner, id, head, body, PRIMARY KEY (owner, id))")
        row = json.dumps(head).encode(), b'[{"house": "Palast"}]'
        db.execute("INSERT INTO glossaries VALUES ('anyone', 'old', ?, ?)", row)
    return open_store(folder)


async def test_the_first_stored_form_is_read(tmp_path):
    glossary = await write_file(tmp_path, 1).get("anyone", "old")
    assert (glossary.name, glossary.created.year, glossary.dictionaries) == (
        "Buildings",
        2026,
        TERMS,
    )


async def test_a_later_form_is_neither_misread_nor_overwritten(tmp_path):
    with pytest.raises(TolkaError, match="form 2"):
        await write_file(tmp_path, 2).change("anyone", "old", lambda glossary: glossary)


async def test_reading_makes_no_file(tmp_path):
    glossaries = open_store(tmp_path)
    assert await glossaries.summaries("anyone") == []
    assert list(tmp_path.iterdir()) == []


async def test_a_full_cache_does_not_evict_a_glossary(glossaries, redis_server):
    client = redis_server.client
    glossary = await glossaries.create("anyone", "Buildings", TERMS)
    assert {client.ttl(key) for key in client.scan_iter()} == {-1}
    client.config_set("maxmemory-policy", "volatile-lru")
    client.config_set("maxmemory", client.info("memory")["used_memory"] + (1 << 20))
    for n in range(200):
        client.set(f"cached:{n}", "x" * 20_000, ex=3600)
    assert client.info("stats")["evicted_keys"] > 0
    assert await glossaries.get("anyone", glossary.id) == glossary


@pytest.mark.parametrize(
    ("policy", "memory", "code"),
    [("allkeys-lru", "1gb", "glossaries_unsafe"), ("noeviction", 1, "glossaries_unavailable")],
)
async def test_a_redis_that_could_not_keep_it_is_not_given_it(
    glossaries, redis_server, policy, memory, code
):
    redis_server.client.config_set("maxmemory-policy", policy)
    redis_server.client.config_set("maxmemory", memory)
    with pytest.raises(TolkaError) as caught:
        await glossaries.create("anyone", "Buildings", TERMS)
    assert caught.value.code == code
    assert redis_server.client.keys() == []
