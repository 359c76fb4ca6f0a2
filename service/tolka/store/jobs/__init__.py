"""Stored jobs: their form, what routes do with them, and what workers do."""
