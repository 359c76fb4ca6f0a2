"""Follows one sentence through the plain Transformer, and reports the numbers on the way.

report.py   what is reported; it imports no torch
search.py   runs the engine's search, and notes each beam
calls.py    records what goes into each module and what comes out
tensors.py  reads attention weights and vectors from those calls
sentence.py puts it together
"""
