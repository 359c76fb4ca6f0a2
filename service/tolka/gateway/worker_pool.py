"""Processes that work for a gateway, with limits on their time and their memory."""

import asyncio
import io
import multiprocessing
import os
import pickle
import resource
import sys
import threading
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import partial
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from pebble import ProcessExpired, ProcessPool

from tolka.errors import TolkaError
from tolka.gateway.logs import stack_of
from tolka_model.kernels.cpu.child import NICENESS, ONE_THREAD

P = ParamSpec("P")
T = TypeVar("T")

IDLE_SECONDS = 120


class WorkerPool(ABC):
    """Each worker is a Pebble pool of one, so that it starts, fails and ends by itself."""

    in_background = False  # its workers have low priority, and compute on one thread

    def __init__(self, workers: int, seconds: float, memory_mb: int) -> None:
        self._seconds = seconds
        self._memory_mb = memory_mb
        self._slots = asyncio.Semaphore(workers)
        self._idle: dict[ProcessPool, asyncio.TimerHandle] = {}  # with the timer that ends each

    async def run(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Call `work` in a worker. Cancelling the call ends that worker."""
        async with self._slots:
            task = await asyncio.to_thread(_dumps, partial(work, *args, **kwargs))
            try:
                answer = await self._run_with_retry(task)
            except TimeoutError:
                raise self._past_limit(f"{self._seconds:g} seconds", "TIMEOUT") from None
            except MemoryError:
                raise self._past_limit(f"{self._memory_mb:,} MB of memory", "MEMORY_MB") from None
        result: T = await asyncio.to_thread(_loads, answer)
        return result

    def close(self) -> None:
        for worker in list(self._idle):
            self._end(worker)

    @abstractmethod
    def _past_limit(self, amount: str, setting: str) -> TolkaError:
        """`setting` is how the name of the limit's variable ends."""

    @abstractmethod
    def _died(self) -> TolkaError: ...

    async def _run_with_retry(self, task: bytes) -> bytes:
        """A worker may die through no fault of its task, as when the service is being stopped."""
        for _ in range(2):
            with suppress(ProcessExpired, BrokenProcessPool):
                return await self._run_once(task)
        raise self._died()

    async def _run_once(self, task: bytes) -> bytes:
        worker = self._take()
        try:
            answer = await asyncio.wrap_future(worker.submit(_run_task, self._seconds, task))
        except TolkaError:  # the input is bad, and the worker is sound
            self._keep(worker)
            raise
        except BaseException:
            self._end(worker)
            raise
        self._keep(worker)
        return answer

    def _take(self) -> ProcessPool:
        """The worker that was used last, so that the others can end."""
        if self._idle:
            worker, timer = self._idle.popitem()
            timer.cancel()
            return worker
        # A spawned process runs its parent's main module again, unless that has this name. In a
        # replica, the main module is Ray's.
        if (main := sys.modules["__main__"]).__spec__ is None:
            main.__spec__ = ModuleSpec("__main__", None)
        spawn = multiprocessing.get_context("spawn")  # a fork would copy the gateway's sockets
        limits = [self._memory_mb, self.in_background]
        return ProcessPool(1, initializer=_set_up, initargs=limits, context=spawn)

    def _keep(self, worker: ProcessPool) -> None:
        self._idle[worker] = asyncio.get_running_loop().call_later(IDLE_SECONDS, self._end, worker)

    def _end(self, worker: ProcessPool) -> None:
        if timer := self._idle.pop(worker, None):
            timer.cancel()
        worker.stop()  # type: ignore[no-untyped-call]
        threading.Thread(target=worker.join, daemon=True).start()  # `join` kills the process


class _Frames(io.BytesIO):
    """`pickle` holds the GIL until it calls Python code. It calls these for each 64 kB."""

    def read(self, size: int | None = -1, /) -> bytes:
        return super().read(size)

    def write(self, frame: Any, /) -> int:
        return super().write(frame)


def _dumps(value: object) -> bytes:
    pickle.dump(value, file := _Frames())
    return file.getvalue()


def _loads(packed: bytes) -> Any:
    return pickle.load(_Frames(packed))


# The rest runs in a worker.


def _set_up(memory_mb: int, in_background: bool) -> None:
    if in_background:
        os.nice(NICENESS)
        os.environ.update(ONE_THREAD)  # before a task imports NumPy or torch
    threading.Thread(target=_exit_with_gateway, daemon=True).start()
    with suppress(OSError):  # only Linux has it
        Path("/proc/self/oom_score_adj").write_text("1000")  # the kernel kills this one first
    with suppress(OSError, ValueError):  # the system's own limit may be lower
        resource.setrlimit(resource.RLIMIT_DATA, (memory_mb << 20, memory_mb << 20))


def _exit_with_gateway() -> None:
    gateway = multiprocessing.parent_process()
    assert gateway is not None
    gateway.join()
    os._exit(1)


def _run_task(task: bytes) -> bytes:
    try:
        return pickle.dumps(pickle.loads(task)())
    except Exception as error:
        traceback.clear_frames(error.__traceback__)  # frees the memory, after a MemoryError
        vars(error)["worker_stack"] = stack_of(error)  # for the log; a traceback does not pickle
        raise
