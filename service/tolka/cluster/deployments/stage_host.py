"""Serves one stage of the engine to many clients."""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from tolka import metrics
from tolka.cluster.dispatch.channel import Channel, Endpoint, listen
from tolka.cluster.dispatch.pool import ReplicaPool
from tolka.cluster.dispatch.protocol import (
    Cancel,
    Lost,
    Models,
    Output,
    Ping,
    StageName,
    Submit,
    job_id,
)
from tolka.cluster.dispatch.replica import PendingJob
from tolka_model.engine.messages import Encoded, Failed, Finished, Job, ModelKey, Progress
from tolka_model.engine.runner import Runner, Stage

STALL_SECONDS = 120.0  # no step takes this long
SILENCE_SECONDS = 20.0  # a client pings, so one that is silent this long is frozen or gone

# A gateway that is woken for each answer handles it from cold caches, which costs a quarter more.
# So a busy decoder gathers answers: one for every four running sentences, within these limits.
GATHER_DIVISOR = 4
GATHER_MOST = 8
GATHER_SECONDS = 0.05


class EngineStoppedError(RuntimeError):
    """The engine's loop has died, or is stuck."""


@dataclass(slots=True)
class _Accepted:
    client: Channel
    interactive: bool
    started: float | None = None  # when it was given to the engine


class StageHost:
    """Feeds the engine's thread from the event loop, and sends each output to its client."""

    def __init__(self, name: StageName, stage: Stage[Any, Any]) -> None:
        self._started = 0  # jobs in the engine
        self._interactive = 0  # those of them that are not background jobs
        self._gathered: list[Output] = []  # only the engine's thread uses these two
        self._gathered_since = 0.0
        self._name = name
        self._loop = asyncio.get_running_loop()
        self._server: asyncio.Server | None = None
        self._clients: dict[Channel, float] = {}  # when each was last heard
        self._jobs: dict[str, _Accepted] = {}  # by job id
        self._fault: str | None = None
        self._last_step = time.monotonic()
        self._seconds = metrics.STAGE_SECONDS.labels(name)
        self._reported = stage.load().models  # only the engine's thread reads it
        self.models = frozenset(model.name for model in self._reported)  # the loaded ones
        self._runner = Runner(stage, self._after_step, self._after_crash)
        metrics.record_load(name, self._runner.load)

    @property
    def segments(self) -> int:
        """Those in the engine that it can work on. One that waits for a download is no load."""
        return max(0, self._started - self._runner.load.without_model)

    async def listen(self, host: str) -> Endpoint:
        self._server, endpoint = await listen(host, self._serve)
        return endpoint

    async def drain(self) -> None:
        """Wait for the clients to leave. One does when it has no job here and other replicas."""
        while any(time.monotonic() - heard < SILENCE_SECONDS for heard in self._clients.values()):
            await asyncio.sleep(0.1)
        self._close()

    def check_health(self) -> None:
        if self.segments and time.monotonic() - self._last_step > STALL_SECONDS:
            self._fail("is stuck.")
        if self._fault:
            raise EngineStoppedError(f"The {self._name}'s loop {self._fault}")

    async def _serve(self, client: Channel) -> None:
        try:
            client.send(Models(self.models))
            while not self._fault:
                self._clients[client] = time.monotonic()
                match await client.receive():
                    case Submit(jobs):
                        for job in jobs:
                            self._jobs[job.id] = _Accepted(client, not job.request.background)
                        self._accept(jobs)
                    case Cancel(ids):
                        self.cancel(ids)
                    case Ping():
                        client.send([])
        finally:
            self._clients.pop(client, None)
            self.cancel([key for key, job in self._jobs.items() if job.client is client])

    def _accept(self, jobs: list[Job]) -> None:
        self._start({job.id: job for job in jobs})

    def _start(self, items: dict[str, Job] | dict[str, Encoded]) -> None:
        now = time.monotonic()
        if not self.segments:
            self._last_step = now
        self._started += len(items)
        for key in items:
            job = self._jobs[key]
            job.started = now
            self._interactive += job.interactive
        self._runner.submit(items.values())

    def cancel(self, ids: list[str]) -> None:
        known = [key for key in ids if key in self._jobs]
        for key in known:
            self._forget(key)
        if known:
            self._runner.cancel(known)

    def _forget(self, key: str) -> None:
        job = self._jobs.pop(key)
        if job.started is not None:
            self._started -= 1
            self._interactive -= job.interactive

    def _after_step(self, outputs: list[Output]) -> None:
        """On the engine's thread."""
        self._last_step = time.monotonic()
        load = self._runner.load
        metrics.record_load(self._name, load)
        if load.models is not self._reported:
            self._reported = load.models
            self._loop.call_soon_threadsafe(self._report_models, load.models)
        if not self._gathered:
            self._gathered_since = self._last_step
        self._gathered += outputs
        if self._gathered and not self._may_gather(load.running):
            self._loop.call_soon_threadsafe(self._send, self._gathered)
            self._gathered = []

    def _may_gather(self, running: int) -> bool:
        """Only while sentences are running, so another step follows. None waits for a job's."""
        enough = min(GATHER_MOST, min(running, self._interactive) // GATHER_DIVISOR)
        return (
            len(self._gathered) < enough
            and self._last_step - self._gathered_since < GATHER_SECONDS
            and all(isinstance(output, Finished) for output in self._gathered)
        )

    def _report_models(self, models: frozenset[ModelKey]) -> None:
        self.models = frozenset(model.name for model in models)
        for client in self._clients:
            client.send(Models(self.models))

    def _after_crash(self, error: BaseException) -> None:
        """On the engine's thread."""
        self._loop.call_soon_threadsafe(self._fail, f"has died: {error!r}")

    def _send(self, outputs: list[Output]) -> None:
        messages: dict[Channel, list[Output]] = defaultdict(list)
        for output in outputs:
            if not (job := self._jobs.get(key := job_id(output))):
                continue
            if isinstance(output, Failed) and output.cause == "internal":
                output = Lost(key, self._name, output.cause)
            messages[job.client].append(output)
            if not isinstance(output, Progress):
                self._forget(key)
                if job.started is not None:
                    self._seconds.observe(time.monotonic() - job.started)
        for client, message in messages.items():
            client.send(message)

    def _fail(self, fault: str) -> None:
        """Clients see their connections end, and send their jobs elsewhere."""
        self._fault = self._fault or fault
        self._close()

    def _close(self) -> None:
        if self._server:
            self._server.close()
        for client in self._clients:
            client.close()


class DecoderHost(StageHost):
    """Gets each job's states from an encoder, and then decodes them."""

    def __init__(self, stage: Stage[Any, Any], encoders: ReplicaPool) -> None:
        super().__init__("decoder", stage)
        self._encoders = encoders
        self._encoding: dict[str, PendingJob] = {}  # by job id

    def _accept(self, jobs: list[Job]) -> None:
        for job in jobs:
            pending = self._encoding[job.id] = PendingJob(job, self._on_encoded)
            self._encoders.submit(pending)

    def _on_encoded(self, output: Output) -> None:
        del self._encoding[key := job_id(output)]
        if isinstance(output, Encoded):
            self._start({key: output})
        else:
            self._send([output])

    def cancel(self, ids: list[str]) -> None:
        for key in ids:
            if pending := self._encoding.pop(key, None):
                self._encoders.cancel(pending)
        super().cancel(ids)
