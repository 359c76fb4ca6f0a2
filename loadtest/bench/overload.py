"""`python -m loadtest.bench.overload`: `tolka serve` at five times its capacity, on Linux.

A shared machine's speed drifts, so runs at capacity and in overload alternate, and all rounds are
judged together. The exit status is 1 if a target is missed.
"""

import asyncio
from collections import Counter
from collections.abc import Coroutine
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Annotated

import httpx
import psutil
import typer
import uvloop
from typer import Option

from loadtest.bench.server import our_server
from loadtest.corpus import read_corpus
from loadtest.traffic import Outcome, Run, Target, closed_loop, open_loop

TIMES_CAPACITY = 5
CONNECTIONS = 256  # nearly all that a gateway admits, so that batches are as full as in overload
MIN_SHARE = 0.9  # of the value at capacity, for both busy time and sentences a CPU second
MAX_MEMORY_GROWTH = 0.05  # after the first round, which fills the pools


@dataclass(frozen=True)
class Sample:
    """One run, measured after its warm-up."""

    rate: float  # sentences translated a second
    cores: float  # CPU seconds of encoders and decoders, a second
    busy: float  # the share of time in which a decoder was running, or waiting for a core
    megabytes: float  # of all the service's processes
    failures: list[Outcome]

    def __str__(self) -> str:
        work = f"{self.rate:.1f}/s on {self.cores:.2f} cores, decoders {self.busy:.0%} busy"
        return f"{work}, {len(self.failures):,} not translated, {self.megabytes:,.0f} MB"


async def measure(url: str, load: Coroutine[None, None, Run], start: float, end: float) -> Sample:
    """Send `load`, and observe the service from `start` to `end` seconds into it."""
    replicas = httpx.get(f"{url}/status", trust_env=False, timeout=60).json()["replicas"]
    engines = [psutil.Process(one["pid"]) for one in replicas if one["deployment"] != "gateway"]
    decoders = [one["pid"] for one in replicas if one["deployment"] == "decoder"]

    def cpu_seconds() -> float:
        return sum(times.user + times.system for times in map(psutil.Process.cpu_times, engines))

    sending = asyncio.create_task(load)
    await asyncio.sleep(start)
    seconds, cpu_before = end - start, cpu_seconds()
    busy = fmean(await asyncio.gather(*(_busy_share(pid, seconds) for pid in decoders)))
    cores = (cpu_seconds() - cpu_before) / seconds
    outcomes = (await sending).outcomes
    translated = sum(one.ok and start <= one.start + one.latency < end for one in outcomes)
    failures = [one for one in outcomes if not one.ok]
    return Sample(translated / seconds, cores, busy, _service_megabytes(), failures)


async def _busy_share(pid: int, seconds: float) -> float:
    """The share of the next `seconds` in which its busiest thread runs or waits for a core."""

    def nanoseconds() -> Counter[Path]:
        threads = Path(f"/proc/{pid}/task").glob("*/schedstat")  # run time, wait time, slices
        return Counter({path: sum(map(int, path.read_text().split()[:2])) for path in threads})

    before = nanoseconds()
    await asyncio.sleep(seconds)
    return max((nanoseconds() - before).values(), default=0) / 1e9 / seconds


def _service_megabytes() -> float:
    started = psutil.Process().children(recursive=True)
    living = (process for process in started if process.status() != psutil.STATUS_ZOMBIE)
    return float(sum(process.memory_full_info().pss for process in living)) / 1e6


async def alternate(url: str, rounds: int, start: float, end: float) -> list[Sample]:
    """Even samples are at capacity and odd ones in overload. The last is at capacity."""
    target, sentences = Target(url, timeout=300), read_corpus()
    samples: list[Sample] = []
    for number in range(2 * rounds + 1):
        if is_overload := number % 2:
            rate = TIMES_CAPACITY * samples[-1].rate
            load = open_loop(target, sentences, rate, seconds=end, seed=number)
        else:
            load = closed_loop(target, sentences, CONNECTIONS, seconds=end)
        samples.append(sample := await measure(url, load, start, end))
        print("overload" if is_overload else "capacity", sample, flush=True)
        if not is_overload and (sample.failures or not sample.rate):
            raise RuntimeError(f"This run does not show capacity: {sample.failures[:1]}")
    return samples


def verdicts(capacity: list[Sample], overload: list[Sample]) -> dict[str, bool]:
    """Each figure, and whether it meets its target."""
    busy = fmean(one.busy for one in overload) / fmean(one.busy for one in capacity)
    efficiency = _sentences_a_cpu_second(overload) / _sentences_a_cpu_second(capacity)
    failures = (failure for one in overload for failure in one.failures)
    others = sum(not (one.status == 503 and one.retry_after) for one in failures)
    growth = max(one.megabytes for one in overload) / overload[0].megabytes - 1
    return {
        f"decoders' busy time: {busy:.1%} of that at capacity": busy >= MIN_SHARE,
        f"sentences a CPU second: {efficiency:.1%} of those at capacity": efficiency >= MIN_SHARE,
        f"replies other than 200, or 503 with Retry-After: {others}": others == 0,
        f"memory against the first round: {growth:+.1%}": growth < MAX_MEMORY_GROWTH,
    }


def _sentences_a_cpu_second(samples: list[Sample]) -> float:
    return sum(one.rate for one in samples) / sum(one.cores for one in samples)


def main(
    model: str = "google-t5/t5-small",
    rounds: Annotated[int, Option(min=2, help="Runs in overload.")] = 5,
    seconds: Annotated[float, Option(min=1, help="The measured part of each run.")] = 40,
    warm_up: Annotated[float, Option(min=0, help="Seconds before it, to fill the queue.")] = 10,
) -> None:
    with our_server(model) as url:
        samples = uvloop.run(alternate(url, rounds, warm_up, warm_up + seconds))
    results = verdicts(capacity=samples[::2], overload=samples[1::2])
    for figure, is_met in results.items():
        print(figure if is_met else f"{figure}, MISSED")
    raise typer.Exit(0 if all(results.values()) else 1)


if __name__ == "__main__":
    typer.run(main)
