class ModelError(Exception):
    """A model cannot be found, read or run as asked. The message is one line, for the user."""
