"""How `tolka serve` shares its port and its terminal with its gateways.

Serve's HTTP proxy costs more CPU than all the rest of a request's way through Ray. On one machine
the gateways therefore accept connections themselves, from one socket that the launcher owns.
While a gateway restarts, connections wait in that socket's queue.
"""

import os
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import TextIO

from tolka.errors import TolkaError

VARIABLE = "_TOLKA_SHARED_SOCKET"  # the path of the Unix socket that sends both descriptors


def bind_port(host: str, port: int) -> socket.socket:
    """A bound socket. It refuses connections until a gateway listens on it."""
    listener = None
    try:
        choices = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, kind, protocol, _, address = min(choices)  # IPv4 first
        listener = socket.socket(family, kind, protocol)
        try:
            listener.bind(address)  # without SO_REUSEADDR, so that a second launcher is refused
        except OSError:  # closed connections of an earlier run may still hold the port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(address)
    except (OSError, UnicodeError) as error:
        if listener:
            listener.close()
        reason = getattr(error, "strerror", None) or error
        message = f"Cannot listen on {host} port {port}: {reason}. Choose another --host or --port."
        raise TolkaError(message, "busy_port") from None
    return listener


class SharedSocket:
    """The launcher's side. `path` must lie in a folder that only this user can read."""

    def __init__(self, listener: socket.socket, path: Path) -> None:
        self._listener = listener
        self._server = socket.socket(socket.AF_UNIX)
        self._server.bind(str(path))
        self._server.listen()
        threading.Thread(target=self._send_descriptors, name="tolka-socket", daemon=True).start()

    def close(self) -> None:
        """The port closes once the gateways have closed it too."""
        with suppress(OSError):
            self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()
        self._listener.close()

    def _send_descriptors(self) -> None:
        with suppress(OSError):  # `close` ends the loop
            while True:
                gateway, _ = self._server.accept()
                with gateway, suppress(OSError):
                    socket.send_fds(gateway, [b"."], [self._listener.fileno(), sys.stderr.fileno()])


def receive() -> tuple[socket.socket | None, TextIO]:
    """Called in a replica: the socket and the terminal. On a cluster, None and its own log."""
    if not (path := os.environ.get(VARIABLE)):
        return None, sys.stderr
    with socket.socket(socket.AF_UNIX) as launcher:
        launcher.connect(path)
        _, (port, terminal), _, _ = socket.recv_fds(launcher, 1, 2)
    listener = socket.socket(fileno=port)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)  # so that the next run can bind
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener, os.fdopen(terminal, "w", buffering=1, encoding="utf-8")
