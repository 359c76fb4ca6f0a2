"""Text in, text out, over any `Backend`. Start at `pipeline.py`."""
