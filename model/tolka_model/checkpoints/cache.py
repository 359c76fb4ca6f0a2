"""Where this machine keeps what it has worked out from a model."""

from pathlib import Path

from platformdirs import user_cache_path


def model_folder(revision: str) -> Path:
    """For packed weights and the self-test's verdicts. All of it can be made again."""
    return user_cache_path("tolka") / "models" / revision
