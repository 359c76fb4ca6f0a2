"""Starts a Ray node on this machine that contacts nothing and listens on loopback."""

import os
import random
import socket
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from ray._private.accelerators import NvidiaGPUAcceleratorManager
from ray._private.node import Node
from ray._private.parameter import RayParams
from ray._private.services import wait_for_node

from tolka.cluster.ray_internals.environment import OFFLINE

_START_SECONDS = 120

# We choose these ports. If its agents choose, a raylet waits only 15 s for them and then aborts.
_AGENT_PORTS = (
    "dashboard_agent_listen_port",
    "metrics_agent_port",
    "metrics_export_port",
    "runtime_env_agent_port",
)


class OfflineNode(Node):
    """A head, or a worker node of the head at `gcs_address`.

    The process must have been started with `environment.local(folder)`.
    """

    def __init__(self, folder: Path, **parameters: Any) -> None:
        if any(os.environ.get(name) != value for name, value in OFFLINE.items()):
            raise RuntimeError("Ray would call out: its environment has not been set.")
        self._private_home = folder / "home"
        head = "gcs_address" not in parameters
        defaults = {
            "temp_dir": str(folder) if head else None,
            "include_dashboard": False,
            "include_log_monitor": False,
            "no_monitor": True,  # the autoscaler of nodes
            "object_store_memory": 100 << 20,  # only outsized messages go through it
            "min_worker_port": 0,
            "max_worker_port": 0,
            "node_manager_port": 0,
            **dict(zip(_AGENT_PORTS, _free_ports(), strict=False)),
        }
        parameters = {**defaults, **parameters}
        super().__init__(
            RayParams(**parameters), head=head, shutdown_at_exit=False, spawn_reaper=False
        )

    def start_head_processes(self) -> None:
        """A head asks cloud metadata addresses where it runs, unless its home has this file.

        Replicas descend from the raylet, which starts later, so they keep the user's home.
        """
        self._private_home.mkdir(exist_ok=True)
        (self._private_home / "ray_bootstrap_config.yaml").write_text("{}\n")
        home = str(Path.home())
        os.environ["HOME"] = str(self._private_home)
        try:
            super().start_head_processes()  # type: ignore[no-untyped-call]
        finally:
            os.environ["HOME"] = home

    def start_ray_processes(self) -> None:
        """Wait longer for the raylet to register: Ray's own 30 s is too short on a busy machine."""
        super().start_ray_processes()  # type: ignore[no-untyped-call]
        wait_for_node(self.gcs_address, self.plasma_store_socket_name, timeout=_START_SECONDS)

    def start_api_server(self, *, include_dashboard: bool | None, **options: Any) -> None:
        """Skip this process without a dashboard, since it would only gather usage statistics."""
        if include_dashboard:
            super().start_api_server(include_dashboard=True, **options)


def count_gpus() -> int:
    return NvidiaGPUAcceleratorManager.get_current_node_num_accelerators()


def _free_ports() -> Iterator[int]:
    """From below the range that the kernel hands out, so that they stay free for a while."""
    for port in random.sample(range(20_000, 30_000), 1000):
        with suppress(OSError):
            socket.create_server(("127.0.0.1", port)).close()
            yield port
