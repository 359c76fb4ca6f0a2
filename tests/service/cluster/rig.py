"""The remote backend over real engine stages in this process. Only Ray is left out."""

import asyncio
import itertools
import pickle
import threading
from contextlib import aclosing
from dataclasses import dataclass

from tolka.cluster.deployments.stage_host import StageHost
from tolka.cluster.dispatch.backend import RemoteBackend
from tolka.cluster.dispatch.pool import ReplicaPool
from tolka_model.engine.decoder import DecoderStage
from tolka_model.engine.encoder import EncoderStage
from tolka_model.engine.messages import Request
from tolka_model.engine.options import EngineOptions

OPTIONS = EngineOptions(device="cpu", threads=1, kv_cache_mb=16)
STAGES = {"encoder": EncoderStage, "decoder": DecoderStage}


class ControlledStage:
    """Wraps a stage, so that a test can limit its steps and make chosen requests crash it."""

    def __init__(self, stage, poison):
        self._stage = stage
        self._poison = poison
        self._poisoned = False
        self.steps_left = None  # None: no limit
        self.woken = threading.Event()

    def __getattr__(self, name):
        return getattr(self._stage, name)

    def add(self, item):
        self._poisoned |= getattr(item, "job", item).request in self._poison
        self._stage.add(item)

    def allow(self, steps):
        self.steps_left = steps
        self.woken.set()

    def step(self):
        if self._poisoned:
            raise SystemError("poisoned")
        if self.steps_left == 0:
            self.woken.wait(0.01)
            self.woken.clear()
            return []
        if self.steps_left:
            self.steps_left -= 1
        return self._stage.step()


class LocalConnection:
    def __init__(self, name, kind, stage, edition, on_crash):
        self.name = name
        self.metadata = {"edition": edition}
        self.stage = stage
        self.host = StageHost(kind, stage)
        self.batch_sizes = []  # the size of each call
        self.large_calls = 0
        self.holds = 0
        self.silent = False
        self.stopped = asyncio.Event()
        self._on_crash = on_crash

    async def call(self, method, *args):
        if method == "hold":
            self.holds += 1
            try:
                await self.stopped.wait()
                raise ConnectionError("the replica has stopped")
            finally:
                self.holds -= 1
        if self.silent:
            await asyncio.Event().wait()
        getattr(self.host, method)(*args)

    async def stream(self, method, items, *, large):
        self.batch_sizes.append(len(items))
        self.large_calls += large
        if self.silent:
            await asyncio.Event().wait()
        try:
            async with aclosing(self.host.run(pickle.loads(pickle.dumps(items)))) as messages:
                async for message in messages:
                    yield message
        except RuntimeError:
            self._on_crash(self)
            raise


@dataclass
class GatewayConnection:
    name: str
    backend: RemoteBackend
    pools: dict

    def stream(self, method, *, large):
        return getattr(self.backend.quarantine, method)(3600)


class Rig:
    """Like Serve, it replaces a replica that has crashed."""

    def __init__(self, checkpoint, decoders=1):
        self.checkpoint = checkpoint
        self.poison = {"encoder": set(), "decoder": set()}
        self.crashes = 0
        self.connections = {"encoder": [], "decoder": []}
        self._names = itertools.count()
        self._gateways = []
        self.backend, self.pools = self.add_gateway()
        self.encoder = self.add("encoder")
        self.decoders = [self.add("decoder") for _ in range(decoders)]

    def add_gateway(self):
        pools = {kind: ReplicaPool("first") for kind in self.connections}
        backend = RemoteBackend(*pools.values(), {self.checkpoint.name: self.checkpoint.spec.width})
        self._gateways.append(GatewayConnection(f"gateway-{next(self._names)}", backend, pools))
        self._publish_replicas()
        return backend, pools

    def add(self, kind, edition="first", checkpoint=None):
        stage = ControlledStage(
            STAGES[kind]([checkpoint or self.checkpoint], OPTIONS), self.poison[kind]
        )
        name = f"{kind}-{next(self._names)}"
        connection = LocalConnection(
            name, kind, stage, edition, lambda connection: self._replace(kind, connection)
        )
        self.connections[kind].append(connection)
        self._publish_replicas()
        return connection

    def remove(self, kind, connection):
        self.connections[kind].remove(connection)
        self._publish_replicas()

    def request(self, seed, length=8, source=4):
        """It runs for exactly `length` steps, since it may not end."""
        words = tuple(3 + (seed >> 3 * place) % 8 for place in range(source))
        end = self.checkpoint.end_token
        return Request(self.checkpoint.name, (*words, end), length, banned=(end,))

    def start(self, *requests):
        return [asyncio.create_task(self.backend.generate(request)) for request in requests]

    def _publish_replicas(self):
        for gateway in self._gateways:
            gateway.backend.quarantine.update(self._gateways)
            for kind, pool in gateway.pools.items():
                pool.update(self.connections[kind])

    def _replace(self, kind, connection):
        if connection in self.connections[kind]:
            self.crashes += 1
            self.remove(kind, connection)
            asyncio.get_running_loop().call_later(0.05, self.add, kind)
