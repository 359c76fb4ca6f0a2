"""The load generator (`python -m loadtest URL`) and the benchmarks. Not part of the wheel."""
