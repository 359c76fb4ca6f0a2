"""What can be wrong with a translation, whatever model wrote it. Start at `checks.py`."""
