"""Starts Ray's workers as forks of one process that has imported what they need.

Otherwise each replica would spend seconds on the same imports, and hold its own copy of them.
"""

import gc
import json
import os
import runpy
import select
import signal
import socket
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

import ray._private.workers.default_worker as ray_worker
from ray._raylet import setproctitle  # type: ignore[attr-defined]

from tolka.cluster.ray_internals import fork_client


def start_fork_server(folder: Path, modules: Sequence[str], on_fork: Callable[[], None]) -> str:
    """Returns the `worker_path` for a node. `modules` must start no thread and leave CUDA alone.

    Call it before Ray starts, and outside any `finally`: a worker ends by raising `SystemExit`.
    """
    address = str(folder / "fork.sock")
    os.environ[fork_client.VARIABLE] = json.dumps([address, ray_worker.__file__])
    with socket.create_server(address, family=socket.AF_UNIX) as listener:
        gc.freeze()  # a collection writes to each object, which would copy the shared pages
        if os.fork():
            return fork_client.__file__
        on_fork()
        client = _fork_workers(listener, list(modules))
    _run_worker(client)
    sys.exit()


def _fork_workers(listener: socket.socket, modules: list[str]) -> socket.socket:
    """Returns only in a worker, with its connection to the client."""
    setproctitle("ray::ForkServer")
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # the kernel reaps the workers
    gc.disable()
    while True:
        # Serve's controller is asked for first, and need not wait for the replicas' imports.
        if modules and not select.select([listener], [], [], 0)[0]:
            import_module(modules.pop(0))
            continue
        client, _ = listener.accept()
        gc.freeze()
        if not os.fork():
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            gc.enable()
            return client
        client.close()


def _run_worker(client: socket.socket) -> None:
    with client.makefile() as lines:
        sys.argv, variables = json.loads(lines.readline())
    os.environ.update(variables)
    os.setpgrp()  # the raylet ends a worker's children by their group
    client.sendall(b"\n")
    runpy.run_path(sys.argv[0], run_name="__main__")
