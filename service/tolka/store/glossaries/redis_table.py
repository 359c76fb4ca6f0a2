"""Glossaries in Redis: two hashes for each owner, which never expire."""

from typing import Any

from tolka.store.errors import GLOSSARIES
from tolka.store.glossaries.record import Record
from tolka.store.redis_client import RedisClient
from tolka.store.redis_scripts import RedisScripts

# KEYS are the hashes of heads and of bodies. ARGV[1] is the id.
_GET = "return {redis.call('HGET', KEYS[1], ARGV[1]), redis.call('HGET', KEYS[2], ARGV[1])}"
_HEAD = "return redis.call('HGET', KEYS[1], ARGV[1])"
_HEADS = "return redis.call('HVALS', KEYS[1])"
_SWAP = """
if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return 0 end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
redis.call('HSET', KEYS[2], ARGV[1], ARGV[4])
return 1
"""
_DELETE = "redis.call('HDEL', KEYS[2], ARGV[1]) return redis.call('HDEL', KEYS[1], ARGV[1])"


class RedisTable:
    def __init__(self, redis: RedisClient) -> None:
        self._scripts = RedisScripts(redis, GLOSSARIES)

    async def get(self, owner: str, id: str) -> Record | None:
        head, body = await self._run(_GET, owner, id)
        return Record(head, body) if head and body else None

    async def head(self, owner: str, id: str) -> bytes | None:
        return await self._run(_HEAD, owner, id) or None

    async def heads(self, owner: str) -> list[bytes]:
        return list(await self._run(_HEADS, owner))

    async def swap(self, owner: str, id: str, old_head: bytes | None, new: Record) -> bool:
        await self._scripts.check_eviction()
        return bool(await self._run(_SWAP, owner, id, old_head or b"", *new))

    async def delete(self, owner: str, id: str) -> bool:
        return bool(await self._run(_DELETE, owner, id))

    async def _run(self, script: str, owner: str, *arguments: str | bytes) -> Any:
        keys = f"tolka:glossary:{owner}:heads", f"tolka:glossary:{owner}:bodies"
        return await self._scripts.run(script, keys, *arguments)
