"""The host's time for a decoder step: `python -m loadtest.bench.host_time [OTHER_CHECKOUT]`.

The model computes nothing, so all of the time is scheduling, search and making the model's inputs.
With another checkout, the two take turns, each in a process of its own.
"""

import argparse
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from statistics import median
from subprocess import PIPE, Popen
from time import process_time
from types import SimpleNamespace
from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn

from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.engine.decoder import DecoderStage
from tolka_model.engine.messages import Encoded, Job, Request
from tolka_model.engine.options import EngineOptions, fingerprint
from tolka_model.transformer.spec import Spec

SPEC = Spec(32128, decoder_layers=1, width=1, heads=1, head_width=1)
STEPS = 40  # about as many as a news sentence takes


class Case(NamedTuple):
    sentences: int
    beams: int
    turnover: bool = False  # sentences end and others join at every step, and that is timed too

    def __str__(self) -> str:
        search = "greedy" if self.beams == 1 else f"{self.beams} beams"
        return f"{self.sentences:,}, {search}" + (", joining and leaving" if self.turnover else "")


CASES = [
    *(Case(1024, 1), Case(256, 4), Case(1024, 1, True), Case(256, 4, True)),
    *(Case(64, 1), Case(8, 1), Case(1, 1), Case(1, 4), Case(1, 1, True), Case(1, 4, True)),
]


class IdleDecoder(nn.Module):
    """Gives each row likeliest tokens that were drawn in advance. None is the end token."""

    def __init__(self, rows: int) -> None:
        super().__init__()
        self.output = SimpleNamespace(best=self._best)
        self._random = np.random.default_rng(0)
        self._rows = rows
        self._drawn: dict[int, tuple[Any, Any]] = {}
        self._offsets = count()

    def remember_source(self, *_: object) -> None:
        pass

    def forward(self, batch: Any, cache: object) -> Any:
        return batch.tokens

    def _best(self, states: Tensor, wanted: int, banned: Tensor) -> tuple[Tensor, Tensor]:
        if wanted not in self._drawn:
            shape = (self._rows + STEPS, wanted)
            scores = -self._random.exponential(size=shape).cumsum(1).astype(np.float32)
            self._drawn[wanted] = scores, self._random.integers(2, SPEC.vocab_size, shape)
        (scores, tokens), start = self._drawn[wanted], next(self._offsets) % STEPS
        rows = slice(start, start + states.shape[0])
        return torch.from_numpy(scores[rows]), torch.from_numpy(tokens[rows])


def time_steps(case: Case) -> Iterator[float]:
    """The mean seconds of a step, over `STEPS` more of them each time."""
    rows = case.sentences * case.beams
    checkpoint = Checkpoint("idle", "0", Path(), "native", SPEC, cast(Any, None), {}, 0, 1)
    options = EngineOptions("cpu", "float32", threads=1, batch_rows=rows, kv_cache_mb=64)
    model: Any = SimpleNamespace(decoder=IdleDecoder(rows))
    stage, jobs = DecoderStage([checkpoint], options, lambda *_: model), _jobs(case)
    while True:
        load = stage.load()
        wanted = 4 * case.sentences if case.turnover else case.sentences
        added = [next(jobs) for _ in range(wanted - load.waiting - load.running)]
        for encoded in added:
            stage.add(encoded)
        stage.step()  # admits them
        start = process_time()
        for _ in range(STEPS):
            stage.step()
        yield (process_time() - start) / STEPS
        for encoded in [] if case.turnover else added:
            stage.cancel(encoded.job.id)


def _jobs(case: Case) -> Iterator[Encoded]:
    """Lengths spread as those of news sentences do."""
    random = np.random.default_rng(0)
    for index in count():
        length = int(np.clip(random.gamma(6, 6), 15, SPEC.max_positions))
        limit = length if case.turnover else STEPS + 2
        job = Job(str(index), Request("idle", (2,) * length, limit, case.beams))
        yield Encoded(job, fingerprint("0", "float32"), bytes(4 * length))


def work() -> None:
    """Reads the numbers of cases, and answers each with a time."""
    timers = [time_steps(case) for case in CASES]
    for line in sys.stdin:
        print(next(timers[int(line)]), flush=True)


@contextmanager
def worker(checkout: Path) -> Iterator[Callable[[int], float]]:
    """Runs this file on the engine of that checkout."""
    command = [sys.executable, "-P", __file__, "--worker"]
    environment = {**os.environ, "PYTHONPATH": str(checkout.resolve() / "model")}
    with Popen(command, stdin=PIPE, stdout=PIPE, env=environment, text=True) as process:

        def measure(case: int) -> float:
            print(case, file=process.stdin, flush=True)
            return float(next(cast(Iterator[str], process.stdout)))

        yield measure


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m loadtest.bench.host_time", description=__doc__)
    parser.add_argument("other", type=Path, nargs="?", help="a checkout to compare with")
    parser.add_argument("--turns", type=int, default=9, help=f"of {STEPS} steps each (default: 9)")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.worker:
        return work()
    if arguments.other and not (arguments.other / "model" / "tolka_model").is_dir():
        parser.error(f"{arguments.other} is not a checkout of Tolka.")
    if arguments.turns < 1:
        parser.error("--turns must be at least 1.")

    checkouts = [Path(__file__).parents[2], *filter(None, [arguments.other])]
    print(f"{'Sentences':<36}{'µs a step':>10}" + ("     other   ratio" if arguments.other else ""))
    with ExitStack() as stack:
        workers = [stack.enter_context(worker(checkout)) for checkout in checkouts]
        for index, case in enumerate(CASES):
            turns = [[measure(index) for measure in workers] for _ in range(1 + arguments.turns)]
            seconds = np.array(turns[1:]).T  # the first turn warms up
            times = "".join(f"{1e6 * median(own):>10,.0f}" for own in seconds)
            ratio = f"{median(seconds[1] / seconds[0]):>8.2f}" if arguments.other else ""
            print(f"{case!s:<36}{times}{ratio}", flush=True)
    return None


if __name__ == "__main__":
    main()
