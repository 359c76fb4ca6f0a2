"""Stored jobs: in Redis if there is one, and otherwise in an SQLite file."""
