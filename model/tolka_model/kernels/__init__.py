"""The arithmetic behind the Transformer: a plain reference, and faster versions of it."""
