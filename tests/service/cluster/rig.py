"""The remote backend over real engine stages and sockets in this process. Only Ray is left out."""

import asyncio
import itertools
import threading
from dataclasses import asdict, dataclass, replace

from tests.fixtures.waiting import eventually
from tolka.cluster.deployments.stage_host import DecoderHost, StageHost
from tolka.cluster.dispatch.backend import RemoteBackend
from tolka.cluster.dispatch.pool import ReplicaPool
from tolka.cluster.dispatch.protocol import Submit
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


class LocalReplica:
    """Records the batches that its host receives. While it is silent, the host reads nothing."""

    def __init__(self, name, kind, stage, edition, on_crash):
        self.name = name
        self.metadata = {"edition": edition, "precision": stage.options.precision}
        self.stage = stage
        self.batch_sizes = []
        self.silent = False
        self.encoders = ReplicaPool("encoder", edition)  # a decoder's
        is_decoder = kind == "decoder"
        self.host = DecoderHost(stage, self.encoders) if is_decoder else StageHost(kind, stage)
        serve, fail = self.host._serve, self.host._fail
        self.host._serve = lambda client: serve(self._watched(client))
        self.host._fail = lambda fault: (fail(fault), on_crash(self))

    @property
    def clients(self):
        return len(self.host._clients)

    def disconnect(self):
        for client in self.host._clients:
            client.close()

    def kill(self):
        self.host._close()

    def _watched(self, client):
        receive = client.receive

        async def watched():
            message = await receive()
            if isinstance(message, Submit):
                self.batch_sizes.append(len(message.jobs))
            await eventually(lambda: not self.silent)
            return message

        client.receive = watched
        return client


@dataclass
class LocalGateway:
    name: str
    backend: RemoteBackend
    decoders: ReplicaPool

    def stream(self, method):
        return getattr(self.backend.quarantine, method)(3600)


class Rig:
    """Like Serve, it replaces a replica that has crashed."""

    def __init__(self, checkpoint):
        self.checkpoint = checkpoint
        self.find = lambda name, revision: replace(checkpoint, name=name)
        self.poison = {"encoder": set(), "decoder": set()}
        self.crashes = 0
        self.listed = {"encoder": [], "decoder": []}
        self._started = []
        self._names = itertools.count()
        self._gateways = []
        self._successors = []
        gateway = self.add_gateway()
        self.backend, self.pool = gateway.backend, gateway.decoders

    @classmethod
    async def running(cls, checkpoint, decoders=1):
        rig = cls(checkpoint)
        rig.encoder = await rig.add("encoder")
        rig.decoders = [await rig.add("decoder") for _ in range(decoders)]
        await eventually(lambda: len(rig.pool.replicas) == rig.encoder.clients == decoders)
        await eventually(lambda: all(one.models for one in rig.pool.replicas))
        return rig

    def add_gateway(self):
        pool = ReplicaPool("decoder", "first")
        gateway = LocalGateway(f"gateway-{next(self._names)}", RemoteBackend(pool), pool)
        self._gateways.append(gateway)
        self._publish_replicas()
        return gateway

    async def add(self, kind, edition="first", checkpoint=None):
        named, find = [checkpoint or self.checkpoint], lambda *model: self.find(*model)
        stage = ControlledStage(STAGES[kind](named, OPTIONS, find=find), self.poison[kind])
        name = f"{kind}-{next(self._names)}"
        replica = LocalReplica(name, kind, stage, edition, lambda one: self._replace(kind, one))
        replica.metadata["endpoint"] = asdict(await replica.host.listen("127.0.0.1"))
        self.listed[kind].append(replica)
        self._started.append(replica)
        self._publish_replicas()
        return replica

    def remove(self, kind, replica):
        self.listed[kind].remove(replica)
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
            gateway.decoders.update(self.listed["decoder"])
        for replica in self._started:
            if isinstance(replica.host, DecoderHost):
                replica.encoders.update(self.listed["encoder"])

    def _replace(self, kind, replica):
        if replica in self.listed[kind]:
            self.crashes += 1
            self.remove(kind, replica)
            self._successors.append(asyncio.create_task(self.add(kind)))
