"""What a decoder step is made of. Start reading at `table.py`, and then `search.py`."""
