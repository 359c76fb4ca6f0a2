"""The segment cache: a backend that stands in front of another."""

import asyncio
import contextvars
from collections.abc import Mapping

from tolka.metrics import CACHE_LOOKUPS
from tolka.pipeline.backend import Backend, OnTokens
from tolka.store.cache_entry import entry_key, pack, unpack
from tolka.store.shelves import Shelf
from tolka_model.engine.messages import Request, Result, Tokens


class _Flight:
    """A segment under way. It belongs to all who wait for it, and ends when the last leaves."""

    task: asyncio.Task[Result]

    def __init__(self) -> None:
        self.callers: list[OnTokens | None] = []
        self.tokens: Tokens = ()

    def join(self, on_tokens: OnTokens | None) -> None:
        if on_tokens is not None and self.tokens:
            on_tokens(self.tokens)
        self.callers.append(on_tokens)

    def relay(self, tokens: Tokens) -> None:
        self.tokens += tokens
        for on_tokens in filter(None, self.callers):
            on_tokens(tokens)


class CachedBackend:
    """`fingerprints` gives each model's revision and precision."""

    def __init__(self, backend: Backend, shelf: Shelf, fingerprints: Mapping[str, str]) -> None:
        self._backend = backend
        self._shelf = shelf
        self._fingerprints = fingerprints
        self._flights: dict[str, _Flight] = {}

    async def generate(
        self, request: Request, *, on_tokens: OnTokens | None = None, cache: str | None = ""
    ) -> Result:
        if cache is None:
            return await self._backend.generate(request, on_tokens=on_tokens, cache=None)

        key = entry_key(cache, self._fingerprints[request.model], request)
        flight = self._flights.get(key)
        if flight is None or flight.task.done():
            flight = self._flights[key] = _Flight()
            fetch = self._fetch(key, request, flight.relay if on_tokens else None)
            # An empty context: Ray Serve cancels the calls made in that of a cancelled request.
            flight.task = asyncio.create_task(fetch, context=contextvars.Context())
        else:
            CACHE_LOOKUPS.labels("joined").inc()

        flight.join(on_tokens)
        try:
            return await asyncio.shield(flight.task)
        finally:
            flight.callers.remove(on_tokens)
            if not flight.callers:
                flight.task.cancel()
                if self._flights.get(key) is flight:
                    del self._flights[key]

    async def _fetch(self, key: str, request: Request, on_tokens: OnTokens | None) -> Result:
        entry = await self._shelf.get(key)
        result = None if entry is None else unpack(entry)
        CACHE_LOOKUPS.labels("miss" if result is None else "hit").inc()
        if result is None:
            result = await self._backend.generate(request, on_tokens=on_tokens)
            self._shelf.put(key, pack(result))
        return result
