"""Runs the Transformer for many sentences at once: batching, the KV cache and search."""
