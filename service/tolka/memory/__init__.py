"""Translations that people made: reading them from files, and finding a text among them."""
