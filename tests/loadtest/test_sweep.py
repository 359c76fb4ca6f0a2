import pytest

from loadtest.summary import summarise
from loadtest.sweep import BISECTIONS, CAPACITY_SHARES, highest_rate, sweep
from loadtest.traffic import Outcome, Run


def summary_of(rate, latency, status=200):
    return summarise(Run([Outcome(0, "a", 0, latency, 0, status)], 1), rate=rate)


async def sweep_a_server(behaviour):
    summaries = []

    async def measure(rate):
        summaries.append(summary_of(rate, *behaviour(rate)))
        return summaries[-1]

    await sweep(measure, capacity=100, p99_target=1)
    assert len(summaries) <= len(CAPACITY_SHARES) + BISECTIONS
    return highest_rate(summaries, p99_target=1)


@pytest.mark.parametrize("edge", [7, 33, 72, 99])
async def test_it_ends_within_a_twentieth_of_the_capacity_below_the_edge(edge):
    assert edge - 5 <= await sweep_a_server(lambda rate: (rate / edge,)) <= edge


async def test_quick_refusals_do_not_meet_the_target():
    assert await sweep_a_server(lambda rate: (0.1, 200 if rate <= 50 else 503)) == 50


async def test_it_ends_when_every_rate_or_none_meets_the_target():
    assert await sweep_a_server(lambda rate: (0.1,)) == 100 * CAPACITY_SHARES[-1]
    assert await sweep_a_server(lambda rate: (5,)) is None


def test_a_lucky_run_above_a_miss_does_not_count():
    summaries = [summary_of(30, 0.5), summary_of(10, 0.5), summary_of(20, 2)]
    assert highest_rate(summaries, p99_target=1) == 10
