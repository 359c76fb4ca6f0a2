"""`tolka serve`: checks what can fail early, starts the keeper, and waits for a signal."""

import ipaddress
import json
import select
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import httpx

from tolka.cluster import doorway, environment, processes, runs
from tolka.cluster.secret_settings import secret_variables
from tolka.errors import TolkaError
from tolka.languages.served import open_models, with_absolute_folders
from tolka.settings import Settings
from tolka_model.checkpoints.checkpoint import Checkpoint

READY_SECONDS = 120  # from running replicas to a first translation


def run_service(settings: Settings) -> None:
    """Returns after Ctrl-C or SIGTERM, once requests are answered and every process has ended."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        listener = None
        if not settings.address:
            listener = stack.enter_context(doorway.claim_port(settings.host, settings.port))
        checkpoints = open_models(settings)
        _warn_if_open(settings)
        _say(f"Starting {', '.join(checkpoint.name for checkpoint in checkpoints)} ...")
        folder = runs.new_folder()
        door = doorway.Doorway(listener, folder / "doorway") if listener else None
        keeper = _KeeperProcess(folder, _keeper_environment(settings, folder))
        try:
            _serve(keeper, settings, checkpoints)
        except KeyboardInterrupt:
            if door:
                door.close()
            if keeper.was_running or settings.address:
                _say("Finishing the requests in progress. Press Ctrl-C again to stop at once.")
                keeper.stop()
        except TolkaError:
            if settings.address:  # so that it takes the application off the cluster
                keeper.stop()
            raise
        finally:
            keeper.end()


class _KeeperProcess:
    def __init__(self, folder: Path, variables: dict[str, str]) -> None:
        self.was_running = False
        self._folder = folder
        self._keep_logs = False
        processes.adopt_orphans()
        self.line: Connection
        self.line, far_end = Pipe()
        with far_end, (folder / "keeper.log").open("w") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-Pm", "tolka.cluster.keeper", str(far_end.fileno()), folder],
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[far_end.fileno()],
                start_new_session=True,
            )

    def hear(self) -> dict[str, Any]:
        """The host and the port, once the service runs. Anything else is a failure."""
        try:
            word = self.line.recv()
        except (EOFError, OSError):
            word = TolkaError("Ray has stopped.", "start_failed")
        if isinstance(word, TolkaError):
            raise self.failure(word.message) if word.code == "start_failed" else word
        self.was_running = True
        return dict(word)

    def failure(self, message: str) -> TolkaError:
        self._keep_logs = True
        return TolkaError(f"{message} (Logs: {self._folder})", "start_failed")

    def stop(self) -> None:
        self.line.close()
        self._process.wait()

    def end(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        processes.end_descendants(session=self._process.pid)
        if not self._keep_logs:
            shutil.rmtree(self._folder, ignore_errors=True)


def _keeper_environment(settings: Settings, folder: Path) -> dict[str, str]:
    if settings.address:
        return environment.joining(settings.address)
    own = {doorway.VARIABLE: str(folder / "doorway"), **secret_variables(settings)}
    return {**environment.local(folder), **own}


def _serve(keeper: _KeeperProcess, settings: Settings, checkpoints: Sequence[Checkpoint]) -> None:
    if settings.address:  # its nodes have other working directories
        models = with_absolute_folders(settings.model)
        settings = settings.model_copy(update={"model": models} if models else {})
    keeper.line.send((settings, [checkpoint.spec for checkpoint in checkpoints]))
    actual = settings.model_copy(update=keeper.hear())
    if actual.host != settings.host:
        _say(f"Serve's proxy already listens on {actual.host}, so --host has no effect.")
        _warn_if_open(actual)
    url = actual.url
    if not _becomes_ready(url, may_be_elsewhere=bool(settings.address)):
        raise keeper.failure("The service has started, but does not translate.")
    print(_greeting(url, settings, checkpoints), flush=True)
    keeper.hear()


def _becomes_ready(url: str, *, may_be_elsewhere: bool) -> bool:
    start = time.monotonic()
    with httpx.Client(trust_env=False, timeout=30) as client:
        while time.monotonic() < start + READY_SECONDS:
            try:
                if client.get(f"{url}/readyz").is_success:
                    return True
            except httpx.TransportError:
                if may_be_elsewhere and time.monotonic() > start + 10:
                    _say(f"Nothing answers at {url} here. Use that port on a node of the cluster.")
                    return True
            time.sleep(0.1)
    return False


def _greeting(url: str, settings: Settings, checkpoints: Sequence[Checkpoint]) -> str:
    pairs = [pair for checkpoint in checkpoints for pair in checkpoint.prompts]
    source, target = min(pairs, key=lambda pair: (pair != ("en", "de"), pair[0] != "en"))
    body = {"text": "The house is small.", "source_lang": source, "target_lang": target}
    key = " -H 'Authorization: Bearer YOUR_KEY'" if settings.api_keys else ""
    return (
        f"Tolka is ready at {url}\n\n"
        f"  curl {url}/translate -H 'Content-Type: application/json'{key} -d '{json.dumps(body)}'\n"
    )


def _warn_if_open(settings: Settings) -> None:
    try:
        loopback = ipaddress.ip_address(settings.host).is_loopback
    except ValueError:
        loopback = settings.host == "localhost"
    if not loopback and not settings.api_keys:
        _say(
            f"Warning: listening on {settings.host} without API keys, so anyone who can reach "
            "this machine can use the service. Set TOLKA_API_KEYS."
        )


def _say(message: str) -> None:
    with suppress(OSError):  # the terminal may have gone, or be a pipe that nobody reads
        if select.select([], [sys.stderr], [], 1)[1]:
            print(message, file=sys.stderr, flush=True)
