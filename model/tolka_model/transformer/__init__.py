"""One encoder-decoder Transformer, driven by a spec. Start reading at `model.py`."""
