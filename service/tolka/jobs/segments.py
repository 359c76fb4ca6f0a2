"""A `Backend` that keeps one job's answers from the model.

The pipeline gives the same file for the same answers. So a job is resumed by running it again from
its start, and only the segments that were not saved reach the engines.
"""

from collections.abc import Mapping

from cachetools import LRUCache

from tolka.pipeline.backend import Answer, Backend, Call, OnTokens
from tolka.store.cache_entry import entry_key, pack, unpack
from tolka.store.jobs.record import pack_segment

_RECENT_SEGMENTS = 2000


class SavingBackend:
    """Keys cover the model's revision and `precision`, so that one file never mixes two models."""

    def __init__(self, backend: Backend, precision: str) -> None:
        self.saved: Mapping[str, bytes] = {}  # by earlier runs
        self.unsaved: list[bytes] = []  # packed segments; whoever stores them removes them
        # For sentences that the file repeats, since a job writes nothing to the shared cache.
        self._recent: LRUCache[str, bytes] = LRUCache(_RECENT_SEGMENTS)
        self._backend = backend
        self._precision = precision

    async def generate(
        self, request: Call, *, on_tokens: OnTokens | None = None, cache: str | None = ""
    ) -> Answer:
        key = entry_key("", self._precision, request)
        if (entry := self.saved.get(key) or self._recent.get(key)) and (result := unpack(entry)):
            return result
        result = await self._backend.generate(request, on_tokens=on_tokens, cache=cache)
        entry = self._recent[key] = pack(result)
        self.unsaved.append(pack_segment(key, entry))
        return result
