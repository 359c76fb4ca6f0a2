"""Checks the engine against transformers on a GPU, and measures it against its targets."""

import argparse
import sys
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial

import torch
import transformers

from loadtest.bench.driver import search
from loadtest.bench.gpu.parity import TOLERANCES, measure_parity
from loadtest.bench.gpu.seeded import SHAPES, Seeded, seed_model
from loadtest.bench.gpu.speed import generate, time_step, tokens_per_second
from tolka_model.engine.engine import Engine
from tolka_model.engine.options import EngineOptions
from tolka_model.engine.precision import activation_dtype, resolve
from tolka_model.errors import ModelError

TARGET_RATIO = 10
TARGET_STEP_MS = 1
TARGET_TOKENS_A_SECOND = 200_000
STEP_SEQUENCES = 64
BEAMS = 4


@dataclass(frozen=True)
class Workload:
    options: EngineOptions
    mean_length: float  # source tokens
    parity_sentences: int
    sentence_counts: tuple[int, ...]
    batch_sizes: tuple[int, ...]  # that transformers tries
    runs: int
    steps: int


FULL = Workload(
    EngineOptions("cuda", batch_tokens=8192, batch_rows=1024, kv_cache_mb=8192),
    mean_length=36,
    parity_sentences=48,
    sentence_counts=(500, 2000),
    batch_sizes=(2048, 1024, 512, 256, 128),
    runs=3,
    steps=48,
)
TINY = Workload(
    EngineOptions("cpu", "float32", batch_tokens=8192, batch_rows=STEP_SEQUENCES),
    mean_length=5,
    parity_sentences=8,
    sentence_counts=(8,),
    batch_sizes=(8, 4),
    runs=1,
    steps=3,
)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m loadtest.bench.gpu", description=__doc__)
    parser.add_argument("--model", choices=SHAPES, help="whose shapes to use (default: t5-base)")
    parser.add_argument("--tiny", action="store_true", help="try this command out on a CPU")
    arguments = parser.parse_args()
    workload = TINY if arguments.tiny else FULL
    if not arguments.tiny and not torch.cuda.is_available():
        parser.error("torch finds no CUDA device. --tiny runs on a CPU.")

    options = resolve(workload.options)
    seeded = seed_model(arguments.model or ("tiny" if arguments.tiny else "t5-base"))
    hardware = torch.cuda.get_device_name() if options.device == "cuda" else "CPU"
    print(f"{hardware}, {options.precision}, seeded weights shaped as {seeded.checkpoint.name}")
    print(f"torch {torch.__version__}, transformers {transformers.__version__}", flush=True)

    correct = True
    if options.precision != "float32":  # where rounding cannot hide a small mistake
        exact = replace(options, precision="float32", batch_rows=32, kv_cache_mb=1024)
        correct = report_parity(seeded, seeded.engine(exact), workload)
    engine = seeded.engine(options)
    correct &= report_parity(seeded, engine, workload)
    correct &= report_step(seeded, engine, workload)
    for count in workload.sentence_counts:
        report_throughput(seeded, engine, workload, count)
    report_beams(seeded, engine, workload)
    return 0 if correct else 1


def report_parity(seeded: Seeded, engine: Engine, workload: Workload) -> bool:
    parity = measure_parity(seeded, engine, workload.parity_sentences, workload.mean_length)
    tolerance = TOLERANCES[engine.options.precision]
    passed = parity.within(tolerance)
    print(
        f"Parity in {engine.options.precision}: {'passed' if passed else 'FAILED'}. "
        f"Score error {parity.score_error:.4f} and regret {parity.regret:.4f} "
        f"(limit {tolerance}); {parity.agreement:.1%} of greedy tokens are transformers' best.",
        flush=True,
    )
    return passed


def report_step(seeded: Seeded, engine: Engine, workload: Workload) -> bool:
    """False if a GPU fell back to a slower path."""
    step = time_step(seeded, engine, STEP_SEQUENCES, workload.steps)
    milliseconds = 1000 * step.whole
    graph = "No graph ran" if step.graph is None else f"The graph took {1000 * step.graph:.3f} ms"
    print(
        f"Step of {STEP_SEQUENCES} sequences: {milliseconds:.3f} ms "
        f"(target under {TARGET_STEP_MS} on an H100: {_verdict(milliseconds < TARGET_STEP_MS)}). "
        f"{graph}; host syncs: {step.host_syncs}.",
        flush=True,
    )
    return engine.options.device == "cpu" or (step.graph is not None and not step.host_syncs)


def report_throughput(seeded: Seeded, engine: Engine, workload: Workload, count: int) -> None:
    requests = seeded.requests(count, mean_length=workload.mean_length)
    ours = tokens_per_second(partial(search, engine, requests), requests, workload.runs)

    peer = deepcopy(seeded.peer).to(engine.options.device, activation_dtype(engine.options))
    theirs = {0: 0.0}
    for size in dict.fromkeys(min(size, count) for size in workload.batch_sizes):
        work = partial(generate, peer, requests, size)
        try:
            theirs[size] = tokens_per_second(work, requests, workload.runs)
        except torch.OutOfMemoryError:
            continue
        print(f"  transformers, batches of {size}: {theirs[size]:,.0f} tokens/s", flush=True)
        if theirs[size] < 0.8 * max(theirs.values()):
            break  # past its best, and smaller batches take ever longer
    if not (best := max(theirs.values())):
        raise ModelError("transformers ran out of memory at every batch size.")
    print(
        f"{count} sentences: {ours:,.0f} tokens/s, {ours / best:.1f} times transformers' best "
        f"(targets on an H100: {TARGET_TOKENS_A_SECOND:,} tokens/s, "
        f"{_verdict(ours >= TARGET_TOKENS_A_SECOND)}; "
        f"{TARGET_RATIO} times, {_verdict(ours >= TARGET_RATIO * best)}).",
        flush=True,
    )


def report_beams(seeded: Seeded, engine: Engine, workload: Workload) -> None:
    requests = seeded.requests(max(workload.sentence_counts), BEAMS, workload.mean_length)
    ours = tokens_per_second(partial(search, engine, requests), requests, workload.runs)
    print(f"{len(requests)} sentences with {BEAMS} beams: {ours:,.0f} tokens/s.", flush=True)


def _verdict(met: bool) -> str:
    return "met" if met else "missed"


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ModelError as error:
        sys.exit(str(error))
