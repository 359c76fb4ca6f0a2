"""`python -m loadtest.bench.overload`: what `tolka serve` still completes at five times capacity.

A shared machine's speed drifts by more than overload costs. So runs at capacity and in overload
take turns, and all the rounds are judged together. The exit status is 1 if a target is missed.
"""

import argparse
import asyncio
import sys
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from operator import attrgetter
from statistics import fmean

import httpx
import psutil
import uvloop

from loadtest.bench.comparison.online import our_server
from loadtest.corpus import read_corpus
from loadtest.traffic import Run, Target, closed_loop, open_loop

TIMES_CAPACITY = 5
CONNECTIONS = 256  # nearly all that a gateway admits, so that batches are as full as in overload
FILLING_SECONDS = 10  # until the queue is full, and as much work leaves it as enters
CAPACITY_SECONDS = 30
OVERLOAD_SECONDS = 60

LEAST_COMPLETED = 0.9  # of capacity
SLOWEST_REFUSAL = 2.0  # seconds
MOST_GROWTH = 1.05  # of memory, after the first round has filled the pools


@dataclass(frozen=True)
class Pace:
    """Of a run, once its queue is full."""

    rate: float  # requests completed a second
    engine_cores: float  # that encoders and decoders kept busy. Drift hardly moves it

    def __str__(self) -> str:
        return f"{self.rate:.1f}/s on {self.engine_cores:.2f} cores"


@dataclass(frozen=True)
class Round:
    before: Pace  # at capacity
    overload: Pace
    after: Pace
    refusals: list[float]  # the seconds that each took
    others: int  # replies that were neither a 200 nor a 503 with Retry-After
    megabytes: float


class Probe:
    """Sends load to a service that this process has started, and watches its processes."""

    def __init__(self, url: str) -> None:
        self._target = Target(url, timeout=300)
        self._sentences = read_corpus()
        replicas = httpx.get(f"{url}/status", trust_env=False, timeout=60).json()["replicas"]
        pids = (one["pid"] for one in replicas if one["deployment"] != "gateway")
        self._engines = [psutil.Process(pid) for pid in pids]

    async def capacity(self) -> Pace:
        seconds = FILLING_SECONDS + CAPACITY_SECONDS
        load = closed_loop(self._target, self._sentences, CONNECTIONS, seconds=seconds)
        run, pace = await self._watch(load, CAPACITY_SECONDS)
        if failed := [outcome for outcome in run.outcomes if not outcome.ok]:
            raise RuntimeError(f"A failure makes capacity look low: {failed[0].error}")
        return pace

    async def round(self, before: Pace, seed: int) -> Round:
        rate, seconds = TIMES_CAPACITY * before.rate, FILLING_SECONDS + OVERLOAD_SECONDS
        load = open_loop(self._target, self._sentences, rate, seconds=seconds, seed=seed)
        run, overload = await self._watch(load, OVERLOAD_SECONDS)
        failed = [outcome for outcome in run.outcomes if not outcome.ok]
        refusals = [one.latency for one in failed if one.status == 503 and one.retry_after]
        others, megabytes = len(failed) - len(refusals), _service_megabytes()
        return Round(before, overload, await self.capacity(), refusals, others, megabytes)

    async def _watch(self, load: Coroutine[None, None, Run], seconds: float) -> tuple[Run, Pace]:
        sending = asyncio.create_task(load)
        await asyncio.sleep(FILLING_SECONDS)
        cpu_before = self._engine_seconds()
        await asyncio.sleep(seconds)
        cpu = self._engine_seconds() - cpu_before
        run = await sending
        ends = (one.start + one.latency - FILLING_SECONDS for one in run.outcomes if one.ok)
        return run, Pace(sum(0 <= end < seconds for end in ends) / seconds, cpu / seconds)

    def _engine_seconds(self) -> float:
        return sum(
            times.user + times.system for times in (one.cpu_times() for one in self._engines)
        )


def _service_megabytes() -> float:
    started = psutil.Process().children(recursive=True)
    living = (process for process in started if process.status() != psutil.STATUS_ZOMBIE)
    return float(sum(process.memory_full_info().pss for process in living)) / 1e6


async def measure(probe: Probe, count: int) -> list[Round]:
    rounds = []
    capacity = await probe.capacity()
    print(f"capacity {capacity}", flush=True)
    for seed in range(count):
        rounds.append(last := await probe.round(capacity, seed))
        capacity = last.after
        print(f"overload {last.overload}, {len(last.refusals):,} refused, {last.megabytes:,.0f} MB")
        print(f"capacity {capacity}", flush=True)
    return rounds


def share_of_capacity(rounds: list[Round], figure: Callable[[Pace], float]) -> float:
    capacity = fmean(figure(pace) for one in rounds for pace in (one.before, one.after))
    return fmean(figure(one.overload) for one in rounds) / capacity


def verdicts(rounds: list[Round]) -> dict[str, bool]:
    """Each figure beside its target, and whether it meets it."""
    share = share_of_capacity(rounds, attrgetter("rate"))
    others = sum(one.others for one in rounds)
    slowest = max((seconds for one in rounds for seconds in one.refusals), default=float("inf"))
    growth = max(one.megabytes for one in rounds) / rounds[0].megabytes
    return {
        f"completed: {share:.1%} of capacity (over {LEAST_COMPLETED:.0%})": share > LEAST_COMPLETED,
        f"neither 200 nor 503: {others} (none)": others == 0,
        f"slowest 503: {slowest:.2f} s (under {SLOWEST_REFUSAL:g})": slowest < SLOWEST_REFUSAL,
        f"memory: {growth - 1:+.1%} (under {MOST_GROWTH - 1:+.0%})": growth < MOST_GROWTH,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="google-t5/t5-small")
    parser.add_argument("--rounds", type=int, default=10, help="two minutes each")
    args = parser.parse_args()
    if args.rounds < 2:
        parser.error("--rounds must be at least 2, to compare memory")
    with our_server(args.model) as url:
        rounds = uvloop.run(measure(Probe(url), args.rounds))
    each = ", ".join(f"{share_of_capacity([one], attrgetter('rate')):.0%}" for one in rounds)
    print(f"each round: {each}")
    print(
        f"engines' CPU: {share_of_capacity(rounds, attrgetter('engine_cores')):.1%} of capacity's"
    )
    results = verdicts(rounds)
    for figure, is_met in results.items():
        print(figure if is_met else f"{figure}, MISSED")
    sys.exit(not all(results.values()))


if __name__ == "__main__":
    main()
