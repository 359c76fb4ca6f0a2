"""Reads the layout from before records, in which each kind had tables and keys of its own.

The heads and the parts' bytes are the same in both. A move is one script for each record in Redis,
and a series of transactions in SQLite, which the next connection ends. So a kill loses nothing.
"""

import sqlite3
from collections.abc import Callable, Sequence, Set

import orjson

from tolka.store.records import CHUNK_BYTES, Kind, Record, chunked
from tolka.store.redis_client import RedisClient, RedisUnavailable

# By kind: the table of its heads, that of its parts, and the columns of a part's name and bytes.
_SQLITE = {
    "glossaries": ("glossaries", "glossaries", "'terms', body"),
    "memories": ("heads", "parts", "'entries', part"),
    "jobs": ("heads", "parts", "name, bytes"),
}


def move_in_sqlite(
    db: sqlite3.Connection,
    kind: Kind,
    present: Set[str],
    room: int,
    insert_head: Callable[[sqlite3.Connection, Record], None],
    append: Callable[[sqlite3.Connection, str, str, list[bytes]], None],
) -> bool:
    """Move about `room` bytes, whose pages the next step reuses. False if nothing was left."""
    heads, parts, columns = _SQLITE.get(kind.name, ("", "", ""))
    if not present >= {heads, parts}:
        return False
    for id, owner, head in db.execute(f"SELECT id, owner, head FROM {heads}").fetchall():
        insert_head(db, Record(id, owner, head, 1, orjson.loads(head).get("expires")))
    if heads != parts:  # so that a gateway of that release never reads half of a record
        db.execute(f"DELETE FROM {heads}")
    first = f"SELECT rowid, id, {columns} FROM {parts} ORDER BY rowid LIMIT 1"
    while row := db.execute(first).fetchone():
        rowid, id, name, content = row
        append(db, id, name, [content] if name == "entries" else chunked(content))  # a JSON list
        db.execute(f"DELETE FROM {parts} WHERE rowid = ?", [rowid])
        if (room := room - len(content)) <= 0:
            return True
    for table in {heads, parts}:
        db.execute(f"DROP TABLE {table}")
    return True


def redis_heads_key(kind: Kind, owner: str | None) -> str | None:
    """An owner's glossaries and memories move when that owner first asks for one."""
    if kind.name == "jobs":
        return "tolka:job:heads"
    if owner is None or kind.name not in _REDIS_PARTS:
        return None
    return f"tolka:{kind.singular}:{owner}:heads"


async def usage_totals(
    redis: RedisClient | None, kind: Kind, owners: Sequence[str]
) -> dict[str, int]:
    """Usage was one count of characters for each owner, and was stored only in Redis."""
    if redis is None:
        return {}
    try:
        totals = await redis.call("MGET", *(f"tolka:count:1:usage:{owner}" for owner in owners))
    except RedisUnavailable:
        raise kind.unavailable("Redis does not answer") from None
    return {owner: int(n) for owner, n in zip(owners, totals, strict=True) if n and int(n)}


def redis_script(kind: Kind) -> str:
    """KEYS[1] is the hash of heads. ARGV: the id, the owner, and the new keys' prefix."""
    return _MOVE.replace("MOVE_PARTS", _REDIS_PARTS[kind.name])


# It deletes first, so that a full Redis runs it too.
_MOVE = """
local id, prefix = ARGV[1], ARGV[3]
local head = redis.call('HGET', KEYS[1], id)
if not head then return end
local fields = cjson.decode(head)
local owner = fields.owner or ARGV[2]
local expires = 'inf'
if type(fields.expires) == 'number' then expires = string.format('%.17g', fields.expires) end
local function push(part, chunk)
    redis.call('RPUSH', prefix .. 'part:' .. id .. ':' .. part, chunk)
end
redis.call('HDEL', KEYS[1], id)
MOVE_PARTS
redis.call('HSET', prefix .. 'records', id, '1 ' .. owner .. ' ' .. expires .. ' ' .. head)
redis.call('ZADD', prefix .. 'expiry', expires, id)
redis.call('SADD', prefix .. 'owner:' .. owner, id)
"""
_REDIS_PARTS = {
    "glossaries": """
local bodies = 'tolka:glossary:' .. owner .. ':bodies'
local body = redis.call('HGET', bodies, id)
if body then push('terms', body) end
redis.call('HDEL', bodies, id)
""",
    "memories": """
local parts = 'tolka:memory:' .. owner .. ':parts:' .. id
for number = 0, fields.parts - 1 do
    local part = redis.call('HGET', parts, number)
    if part then push('entries', part) end
end
redis.call('DEL', parts)
""",
    "jobs": f"""
for _, name in ipairs({{'request', 'source', 'segments', 'warnings', 'sentences', 'result'}}) do
    local key = 'tolka:job:' .. id .. ':' .. name
    for at = 0, redis.call('STRLEN', key) - 1, {CHUNK_BYTES} do
        push(name, redis.call('GETRANGE', key, at, at + {CHUNK_BYTES - 1}))
    end
    redis.call('DEL', key)
end
redis.call('SREM', 'tolka:job:unfinished', id)
""",
}
