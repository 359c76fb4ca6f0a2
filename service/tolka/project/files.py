"""Reading and writing whole files."""

import os
import shutil
import uuid
from pathlib import Path

from tolka.errors import TolkaError


def read_file(path: Path) -> bytes:
    from tolka.formats.limits import MAX_PACKAGE_SIZE

    try:
        with path.open("rb") as stream:
            return stream.read(MAX_PACKAGE_SIZE + 1)  # one byte more, so that the parser refuses it
    except OSError as error:
        raise TolkaError(f"Cannot read {path}: {error.strerror}.", "bad_file") from None


def write_file(path: Path, content: bytes) -> None:
    """A reader sees the old file or the whole new one. Missing folders are made."""
    try:
        if path.exists() and not path.is_file():  # a device or a pipe cannot be replaced
            path.write_bytes(content)
        else:
            _replace(path.resolve(), content)
    except OSError as error:
        raise TolkaError(f"Cannot write {path}: {error.strerror}.", "bad_output") from None


def identity(path: Path) -> object:
    """The same for all names of a file."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def _replace(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".tolka-{uuid.uuid4().hex}")
    try:
        with draft.open("wb") as stream:
            if path.exists():  # first, since the file may be private
                shutil.copymode(path, draft)
            stream.write(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
