"""Reads the layout from before records, in which each kind had tables and keys of its own.

The heads and the parts' bytes are the same in both. A move is one transaction in SQLite, and one
script for each record in Redis, so a kill leaves a record whole in one layout or the other.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Set

import orjson

from tolka.store.records import CHUNK_BYTES, Kind, Record, chunked

# By kind: its tables, with that of the heads first, and the query for one record's parts.
_SQLITE = {
    "glossaries": (["glossaries"], "SELECT 'terms', body FROM glossaries WHERE id = ?"),
    "memories": (
        ["heads", "parts"],
        "SELECT 'entries', part FROM parts WHERE id = ? ORDER BY number",
    ),
    "jobs": (["heads", "parts"], "SELECT name, bytes FROM parts WHERE id = ? ORDER BY rowid"),
}


def take_from_sqlite(
    db: sqlite3.Connection, kind: Kind, present: Set[str]
) -> Iterator[tuple[Record, Iterable[tuple[str, list[bytes]]]]]:
    """Each record with its parts. The tables are dropped after the last one."""
    tables, parts_query = _SQLITE.get(kind.name, ([], ""))
    if not tables or not present >= set(tables):
        return
    for id, owner, head in db.execute(f"SELECT id, owner, head FROM {tables[0]}").fetchall():
        parts = (
            (name, [content] if name == "entries" else chunked(content))  # each is a JSON list
            for name, content in db.execute(parts_query, [id]).fetchall()
        )
        yield Record(id, owner, head, 1, orjson.loads(head).get("expires")), parts
    for table in tables:
        db.execute(f"DROP TABLE {table}")


def redis_heads_key(kind: Kind, owner: str | None) -> str | None:
    """An owner's glossaries and memories move when that owner first asks for one."""
    if kind.name == "jobs":
        return "tolka:job:heads"
    if owner is None or kind.name not in _REDIS_PARTS:
        return None
    return f"tolka:{kind.singular}:{owner}:heads"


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
