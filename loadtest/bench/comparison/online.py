"""Servers over loopback HTTP, one sentence a request, with no cache."""

import asyncio
import os
import statistics
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress

import httpx
import psutil

from loadtest.bench.comparison.offline import CORES
from loadtest.bench.comparison.samples import Sample
from loadtest.bench.server import running_server
from loadtest.bench.workload import Workload
from loadtest.summary import summarise
from loadtest.traffic import Run, Target, closed_loop, open_loop

CONNECTIONS = 64
OPEN_LOOP_SECONDS = 20


def measure_service(url: str, work: Workload, other: Workload) -> Iterator[tuple[str, Sample]]:
    """Of `tolka serve`, just started. The `other` sentences warm it up: a gateway compiles a
    pattern, or reads a language's data, when a sentence first needs it."""
    gateways, launcher = _gateways(url), launcher_of(url)

    def gateway_ms() -> float:
        return 1000 * sum(sum(gateway.cpu_times()[:2]) for gateway in gateways)

    yield "idle memory", megabytes(launcher)
    _send_all(url, other.every(3), 1, CONNECTIONS)
    before = gateway_ms()
    yield "server 1", _timed_throughput(url, work, 1)
    yield "gateway", Sample((gateway_ms() - before) / len(work.sources))
    yield "used memory", megabytes(launcher)
    run = _send_all(url, work.every(10), 1, connections=1)
    yield "server single", Sample(1000 * statistics.median(one.latency for one in run.outcomes))


def launcher_of(url: str) -> psutil.Process:
    return next(one for one in _gateways(url)[0].parents() if one.ppid() == os.getpid())


def _gateways(url: str) -> list[psutil.Process]:
    replicas = httpx.get(f"{url}/status", trust_env=False, timeout=60).json()["replicas"]
    return [psutil.Process(one["pid"]) for one in replicas if one["deployment"] == "gateway"]


def send_raw(url: str, texts: Sequence[str]) -> list[str]:
    target = Target(url, {"source_lang": "en", "raw": True}, timeout=300)
    run = asyncio.run(closed_loop(target, texts, CONNECTIONS, count=len(texts)))
    return [outcome.text for outcome in _without_failures(run).outcomes]


def megabytes(launcher: psutil.Process) -> Sample:
    """The proportional set size, which counts a shared page once."""
    total = 0
    for process in (launcher, *launcher.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return Sample(total / 1e6)


def peer_server(
    model: str, variables: Mapping[str, str], beams: int, batch: int, wait: float
) -> AbstractContextManager[str]:
    module = "loadtest.bench.comparison.peer_server"
    return running_server(module, model, CORES, batch, wait, beams, variables=variables)


def tune_peer_server(
    model: str, variables: Mapping[str, str], beams: int, work: Workload
) -> tuple[int, float]:
    """The best batch size, and then the best time to wait for a batch to fill."""

    def speed(setting: tuple[int, float]) -> float:
        with peer_server(model, variables, beams, *setting) as url:
            value = throughput(url, work, beams).value
        print(f"  peer server {setting}: {value:.1f} sentences/s", file=sys.stderr)
        return value

    speeds = {(batch, 0.0): speed((batch, 0.0)) for batch in (8, 16, 32)}
    waiting = (max(speeds, key=speeds.__getitem__)[0], 0.02)
    speeds[waiting] = speed(waiting)
    return max(speeds, key=speeds.__getitem__)


def throughput(url: str, work: Workload, beams: int) -> Sample:
    _warm_up(url, work, beams)
    return _timed_throughput(url, work, beams)


def _warm_up(url: str, work: Workload, beams: int) -> None:
    _send_all(url, work.every(8 * beams), beams, CONNECTIONS)


def _timed_throughput(url: str, work: Workload, beams: int) -> Sample:
    run = _send_all(url, work, beams, CONNECTIONS)
    return Sample(len(run.outcomes) / run.seconds, work.bleu([o.text for o in run.outcomes]))


def _send_all(url: str, work: Workload, beams: int, connections: int) -> Run:
    target, count = _target(url, work, beams), len(work.sources)
    return _without_failures(
        asyncio.run(closed_loop(target, work.sources, connections, count=count))
    )


def p99_ms(url: str, work: Workload, rate: float) -> Sample:
    sending = open_loop(_target(url, work, 1), work.sources, rate, seconds=OPEN_LOOP_SECONDS)
    return Sample(1000 * (summarise(_without_failures(asyncio.run(sending))).p99 or 0))


def _target(url: str, work: Workload, beams: int) -> Target:
    fields = {"source_lang": "en", "target_lang": work.target_lang, "beam_size": beams}
    return Target(url, fields, timeout=300)


def _without_failures(run: Run) -> Run:
    if failed := [outcome for outcome in run.outcomes if not outcome.ok]:
        raise RuntimeError(f"{len(failed)} requests failed; the first: {failed[0].error}")
    return run
