"""`tolka serve`: checks what can fail early, starts the supervisor, and waits for a signal."""

import json
import select
import shlex
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

import httpx

from tolka.cluster.local import processes, runs, shared_socket
from tolka.cluster.ray_internals import environment
from tolka.cluster.secret_settings import secret_variables
from tolka.errors import TolkaError
from tolka.models.named import with_absolute_folders
from tolka.models.offered import Offered, download_ahead, offered_by
from tolka.models.references import ordinary_sentences
from tolka.settings import Settings
from tolka.settings.hosts import is_loopback
from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.errors import ModelError

READY_SECONDS = 120  # from running replicas to a first translation
_SOCKET_FILE = "shared.sock"
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run_service(settings: Settings) -> None:
    """Returns after Ctrl-C or SIGTERM, once requests are answered and every process has ended."""
    for number in _STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # respect nohup
            signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        listener = None
        if not settings.address:
            listener = stack.enter_context(shared_socket.bind_port(settings.host, settings.port))
        offered = offered_by(settings)
        names = [model.name for model in _download(offered, settings)]
        names += [model.name for model in offered.chat]
        _warn_if_open(settings)
        _report(f"Starting {', '.join(names) or 'with no model'} ...")
        folder = runs.new_folder()
        shared = shared_socket.SharedSocket(listener, folder / _SOCKET_FILE) if listener else None
        supervisor = _SupervisorProcess(folder, _supervisor_environment(settings, folder))
        try:
            _serve(supervisor, settings, offered)
        except KeyboardInterrupt:
            if shared:
                shared.close()
            if supervisor.was_running or settings.address:
                _report("Finishing the requests in progress. Press Ctrl-C again to stop at once.")
                supervisor.stop()
        except TolkaError:
            if settings.address:  # the supervisor must remove the application from the cluster
                supervisor.stop()
            raise
        finally:
            supervisor.kill()


def _download(offered: Offered, settings: Settings) -> list[Checkpoint]:
    try:
        return download_ahead(offered, settings)
    except ModelError as error:
        if offered.promised:
            raise
        _report(f"Warning: {error} Other pairs are tried when they are asked for.")
        return []


class _SupervisorProcess:
    def __init__(self, folder: Path, variables: dict[str, str]) -> None:
        self.was_running = False
        self._folder = folder
        self._keep_logs = False
        processes.adopt_orphans()
        self.pipe, far_end = Pipe()
        command = [sys.executable, "-Pm", "tolka.cluster.local.supervisor"]
        with far_end, (folder / "supervisor.log").open("w") as log:
            self._process = subprocess.Popen(
                [*command, str(far_end.fileno()), folder],
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[far_end.fileno()],
                start_new_session=True,
            )

    def receive(self) -> dict[str, Any]:
        """Returns the host and port once the service runs. Raises if the supervisor fails."""
        try:
            reply = self.pipe.recv()
        except (EOFError, OSError):
            reply = TolkaError("Ray has stopped.", "start_failed")
        if isinstance(reply, TolkaError):
            raise self.failure(reply.message) if reply.code == "start_failed" else reply
        self.was_running = True
        return dict(reply)

    def failure(self, message: str) -> TolkaError:
        self._keep_logs = True
        return TolkaError(f"{message} (Logs: {self._folder})", "start_failed")

    def stop(self) -> None:
        self.pipe.close()
        self._process.wait()

    def kill(self) -> None:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_IGN)
        processes.kill_descendants(session=self._process.pid)
        if not self._keep_logs:
            shutil.rmtree(self._folder, ignore_errors=True)


def _supervisor_environment(settings: Settings, folder: Path) -> dict[str, str]:
    if settings.address:
        return environment.joining(settings.address)
    own = {shared_socket.VARIABLE: str(folder / _SOCKET_FILE), **secret_variables(settings)}
    return {**environment.local(folder), **own}


def _serve(supervisor: _SupervisorProcess, settings: Settings, offered: Offered) -> None:
    if settings.address:  # the cluster's nodes have other working directories
        settings = _with_absolute_paths(settings)
    supervisor.pipe.send((settings, [checkpoint.spec for checkpoint in offered.named]))
    actual = settings.model_copy(update=supervisor.receive())
    if actual.host != settings.host:
        _report(f"Serve's proxy already listens on {actual.host}, so --host has no effect.")
        _warn_if_open(actual)
    url = actual.url
    if not _becomes_ready(url, may_be_elsewhere=bool(settings.address)):
        raise supervisor.failure("The service has started, but does not translate.")
    print(_ready_message(url, settings, offered), flush=True)
    supervisor.receive()  # blocks until a failure or a signal


def _with_absolute_paths(settings: Settings) -> Settings:
    paths: dict[str, object] = {}
    if settings.model:
        paths["model"] = with_absolute_folders(settings.model)
    if settings.escalate_to:
        [paths["escalate_to"]] = with_absolute_folders([settings.escalate_to])
    if settings.chat_profile and (file := Path(settings.chat_profile).expanduser()).is_file():
        paths["chat_profile"] = str(file.resolve())
    return settings.model_copy(update=paths)


def _becomes_ready(url: str, *, may_be_elsewhere: bool) -> bool:
    start = time.monotonic()
    while time.monotonic() < start + READY_SECONDS:
        try:
            if httpx.get(f"{url}/readyz", trust_env=False, timeout=30).is_success:
                return True
        except httpx.TransportError:
            if may_be_elsewhere and time.monotonic() > start + 10:
                _report(f"Nothing answers at {url} here. Use that port on a node of the cluster.")
                return True
        time.sleep(0.1)
    return False


def _ready_message(url: str, settings: Settings, offered: Offered) -> str:
    source, target = offered.first_pair()
    texts = ["The house is small."] if source == "en" else ordinary_sentences(source)
    body = {
        "text": texts[0] if texts else "YOUR_TEXT",
        "source_lang": source,
        "target_lang": target,
    }
    data = shlex.quote(json.dumps(body, ensure_ascii=False))
    key = " -H 'Authorization: Bearer YOUR_KEY'" if settings.needs_keys else ""
    return (
        f"Tolka is ready at {url}\n\n"
        f"  curl {url}/translate -H 'Content-Type: application/json'{key} -d {data}\n"
    )


def _warn_if_open(settings: Settings) -> None:
    if not is_loopback(settings.host) and not settings.needs_keys:
        _report(
            f"Warning: listening on {settings.host} without API keys, so anyone who can reach "
            "this machine can use the service. Set TOLKA_ADMIN_KEY or TOLKA_API_KEYS."
        )


def _report(message: str) -> None:
    with suppress(OSError):  # the terminal may have gone, or be a pipe that nobody reads
        if select.select([], [sys.stderr], [], 1)[1]:
            print(message, file=sys.stderr, flush=True)
