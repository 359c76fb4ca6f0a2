"""What users keep in the service."""

from dataclasses import dataclass
from functools import partial

from tolka.settings import Settings
from tolka.store.glossaries import GLOSSARIES, GlossaryStore
from tolka.store.jobs.record import JOBS
from tolka.store.jobs.store import JobStore
from tolka.store.keys import ANYONE, KEYS, KeyStore, owner_aliases
from tolka.store.memories import MEMORIES, MemoryStore
from tolka.store.migration import usage_totals
from tolka.store.records import Kind, Records
from tolka.store.redis_client import RedisClient
from tolka.store.redis_table import RedisTable
from tolka.store.sqlite_table import NodeCount, SqliteTable
from tolka.store.usage import USAGE, UsageStore


@dataclass(frozen=True)
class Stores:
    glossaries: GlossaryStore
    memories: MemoryStore
    jobs: JobStore
    keys: KeyStore
    usage: UsageStore


def open_stores(settings: Settings, redis: RedisClient | None, node_count: NodeCount) -> Stores:
    """In Redis if there is one, and otherwise in SQLite files in the data folder."""
    aliases = owner_aliases(settings.api_keys, settings.replaced_keys)

    def records(kind: Kind) -> Records:
        if redis:
            return Records(RedisTable(kind, redis, settings.redis_is_durable), aliases)
        return Records(SqliteTable(kind, settings.data_dir, node_count), aliases)

    return Stores(
        GlossaryStore(records(GLOSSARIES)),
        MemoryStore(records(MEMORIES)),
        JobStore(records(JOBS), settings),
        KeyStore(records(KEYS), settings),
        UsageStore(records(USAGE), partial(usage_totals, redis, USAGE, [ANYONE, *aliases])),
    )
