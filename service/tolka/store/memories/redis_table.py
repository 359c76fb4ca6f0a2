"""Memories in Redis: a hash of heads for each owner, and a hash of parts for each memory."""

from collections.abc import Sequence
from typing import Any

from tolka.store.errors import MEMORIES
from tolka.store.redis_client import RedisClient
from tolka.store.redis_scripts import RedisScripts

# KEYS are the hashes of heads and of parts. ARGV[1] is the id.
_HEAD = "return redis.call('HGET', KEYS[1], ARGV[1])"
_HEADS = "return redis.call('HVALS', KEYS[1])"
_PARTS = """
local parts, size = {}, 0
for number = tonumber(ARGV[2]), ARGV[3] - 1 do
    local part = redis.call('HGET', KEYS[2], number)
    if not part or size > 250000 or #parts == 500 then break end
    parts[#parts + 1], size = part, size + #part
end
return parts
"""
# A new memory's parts are sent one by one. They expire unless its head follows.
_STAGE = "redis.call('HSET', KEYS[2], ARGV[2], ARGV[3]) redis.call('EXPIRE', KEYS[2], 3600)"
_COMMIT = """
if redis.call('HLEN', KEYS[2]) ~= tonumber(ARGV[3]) then return 0 end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
redis.call('PERSIST', KEYS[2])
return 1
"""
_APPEND = """
if redis.call('HGET', KEYS[1], ARGV[1]) ~= ARGV[2] then return 0 end
for n = 5, #ARGV do redis.call('HSET', KEYS[2], ARGV[4] + n - 5, ARGV[n]) end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
return 1
"""
_DELETE = "redis.call('UNLINK', KEYS[2]) return redis.call('HDEL', KEYS[1], ARGV[1])"


class RedisTable:
    def __init__(self, redis: RedisClient) -> None:
        self._scripts = RedisScripts(redis, MEMORIES)

    async def head(self, owner: str, id: str) -> bytes | None:
        return await self._run(_HEAD, owner, id) or None

    async def heads(self, owner: str) -> list[bytes]:
        return list(await self._run(_HEADS, owner, ""))

    async def parts(self, owner: str, id: str, start: int, stop: int) -> list[bytes]:
        parts: list[bytes] = []
        while start < stop and (page := await self._run(_PARTS, owner, id, start, stop)):
            parts += page
            start += len(page)
        return parts

    async def create(self, owner: str, id: str, head: bytes, parts: Sequence[bytes]) -> None:
        await self._scripts.check_eviction()
        for number, part in enumerate(parts):
            await self._run(_STAGE, owner, id, number, part)
        if not await self._run(_COMMIT, owner, id, head, len(parts)):
            raise MEMORIES.unavailable("Redis is full, and dropped a part of this one")

    async def append(
        self, owner: str, id: str, old_head: bytes, head: bytes, start: int, parts: Sequence[bytes]
    ) -> bool:
        await self._scripts.check_eviction()
        return bool(await self._run(_APPEND, owner, id, old_head, head, start, *parts))

    async def delete(self, owner: str, id: str) -> bool:
        return bool(await self._run(_DELETE, owner, id))

    async def _run(self, script: str, owner: str, id: str, *arguments: bytes | int) -> Any:
        keys = f"tolka:memory:{owner}:heads", f"tolka:memory:{owner}:parts:{id}"
        return await self._scripts.run(script, keys, id, *arguments)
