"""What the sentences of one request share."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import replace

from tolka.pipeline.backend import Backend, ChatRequest, Completion, OnTokens
from tolka.pipeline.options import Options
from tolka.pipeline.window import Window
from tolka.results import Usage
from tolka_model.engine.messages import Request, Result

_TIME_SLICE = 0.002  # seconds for which one request may hold the event loop


class Session:
    def __init__(self, backend: Backend, options: Options, beam_size: int, window: Window) -> None:
        self.options = options
        self.hypotheses = 1 + options.alternatives
        self.beams = options.beam_size or beam_size
        self.started = time.monotonic()
        self.escalated = 0  # sentences
        self._scope = options.cache_scope if options.cache else None
        self._backend = backend
        self._source_tokens = self._target_tokens = 0
        self._answers: dict[Hashable, list[str]] = {}
        self._asking: defaultdict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._window = window
        self._yielding = asyncio.Lock()
        self._slice_ends = time.monotonic() + _TIME_SLICE

    async def yield_if_due(self) -> None:
        """Call before computing: many sentences may be ready at once, and other requests wait."""
        if time.monotonic() <= self._slice_ends:
            return
        async with self._yielding:
            if time.monotonic() > self._slice_ends:
                await asyncio.sleep(0)
                self._slice_ends = time.monotonic() + _TIME_SLICE

    async def call_model(self, request: Request, on_tokens: OnTokens | None = None) -> Result:
        """Waits for a place in the window for each beam, so that repairs count towards it too."""
        if self.options.background:
            request = replace(request, background=True)
        await self._window.take(request.beams)
        try:
            result = await self._backend.generate(request, on_tokens=on_tokens, cache=self._scope)
        finally:
            self._window.give_back(request.beams)
        assert isinstance(result, Result)
        await self.yield_if_due()
        best = result.hypotheses[0]
        self._source_tokens += len(request.source)
        self._target_tokens += len(best.tokens) + (not best.truncated)  # the end token
        return result

    async def call_chat(self, request: ChatRequest) -> Completion:
        """The server has a limit of its own, so this takes no place in the window."""
        request = replace(request, background=self.options.background)
        completion = await self._backend.generate(request, cache=self._scope)
        assert isinstance(completion, Completion)
        await self.yield_if_due()
        self._source_tokens += completion.usage[0]
        self._target_tokens += completion.usage[1]
        return completion

    async def once(self, key: Hashable, ask: Callable[[], Awaitable[list[str]]]) -> list[str]:
        """The answer to a question that many sentences have, such as the plural of a term."""
        if key not in self._answers:
            async with self._asking[key]:
                if key not in self._answers:
                    self._answers[key] = await ask()
            self._asking.pop(key, None)
        return self._answers[key]

    def usage(self, characters: int) -> Usage:
        return Usage(characters, self._source_tokens, self._target_tokens, self.escalated)
