"""Starts a server for the length of a measurement."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress

import httpx

START_SECONDS = 180


def our_server(
    model: str, variables: Mapping[str, str] | None = None
) -> AbstractContextManager[str]:
    return running_server(
        "tolka", "serve", "--model", model, "--device", "cpu", variables=variables
    )


@contextmanager
def running_server(*arguments: object, variables: Mapping[str, str] | None = None) -> Iterator[str]:
    """Run `python -m ARGUMENTS` on a free loopback port, and give its URL once it is ready."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", *map(str, arguments), "--port", str(port)]
    nowhere, environment = subprocess.DEVNULL, {**os.environ, **(variables or {})}
    with subprocess.Popen(command, stdout=nowhere, stderr=nowhere, env=environment) as process:
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _is_ready(url):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"This did not start: {' '.join(command)}")
                time.sleep(0.1)
            yield url
        finally:
            process.terminate()


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def _is_ready(url: str) -> bool:
    with suppress(httpx.TransportError):
        # Without `verify=False`, each look would spend the server's cores on reading certificates.
        return httpx.get(f"{url}/readyz", trust_env=False, verify=False).is_success
    return False
