"""The segment cache: a `Backend` that wraps another."""

import asyncio
import contextvars
from dataclasses import replace

from tolka.metrics import CACHE_LOOKUPS
from tolka.pipeline.backend import Answer, Backend, Call, Completion, OnTokens
from tolka.store.cache_entry import entry_key, pack, unpack
from tolka.store.cache_store import CacheStore
from tolka_model.engine.messages import Tokens


class _PendingSegment:
    """One computation that identical requests share. It is cancelled when its last caller is."""

    task: asyncio.Task[Answer]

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
    """A request names its model's revision. `precision` is that of the engines."""

    def __init__(self, backend: Backend, store: CacheStore, precision: str) -> None:
        self._backend = backend
        self._store = store
        self._precision = precision
        self._pending: dict[tuple[str, bool], _PendingSegment] = {}

    async def generate(
        self, request: Call, *, on_tokens: OnTokens | None = None, cache: str | None = ""
    ) -> Answer:
        if cache is None:
            return await self._backend.generate(request, on_tokens=on_tokens, cache=None)

        # Jobs read other requests' answers, but no request waits for a job's, which may be long.
        plain = replace(request, background=False) if request.background else request
        key = entry_key(cache, self._precision, plain)
        pending_key = key, request.background
        pending = self._pending.get(pending_key)
        if pending is None or pending.task.done():
            pending = self._pending[pending_key] = _PendingSegment()
            fetch = self._fetch(key, request, pending.relay if on_tokens else None)
            # In an empty context, or Ray Serve would cancel the task with the first caller.
            pending.task = asyncio.create_task(fetch, context=contextvars.Context())
        else:
            CACHE_LOOKUPS.labels("joined").inc()

        pending.join(on_tokens)
        try:
            return await asyncio.shield(pending.task)
        finally:
            pending.callers.remove(on_tokens)
            if not pending.callers:
                pending.task.cancel()
                if self._pending.get(pending_key) is pending:
                    del self._pending[pending_key]

    async def _fetch(self, key: str, request: Call, on_tokens: OnTokens | None) -> Answer:
        entry = await self._store.get(key)
        result = None if entry is None else unpack(entry)
        CACHE_LOOKUPS.labels("miss" if result is None else "hit").inc()
        if result is None:
            result = await self._backend.generate(request, on_tokens=on_tokens)
            # A server may take later what it rejects, and a job's sentences would outlast the job.
            is_rejected = isinstance(result, Completion) and result.ending == "rejected"
            if not is_rejected and not request.background:
                self._store.put(key, pack(result))
        return result
