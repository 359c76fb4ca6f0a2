"""Overload and memory, with t5-small. Run with `-s` for the figures, on a quiet machine."""

import psutil
import pytest

from loadtest.corpus import read_corpus
from loadtest.traffic import Target, closed_loop, open_loop
from tests.fixtures.service import PATIENCE, replicas, serving

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]

SENTENCES = read_corpus()
SECONDS = 60
FILLING = 10  # seconds until the queue is full, and as much work leaves it as enters


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("soak"), "--device", "cpu") as service:
        yield service


def megabytes(service):
    living = [one for one in service.processes() if one.status() != psutil.STATUS_ZOMBIE]
    return sum(process.memory_full_info().pss for process in living) / 1e6


def rate_between(run, start, end):
    done = [one for one in run.outcomes if one.ok and start <= one.start + one.latency < end]
    return len(done) / (end - start)


async def test_at_five_times_capacity_work_goes_on_and_the_rest_is_refused_quickly(plain):
    target = Target(plain.url, timeout=PATIENCE)

    async def measure_capacity():
        return rate_between(await closed_loop(target, SENTENCES, 64, seconds=35), 5, 35)

    capacity = await measure_capacity()
    await open_loop(target, SENTENCES, 5 * capacity, seconds=10)  # fills the pools
    before = megabytes(plain)
    run = await open_loop(target, SENTENCES, 5 * capacity, seconds=FILLING + SECONDS)
    after, completed = megabytes(plain), rate_between(run, FILLING, FILLING + SECONDS)
    capacity = (capacity + await measure_capacity()) / 2  # a shared machine's speed drifts
    refused = [outcome for outcome in run.outcomes if outcome.status == 503]
    slowest = max(outcome.latency for outcome in refused)
    print(f"\ncapacity {capacity:.1f}/s, completed {completed:.1f}/s, {len(refused)} refused")
    print(f"slowest refusal {slowest:.2f} s, memory {before:.0f} to {after:.0f} MB")
    assert {outcome.status for outcome in run.outcomes} == {200, 503}
    assert all(outcome.retry_after for outcome in refused)
    assert after < 1.05 * before
    assert slowest < 2
    assert completed > 0.9 * capacity


async def test_ten_thousand_distinct_requests_leave_memory_flat_and_the_pool_empty(plain):
    target = Target(plain.url, {"cache": True}, timeout=PATIENCE)
    things = ("house", "garden", "train", "book", "river", "letter", "window")
    sentences = [f"The {things[n % 7]} has {n} friends." for n in range(11_000)]
    await closed_loop(target, sentences[10_000:], 64, count=1000)
    before = megabytes(plain)
    run = await closed_loop(target, sentences, 64, count=10_000)
    after = megabytes(plain)
    print(f"\nmemory {before:.0f} to {after:.0f} MB")
    assert all(outcome.ok for outcome in run.outcomes)
    assert after < 1.1 * before
    assert not any(replica["kv_blocks_used"] for replica in replicas(plain.url))
