"""Reading and writing whole files, and copies of those that a command replaces."""

import os
import shutil
import tempfile
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

from tolka.errors import TolkaError

DAYS = 30
MOST_BYTES = 10**9  # of all runs together; the latest is kept whole even so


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


class Backups:
    """Those of one run, each under its full path in the run's folder. Any thread may call this."""

    def __init__(self) -> None:
        self.folder: Path | None = None  # made for the first copy
        self.copies: list[Path] = []
        self._root = user_state_path("tolka") / "replaced"
        self._mutex = threading.Lock()

    def replace(self, path: Path, content: bytes) -> None:
        """Write a file. If it holds something else, copy that first, or fail."""
        try:
            size = path.stat().st_size if path.is_file() else 0
            if size and (size != len(content) or path.read_bytes() != content):
                self._copy(path.resolve())
        except OSError as error:
            raise TolkaError(
                f"{path} is left as it is, since no copy of it can be kept in {self._root}: "
                f"{error.strerror}. Delete the file, or set XDG_STATE_HOME to another folder.",
                "bad_output",
            ) from None
        write_file(path, content)

    def prune(self) -> None:
        """Delete earlier runs that are too old, and the oldest of those that take too much room."""
        with suppress(OSError):  # there are none, or another command is deleting them too
            total = 0
            runs = [(run.stat().st_mtime, run) for run in self._root.iterdir()]
            for made, run in sorted(runs, reverse=True):
                if self.copies:  # otherwise nothing has grown
                    total += sum(file.stat().st_size for file in run.rglob("*") if file.is_file())
                is_old = time.time() - made > DAYS * 86_400
                if run != self.folder and (is_old or total > MOST_BYTES):
                    shutil.rmtree(run, ignore_errors=True)

    def _copy(self, path: Path) -> None:
        with self._mutex:
            if self.folder is None:
                self._root.mkdir(0o700, parents=True, exist_ok=True)
                prefix = time.strftime("%Y-%m-%d-%H%M%S-")
                self.folder = Path(tempfile.mkdtemp(prefix=prefix, dir=self._root))  # mode 0700
        copy = self.folder / path.relative_to(path.anchor)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.touch(0o600)
        shutil.copyfile(path, copy)
        self.copies.append(copy)
