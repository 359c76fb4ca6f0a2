"""Jobs in Redis: a hash of heads, a set of the unfinished, and a string for each part."""

import secrets
from typing import Any, get_args

import orjson

from tolka.store.errors import JOBS
from tolka.store.jobs.record import Part, Parts
from tolka.store.redis_client import RedisClient
from tolka.store.redis_scripts import RedisScripts

_PIECE = 256 << 10  # bytes in one call, so that none keeps Redis from the cache for long
_NAMES: tuple[Part, ...] = get_args(Part)
_INDEXES = "tolka:job:heads", "tolka:job:unfinished"

# KEYS begin with the two indexes.
_HEAD = "return redis.call('HGET', KEYS[1], ARGV[1])"
_HEADS = """
local heads = {}
for _, head in ipairs(redis.call('HVALS', KEYS[1])) do
    if string.find(head, ARGV[1], 1, true) then heads[#heads + 1] = head end
end
return heads
"""
_UNFINISHED_HEADS = """
local heads = {}
for n, id in ipairs(redis.call('SMEMBERS', KEYS[2])) do
    heads[n] = redis.call('HGET', KEYS[1], id)
end
return heads
"""
_READ = "return redis.call('GETRANGE', KEYS[3], ARGV[1], ARGV[2])"
_UPDATE = """
if redis.call('HGET', KEYS[1], ARGV[1]) ~= ARGV[2] then return 0 end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
redis.call('APPEND', KEYS[3], ARGV[4])
return 1
"""
# A large part is sent in pieces, under a name of its own, and expires unless a commit follows.
_STAGE = """
local length = redis.call('APPEND', KEYS[3], ARGV[1])
redis.call('EXPIRE', KEYS[3], 300)
return length
"""
# Further KEYS: each part, then its staged copy. ARGV: the id, the old head (empty for a new job),
# the new one, and each part's length.
_COMMIT = """
local outcome = 1
for n = 4, #ARGV do
    if redis.call('STRLEN', KEYS[2 * n - 4]) ~= tonumber(ARGV[n]) then outcome = -1 end
end
if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then outcome = 0 end
if outcome == 1 then
    redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
    redis.call(ARGV[2] == '' and 'SADD' or 'SREM', KEYS[2], ARGV[1])
end
for n = 4, #ARGV do
    local part, staged = KEYS[2 * n - 5], KEYS[2 * n - 4]
    if outcome ~= 1 then
        redis.call('UNLINK', staged)
    elseif ARGV[n] == '0' then
        redis.call('UNLINK', part)
    else
        redis.call('RENAME', staged, part)
        redis.call('PERSIST', part)
    end
end
return outcome
"""
_DELETE = """
redis.call('UNLINK', unpack(KEYS, 3))
redis.call('SREM', KEYS[2], ARGV[1])
return redis.call('HDEL', KEYS[1], ARGV[1])
"""


class RedisTable:
    def __init__(self, redis: RedisClient) -> None:
        self._scripts = RedisScripts(redis, JOBS)

    async def head(self, id: str) -> bytes | None:
        return await self._run(_HEAD, [], id) or None

    async def heads(self, owner: str | None = None) -> list[bytes]:
        # Quotes within a JSON string are escaped, so no file's name can look like this field.
        field = b"" if owner is None else b'"owner":' + orjson.dumps(owner)
        return list(await self._run(_HEADS, [], field))

    async def unfinished_heads(self) -> list[bytes]:
        return list(await self._run(_UNFINISHED_HEADS, []))

    async def part(self, id: str, name: Part) -> bytes:
        pieces: list[bytes] = []
        while not pieces or len(pieces[-1]) == _PIECE:
            start = len(pieces) * _PIECE
            pieces.append(await self._run(_READ, [_key(id, name)], start, start + _PIECE - 1))
        return b"".join(pieces)

    async def create(self, id: str, owner: str, head: bytes, parts: Parts) -> None:
        await self._scripts.check_eviction()
        await self._commit(id, b"", head, parts)

    async def update(self, id: str, old_head: bytes, head: bytes, segments: bytes) -> bool:
        return bool(await self._run(_UPDATE, [_key(id, "segments")], id, old_head, head, segments))

    async def finish(self, id: str, old_head: bytes, head: bytes, parts: Parts) -> bool:
        return await self._commit(id, old_head, head, parts)

    async def delete(self, id: str) -> bool:
        return bool(await self._run(_DELETE, [_key(id, name) for name in _NAMES], id))

    async def _commit(self, id: str, old_head: bytes, head: bytes, parts: Parts) -> bool:
        keys: list[str] = []
        for name in _NAMES:
            staged, content = f"tolka:job:staged:{secrets.token_hex()}", parts.get(name, b"")
            keys += _key(id, name), staged
            await self._stage(staged, content)
        lengths = (len(parts.get(name, b"")) for name in _NAMES)
        outcome = await self._run(_COMMIT, keys, id, old_head, head, *lengths)
        if outcome < 0:
            raise JOBS.unavailable("Redis is full, and dropped a part of this one")
        return bool(outcome)

    async def _stage(self, key: str, content: bytes) -> None:
        """Stops if Redis evicts the key, or two large writes would keep evicting each other."""
        for start in range(0, len(content), _PIECE):
            piece = content[start : start + _PIECE]
            if await self._run(_STAGE, [key], piece) != start + len(piece):
                return

    async def _run(self, script: str, keys: list[str], *arguments: str | bytes | int) -> Any:
        return await self._scripts.run(script, [*_INDEXES, *keys], *arguments)


def _key(id: str, name: Part) -> str:
    return f"tolka:job:{id}:{name}"
