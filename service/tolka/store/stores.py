"""What users keep in the service."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tolka.settings import Settings
from tolka.store.glossaries import GLOSSARIES, GlossaryStore
from tolka.store.jobs.record import JOBS
from tolka.store.jobs.store import JobStore
from tolka.store.memories import MEMORIES, MemoryStore
from tolka.store.records import Kind, Records
from tolka.store.redis_client import RedisClient
from tolka.store.redis_table import RedisTable
from tolka.store.sqlite_table import NodeCount, SqliteTable


@dataclass(frozen=True)
class Stores:
    glossaries: GlossaryStore
    memories: MemoryStore
    jobs: JobStore


def open_stores(
    settings: Settings,
    redis: RedisClient | None,
    node_count: NodeCount,
    aliases: Mapping[str, Sequence[str]] | None = None,
) -> Stores:
    """In Redis if there is one, and otherwise in SQLite files in the data folder."""

    def records(kind: Kind) -> Records:
        if redis:
            return Records(RedisTable(kind, redis, settings.redis_is_durable), aliases)
        return Records(SqliteTable(kind, settings.data_dir, node_count), aliases)

    return Stores(
        GlossaryStore(records(GLOSSARIES)),
        MemoryStore(records(MEMORIES)),
        JobStore(records(JOBS), settings),
    )
