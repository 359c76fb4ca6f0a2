"""Tolka, a self-hosted translation service."""
