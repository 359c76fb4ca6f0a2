"""The script that a raylet runs as a worker. It has `fork_server.py` make the real one."""

import json
import os
import socket
import sys
from contextlib import suppress

VARIABLE = "_TOLKA_FORK_SERVER"


def main() -> None:
    address, ray_worker = json.loads(os.environ[VARIABLE])
    command = [ray_worker, *sys.argv[1:]]
    # A runtime environment may change what is imported, so such a worker starts from nothing.
    if "--runtime-env-hash=0" in command:
        with suppress(ConnectionError), socket.socket(socket.AF_UNIX) as server:
            server.connect(address)
            server.sendall(json.dumps([command, dict(os.environ)]).encode() + b"\n")
            if server.recv(1):  # the worker has started
                server.recv(1)  # it has ended
                return
    os.execv(sys.executable, [sys.executable, *command])


if __name__ == "__main__":
    main()
