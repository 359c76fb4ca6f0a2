"""Key-value stores for the cache. They may drop any entry, and never raise."""

from typing import Protocol

from cachetools import TTLCache

from tolka.store.redis_client import RedisClient, RedisUnavailable

_ENTRY_OVERHEAD_BYTES = 500  # the key, and the cache's own records


class CacheStore(Protocol):
    async def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, value: bytes) -> None: ...


class MemoryCacheStore:
    """Drops what was used least recently to stay within `max_bytes`."""

    def __init__(self, max_bytes: int, lifetime: float) -> None:
        self._entries: TTLCache[str, bytes] = TTLCache(max_bytes, lifetime, getsizeof=_size)

    async def get(self, key: str) -> bytes | None:
        return self._entries.get(key)

    def put(self, key: str, value: bytes) -> None:
        if _size(value) <= self._entries.maxsize:
            self._entries[key] = value


class RedisCacheStore:
    """Every entry expires, so Redis's `volatile-*` policies evict these and no glossary."""

    def __init__(self, redis: RedisClient, lifetime: int) -> None:
        self._redis = redis
        self._lifetime = lifetime

    async def get(self, key: str) -> bytes | None:
        try:
            value: bytes | None = await self._redis.call("GET", key)
        except RedisUnavailable:
            return None
        return value

    def put(self, key: str, value: bytes) -> None:
        self._redis.send("SET", key, value, "EX", self._lifetime)


def _size(value: bytes) -> int:
    return len(value) + _ENTRY_OVERHEAD_BYTES
