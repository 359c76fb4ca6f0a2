"""A client's connection to one encoder or decoder."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from tolka.cluster.dispatch.channel import Channel, Endpoint, connect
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
from tolka_model.engine.messages import Job, Progress

# A frozen process or a lost machine closes no connection, so only unanswered pings find it.
PING_EVERY_SECONDS = 2.0
PINGS_UNTIL_SUSPECT = 3  # it gets no more jobs until it answers
PINGS_UNTIL_LOST = 8  # its jobs are given up

logger = logging.getLogger(__name__)


@dataclass(eq=False, slots=True)
class PendingJob:
    job: Job
    deliver: Callable[[Output], None]  # gets any `Progress`, then one last output; must not raise
    replica: "Replica | None" = None


class Replica:
    """Stays connected while it is wanted or has jobs. A replica that drains waits for that."""

    def __init__(
        self,
        stage: StageName,
        name: str,
        endpoint: Endpoint,
        on_change: Callable[[], None],
        on_loss: Callable[[], None],
    ) -> None:
        self.listed = True  # by Serve, as running
        self.wanted = False
        self.ended = False  # its port has closed
        self.name = name
        self.models: frozenset[str] = frozenset()  # the loaded ones
        self.jobs_by_model: Counter[str] = Counter()
        self._stage = stage
        self._endpoint = endpoint
        self._on_change = on_change
        self._on_loss = on_loss
        self._jobs: dict[str, PendingJob] = {}  # by job id
        self._cancelled: list[str] = []
        self._channel: Channel | None = None
        self._unanswered = 0  # pings
        self._warned = False
        self._task: asyncio.Task[None] | None = None

    @property
    def load(self) -> int:
        """Jobs that wait for their model are no load."""
        return sum(count for model, count in self.jobs_by_model.items() if model in self.models)

    @property
    def connected(self) -> bool:
        return self._channel is not None

    @property
    def responsive(self) -> bool:
        return self.connected and self._unanswered < PINGS_UNTIL_SUSPECT

    def want(self, wanted: bool) -> None:
        self.wanted = wanted
        if wanted and (not self._task or self._task.done()):
            self._task = asyncio.create_task(self._stay_connected())

    def submit(self, batch: list[PendingJob]) -> None:
        for pending in batch:
            pending.replica = self
            self._jobs[pending.job.id] = pending
            self.jobs_by_model[pending.job.request.model] += 1
        self._send(Submit([pending.job for pending in batch]))

    def cancel(self, key: str) -> None:
        """Forget a job, and have the replica free what it holds for it."""
        if key in self._jobs:
            self._forget(key)
            self._cancelled.append(key)
            if len(self._cancelled) == 1:
                asyncio.get_running_loop().call_soon(self._send_cancellations)

    def suspect(self) -> None:
        """Take no more jobs until the replica has answered a ping."""
        self._unanswered = max(self._unanswered, PINGS_UNTIL_SUSPECT)
        self._send(Ping())

    async def _stay_connected(self) -> None:
        while self.wanted:
            try:
                await self._receive_outputs(await connect(self._endpoint))
            except Exception as error:
                self._warn_once(error)
                self.ended = isinstance(error, ConnectionRefusedError)
                self._on_change()
                await asyncio.sleep(PING_EVERY_SECONDS)

    async def _receive_outputs(self, channel: Channel) -> None:
        self._channel, self._unanswered, self._warned = channel, 0, False
        self._on_change()
        pings = asyncio.create_task(self._ping(channel))
        try:
            while self.wanted or self._jobs:
                message = await channel.receive()
                if not self.responsive:
                    self._on_change()
                self._unanswered = 0
                if isinstance(message, Models):
                    self.models = message.names
                else:
                    for output in message:
                        self._deliver(output)
        except Exception:
            self._on_loss()
            for key in list(self._jobs):
                self._deliver(Lost(key, self._stage))
            raise
        finally:
            self._channel = None
            pings.cancel()
            channel.close()

    async def _ping(self, channel: Channel) -> None:
        """Counts pings and not seconds, so that a pause of this process makes no replica lost."""
        while self._unanswered < PINGS_UNTIL_LOST:
            await asyncio.sleep(PING_EVERY_SECONDS)
            self._unanswered += 1
            channel.send(Ping())
        channel.close()

    def _deliver(self, output: Output) -> None:
        if pending := self._jobs.get(key := job_id(output)):
            if not isinstance(output, Progress):
                self._forget(key)
            pending.deliver(output)

    def _forget(self, key: str) -> None:
        model = self._jobs.pop(key).job.request.model
        self.jobs_by_model[model] -= 1
        if not self.jobs_by_model[model]:
            del self.jobs_by_model[model]

    def _warn_once(self, error: Exception) -> None:
        if not self._warned:
            fields = {"replica": self.name, "exception": type(error).__name__}
            logger.warning("replica_lost", extra={"fields": fields})
        self._warned = True

    def _send_cancellations(self) -> None:
        cancelled, self._cancelled = self._cancelled, []
        self._send(Cancel(cancelled))

    def _send(self, message: Submit | Cancel | Ping) -> None:
        if self._channel:
            self._channel.send(message)
