"""Faster replacements for the Transformer's modules, which remain the reference for all of them."""
