"""Segments, protected spans and formats. Pure functions that know no model."""
