"""Triton kernels, for what torch has no fast operator for.

Products and norms stay with torch. Start reading at `modules.py`.
"""
