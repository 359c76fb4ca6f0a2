"""The process that starts or joins Ray, deploys the service, and takes it down again.

`tolka serve` runs it in a session of its own, with its output in a log. So Ray's chatter never
reaches the terminal, and Ctrl-C reaches no replica before it has drained. It stops when the
launcher asks it to, or dies.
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

from ray._private.accelerators import NvidiaGPUAcceleratorManager

from tolka.cluster import control, layout, processes, runs
from tolka.cluster.doorway import claim_port
from tolka.cluster.node import QuietNode
from tolka.cluster.secret_settings import secret_variables
from tolka.errors import TolkaError
from tolka.settings import Settings
from tolka_model.transformer.spec import Spec

POLL_SECONDS = 0.25


class Keeper:
    def __init__(self, launcher: Connection, settings: Settings, specs: list[Spec]) -> None:
        self._launcher = launcher
        self._settings = settings
        self._specs = specs
        self._node: QuietNode | None = None

    def run(self, folder: Path) -> None:
        address = self._settings.address or self._start_ray(folder)
        with control.connect(address) as cluster:
            listening = self._deploy(cluster)
            try:
                if self._await_running(cluster):
                    self._launcher.send(listening)
                    self._await_stop()
                    self._drain(cluster)
            finally:
                if not self._node:
                    cluster.apply(control.config_with(cluster.details(), None))

    def _start_ray(self, folder: Path) -> str:
        self._node = QuietNode(folder, num_gpus=None if self._may_use_gpus() else 0)
        runs.announce(runs.Run(folder, self._node.gcs_address, self._settings.port))
        return str(self._node.gcs_address)

    def _may_use_gpus(self) -> bool:
        """Ray counts GPUs even if this build of torch cannot use them."""
        if self._settings.device == "cpu":
            return False
        if not NvidiaGPUAcceleratorManager.get_current_node_num_accelerators():
            return False
        probe = "import torch; raise SystemExit(not torch.cuda.is_available())"
        return subprocess.run([sys.executable, "-c", probe], check=False).returncode == 0

    def _deploy(self, cluster: control.Control) -> dict[str, Any]:
        """Returns the host and the port, which a cluster that already runs Serve has chosen."""
        settings, details = self._settings, cluster.details()
        if control.tolka_details(details):
            message = "Tolka already runs on that cluster. Use `tolka scale` or `serve deploy`."
            raise TolkaError(message, "already_running")
        app = layout.plan(settings, self._specs, control.room_for_tolka(cluster, details))
        config = control.config_with(details, app)
        if self._node:
            config["proxy_location"] = "Disabled"  # see doorway.py
        else:
            if secrets := secret_variables(settings):
                app["runtime_env"] = {"env_vars": secrets}
            if "http_options" not in config:
                if not str(settings.address).startswith("http"):  # a driver is on a node
                    claim_port(settings.host, settings.port).close()
                config["http_options"] = {"host": settings.host, "port": settings.port}
                config["proxy_location"] = "HeadOnly"
        cluster.apply(config)
        proxy = config.get("http_options", {})
        return {name: proxy.get(name) or getattr(settings, name) for name in ("host", "port")}

    def _await_running(self, cluster: control.Control) -> bool:
        """False if the launcher has given up first."""
        while not self._launcher.poll(POLL_SECONDS):
            app = control.tolka_details(cluster.details()) or {}
            if app.get("status") == "RUNNING":
                return True
            messages = [app.get("message", "")]
            messages += [one["message"] for one in app.get("deployments", {}).values()]
            report = "\n".join(messages)
            if app.get("status") == "DEPLOY_FAILED" or "ModelError: " in report:  # no retry helps
                print(report, flush=True)
                raise TolkaError(f"The service did not start. {cause_in(report)}", "start_failed")
        return False

    def _await_stop(self) -> None:
        while not self._launcher.poll(2):
            if self._node and (dead := self._node.dead_processes()):  # type: ignore[no-untyped-call]
                raise TolkaError(f"Ray's {dead[0][0]} has died.", "start_failed")

    def _drain(self, cluster: control.Control) -> None:
        """Gateways answer what they have taken, and hold the engines until they have."""
        cluster.apply(control.config_with(cluster.details(), None))
        deadline = time.monotonic() + self._settings.request_timeout + 10
        while control.tolka_details(cluster.details()) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)


def cause_in(report: str) -> str:
    """The last exception in a report full of tracebacks."""
    causes = re.findall(r"^[\w.]*(?:Error|Exception): (.+)$", report, flags=re.MULTILINE)
    return str(causes[-1] if causes else report.strip().partition("\n")[0])


def main() -> None:
    launcher, folder = Connection(int(sys.argv[1])), Path(sys.argv[2])
    os.set_inheritable(launcher.fileno(), False)
    parent = os.getppid()
    processes.adopt_orphans()
    try:
        Keeper(launcher, *launcher.recv()).run(folder)
    except TolkaError as error:
        with suppress(OSError):
            launcher.send(error)
    finally:
        processes.end_descendants(os.getsid(0))
        if os.getppid() != parent:
            shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    main()
