"""Finds and kills the processes that Ray started, so that none outlives `tolka serve`."""

import ctypes
import os
import sys
from contextlib import suppress

import psutil

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """Become the parent of descendants whose own parent dies, so that they can still be found."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def kill_descendants(session: int) -> None:
    """Kill this process's descendants in a session, and wait until they are gone."""
    for _ in range(3):  # repeated, since a process may fork just as it is killed
        killed = []
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error, OSError):
                if os.getsid(process.pid) == session:
                    process.kill()
                    killed.append(process)
        psutil.wait_procs(killed, timeout=5)
