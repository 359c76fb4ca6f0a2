"""The cache, counters, and what users store: in Redis, or without it in memory and SQLite."""
