"""Where this machine keeps what it has worked out from a model."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

_SMALL_BYTES = 4 << 20  # hashed in a few milliseconds
_SETTLED_S = 2  # until then, another write might leave a file's times as they are


def model_folder(revision: str) -> Path:
    """For packed weights and the self-test's verdicts. All of it can be made again."""
    return user_cache_path("tolka") / "models" / revision


def file_sha256(path: Path) -> bytes:
    """A large file is read once, and again only when its size, times or inode change."""
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        if status.st_size < _SMALL_BYTES or time.time() - status.st_ctime < _SETTLED_S:
            return hashlib.file_digest(file, "sha256").digest()
        stamp = f"v1 {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino} "
        name = hashlib.sha256(bytes(path.resolve())).hexdigest()
        note = user_cache_path("tolka") / "hashes" / name
        with suppress(OSError, ValueError):
            digest = bytes.fromhex(note.read_text().removeprefix(stamp))
            if len(digest) == 32:
                return digest
        digest = hashlib.file_digest(file, "sha256").digest()
    with suppress(OSError):  # a note that is missing or cut is only read again
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(stamp + digest.hex())
    return digest
