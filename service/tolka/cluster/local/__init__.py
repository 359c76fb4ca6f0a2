"""The processes behind `tolka serve` and `tolka scale`. They run outside the replicas."""
