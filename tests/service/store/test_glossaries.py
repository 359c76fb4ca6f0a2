import json
import sqlite3
from contextlib import closing

import pytest

from tolka.errors import TolkaError
from tolka.gateway.service import ThisProcess
from tolka.store.glossaries.library import Library
from tolka.store.glossaries.redis_table import RedisTable
from tolka.store.glossaries.sqlite_table import SqliteTable
from tolka.store.redis_link import RedisLink

TERMS = {("en", "de"): {"house": "Palast"}}


@pytest.fixture
async def library(redis_server):
    link = RedisLink(redis_server.url, timeout=60)
    yield Library(RedisTable(link))
    await link.close()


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
    return Library(SqliteTable(folder, ThisProcess().node_count))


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
    library = Library(SqliteTable(tmp_path, ThisProcess().node_count))
    assert await library.summaries("anyone") == []
    assert list(tmp_path.iterdir()) == []


async def test_a_full_cache_does_not_evict_a_glossary(library, redis_server):
    redis = redis_server.client
    glossary = await library.create("anyone", "Buildings", TERMS)
    assert {redis.ttl(key) for key in redis.scan_iter()} == {-1}
    redis.config_set("maxmemory-policy", "volatile-lru")
    redis.config_set("maxmemory", redis.info("memory")["used_memory"] + (1 << 20))
    for n in range(200):
        redis.set(f"cached:{n}", "x" * 20_000, ex=3600)
    assert redis.info("stats")["evicted_keys"] > 0
    assert await library.get("anyone", glossary.id) == glossary


@pytest.mark.parametrize(
    ("policy", "memory", "code"),
    [("allkeys-lru", "1gb", "glossaries_unsafe"), ("noeviction", 1, "glossaries_unavailable")],
)
async def test_a_redis_that_could_not_keep_it_is_not_given_it(
    library, redis_server, policy, memory, code
):
    redis_server.client.config_set("maxmemory-policy", policy)
    redis_server.client.config_set("maxmemory", memory)
    with pytest.raises(TolkaError) as caught:
        await library.create("anyone", "Buildings", TERMS)
    assert caught.value.code == code
    assert redis_server.client.keys() == []
