"""`POST /inspect`: `inspector.py` runs in the gateway, and `worker.py` in a process of its own."""
