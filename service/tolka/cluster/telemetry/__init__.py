"""The state of the whole service, for `/metrics` and `/status`, without a collector process."""
