"""Lua scripts on what users have stored in Redis. Unlike the cache's, their failures are errors."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from tolka.errors import TolkaError
from tolka.store.errors import Contents
from tolka.store.redis_client import RedisClient, RedisUnavailable


class RedisScripts:
    def __init__(self, redis: RedisClient, contents: Contents) -> None:
        self._redis = redis
        self._contents = contents

    async def run(self, script: str, keys: Sequence[str], *arguments: str | bytes | int) -> Any:
        try:
            return await self._redis.call("EVAL", script, len(keys), *keys, *arguments)
        except RedisUnavailable:
            raise self._contents.unavailable("Redis does not answer, or is full") from None

    async def check_eviction(self) -> None:
        """The cache fills Redis. Under an `allkeys` policy it would evict what users stored."""
        with suppress(RedisUnavailable):  # an ACL may forbid INFO; the write reports an outage
            memory = await self._redis.call("INFO", "memory")
            policy = memory.get("maxmemory_policy", "")
            if memory.get("maxmemory") and policy.startswith("allkeys"):
                message = (
                    f"Redis's maxmemory-policy is {policy}, which may evict "
                    f"{self._contents.name}. Set it to volatile-lru."
                )
                raise TolkaError(message, self._contents.unsafe_code)
