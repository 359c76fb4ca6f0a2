"""What the sentences of one request share."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable

from tolka.errors import TolkaError
from tolka.pipeline.backend import Backend, OnTokens
from tolka.pipeline.options import Options
from tolka_model.engine.checks import MAX_BEAMS, MAX_LENGTH_PENALTY
from tolka_model.engine.messages import Request, Result

_TURN = 0.002  # seconds for which one request may hold the event loop
_STARTS_IN_A_ROW = 8


class Session:
    def __init__(self, backend: Backend, options: Options, beam_size: int) -> None:
        _check(options)
        self.options = options
        self.hypotheses = 1 + options.alternatives
        self.beams = max(options.beam_size or beam_size, self.hypotheses)
        self.source_tokens = 0
        self.target_tokens = 0
        self._backend = backend
        self._turn = asyncio.Lock()
        self._turn_ends = time.monotonic() + _TURN

    async def take_turn(self) -> None:
        """Call before computing: many sentences may be ready at once, and other requests wait."""
        async with self._turn:
            if time.monotonic() > self._turn_ends:
                await asyncio.sleep(0)
                self._turn_ends = time.monotonic() + _TURN

    async def generate(self, request: Request, on_tokens: OnTokens | None = None) -> Result:
        scope = self.options.cache_scope if self.options.cache else None
        result = await self._backend.generate(request, on_tokens=on_tokens, cache=scope)
        await self.take_turn()
        best = result.hypotheses[0]
        self.source_tokens += len(request.source)
        self.target_tokens += len(best.tokens) + (not best.truncated)  # the end token
        return result


async def run_windowed(jobs: Iterable[Callable[[], Awaitable[None]]], window: int) -> None:
    """Start the jobs in order, `window` at most at once. A failure cancels all the others."""
    free = asyncio.Semaphore(window)

    async def run(job: Callable[[], Awaitable[None]]) -> None:
        await job()
        free.release()

    try:
        async with asyncio.TaskGroup() as group:
            for started, job in enumerate(jobs, 1):
                await free.acquire()
                group.create_task(run(job))
                if started % _STARTS_IN_A_ROW == 0:
                    await asyncio.sleep(0)  # let other requests have the event loop
    except ExceptionGroup as failures:
        first = failures.exceptions[0]
        raise first from first.__cause__


def _check(options: Options) -> None:
    if options.beam_size is not None and not 1 <= options.beam_size <= MAX_BEAMS:
        raise TolkaError(f"beam_size must be from 1 to {MAX_BEAMS}.", "invalid_request")
    if not 0 <= options.alternatives < MAX_BEAMS:
        raise TolkaError(f"alternatives must be from 0 to {MAX_BEAMS - 1}.", "invalid_request")
    if not abs(options.length_penalty) <= MAX_LENGTH_PENALTY:
        message = f"length_penalty must be from -{MAX_LENGTH_PENALTY} to {MAX_LENGTH_PENALTY}."
        raise TolkaError(message, "invalid_request")
    if options.raw and (options.format != "text" or options.glossary or options.stored_glossaries):
        raise TolkaError(
            "raw sends the text to the model untouched, so it cannot have a format or a glossary.",
            "invalid_request",
        )
