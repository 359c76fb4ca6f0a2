"""The service's own processes over a simulated model, on loopback. Only Ray is left out.

Ray starts replicas and lists them, but no sentence passes through it.
"""

import asyncio
import multiprocessing
import os
import socket
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import psutil
import uvloop

from loadtest.bench.scale.model import Answers, Device, SimulatedDecoder, SimulatedEncoder
from tolka.cluster.deployments.garbage import collect_rarely
from tolka.cluster.deployments.http_server import attach_server
from tolka.cluster.deployments.logs import log_to
from tolka.cluster.deployments.stage_host import DecoderHost, StageHost
from tolka.cluster.dispatch.backend import RemoteBackend
from tolka.cluster.dispatch.pool import ReplicaPool
from tolka.cluster.dispatch.protocol import StageName
from tolka.gateway.app import create_app
from tolka.models.offered import offered_by
from tolka.settings import Settings

EDITION = "simulated"
FORK = multiprocessing.get_context("fork")


@dataclass
class _Replica:
    name: str
    metadata: Mapping[str, Any]
    process: psutil.Process


class SimulatedService:
    def __init__(self, device: Device, answers: Answers) -> None:
        self._device = device
        self._answers = answers
        self._replicas: dict[str, list[_Replica]] = {"gateway": [], "encoder": [], "decoder": []}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for replicas in self._replicas.values():  # clients first, or they would report losses
            for replica in replicas:
                replica.process.kill()

    def start_engines(self, encoders: int, decoders: int) -> None:
        for _ in range(encoders):
            self._start("encoder", self._encoder)
        for _ in range(decoders):
            self._start("decoder", self._decoder)

    def start_gateways(self, count: int, settings: Settings) -> str:
        """Returns the URL of the socket that they share."""
        with socket.create_server(("127.0.0.1", 0), backlog=2048) as listener:
            for _ in range(count):
                self._start("gateway", partial(self._gateway, settings, listener))
            return f"http://127.0.0.1:{listener.getsockname()[1]}"

    def pool(self, stage: StageName) -> ReplicaPool:
        pool = ReplicaPool(stage, EDITION)
        pool.update(self._replicas[stage])
        return pool

    def cpu_seconds(self) -> dict[str, float]:
        """Of all the processes of each kind."""
        return {
            kind: sum(sum(replica.process.cpu_times()[:2]) for replica in replicas)
            for kind, replicas in self._replicas.items()
            if replicas
        }

    def _start(self, kind: str, load: Callable[[], Awaitable[dict[str, Any]]]) -> None:
        receiver, sender = FORK.Pipe(duplex=False)

        async def run() -> None:
            metadata = await load()
            collect_rarely()
            sender.send({"edition": EDITION, "precision": "simulated", **metadata})
            await asyncio.Event().wait()

        process = FORK.Process(target=lambda: uvloop.run(run()), daemon=True)
        process.start()
        sender.close()
        replica = _Replica(f"{kind}-{process.pid}", receiver.recv(), psutil.Process(process.pid))
        self._replicas[kind].append(replica)

    async def _encoder(self) -> dict[str, Any]:
        host = StageHost("encoder", SimulatedEncoder(self._device, self._answers))
        return {"endpoint": asdict(await host.listen("127.0.0.1"))}

    async def _decoder(self) -> dict[str, Any]:
        host = DecoderHost(SimulatedDecoder(self._device, self._answers), self.pool("encoder"))
        return {"endpoint": asdict(await host.listen("127.0.0.1"))}

    async def _gateway(self, settings: Settings, listener: socket.socket) -> dict[str, Any]:
        log_to(Path(os.devnull).open("w"))  # noqa: SIM115 (for the life of the process)
        backend = RemoteBackend(self.pool("decoder"))
        app = create_app(settings, offered_by(settings), backend)
        attach_server(app, listener)
        self._lifespan = app.router.lifespan_context(app)
        await self._lifespan.__aenter__()
        return {}
