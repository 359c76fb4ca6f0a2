"""The cache and the counters on a real Redis, which is also killed and frozen."""

import asyncio
import time

import pytest

from tests.fixtures.backends import Gate, Reverser
from tests.fixtures.waiting import eventually
from tolka.metrics import REGISTRY
from tolka.store.cache import CachedBackend
from tolka.store.cache_store import RedisCacheStore
from tolka.store.counters import Counters
from tolka.store.redis_client import RedisClient, RedisUnavailable
from tolka_model.engine.messages import Request


@pytest.fixture
async def connect(redis_server):
    clients = []

    def connect(timeout=30):
        clients.append(RedisClient(redis_server.url, timeout))
        return clients[-1]

    yield connect
    for redis in clients:
        await redis.close()


def cache_on(redis, fingerprint="one"):
    gate = Gate(Reverser())
    return CachedBackend(gate, RedisCacheStore(redis, 600), fingerprint), gate


async def translate(cached, numbers):
    results = await asyncio.gather(*(cached.generate(Request("m", (n, 0), 9)) for n in numbers))
    assert [result.hypotheses[0].tokens for result in results] == [(0, n) for n in numbers]


async def test_gateways_share_entries_of_one_fingerprint_for_a_lifetime(connect, redis_server):
    await translate(cache_on(connect())[0], range(300))
    await eventually(lambda: redis_server.client.dbsize() == 300)
    assert 0 < redis_server.client.ttl(redis_server.client.randomkey()) <= 600

    for fingerprint, computed in (("one", 0), ("two", 300)):
        cached, gate = cache_on(connect(), fingerprint)
        await translate(cached, range(300))
        assert len(gate.requests) == computed


@pytest.mark.parametrize(("fault", "cure"), [("kill", "start"), ("freeze", "thaw")])
async def test_translation_goes_on_without_redis_and_uses_it_again(
    connect, redis_server, fault, cure
):
    redis = connect(timeout=0.5)
    cached, _ = cache_on(redis)
    await translate(cached, range(10))

    getattr(redis_server, fault)()
    await translate(cached, range(10, 50))
    assert not redis.up
    with pytest.raises(RedisUnavailable):  # on its first step: nobody waits any more
        redis.call("PING").send(None)
    await translate(cached, range(50, 100))

    getattr(redis_server, cure)()
    await eventually(lambda: redis.up)
    redis_server.client.flushall()
    async with asyncio.timeout(60):
        while not redis_server.client.dbsize():
            await translate(cached, range(100, 110))
            await asyncio.sleep(0.01)


async def test_a_full_redis_or_a_damaged_entry_costs_only_the_hit(connect, redis_server):
    redis = connect()
    cached, gate = cache_on(redis)
    await translate(cached, [1])
    await eventually(redis_server.client.dbsize)
    redis_server.client.set(redis_server.client.randomkey(), b"damaged")
    redis_server.client.config_set("maxmemory", 1)
    await translate(cached, [1, 2])
    failures = REGISTRY.get_sample_value("tolka_redis_failures_total")
    with pytest.raises(RedisUnavailable):
        await redis.call("SET", "key", "value")
    assert REGISTRY.get_sample_value("tolka_redis_failures_total") > failures
    assert redis.up
    assert len(gate.requests) == 3


async def test_a_stalled_event_loop_is_not_taken_for_a_hung_redis(connect):
    call = asyncio.create_task(connect(timeout=1).call("PING"))
    for _ in range(3):
        await asyncio.sleep(0)
    time.sleep(1.05)
    assert await call


async def test_a_cancelled_call_leaves_the_others_their_own_answers(connect):
    redis = connect()
    calls = [asyncio.create_task(redis.call("ECHO", n)) for n in range(3)]
    await asyncio.sleep(0)
    calls.pop(1).cancel()
    assert await asyncio.gather(*calls) == [b"0", b"2"]


@pytest.mark.parametrize("shared", [False, True])
async def test_a_count_starts_again_after_its_lifetime(connect, shared):
    counters = Counters(connect() if shared else None)
    await counters.add("short", 5, lifetime=0.02)
    await counters.add("long", 5, lifetime=600)
    await asyncio.sleep(0.05)
    assert (await counters.add("short", 1, lifetime=0.02)).total == 1
    count = await counters.add("long", 1, lifetime=600)
    assert count.total == 6
    assert 0 < count.seconds_left < 600


async def test_counts_are_shared_and_catch_up_after_an_outage(connect, redis_server):
    redis = connect()
    here, there = Counters(redis), Counters(connect())
    await there.add("n", 100, 600)
    assert (await here.add("n", 10, 600)).total == 110
    redis_server.kill()
    assert [(await here.add("n", 1, 600)).total for _ in range(2)] == [111, 112]
    redis_server.start()
    await eventually(lambda: redis.up)
    await here.add("n", 0, 600)
    assert (await there.add("n", 0, 600)).total == 112
