"""Each kind of model, behind the `Adapter` of `pipeline/adapter.py`."""
