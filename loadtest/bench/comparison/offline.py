"""The engines alone, from tokens to tokens."""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import IO, NamedTuple, cast

import numpy as np
import torch

from loadtest.bench.comparison.samples import Sample
from loadtest.bench.comparison.worker import OPUS_END, OPUS_SHAPE, OPUS_START, Setting
from loadtest.bench.workload import Workload
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.engine.messages import Request, Tokens

CORES = len(os.sched_getaffinity(0))
ON_EACH_CORE, ON_ALL_CORES = Setting(CORES, 1), Setting(1, CORES)


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    outputs: list[Tokens]


@dataclass(frozen=True)
class Side:
    """One engine of a comparison, in `worker.py`."""

    process: subprocess.Popen[str]
    setting: Setting = ON_EACH_CORE

    def run(self, requests: Sequence[Request]) -> Timing:
        rows = [(r.source, r.max_tokens, r.beams, r.banned) for r in requests]
        job = json.dumps({"setting": self.setting, "requests": rows})
        print(job, file=self.process.stdin, flush=True)
        if not (answer := cast(IO[str], self.process.stdout).readline()):
            raise RuntimeError(f"This has stopped: {self.process.args!r}")
        return Timing(*json.loads(answer))

    def with_setting(self, setting: Setting, warm_up: Sequence[Request]) -> "Side":
        side = replace(self, setting=setting)
        side.run(warm_up)
        return side


@contextmanager
def start_side(kind: str, model: str, variables: Mapping[str, str]) -> Iterator[Side]:
    command = [sys.executable, "-m", "loadtest.bench.comparison.worker", kind, model]
    pipe, environment = subprocess.PIPE, {**os.environ, **variables}
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment) as process:
        yield Side(process)


class Task:
    """The requests of one row, and how to score their answers."""

    def __init__(self, model: str, work: Workload, beams: int) -> None:
        self.work = work
        if model == OPUS_SHAPE:  # seeded weights would not end a sentence, so its length is set
            count = max(1, len(work.sources) // (2 if beams == 1 else 4))
            sources = np.random.default_rng(0).integers(1, OPUS_START, (count, 28)).tolist()
            self.requests = [Request(model, s, 30, beams, banned=(OPUS_END,)) for s in sources]
            self.tokenizer = None
        else:
            checkpoint = open_checkpoint(model)
            self.requests, self.tokenizer = work.requests(checkpoint, beams), checkpoint.tokenizer

    def throughput(self, side: Side) -> Sample:
        seconds, _, outputs = side.run(self.requests)
        return Sample(len(outputs) / seconds, self._bleu(outputs))

    def latencies(self, sides: Sequence[Side]) -> list[Sample]:
        """Each side's median ms for one sentence at a time, in turns of ten sentences."""
        runs: list[list[Timing]] = [[] for _ in sides]
        for start in range(0, len(self.requests), 10):
            for side, run in zip(sides, runs, strict=True):
                time.sleep(0.25)  # until the other engine's threads have stopped spinning
                run += [side.run([request]) for request in self.requests[start : start + 10]]
        return [
            Sample(
                1000 * statistics.median(timing.seconds for timing in run),
                self._bleu([timing.outputs[0] for timing in run]),
            )
            for run in runs
        ]

    def _bleu(self, outputs: Sequence[Tokens]) -> float | None:
        if self.tokenizer is None:
            return None
        return self.work.bleu([self.tokenizer.decode(tokens) for tokens in outputs])


def best_peer_variables(model: str, requests: Sequence[Request]) -> dict[str, str]:
    """The faster library for its products, and then the faster instruction set for the rest."""

    def fastest(choices: list[dict[str, str]], size: int) -> dict[str, str]:
        trial, setting = _like_lengths(requests, size), Setting(CORES, 1, size)
        with ExitStack() as stack:
            sides = [stack.enter_context(start_side("peer", model, one)) for one in choices]
            sides = [side.with_setting(setting, trial[-1:]) for side in sides]
            seconds = [side.run(trial).cpu_seconds for side in sides]
        for variables, taken in zip(choices, seconds, strict=True):
            print(f"  peer with {variables}: {taken:.2f} CPU seconds", file=sys.stderr)
        return choices[seconds.index(min(seconds))]

    best = fastest([{"CT2_USE_MKL": "0"}, {"CT2_USE_MKL": "1"}], 8)
    if torch.backends.cpu.get_cpu_capability() == "AVX512":
        best = fastest([best | {"CT2_FORCE_CPU_ISA": isa} for isa in ("AVX2", "AVX512")], 32)
    return best


def best_peer(peer: Side, requests: Sequence[Request]) -> Side:
    """By CPU time, so that a short trial does not count the workers' uneven ends."""
    batches = (16, 32, 64) if requests[0].beams == 1 else (8, 16, 32)
    trial = _like_lengths(requests, max(batches))

    def cost(side: Side) -> float:
        seconds, cpu_seconds, _ = side.run(trial)
        taken = cpu_seconds if side.setting.threads == 1 else seconds * CORES
        print(f"  peer with {side.setting}: {taken:.2f} CPU seconds", file=sys.stderr)
        return taken

    settings = [*(Setting(CORES, 1, batch) for batch in batches), Setting(1, CORES, max(batches))]
    return min((peer.with_setting(setting, trial[-2:]) for setting in settings), key=cost)


def _like_lengths(requests: Sequence[Request], size: int) -> list[Request]:
    """A longer and a shorter batch, as they would be cut from all the requests."""
    ordered = sorted(requests, key=lambda request: -len(request.source))
    return [*ordered[len(ordered) // 6 :][:size], *ordered[len(ordered) * 2 // 3 :][:size]]
