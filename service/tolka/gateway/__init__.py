"""The HTTP API. A request goes through middleware.py, routes/ or dialects/, and handler.py."""
