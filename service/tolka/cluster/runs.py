"""Each `tolka serve` has a private folder: Ray's logs, its token, and a note of where it is."""

import json
import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_PREFIX = "tolka-"
_NOTE = "service.json"
_VERSION = 1


@dataclass(frozen=True)
class Run:
    folder: Path
    address: str  # of Ray's head
    port: int  # of the service


def new_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix=_PREFIX, dir=_root()))


def announce(run: Run) -> None:
    """The note counts for as long as this process lives."""
    me = psutil.Process()
    note = {"version": _VERSION, "address": run.address, "port": run.port}
    (run.folder / _NOTE).write_text(json.dumps({**note, "pid": me.pid, "born": me.create_time()}))


def running() -> list[Run]:
    """This user's services on this machine."""
    runs = []
    for folder in _root().glob(f"{_PREFIX}*"):
        with suppress(OSError, ValueError, KeyError, psutil.Error):
            if folder.stat().st_uid != os.getuid():
                continue
            note = json.loads((folder / _NOTE).read_text())
            alive = abs(psutil.Process(note["pid"]).create_time() - note["born"]) < 5
            if alive and note["version"] == _VERSION:
                runs.append(Run(folder, note["address"], note["port"]))
    return runs


def _root() -> Path:
    """Not TMPDIR, which is often too long for the paths of the Unix sockets below it."""
    return Path(os.environ.get("RAY_TMPDIR") or "/tmp")
