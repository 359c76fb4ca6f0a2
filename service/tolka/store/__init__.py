"""The cache, counters and glossaries: in Redis, or without it in memory and SQLite."""
