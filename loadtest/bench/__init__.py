"""Benchmarks. `python -m loadtest.bench` compares speed with CTranslate2."""
