"""Measures text, for formats in which a translation must fit its place: PDF and slides."""
