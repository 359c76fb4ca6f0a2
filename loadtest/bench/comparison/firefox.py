"""Seeded models of Firefox's shapes, against fxtranslate at equal work, in CPU time for a token.

Each token that these models write is a word, and they never end a sentence. The sources are their
own words, as many as a sentence of news has tokens. Neither side has a shortlist.
"""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, cast

import numpy as np
import psutil

from loadtest.bench.comparison import online
from loadtest.bench.comparison.offline import Side
from loadtest.bench.comparison.samples import Sample
from loadtest.bench.workload import Workload
from tests.fixtures.firefox import BASE_MEMORY, TINY, write_firefox_model
from tolka_model.checkpoints.loader import open_checkpoint
from tolka_model.engine.messages import Request

SHAPES = {"tiny": TINY, "base-memory": BASE_MEMORY}
BATCHES = (8, 32)  # the peer's sizes to try
_TOKENS_A_WORD = 1.5
_MOST_TOKENS = 256  # that the peer writes
_WHEEL = """
import sys, pathlib, fxtranslate
model, vocabulary = (pathlib.Path(name).read_bytes() for name in sys.argv[1:])
translator = fxtranslate.Translator(model, vocabulary, vocabulary)
for line in sys.stdin:
    print(translator.translate(line.strip()), flush=True)
"""


class Peer:
    """A process that answers each line with a line."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process

    def ask(self, lines: Sequence[str]) -> tuple[float, list[str]]:
        """The CPU seconds, and the answers."""
        watched, answers = [psutil.Process(self._process.pid)], []
        before = _cpu_seconds(watched)
        for line in lines:
            print(line, file=self._process.stdin, flush=True)
            if not (answer := cast(IO[str], self._process.stdout).readline()):
                raise RuntimeError(f"This has stopped: {self._process.args!r}")
            answers.append(answer)
        return _cpu_seconds(watched) - before, answers


class FirefoxTask:
    def __init__(self, folder: Path, shape: str, work: Workload) -> None:
        self.model = str(write_firefox_model(folder, SHAPES[shape], words_only=True))
        checkpoint, random = open_checkpoint(self.model), np.random.default_rng(0)
        lengths = [round(_TOKENS_A_WORD * len(line.split())) for line in work.sources]
        words = [random.integers(1000, checkpoint.spec.vocab_size, n).tolist() for n in lengths]
        self.texts = [checkpoint.tokenizer.decode(tokens) for tokens in words]
        sources = sorted(((*tokens, checkpoint.end_token) for tokens in words), key=len)
        self.requests = [  # with the peer's limit, which cannot be set
            Request(self.model, source, min(2 * len(source) + 4, _MOST_TOKENS))
            for source in sources
        ]

    def batch_path(self, program: Path) -> AbstractContextManager[Peer]:
        return self._peer(program)

    def wheel(self, python: Path) -> AbstractContextManager[Peer]:
        return self._peer(python, "-c", _WHEEL)

    def time_engine(self, side: Side) -> Sample:
        _, cpu_seconds, outputs = side.run(self.requests)
        return self._for_equal_work(cpu_seconds, outputs, self.requests)

    def time_batches(self, peer: Peer, size: int, part: slice = slice(None)) -> Sample:
        """In batches of like length."""
        requests = self.requests[part]
        sources = [" ".join(map(str, request.source)) for request in requests]
        lines = [",".join(sources[at : at + size]) for at in range(0, len(sources), size)]
        cpu_seconds, answers = peer.ask(lines)
        outputs = [tokens for answer in answers for tokens in json.loads(answer)]
        return self._for_equal_work(cpu_seconds, outputs, requests)

    def best_batch(self, peer: Peer) -> int:
        trial = slice(len(self.requests) // 4, len(self.requests) // 4 + max(BATCHES))
        costs = {size: self.time_batches(peer, size, trial).value for size in BATCHES}
        print(f"  fxtranslate's µs by batch size: {costs}", file=sys.stderr)
        return min(costs, key=costs.__getitem__)

    def time_wheel(self, peer: Peer) -> Sample:
        """On every eighth sentence, since it has no batches to fill."""
        cpu_seconds, answers = peer.ask(self.texts[::8])
        return _for_a_word(cpu_seconds, answers)

    def time_service(self, url: str) -> Sample:
        launcher = online.launcher_of(url)
        processes = [launcher, *launcher.children(recursive=True)]
        online.send_raw(url, self.texts[: 2 * online.CONNECTIONS])
        before = _cpu_seconds(processes)
        answers = online.send_raw(url, self.texts)
        return _for_a_word(_cpu_seconds(processes) - before, answers)

    @contextmanager
    def _peer(self, *command: object) -> Iterator[Peer]:
        files = [next(Path(self.model).glob(pattern)) for pattern in ("model.*.bin", "*.spm")]
        arguments, pipe = [*map(str, command), *map(str, files)], subprocess.PIPE
        with subprocess.Popen(arguments, stdin=pipe, stdout=pipe, text=True) as process:
            yield Peer(process)

    @staticmethod
    def _for_equal_work(
        cpu_seconds: float, outputs: Sequence[Sequence[int]], requests: Sequence[Request]
    ) -> Sample:
        if [len(tokens) for tokens in outputs] != [request.max_tokens for request in requests]:
            raise RuntimeError("A side wrote other numbers of tokens, so the work is not equal.")
        return Sample(1e6 * cpu_seconds / sum(map(len, outputs)))


def _for_a_word(cpu_seconds: float, answers: Sequence[str]) -> Sample:
    return Sample(1e6 * cpu_seconds / sum(len(answer.split()) for answer in answers))


def _cpu_seconds(processes: Sequence[psutil.Process]) -> float:
    total = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:2])
    return total
