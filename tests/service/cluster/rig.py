"""The remote backend over real engine stages in this process. Only Ray's wire is left out."""

import asyncio
import itertools
import pickle
import threading
from contextlib import aclosing
from dataclasses import dataclass

from tolka.cluster.backend import RemoteBackend
from tolka.cluster.host import StageHost
from tolka.cluster.lane import Lane
from tolka_model.engine.decoder import DecoderStage
from tolka_model.engine.encoder import EncoderStage
from tolka_model.engine.messages import Request
from tolka_model.engine.options import EngineOptions

OPTIONS = EngineOptions(device="cpu", threads=1, kv_cache_mb=16)
STAGES = {"encoder": EncoderStage, "decoder": DecoderStage}


class Tampered:
    """A stage that steps only when it may, and dies of the requests that it is told to."""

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


class LocalLine:
    def __init__(self, name, kind, stage, edition, on_crash):
        self.name = name
        self.metadata = {"edition": edition}
        self.stage = stage
        self.host = StageHost(kind, stage)
        self.groups = []  # the size of each call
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
        self.groups.append(len(items))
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
class GatewayLine:
    name: str
    backend: RemoteBackend
    lanes: dict

    def stream(self, method, *, large):
        return getattr(self.backend.quarantine, method)(3600)


class Rig:
    """Like Serve, it replaces a replica that has crashed."""

    def __init__(self, checkpoint, decoders=1):
        self.checkpoint = checkpoint
        self.poison = {"encoder": set(), "decoder": set()}
        self.crashes = 0
        self.lines = {"encoder": [], "decoder": []}
        self._names = itertools.count()
        self._gateways = []
        self.backend, self.lanes = self.add_gateway()
        self.encoder = self.add("encoder")
        self.decoders = [self.add("decoder") for _ in range(decoders)]

    def add_gateway(self):
        lanes = {kind: Lane("first") for kind in self.lines}
        backend = RemoteBackend(*lanes.values(), {self.checkpoint.name: self.checkpoint.spec.width})
        self._gateways.append(GatewayLine(f"gateway-{next(self._names)}", backend, lanes))
        self._announce()
        return backend, lanes

    def add(self, kind, edition="first", checkpoint=None):
        stage = Tampered(STAGES[kind]([checkpoint or self.checkpoint], OPTIONS), self.poison[kind])
        name = f"{kind}-{next(self._names)}"
        line = LocalLine(name, kind, stage, edition, lambda line: self._replace(kind, line))
        self.lines[kind].append(line)
        self._announce()
        return line

    def remove(self, kind, line):
        self.lines[kind].remove(line)
        self._announce()

    def request(self, seed, length=8, source=4):
        """It runs for exactly `length` steps, since it may not end."""
        words = tuple(3 + (seed >> 3 * place) % 8 for place in range(source))
        end = self.checkpoint.end_token
        return Request(self.checkpoint.name, (*words, end), length, banned=(end,))

    def start(self, *requests):
        return [asyncio.create_task(self.backend.generate(request)) for request in requests]

    def _announce(self):
        for gateway in self._gateways:
            gateway.backend.quarantine.update(self._gateways)
            for kind, lane in gateway.lanes.items():
                lane.update(self.lines[kind])

    def _replace(self, kind, line):
        if line in self.lines[kind]:
            self.crashes += 1
            self.remove(kind, line)
            asyncio.get_running_loop().call_later(0.05, self.add, kind)
