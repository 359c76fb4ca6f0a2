"""Memory, with t5-small. Run with `-s` for the figures, on a quiet machine."""

import psutil
import pytest

from loadtest.traffic import Target, closed_loop
from tests.fixtures.service import TIMEOUT, replicas, serving

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("soak"), "--device", "cpu") as service:
        yield service


def megabytes(service):
    living = [one for one in service.processes() if one.status() != psutil.STATUS_ZOMBIE]
    return sum(process.memory_full_info().pss for process in living) / 1e6


async def test_ten_thousand_distinct_requests_leave_memory_flat_and_the_pool_empty(plain):
    target = Target(plain.url, {"cache": True}, timeout=TIMEOUT)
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
