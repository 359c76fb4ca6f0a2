"""The process that starts or joins Ray, deploys the service, and takes it down again.

`tolka serve` runs it in a session of its own, with its output in a log. That keeps Ray's output
off the terminal, and Ctrl-C away from replicas that must first drain. It stops when the pipe from
the launcher closes, whether on request or because the launcher died.
"""

import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from tolka.cluster.local import processes, runs
from tolka.cluster.local.shared_socket import bind_port
from tolka.cluster.planning import layout
from tolka.cluster.planning.serve_config import available_resources, config_with, tolka_details
from tolka.cluster.ray_internals.controller import Controller, connect
from tolka.cluster.ray_internals.fork_server import start_fork_server
from tolka.cluster.ray_internals.node import OfflineNode, count_gpus
from tolka.cluster.secret_settings import secret_variables
from tolka.errors import TolkaError
from tolka.models.offered import needs_engines
from tolka.settings import Settings
from tolka_model.transformer.spec import Spec

POLL_SECONDS = 0.1
# What replicas import, which the fork server does once for all of them.
GATEWAY_MODULES = ("tolka.cluster.app",)
ENGINE_MODULES = ("tolka_model.engine.encoder", "tolka_model.engine.decoder")


class Supervisor:
    def __init__(self, launcher: Connection, settings: Settings, specs: list[Spec]) -> None:
        self._launcher = launcher
        self._settings = settings
        self._specs = specs
        self._node: OfflineNode | None = None

    def run(self, folder: Path, worker_path: str | None) -> None:
        address = self._settings.address or self._start_ray(folder, worker_path)
        with connect(address) as controller:
            listening = self._deploy(controller)
            try:
                if self._await_running(controller):
                    self._launcher.send(listening)
                    self._await_stop()
                    self._drain(controller)
            finally:
                if not self._node:  # the cluster is not ours, and goes on without Tolka
                    controller.apply(config_with(controller.details(), None))

    def _start_ray(self, folder: Path, worker_path: str | None) -> str:
        gpus = None if self._may_use_gpus() else 0
        self._node = OfflineNode(folder, num_gpus=gpus, worker_path=worker_path)
        runs.register(runs.LocalCluster(folder, self._node.gcs_address, self._settings.port))
        return str(self._node.gcs_address)

    def _may_use_gpus(self) -> bool:
        """Ray counts GPUs even if this build of torch cannot use them."""
        if self._settings.device == "cpu" or not needs_engines(self._settings) or not count_gpus():
            return False
        probe = "import torch; raise SystemExit(not torch.cuda.is_available())"
        return subprocess.run([sys.executable, "-c", probe], check=False).returncode == 0

    def _deploy(self, controller: Controller) -> dict[str, Any]:
        """Returns the service's host and port. A Serve proxy that already runs keeps its own."""
        settings, details = self._settings, controller.details()
        if tolka_details(details):
            message = "Tolka already runs on that cluster. Use `tolka scale` or `serve deploy`."
            raise TolkaError(message, "already_running")
        app = layout.plan(settings, self._specs, available_resources(details, controller.nodes()))
        config = config_with(details, app)
        if self._node:
            config["proxy_location"] = "Disabled"  # see shared_socket.py
        else:
            if secrets := secret_variables(settings):
                app["runtime_env"] = {"env_vars": secrets}
            if "http_options" not in config:
                if not str(settings.address).startswith("http"):  # we are on a cluster node
                    bind_port(settings.host, settings.port).close()
                config["http_options"] = {"host": settings.host, "port": settings.port}
                config["proxy_location"] = "HeadOnly"
        controller.apply(config)
        proxy = config.get("http_options", {})
        return {name: proxy.get(name) or getattr(settings, name) for name in ("host", "port")}

    def _await_running(self, controller: Controller) -> bool:
        """False if the launcher asks to stop before the service runs."""
        while not self._launcher.poll(POLL_SECONDS):
            app = tolka_details(controller.details())
            if app.get("status") == "RUNNING":
                return True
            messages = [app.get("message", "")]
            messages += [one["message"] for one in app.get("deployments", {}).values()]
            report = "\n".join(messages)
            if app.get("status") == "DEPLOY_FAILED" or "ModelError: " in report:  # no retry helps
                print(report, flush=True)
                message = f"The service did not start. {_last_exception(report)}"
                raise TolkaError(message, "start_failed")
        return False

    def _await_stop(self) -> None:
        while not self._launcher.poll(2):
            if self._node and (dead := self._node.dead_processes()):  # type: ignore[no-untyped-call]
                raise TolkaError(f"Ray's {dead[0][0]} has died.", "start_failed")

    def _drain(self, controller: Controller) -> None:
        """Delete the application, and wait while its gateways finish their requests."""
        controller.apply(config_with(controller.details(), None))
        deadline = time.monotonic() + self._settings.request_timeout + 10
        while tolka_details(controller.details()) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)


def _last_exception(report: str) -> str:
    """Serve reports a failed start as tracebacks. The last one's message is the cause."""
    causes = re.findall(r"^[\w.]*(?:Error|Exception): (.+)$", report, flags=re.MULTILINE)
    return str(causes[-1] if causes else report.strip().partition("\n")[0])


def main() -> None:
    launcher, folder = Connection(int(sys.argv[1])), Path(sys.argv[2])
    os.set_inheritable(launcher.fileno(), False)
    parent = os.getppid()
    processes.adopt_orphans()
    settings, specs = launcher.recv()
    worker_path = None
    if not settings.address and sys.platform == "linux":  # macOS's libraries do not survive a fork
        modules = GATEWAY_MODULES + (ENGINE_MODULES if needs_engines(settings) else ())
        worker_path = start_fork_server(folder, modules, on_fork=launcher.close)
    try:
        Supervisor(launcher, settings, specs).run(folder, worker_path)
    except TolkaError as error:
        with suppress(OSError):
            launcher.send(error)
    finally:
        processes.kill_descendants(os.getsid(0))
        if os.getppid() != parent:  # the launcher has died, and cannot remove the folder
            shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
