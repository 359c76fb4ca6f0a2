"""Translations that people made: reading them from files, and finding a text among them.

reading/     from TMX, PO and the other files to pairs of a source and a target
memory.py    the pairs, indexed by their text and by their shape
values.py    a text's shape, and new numbers and placeholders for its translation
tags.py      entries that have HTML tags
near.py      the most similar entries, for a reviewer or a chat model
export.py    TMX
"""
