"""What can be wrong with a model's answer, and what is done about it. Start at `checks.py`."""
