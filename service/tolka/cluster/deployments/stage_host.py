"""Lets many concurrent calls share one stage of the engine."""

import asyncio
import time
from collections.abc import AsyncGenerator, Iterable
from dataclasses import dataclass, field
from typing import Any

from tolka import metrics
from tolka.cluster.dispatch.protocol import Item, Output, StageName, job_id
from tolka_model.engine.messages import Progress
from tolka_model.engine.runner import Runner, Stage

STALL_SECONDS = 120.0  # no step takes this long


class EngineStoppedError(RuntimeError):
    """The engine's loop has died, or is stuck."""


@dataclass
class _Call:
    unfinished: set[str]
    outputs: list[Output] = field(default_factory=list)
    changed: asyncio.Event = field(default_factory=asyncio.Event)


class StageHost:
    """Feeds the engine's thread from the event loop, and routes each output to its call."""

    def __init__(self, name: StageName, stage: Stage[Any, Any]) -> None:
        self._name = name
        self._loop = asyncio.get_running_loop()
        self._calls: dict[str, _Call] = {}  # by job id
        self._crash: BaseException | None = None
        self._last_step = time.monotonic()
        self._runner = Runner(stage, self._after_step, self._after_crash)
        metrics.record_load(name, self._runner.load)

    @property
    def segments(self) -> int:
        return len(self._calls)

    async def run(self, items: list[Item]) -> AsyncGenerator[list[Output], None]:
        """Yield outputs as the engine makes them, so that no job waits for others in its call."""
        self.check_health()
        if not self._calls:
            self._last_step = time.monotonic()
        call = _Call({job_id(item) for item in items})
        self._calls.update(dict.fromkeys(call.unfinished, call))
        self._runner.submit(items)
        try:
            while call.unfinished or call.outputs:
                await call.changed.wait()
                call.changed.clear()
                self.check_health()
                outputs, call.outputs = call.outputs, []
                if outputs:
                    yield outputs
        finally:
            self.cancel(call.unfinished)

    def cancel(self, job_ids: Iterable[str]) -> None:
        known = [job for job in job_ids if job in self._calls]
        for job in known:
            self._finish(job)
        if known:
            self._runner.cancel(known)

    def check_health(self) -> None:
        if self._crash or not self._runner.alive:
            raise EngineStoppedError(f"The {self._name}'s loop has died: {self._crash!r}")
        if self._calls and time.monotonic() - self._last_step > STALL_SECONDS:
            raise EngineStoppedError(f"The {self._name}'s loop is stuck.")

    def _after_step(self, outputs: list[Output]) -> None:
        """On the engine's thread."""
        self._last_step = time.monotonic()
        metrics.record_load(self._name, self._runner.load)
        if outputs:
            self._loop.call_soon_threadsafe(self._route, outputs)

    def _after_crash(self, error: BaseException) -> None:
        """On the engine's thread."""
        self._crash = error
        self._loop.call_soon_threadsafe(self._wake_all)

    def _route(self, outputs: list[Output]) -> None:
        for output in outputs:
            if call := self._calls.get(job_id(output)):
                call.outputs.append(output)
                call.changed.set()
                if not isinstance(output, Progress):
                    self._finish(job_id(output))

    def _finish(self, job: str) -> None:
        call = self._calls.pop(job)
        call.unfinished.remove(job)
        call.changed.set()

    def _wake_all(self) -> None:
        for call in self._calls.values():
            call.changed.set()
