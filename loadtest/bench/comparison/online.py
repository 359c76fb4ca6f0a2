"""The two servers over loopback HTTP, one sentence a request, with no cache."""

import asyncio
import sys
from contextlib import AbstractContextManager

from loadtest.bench.comparison.samples import Sample
from loadtest.bench.server import running_server
from loadtest.bench.workload import Workload
from loadtest.summary import summarise
from loadtest.traffic import Run, Target, closed_loop, open_loop

CONNECTIONS = 64
OPEN_LOOP_SECONDS = 20


def peer_server(
    model: str, cores: int, beams: int, batch: int, wait: float
) -> AbstractContextManager[str]:
    return running_server("loadtest.bench.comparison.peer_server", model, cores, batch, wait, beams)


def tune_peer_server(model: str, cores: int, beams: int, work: Workload) -> tuple[int, float]:
    """The best batch size, and then the best time to wait for a batch to fill."""

    def speed(setting: tuple[int, float]) -> float:
        with peer_server(model, cores, beams, *setting) as url:
            value = throughput(url, work, beams).value
        print(f"  peer server {setting}: {value:.1f} sentences/s", file=sys.stderr)
        return value

    speeds = {(batch, 0.0): speed((batch, 0.0)) for batch in (8, 16, 32)}
    waiting = (max(speeds, key=speeds.__getitem__)[0], 0.02)
    speeds[waiting] = speed(waiting)
    return max(speeds, key=speeds.__getitem__)


def throughput(url: str, work: Workload, beams: int) -> Sample:
    target = _target(url, work, beams)
    asyncio.run(closed_loop(target, work.sources, 8, count=8))  # warm up
    run = _without_failures(
        asyncio.run(closed_loop(target, work.sources, CONNECTIONS, count=len(work.sources)))
    )
    return Sample(len(run.outcomes) / run.seconds, work.bleu([o.text for o in run.outcomes]))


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
