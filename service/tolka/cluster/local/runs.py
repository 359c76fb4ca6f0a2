"""Each `tolka serve` has a private folder, with Ray's logs, its token and its address."""

import json
import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_PREFIX = "tolka-"
_RECORD = "service.json"
_VERSION = 1


@dataclass(frozen=True)
class LocalCluster:
    folder: Path
    address: str  # of Ray's head
    port: int  # of the service


def new_folder() -> Path:
    return Path(tempfile.mkdtemp(prefix=_PREFIX, dir=_root()))


def register(run: LocalCluster) -> None:
    """Let `tolka scale` find the run. The record is valid while this process lives."""
    me = psutil.Process()
    record = {"version": _VERSION, "address": run.address, "port": run.port}
    record |= {"pid": me.pid, "born": me.create_time()}
    (run.folder / _RECORD).write_text(json.dumps(record))


def running() -> list[LocalCluster]:
    """This user's services on this machine."""
    runs = []
    for folder in _root().glob(f"{_PREFIX}*"):
        with suppress(OSError, ValueError, KeyError, psutil.Error):
            if folder.stat().st_uid != os.getuid():
                continue
            record = json.loads((folder / _RECORD).read_text())
            alive = abs(psutil.Process(record["pid"]).create_time() - record["born"]) < 5
            if alive and record["version"] == _VERSION:
                runs.append(LocalCluster(folder, record["address"], record["port"]))
    return runs


def _root() -> Path:
    """Not TMPDIR, which is often too long for the paths of the Unix sockets below it."""
    return Path(os.environ.get("RAY_TMPDIR") or "/tmp")
