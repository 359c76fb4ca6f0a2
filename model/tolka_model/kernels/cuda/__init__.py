"""Triton kernels, for what torch has no fast operator for.

Products stay with torch. Start reading at `modules.py`.
"""
