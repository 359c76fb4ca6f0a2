import asyncio
import itertools
import statistics
import time

import pytest

from loadtest.summary import percentile, summarise
from loadtest.traffic import Target, closed_loop, open_loop, poisson_arrivals


async def test_a_closed_loop_keeps_its_concurrency_and_returns_replies_in_order(echo):
    echo.hold_until_open = 4
    run = await closed_loop(Target(echo.url, api_key="k"), ["a", "b", "c"], 4, count=20)
    assert [outcome.text for outcome in run.outcomes] == list("ABC" * 7)[:20]
    assert echo.most_open == 4
    assert echo.keys == {"Bearer k"}
    assert all(request["cache"] is False for request in echo.requests)


async def test_a_closed_loop_needs_a_bound_and_can_be_stopped_early(echo):
    with pytest.raises(ValueError, match="bound"):
        await closed_loop(Target(echo.url), ["a"], 1)
    stop = asyncio.Event()
    run = await closed_loop(
        Target(echo.url), ["a"], 1, seconds=60, stop=stop, observer=lambda _: stop.set()
    )
    assert len(run.outcomes) == 1


async def test_an_open_loop_does_not_wait_for_replies(echo):
    echo.hold_until_open = 30
    run = await open_loop(Target(echo.url), ["a"], 100, seconds=0.3)
    assert [outcome.status for outcome in run.outcomes] == [200] * 30


async def test_refusals_do_not_change_when_requests_are_due(echo):
    run = await open_loop(Target(echo.url), ["refuse"], 100, seconds=0.3, seed=1)
    assert [outcome.start for outcome in run.outcomes] == poisson_arrivals(100, 0.3, seed=1)
    assert {outcome.status for outcome in run.outcomes} == {503}


async def test_a_key_with_a_line_break_is_not_sent(echo):
    run = await closed_loop(Target(echo.url, api_key="key\nOther: header"), ["a"], 1, count=1)
    assert run.outcomes[0].error.startswith("ValueError")
    assert echo.requests == []


async def test_time_lost_in_the_generator_counts_as_latency(echo):
    asyncio.get_running_loop().call_soon(time.sleep, 0.5)
    run = await open_loop(Target(echo.url), ["a"], 50, seconds=0.1)
    assert all(outcome.latency >= outcome.lag >= 0.39 for outcome in run.outcomes)


async def test_every_kind_of_failure_is_an_outcome_and_stays_out_of_the_throughput(echo):
    run = await closed_loop(Target(echo.url), ["refuse", "garble", "hang up", "fine"], 4, count=4)
    assert [outcome.status for outcome in run.outcomes] == [503, 0, 0, 200]
    assert run.outcomes[0].retry_after == "1"
    summary = summarise(run)
    assert (summary.sent, summary.errors) == (4, 3)
    assert summary.statuses == {"503": 1, "none": 2, "200": 1}
    assert summary.tokens_per_second == pytest.approx(3 / run.seconds)
    assert summary.p99 == run.outcomes[3].latency
    assert not summary.meets(p99_target=1000)


async def test_a_server_that_never_answers_cannot_hold_a_run(echo):
    echo.hold_until_open = 99
    run = await open_loop(Target(echo.url, timeout=0.1), ["a"], 20, seconds=0.1)
    assert [outcome.error for outcome in run.outcomes] == ["no reply in time"] * 2
    assert summarise(run).p50 is None


def test_gaps_between_arrivals_are_exponential():
    arrivals = poisson_arrivals(100, 100, seed=1)
    gaps = [later - earlier for earlier, later in itertools.pairwise(arrivals)]
    assert len(arrivals) == 10_000
    assert statistics.mean(gaps) == pytest.approx(0.01, rel=0.01)
    assert statistics.stdev(gaps) == pytest.approx(0.01, rel=0.05)


def test_percentiles_are_by_nearest_rank():
    values = list(range(100, 0, -1))
    assert [percentile(values, percent) for percent in (50, 95, 99)] == [50, 95, 99]
    assert percentile([1, 2, 3], 99) == 3
