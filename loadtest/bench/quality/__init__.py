"""Measures of what comes out. `python -m loadtest.bench.quality` compares int8 with float32."""
