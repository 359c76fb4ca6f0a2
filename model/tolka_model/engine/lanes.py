"""Engines side by side in one process, on one copy of the weights.

Threads that share a step wait for each other after every product, and for Python between steps.
So a long queue is faster with an engine on each core, and one sentence with all cores in one.
"""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from ctypes import CDLL
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import torch

from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.engine.engine import Engine
from tolka_model.engine.hosting import Finder
from tolka_model.engine.loading import Loader, load_decoder, load_encoder
from tolka_model.engine.messages import Job, ModelKey, Progress, Request, Update
from tolka_model.engine.options import EngineOptions
from tolka_model.engine.runner import Runner
from tolka_model.errors import ModelError

FEWEST_ROWS = 32  # for an engine of their own; fewer would mostly wait for the weights


class Lanes:
    """A lane is an engine and its runner. Another starts when those that there are have enough.

    The first has every thread that the others leave, and each of those has one.
    Any thread may call it.
    """

    def __init__(
        self,
        checkpoints: Sequence[Checkpoint],
        options: EngineOptions,
        find: Finder | None,
        deliver: Callable[[list[Update]], None],
        on_crash: Callable[[BaseException], None],
    ) -> None:
        self._deliver, self._on_crash = deliver, on_crash
        self._new_engine = partial(_Engine, checkpoints, find=find, read=_SharedHalves().read)
        self._engines: list[Engine] = []
        self._runners: list[Runner[Job, Update]] = []
        self._lock = threading.Lock()
        self._jobs: dict[str, tuple[int, int]] = {}  # each one's lane and rows
        self._rows: Counter[int] = Counter()  # by lane
        self._add_lane(options)
        self.options = options = self._engines[0].options
        self._threads = options.threads or torch.get_num_threads()
        # A stated limit is for one engine, and only int8 gives the same answer in any lane.
        is_limited = options.kv_cache_mb or options.model_memory_mb
        self._most = 1 if is_limited or options.precision != "int8" else self._threads

    @property
    def models(self) -> set[ModelKey]:
        return {model for runner in self._runners for model in runner.load.models}

    def submit(self, job: Job) -> None:
        with self._lock:
            lane = self._choose(job.request)
            self._jobs[job.id] = lane, job.request.beams
            self._rows[lane] += job.request.beams
            self._runners[lane].submit([job])

    def cancel(self, job_id: str) -> None:
        if (lane := self._forget(job_id)) is not None:
            self._runners[lane].cancel([job_id])

    def close(self) -> None:
        with self._lock:
            self._most = 0
        for runner, engine in zip(self._runners, self._engines, strict=True):
            runner.close()
            engine.close()

    def _choose(self, request: Request) -> int:
        first_has_room = self._rows[0] < self._threads * FEWEST_ROWS // 2
        if first_has_room or request.full_precision or request.background:
            return 0
        lane = min(range(len(self._runners)), key=self._rows.__getitem__)
        if self._rows[lane] < FEWEST_ROWS or len(self._runners) >= self._most:
            return lane
        try:
            self._add_lane(self.options)
        except ModelError:  # a named model was dropped, and cannot be read again
            self._most = len(self._runners)
            return lane
        return len(self._runners) - 1

    def _add_lane(self, options: EngineOptions) -> None:
        engine = self._new_engine(options)
        engine.threads = partial(self._share, len(self._engines))
        self._engines.append(engine)
        self._runners.append(Runner(engine, self._count_and_deliver, self._on_crash))

    def _share(self, lane: int) -> int:
        """Only the first has a team. With more teams, OpenMP's threads would wait by sleeping."""
        if lane:
            return 1
        return self._threads - sum(self._rows[other] > 0 for other in range(1, len(self._runners)))

    def _count_and_deliver(self, updates: list[Update]) -> None:
        for update in updates:
            if not isinstance(update, Progress):
                self._forget(update.id)
        self._deliver(updates)

    def _forget(self, job_id: str) -> int | None:
        with self._lock:
            lane, rows = self._jobs.pop(job_id, (None, 0))
            if lane is not None:
                self._rows[lane] -= rows
            return lane


class _Engine(Engine):
    threads: Callable[[], int]

    def step(self) -> list[Update]:
        if (threads := self.threads()) != torch.get_num_threads():
            _set_own_threads(threads)
        return super().step()


def _set_own_threads(count: int) -> None:
    """For the calling thread alone. torch's own setter also changes those yet to start."""
    with suppress(AttributeError):  # without OpenMP
        CDLL(torch._C.__file__).omp_set_num_threads(count)


class _SharedHalves:
    """A half stays for as long as any engine has it."""

    def __init__(self) -> None:
        self._halves: WeakValueDictionary[object, Any] = WeakValueDictionary()
        self._locks: defaultdict[object, threading.Lock] = defaultdict(threading.Lock)

    def read(self, checkpoint: Checkpoint, options: EngineOptions, load: Loader) -> list[Any]:
        halves = []
        for load_half in (load_encoder, load_decoder):
            key = checkpoint.name, checkpoint.revision, options.precision, load_half
            with self._locks[key]:
                half = self._halves.get(key) or load_half(checkpoint, options, load)
                halves.append(self._halves.setdefault(key, half))
        return halves
