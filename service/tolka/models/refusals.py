"""Failed downloads, remembered for a while by every process of this user."""

import hashlib
import shutil
import time
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from tolka_model.checkpoints.transfer import write_whole

REMEMBERED_S = 300


def remember(key: str, cause: str) -> None:
    with suppress(OSError):  # a full disk may be the cause
        write_whole(_path(key), cause.encode())


def recall(key: str) -> str | None:
    with suppress(OSError):
        if abs(time.time() - _path(key).stat().st_mtime) < REMEMBERED_S:
            return _path(key).read_text("utf-8")
    return None


def forget_all() -> None:
    shutil.rmtree(_path("").parent, ignore_errors=True)


def _path(key: str) -> Path:
    return user_cache_path("tolka") / "refusals" / hashlib.sha256(key.encode()).hexdigest()
