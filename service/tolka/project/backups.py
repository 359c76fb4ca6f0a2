"""Copies of the files that a command replaces, in the user's state folder."""

import shutil
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

from tolka.errors import TolkaError
from tolka.project.files import write_file

DAYS = 30
MOST_BYTES = 10**9  # of all runs together; the latest is kept whole even so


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
