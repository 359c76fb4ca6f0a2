"""Tolka on Ray Serve. This is the only package that imports Ray."""
