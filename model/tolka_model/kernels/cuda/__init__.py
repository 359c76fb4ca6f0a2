"""Triton kernels, for the two things that torch has no fast operator for.

Products and norms stay with torch. Start reading at `modules.py`.
"""
