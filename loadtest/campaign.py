"""A series of runs against one service, with progress on the terminal."""

import asyncio
import random
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from loadtest.summary import Summary, summarise
from loadtest.traffic import Observer, Outcome, Run, Target, closed_loop, open_loop

WARM_UP_REQUESTS = 16
LAG_WARNING_SECONDS = 0.1
HEADING = (
    f"{'load':>16} {'req/s':>8} {'tokens/s':>9} {'p50 ms':>8} {'p95 ms':>8} {'p99 ms':>8}  errors"
)


class Campaign:
    def __init__(self, target: Target, sentences: Sequence[str], seconds: float, seed: int) -> None:
        self.summaries: list[Summary] = []
        self._target = target
        self._sentences = list(sentences)
        self._seconds = seconds
        self._random = random.Random(seed)
        self._terminal = Console(stderr=True)

    async def warm_up(self) -> None:
        """Its first request also reports a wrong address, key or language before the runs."""
        first = (await closed_loop(self._target, self._sentences, 1, count=1)).outcomes[0]
        if not first.ok:
            status = f"status {first.status}, " if first.status else ""
            raise ValueError(f"{self._target.url} did not translate: {status}{first.error}")
        await closed_loop(
            self._target, self._shuffled(), 4, count=WARM_UP_REQUESTS, seconds=self._seconds
        )
        print(HEADING, flush=True)

    async def at_rate(self, rate: float) -> Summary:
        loop = partial(open_loop, seed=self._random.getrandbits(32))
        load = f"{rate:.1f} a second"
        return self._record(load, summarise(await self._run(load, loop, rate), rate=rate))

    async def at_concurrency(self, concurrency: int) -> Summary:
        load = f"{concurrency} at once"
        run = await self._run(load, closed_loop, concurrency)
        return self._record(load, summarise(run, concurrency=concurrency))

    async def _run(self, load: str, loop: Callable[..., Awaitable[Run]], amount: float) -> Run:
        with self._progress(load) as observer:
            return await loop(
                self._target, self._shuffled(), amount, seconds=self._seconds, observer=observer
            )

    def _shuffled(self) -> list[str]:
        return self._random.sample(self._sentences, len(self._sentences))

    def _record(self, load: str, summary: Summary) -> Summary:
        self.summaries.append(summary)
        latencies = (summary.p50, summary.p95, summary.p99)
        columns = " ".join(f"{'-' if s is None else round(1000 * s):>8}" for s in latencies)
        faults = ", ".join(f"{n} x {code}" for code, n in summary.statuses.items() if code != "200")
        speed = f"{summary.requests_per_second:8.1f} {summary.tokens_per_second:9.0f}"
        print(f"{load:>16} {speed} {columns}  {faults or 0}", flush=True)
        if (lag := summary.generator_lag_p99 or 0) > LAG_WARNING_SECONDS:
            self._terminal.print(f"The generator ran {lag:.2f} s late, which counts as latency.")
        return summary

    @contextmanager
    def _progress(self, load: str) -> Iterator[Observer]:
        counts = TextColumn("{task.fields[replies]} replies, {task.fields[errors]} errors")
        with Progress(
            TextColumn(load),
            BarColumn(),
            TimeElapsedColumn(),
            counts,
            console=self._terminal,
            transient=True,
            refresh_per_second=2,  # the generator may share its cores with the service
            disable=not self._terminal.is_terminal,
        ) as progress:
            task = progress.add_task(load, total=self._seconds, replies=0, errors=0)
            clock = asyncio.get_running_loop().time
            began, replies, errors = clock(), 0, 0

            def observe(outcome: Outcome) -> None:
                nonlocal replies, errors
                replies, errors = replies + 1, errors + (not outcome.ok)
                progress.update(task, completed=clock() - began, replies=replies, errors=errors)

            yield observe
