import asyncio
import dataclasses
import math

import numpy as np
import pytest

from tests.fixtures.backends import Gate, Reverser
from tests.fixtures.waiting import eventually
from tolka.errors import TolkaError
from tolka.store.cache import CachedBackend
from tolka.store.cache_entry import entry_key, pack, unpack
from tolka.store.cache_store import MemoryCacheStore
from tolka_model.engine.messages import Hypothesis, Request, Result

REQUEST = Request("m", (1, 2, 3), max_tokens=9)


@pytest.fixture
def gate():
    return Gate(Reverser())


@pytest.fixture
def cached(gate):
    return CachedBackend(gate, MemoryCacheStore(1 << 20, 600), "one")


async def start(cached, gate, **options):
    """Start a call, and wait until the model has it."""
    call = asyncio.create_task(cached.generate(REQUEST, **options))
    await asyncio.sleep(0)
    await eventually(lambda: gate.waiting)
    return call


async def test_a_second_call_is_served_from_the_cache(cached, gate):
    assert await cached.generate(REQUEST) == await cached.generate(REQUEST)
    assert len(gate.requests) == 1


async def test_a_job_uses_a_requests_answer_but_never_the_reverse(cached, gate):
    job = dataclasses.replace(REQUEST, background=True)
    gate.open = False
    calls = [asyncio.create_task(cached.generate(each)) for each in (job, REQUEST)]
    await eventually(lambda: gate.waiting == 2)
    calls[1].cancel()
    await eventually(lambda: gate.waiting == 1)
    gate.open = True
    assert await calls[0] == await cached.generate(REQUEST)
    assert await calls[0] == await cached.generate(job)
    assert gate.requests == [job, REQUEST, REQUEST]


async def test_cache_false_neither_reads_nor_writes(cached, gate):
    for cache in (None, "", None):
        await cached.generate(REQUEST, cache=cache)
    assert len(gate.requests) == 3


def test_the_key_covers_the_scope_the_fingerprint_and_every_field():
    other = Request("n", (1, 2), 8, 2, 2, 0.5, (7,), (7,), 3, True, True, "other", True)
    keys = {entry_key("", "one", REQUEST), entry_key("", "two", REQUEST)}
    fields = dataclasses.asdict(other)
    keys |= {
        entry_key("", "one", dataclasses.replace(REQUEST, **{k: v})) for k, v in fields.items()
    }
    keys.add(entry_key("another scope", "one", REQUEST))
    assert len(keys) == 3 + len(fields)


@pytest.mark.parametrize("shape", [(2, 5), (0, 5)])
def test_the_stored_form_keeps_everything(shape):
    attention = np.random.default_rng(0).random(shape).astype(np.float16)
    hypotheses = (Hypothesis((4, 5), -0.123456789), Hypothesis((), -math.inf, truncated=True))
    result = unpack(pack(Result(hypotheses, attention)))
    assert result.hypotheses == hypotheses
    np.testing.assert_array_equal(result.attention, attention, strict=True)


def test_a_damaged_entry_is_a_miss():
    whole = pack(Result((Hypothesis((4,), -1.0),), np.ones((1, 3), np.float16)))
    for entry in (b"\xff", b"[]", b"{}", b"null", *(whole[:n] for n in range(len(whole)))):
        assert unpack(entry) is None


async def test_identical_segments_in_flight_are_computed_once(cached, gate):
    gate.open = False
    calls = [await start(cached, gate) for _ in range(5)]
    gate.open = True
    assert {result.hypotheses[0].tokens for result in await asyncio.gather(*calls)} == {(3, 2, 1)}
    assert len(gate.requests) == 1


async def test_the_first_caller_may_leave(cached, gate):
    gate.open = False
    first_heard, second_heard = [], []
    first = await start(cached, gate, on_tokens=first_heard.extend)
    gate.on_tokens((3,))
    second = await start(cached, gate, on_tokens=second_heard.extend)
    first.cancel()
    await asyncio.wait([first])
    gate.on_tokens((2,))
    gate.open = True
    assert (await second).hypotheses[0].tokens == (3, 2, 1)
    assert (first_heard, second_heard) == ([3], [3, 2])
    assert len(gate.requests) == 1


async def test_work_is_freed_when_the_last_caller_leaves(cached, gate):
    gate.open = False
    calls = [await start(cached, gate) for _ in range(2)]
    for call in calls:
        call.cancel()
    newcomer = asyncio.create_task(cached.generate(REQUEST))
    await asyncio.wait(calls)
    gate.open = True
    assert (await newcomer).hypotheses[0].tokens == (3, 2, 1)

    gate.open = False
    call = asyncio.create_task(cached.generate(dataclasses.replace(REQUEST, beams=2)))
    await eventually(lambda: gate.waiting)
    call.cancel()
    await eventually(lambda: not gate.waiting)


async def test_a_failure_reaches_every_caller_and_is_not_kept(cached, gate):
    gate.open, gate.error = False, TolkaError("No.", "no")
    calls = [await start(cached, gate) for _ in range(2)]
    gate.open = True
    assert await asyncio.gather(*calls, return_exceptions=True) == [gate.error] * 2
    gate.error = None
    assert (await cached.generate(REQUEST)).hypotheses


async def test_the_memory_store_is_bounded_and_drops_the_least_recently_used():
    store = MemoryCacheStore(100_000, 600)
    for number in range(1000):
        store.put(str(number), bytes(1000))
        assert await store.get("0")
    store.put("too large", bytes(200_000))
    assert await store.get("too large") is None
    assert 50 < len([n for n in range(1000) if await store.get(str(n))]) <= 100


async def test_the_memory_store_forgets_after_its_lifetime():
    store = MemoryCacheStore(100_000, 0.01)
    store.put("key", b"value")
    await asyncio.sleep(0.03)
    assert await store.get("key") is None
