"""What users keep in the service."""

from dataclasses import dataclass
from pathlib import Path

from tolka.settings.jobs import JobSettings
from tolka.store.glossaries import redis_table as redis_glossaries
from tolka.store.glossaries import sqlite_table as sqlite_glossaries
from tolka.store.glossaries.store import GlossaryStore
from tolka.store.jobs import redis_table as redis_jobs
from tolka.store.jobs import sqlite_table as sqlite_jobs
from tolka.store.jobs.store import JobStore
from tolka.store.memories import redis_table as redis_memories
from tolka.store.memories import sqlite_table as sqlite_memories
from tolka.store.memories.store import MemoryStore
from tolka.store.redis_client import RedisClient
from tolka.store.sqlite_file import NodeCount


@dataclass(frozen=True)
class Stores:
    glossaries: GlossaryStore
    memories: MemoryStore
    jobs: JobStore


def open_stores(
    redis: RedisClient | None, folder: Path, node_count: NodeCount, settings: JobSettings
) -> Stores:
    """In Redis if there is one, and otherwise in SQLite files in the folder."""
    if redis:
        return Stores(
            GlossaryStore(redis_glossaries.RedisTable(redis)),
            MemoryStore(redis_memories.RedisTable(redis)),
            JobStore(redis_jobs.RedisTable(redis), settings),
        )
    return Stores(
        GlossaryStore(sqlite_glossaries.SqliteTable(folder, node_count)),
        MemoryStore(sqlite_memories.SqliteTable(folder, node_count)),
        JobStore(sqlite_jobs.SqliteTable(folder, node_count), settings),
    )
