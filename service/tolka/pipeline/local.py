"""The engine in this process, with no Ray."""

import asyncio
import gc
import itertools
from collections.abc import Sequence
from contextlib import suppress

import torch

from tolka.pipeline.backend import OnTokens, failure_error
from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.engine.hosting import Finder
from tolka_model.engine.lanes import Lanes
from tolka_model.engine.messages import Failed, Finished, Job, Progress, Request, Result, Update
from tolka_model.engine.options import EngineOptions


class LocalBackend:
    """A `Backend` that any event loop may call."""

    def __init__(
        self, checkpoints: Sequence[Checkpoint], options: EngineOptions, find: Finder | None = None
    ) -> None:
        self._ids = map(str, itertools.count())
        self._callers: dict[str, tuple[asyncio.AbstractEventLoop, asyncio.Queue[Update]]] = {}
        self._stopped: str | None = None
        lanes = Lanes(checkpoints, options, find, self._deliver, lambda why: self._stop(repr(why)))
        self._lanes: Lanes | None = lanes
        self.precision: str = lanes.options.precision
        self.batch_rows = lanes.options.batch_rows

    async def generate(
        self, request: Request, *, on_tokens: OnTokens | None = None, cache: str | None = ""
    ) -> Result:
        job = Job(next(self._ids), request, stream=on_tokens is not None)
        updates: asyncio.Queue[Update] = asyncio.Queue()
        self._callers[job.id] = (asyncio.get_running_loop(), updates)
        try:
            if self._stopped:
                updates.put_nowait(Failed(job.id, "internal", self._stopped))
            elif lanes := self._lanes:
                lanes.submit(job)
            while isinstance(update := await updates.get(), Progress):
                assert on_tokens is not None
                on_tokens(update.tokens)
        except BaseException:
            if lanes := self._lanes:
                lanes.cancel(job.id)
            raise
        finally:
            del self._callers[job.id]
        if isinstance(update, Finished):
            return update.result
        raise failure_error(update)

    def loaded_models(self) -> set[str]:
        lanes = self._lanes
        return {model.name for model in lanes.models} if lanes else set()

    def close(self) -> None:
        """Stop the engine, and free its weights and caches."""
        self._stop("it was closed")
        if self._lanes:
            self._lanes.close()
        self._lanes = None
        gc.collect()  # the engine's parts refer to each other
        torch.cuda.empty_cache()  # does nothing if CUDA was never used

    def _deliver(self, updates: list[Update]) -> None:
        for update in updates:
            if caller := self._callers.get(update.id):
                loop, queue = caller
                with suppress(RuntimeError):  # the caller's loop has closed
                    loop.call_soon_threadsafe(queue.put_nowait, update)

    def _stop(self, reason: str) -> None:
        self._stopped = f"The engine has stopped: {reason}."
        self._deliver([Failed(job_id, "internal", self._stopped) for job_id in list(self._callers)])
