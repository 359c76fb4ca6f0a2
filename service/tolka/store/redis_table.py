"""The records of one kind in Redis, as keys that never expire, under `tolka:records:1:KIND:`.

records         a hash by id, of "REVISION OWNER EXPIRES HEAD"
expiry          a sorted set of the ids, by when they expire, which may be `inf`
owner:OWNER     a set of ids
part:ID:NAME    a list of chunks
"""

import math
import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import orjson

from tolka.errors import TolkaError
from tolka.store import migration
from tolka.store.records import CHUNK_BYTES, Kind, Parts, Record, StoreFull
from tolka.store.redis_client import RedisClient, RedisUnavailable

_VERSION = 1  # of the layout
_LARGEST_TRADE = 8 * CHUNK_BYTES  # more would keep Redis from other calls for too long

# KEYS begin with `records` and `expiry`.
_GET = "return redis.call('HGET', KEYS[1], ARGV[1])"
_SELECT = """
local found = {}
for _, id in ipairs(redis.call(ARGV[1], KEYS[3], unpack(ARGV, 2))) do
    local record = redis.call('HGET', KEYS[1], id)
    if record then found[#found + 1] = {id, record} end
end
return found
"""
_READ = f"""
local length, chunks, size = redis.call('LLEN', KEYS[3]), {{}}, 0
for number = tonumber(ARGV[1]), math.min(length, ARGV[1] + 500) - 1 do
    chunks[#chunks + 1] = redis.call('LINDEX', KEYS[3], number)
    size = size + #chunks[#chunks]
    if size >= {CHUNK_BYTES} then break end
end
return {{length, chunks}}
"""
_EXIST = """
local exist = {}
for n = 3, #KEYS do exist[n - 2] = redis.call('EXISTS', KEYS[n]) end
return exist
"""
# A part is sent chunk by chunk, under a name of its own, and expires unless a swap follows.
_STAGE = """
local length = redis.call('RPUSH', KEYS[3], ARGV[1])
redis.call('EXPIRE', KEYS[3], 300)
return length
"""
# Further KEYS: the owner's set, the parts and their staged copies. ARGV: the id, the record, its
# expiry, the plan as JSON with places in KEYS, and the chunks to append.
# A full Redis refuses a script only at its first write, and never a deletion. So appending comes
# first, unless it spends a reserve, and a write that only changes the head begins by deleting that.
_SWAP = """
local plan, stored = cjson.decode(ARGV[4]), redis.call('HGET', KEYS[1], ARGV[1])
if string.match(stored or '0', '^%d+') + 1 ~= plan.revision then return 0 end
for _, part in ipairs(plan.replaced) do
    if redis.call('LLEN', KEYS[part.staged]) ~= part.length then return -1 end
end
for _, key in ipairs(plan.cleared) do redis.call('DEL', KEYS[key]) end
for n, key in ipairs(plan.appended) do redis.call('RPUSH', KEYS[key], ARGV[4 + n]) end
if stored then redis.call('HDEL', KEYS[1], ARGV[1]) end
redis.call('HSET', KEYS[1], ARGV[1], ARGV[2])
redis.call('ZADD', KEYS[2], ARGV[3], ARGV[1])
redis.call('SADD', KEYS[3], ARGV[1])
for _, part in ipairs(plan.replaced) do
    redis.call('DEL', KEYS[part.key])
    if part.length > 0 then
        redis.call('RENAME', KEYS[part.staged], KEYS[part.key])
        redis.call('PERSIST', KEYS[part.key])
    end
end
return 1
"""
_DELETE = """
redis.call('DEL', unpack(KEYS, 4))
redis.call('ZREM', KEYS[2], ARGV[1])
redis.call('SREM', KEYS[3], ARGV[1])
return redis.call('HDEL', KEYS[1], ARGV[1])
"""


class RedisTable:
    """With `is_durable`, the operator vouches for a Redis that shows no append-only file."""

    def __init__(self, kind: Kind, redis: RedisClient, is_durable: bool = False) -> None:
        self._kind = kind
        self._redis = redis
        self._is_durable = is_durable
        self._prefix = f"tolka:records:{_VERSION}:{kind.name}:"

    async def get(self, id: str) -> Record | None:
        packed = await self._run(_GET, [], id)
        return _unpack(id, packed) if packed else None

    async def select(self, owner: str | None = None) -> list[Record]:
        if owner is None:
            return await self._select("records", "HKEYS")
        return await self._select(f"owner:{owner}", "SMEMBERS")

    async def select_by_expiry(self, before: float | None) -> list[Record]:
        bounds = ("inf", "inf") if before is None else ("-inf", str(before))
        return await self._select("expiry", "ZRANGEBYSCORE", *bounds)

    async def read(self, id: str, part: str, start: int = 0) -> list[bytes]:
        chunks: list[bytes] = []
        while True:
            length, more = await self._run(_READ, [f"part:{id}:{part}"], start + len(chunks))
            chunks += more
            if start + len(chunks) >= length:
                return chunks

    async def part_names(self, id: str) -> set[str]:
        exist = await self._run(_EXIST, self._part_keys(id))
        return {name for name, exists in zip(self._kind.parts, exist, strict=True) if exists}

    async def swap(self, record: Record, replaced: Parts, appended: Parts) -> bool:
        try:
            return await self._swap(record, replaced, appended)
        except StoreFull:
            size = sum(len(chunk) for part in replaced.values() for chunk in part)
            if not self._kind.spends_reserve(replaced) or size > _LARGEST_TRADE:
                raise
        # In one script, so that no other write can take the reserve's room.
        return await self._swap(record, {}, {**replaced, **appended}, cleared=list(replaced))

    async def _swap(
        self, record: Record, replaced: Parts, appended: Parts, cleared: Sequence[str] = ()
    ) -> bool:
        staged = {name: f"staged:{secrets.token_hex()}" for name in replaced}
        keys = [f"owner:{record.owner}", *self._part_keys(record.id), *staged.values()]
        place = {key: number for number, key in enumerate(keys, start=3)}
        place |= {name: place[f"part:{record.id}:{name}"] for name in self._kind.parts}
        plan = {
            "revision": record.revision,
            "cleared": [place[name] for name in cleared],
            "replaced": [
                {"key": place[name], "staged": place[staged[name]], "length": len(chunks)}
                for name, chunks in replaced.items()
            ],
            "appended": [place[name] for name, chunks in appended.items() for _ in chunks],
        }
        expires = str(math.inf if record.expires is None else record.expires)
        packed = f"{record.revision} {record.owner} {expires} ".encode() + record.head
        added = (chunk for part in appended.values() for chunk in part)
        outcome = 0
        try:
            for name, key in staged.items():
                await self._stage(key, replaced[name])
            arguments = record.id, packed, expires, orjson.dumps(plan)
            outcome = await self._run(_SWAP, keys, *arguments, *added)
        finally:
            if outcome != 1 and staged:
                self._redis.send("DEL", *(self._prefix + key for key in staged.values()))
        if outcome < 0:
            raise self._kind.unavailable("Redis is full", is_full=True)
        return bool(outcome)

    async def delete(self, record: Record) -> bool:
        keys = [f"owner:{record.owner}", *self._part_keys(record.id)]
        return bool(await self._run(_DELETE, keys, record.id))

    async def check_safe(self, durable: bool) -> None:
        await self._run(_GET, [], "")  # raises if Redis is down, or is a cluster
        info, name = await self._info(), self._kind.name
        policy = info.get("maxmemory_policy", "")
        if info.get("maxmemory") and policy.startswith("allkeys"):
            fault = f"Redis's maxmemory-policy is {policy}, which may evict {name}."
            raise TolkaError(f"{fault} Set it to volatile-lru.", self._kind.unsafe_code)
        if durable and not (self._is_durable or info.get("aof_enabled")):
            fault = (
                f"Redis shows no append-only file in `INFO persistence`, so a crash would lose "
                f"{name}. Set `appendonly yes` in it."
                if info
                else f"Redis refuses `INFO`, which tells whether a crash would lose {name}. Allow "
                "it, as with `+info` in the ACL."
            )
            message = (
                f"{fault} If it keeps every write anyway, as a managed one may, set "
                "TOLKA_REDIS_IS_DURABLE=true."
            )
            raise TolkaError(message, self._kind.unsafe_code)

    async def migrate(self, owner: str | None) -> None:
        if (heads := migration.redis_heads_key(self._kind, owner)) is None:
            return
        for id in await self._call("HKEYS", heads):
            script = migration.redis_script(self._kind)
            await self._call("EVAL", script, 1, heads, id, owner or "", self._prefix)

    async def _stage(self, key: str, chunks: Sequence[bytes]) -> None:
        """Stops if Redis evicts the key, or two large writes would keep evicting each other."""
        for length, chunk in enumerate(chunks, start=1):
            if await self._run(_STAGE, [key], chunk) != length:
                raise self._kind.unavailable("Redis is full", is_full=True)

    async def _select(self, index: str, *command: str) -> list[Record]:
        return [
            _unpack(id.decode(), each) for id, each in await self._run(_SELECT, [index], *command)
        ]

    def _part_keys(self, id: str) -> list[str]:
        return [f"part:{id}:{name}" for name in self._kind.parts]

    async def _run(self, script: str, keys: Sequence[str], *arguments: str | bytes | int) -> Any:
        keys = [self._prefix + key for key in ("records", "expiry", *keys)]
        return await self._call("EVAL", script, len(keys), *keys, *arguments)

    async def _call(self, *command: str | bytes | int) -> Any:
        try:
            return await self._redis.call(*command)
        except RedisUnavailable as error:
            raise await self._explain(error) from None

    async def _explain(self, error: RedisUnavailable) -> TolkaError:
        if error.reply is None:
            return self._kind.unavailable("Redis does not answer, or refuses the password")
        info, is_full = await self._info(), "maxmemory" in error.reply
        if info.get("cluster_enabled"):
            cause = "this is a Redis Cluster, which Tolka cannot use. Give it a single Redis"
        elif info.get("role") == "slave":
            cause = "this Redis is a read-only replica. The URL must lead to the primary"
        elif is_full and info.get("maxmemory_policy") == "noeviction":
            cause = (
                "Redis is full, and its maxmemory-policy is noeviction, so the cache cannot make "
                "room. Set it to volatile-lru"
            )
        else:
            cause = "Redis is full" if is_full else f'Redis says "{error.reply[:200]}"'
        return self._kind.unavailable(cause, is_full)

    async def _info(self) -> dict[str, Any]:
        """Empty if an ACL forbids it."""
        with suppress(RedisUnavailable):
            return dict(await self._redis.call("INFO"))
        if not self._redis.up:
            raise self._kind.unavailable("Redis does not answer")
        return {}


def _unpack(id: str, packed: bytes) -> Record:
    revision, owner, expires, head = packed.split(b" ", 3)
    return Record(
        id, owner.decode(), head, int(revision), None if expires == b"inf" else float(expires)
    )
