"""Parsers that keep positions, so that a value can be replaced and nothing else moves."""
