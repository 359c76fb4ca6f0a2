"""`python -m loadtest.bench.scale`: what one gateway, encoder and decoder process can carry.

The model is simulated, so this measures the service's own work. A process has one core's worth of
Python, so it can carry about as many sentences a second as it handles in a CPU second.
"""

import asyncio
import itertools
import tempfile
import time
from collections.abc import Awaitable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer
import uvloop
from typer import Option

from loadtest.bench.scale.model import Answers, Device, record_answers, steps_for
from loadtest.bench.scale.service import FORK, SimulatedService
from loadtest.bench.scale.sizing import device_rate, search_seconds, sizing_table
from loadtest.corpus import BUILT_IN, read_corpus
from loadtest.traffic import Target, closed_loop
from tolka.cluster.dispatch.backend import BATCH_DIVISOR
from tolka.cluster.dispatch.pool import ReplicaPool
from tolka.cluster.dispatch.protocol import Output
from tolka.cluster.dispatch.replica import PendingJob
from tolka.settings import Settings, load_settings
from tolka_model.engine.messages import Finished, Job

# Gateways and sentences in a request.
GATEWAY_RUNS = ((1, 1), (1, 25), (2, 1), (2, 25))
SENTENCES_IN_FLIGHT = 256  # for each gateway
# Gateways, encoders, decoders and a decoder's rows. A few cores can feed only one whole device, so
# growth is measured on devices with few rows.
ENGINE_RUNS = (
    (12, 1, 1, 1024),
    (256, 1, 1, 1024),
    (4, 1, 1, 64),
    (4, 1, 3, 64),
    (4, 2, 6, 64),
    (4, 4, 12, 64),
)
OVERSUPPLY = 1.5  # segments in flight for each row of a decoder, so that none waits for work


@dataclass(frozen=True)
class Measurement:
    rate: float  # a second
    capacities: dict[str, float]  # for a CPU second of each kind of process

    def __str__(self) -> str:
        each = ", ".join(f"{kind} {value:,.0f}" for kind, value in self.capacities.items())
        return f"{self.rate:,.0f} a second; for a CPU second: {each}"


async def measure(service: SimulatedService, work: Awaitable[int]) -> Measurement:
    """`work` returns how much it has done."""
    began, before = time.monotonic(), service.cpu_seconds()
    done, after = await work, service.cpu_seconds()
    capacities = {kind: done / max(after[kind] - before[kind], 0.01) for kind in after}
    return Measurement(done / (time.monotonic() - began), capacities)


async def over_http(
    service: SimulatedService, url: str, lines: list[str], size: int, in_flight: int, seconds: float
) -> Measurement:
    """Requests of `size` lines. Counts lines."""
    endless = itertools.cycle(lines)
    texts = ["\n".join(itertools.islice(endless, size)) for _ in lines]
    target = Target(url, {"source_lang": "en"}, timeout=300)

    async def send(seconds: float) -> int:
        run = await closed_loop(target, texts, in_flight // size, seconds=seconds)
        if failed := [outcome for outcome in run.outcomes if not outcome.ok]:
            raise RuntimeError(f"{len(failed)} requests failed; the first: {failed[0].error}")
        return size * len(run.outcomes)

    await send(seconds)  # a gateway loads its language detector, and calibrates
    return await measure(service, send(seconds))


async def without_http(
    service: SimulatedService, answers: Answers, gateways: int, in_flight: int, seconds: float
) -> Measurement:
    """This process sends segments to the decoders, as each gateway would. Counts segments."""
    requests, ids = itertools.cycle(answers), map(str, itertools.count())
    finished, failed = 0, []
    min_batch = in_flight // gateways // BATCH_DIVISOR

    def send(pool: ReplicaPool) -> None:
        def deliver(output: Output) -> None:
            nonlocal finished
            if isinstance(output, Finished):
                finished += 1
                send(pool)
            else:
                failed.append(output)

        pool.submit(PendingJob(Job(next(ids), next(requests)), deliver), min_batch)

    async def count() -> int:
        before = finished
        await asyncio.sleep(seconds)
        while finished == before and not failed:  # a capacity of 0 would size nothing
            await asyncio.sleep(seconds)
        return finished - before

    pools = [service.pool("decoder") for _ in range(gateways)]
    for pool in itertools.islice(itertools.cycle(pools), in_flight):
        send(pool)
    await asyncio.sleep(seconds / 2)  # until sentences end at an even pace
    measurement = await measure(service, count())
    if failed:
        raise RuntimeError(f"{len(failed)} segments failed; the first: {failed[0]}")
    return measurement


def measure_gateways(
    settings: Settings, answers: Answers, lines: list[str], seconds: float
) -> dict[str, float]:
    """Returns the capacity of a gateway that runs alone, for each size of request."""
    print("Over HTTP, with one encoder and one decoder. Sentences:")
    capacities: dict[str, float] = {}
    for gateways, size in GATEWAY_RUNS:
        with SimulatedService(Device(), answers) as service:
            service.start_engines(1, 1)
            url = service.start_gateways(gateways, settings)
            in_flight = gateways * SENTENCES_IN_FLIGHT
            result = uvloop.run(over_http(service, url, lines, size, in_flight, seconds))
        print(f"  {gateways} gateways, {size} a request: {result}", flush=True)
        capacities.setdefault(f"Gateways, {size} a request", result.capacities["gateway"])
    return capacities


def measure_engines(answers: Answers, seconds: float) -> Measurement:
    """Returns the measurement of the first layout."""
    steps, results = fmean(map(steps_for, answers.values())), []
    print(f"Without HTTP. Segments, of {steps:.1f} target tokens:")
    for gateways, encoders, decoders, rows in ENGINE_RUNS:
        device = Device(batch_rows=rows)
        all_rows = decoders * rows
        with SimulatedService(device, answers) as service:
            service.start_engines(encoders, decoders)
            result = uvloop.run(
                without_http(service, answers, gateways, int(OVERSUPPLY * all_rows), seconds)
            )
        share = result.rate / (all_rows / steps / device.step_seconds)
        layout = f"{gateways} gateways, {encoders} encoders, {decoders} decoders of {rows} rows"
        print(f"  {layout}: {share:.0%} of the devices' rate, {result}", flush=True)
        results.append(result)
    return results[0]


def main(
    corpus: Annotated[Path, Option(help="English, one sentence a line.")] = BUILT_IN,
    lines: Annotated[int, Option(min=1, help="How many of them to use.")] = 200,
    seconds: Annotated[float, Option(min=0.1, help="The measured part of each run.")] = 3,
    model: Annotated[str, Option(help="Whose answers are replayed.")] = "google-t5/t5-small",
) -> None:
    everything = read_corpus(corpus)
    texts = everything[:: max(1, len(everything) // lines)][:lines]
    with tempfile.TemporaryDirectory() as folder:
        settings = load_settings(
            model=[model],
            device="cpu",
            data_dir=folder,
            max_queued_characters=10**9,
            self_test=False,  # a kept verdict would leave the test's answers unrecorded
        )
        with ProcessPoolExecutor(1, FORK) as child:  # so that no process forks torch's threads
            answers = child.submit(record_answers, settings, texts).result()
            search = child.submit(search_seconds, Device(), answers).result()
        print(f"{len(texts)} sentences need {len(answers)} segments, with repairs and calibration.")
        capacities = measure_gateways(settings, answers, texts, seconds)
        engines = measure_engines(answers, seconds).capacities
    print(f"The real scheduler and search add {1e6 * search:.0f} µs of a decoder's CPU a segment.")
    capacities["Encoders"] = engines["encoder"]
    capacities["Decoders"] = 1 / (1 / engines["decoder"] + search)
    print(f"\n{sizing_table(device_rate(Device(), answers), capacities)}")


if __name__ == "__main__":
    typer.run(main)
