"""One job in one worker, from its claim until it ends or is put back."""

import asyncio
import logging
import time
from dataclasses import dataclass, replace

from tolka.errors import TolkaError
from tolka.jobs.segments import SavingBackend
from tolka.metrics import JOBS_ENDED
from tolka.models.offered import Offered
from tolka.pipeline.compute import compute
from tolka.pipeline.options import Options
from tolka.pipeline.pipeline import Pipeline
from tolka.results import Usage
from tolka.store.jobs.record import Ending, Head, lost, pack_ending, unpack_request, unpack_segments
from tolka.store.metering import Meter, Metering
from tolka.store.stores import Stores
from tolka.text.glossary import Glossary

_SEGMENTS_PER_WRITE = 500

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Services:
    """What a gateway gives its jobs."""

    pipeline: Pipeline
    offered: Offered
    precision: str  # of the engines
    stores: Stores
    metering: Metering


class _Lost(Exception):
    """The job was deleted, or another worker has taken it over."""


class JobRunner:
    """Translates in one task, while `supervise` writes to the store every `interval` seconds.

    Each write also shows the other workers that this one is alive. If the store is down, the
    translation goes on, and is saved when the store is back.
    """

    def __init__(self, head: Head, services: Services, interval: float) -> None:
        self.head = head
        self.started = time.monotonic()
        self.first_saved: float | None = None  # when it got further than the runs before it
        self.is_stopping = False
        self.waits_for_server = False  # it was put back, since its chat server is down
        self._services = services
        self._queue = services.stores.jobs.queue
        self._interval = interval
        self._backend = SavingBackend(services.pipeline.backend, services.precision)
        self._done, self._total = head.done, head.total
        self._has_warned = False
        self._meter = Meter(services.metering, head.owner)
        self._translating = asyncio.create_task(self._translate())

    def stop(self) -> None:
        """Put the job back in the queue, unless it is already translated."""
        self.is_stopping = True
        self._translating.cancel()

    async def supervise(self) -> None:
        try:
            while not await self._step():
                pass
        except _Lost:
            pass
        finally:
            self._translating.cancel()
            self._meter.release()

    async def _step(self) -> bool:
        """Whether the run is over."""
        over, _ = await asyncio.wait([self._translating], timeout=self._interval)
        try:
            await self._read_head()
            if not self.head.has_ended:  # it has if the answer to our last write was lost
                if over and not self._translating.cancelled() and not self._translating.exception():
                    self._backend.unsaved.clear()  # they would take room from the result
                await self._save()
                if not over:
                    return False
                await self._end()
        except TolkaError as error:
            self._warn_once(error)
            await asyncio.sleep(self._interval)
            return False
        if self.head.status == "done":
            await self._meter.commit(self._translating.result()[1])
        if self.head.has_ended:
            _report_end(self.head)
        return True

    async def _translate(self) -> tuple[Ending, Usage]:
        options = await self._read_options()
        content = await self._queue.source(self.head)
        segments = await self._queue.part(self.head.id, "segments")
        self._backend.saved = await compute(len(segments), dict, unpack_segments(segments))
        pipeline = self._services.pipeline.with_backend(self._backend)
        file, usage = await pipeline.translate_file(
            content, self.head.filename, options, self._progress, on_planned=self._meter.reserve
        )
        return pack_ending(file, usage.characters), usage  # here, so that a fault fails the job

    async def _read_options(self) -> Options:
        packed = await self._queue.part(self.head.id, "request")
        if not packed:
            raise lost()
        request = unpack_request(packed)
        glossaries = await compute(len(packed), lambda: tuple(map(Glossary, request.glossaries)))
        options = replace(request.options, stored_glossaries=glossaries, background=True)
        if request.memory_id is None:
            return options
        memory = await self._services.stores.memories.memory(self.head.owner, request.memory_id)
        return replace(options, memory=memory)

    def _progress(self, done: int, total: int) -> None:
        """A resumed job counts from zero again, which is not shown."""
        self._done, self._total = min(max(done, self._done), total), total

    async def _read_head(self) -> None:
        """A write that timed out may have been made, so the head that we hold may be old."""
        stored = await self._queue.head(self.head.id)
        if stored is None or (stored.worker, stored.token) != (self.head.worker, self.head.token):
            raise _Lost
        self.head = stored

    async def _save(self) -> None:
        progress = self._done, self._total
        try:
            if await self._save_segments(*progress):
                return
        except TolkaError as error:  # a store that is nearly full may still take the head
            self._warn_once(error)
            await self._read_head()
        self._keep(await self._queue.save(self.head, *progress, b""))

    async def _save_segments(self, done: int, total: int) -> bool:
        """Whether there were any."""
        unsaved = self._backend.unsaved
        count = len(unsaved)  # more arrive meanwhile, and wait for the next turn
        for _ in range(0, count, _SEGMENTS_PER_WRITE):
            batch = unsaved[:_SEGMENTS_PER_WRITE]
            self._keep(await self._queue.save(self.head, done, total, b"".join(batch)))
            del unsaved[: len(batch)]
            self.first_saved = self.first_saved or time.monotonic()
        return count > 0

    async def _end(self) -> None:
        if self._translating.cancelled():
            self._keep(await self._queue.requeue(self.head))
        elif (error := self._translating.exception()) is None:
            self._keep(await self._queue.finish(self.head, self._translating.result()[0]))
        elif isinstance(error, TolkaError) and _will_pass(error):
            self.waits_for_server = error.code == "chat_unavailable"
            await asyncio.sleep(self._interval)  # so that it is not tried again at once
            self._keep(await self._queue.requeue(self.head))
        else:
            public = error if isinstance(error, TolkaError) else self._log_failure(error)
            self._keep(await self._queue.fail(self.head, public))

    def _log_failure(self, error: BaseException) -> TolkaError:
        _log.error("job_failure", exc_info=error, extra={"fields": {"job_id": self.head.id}})
        message = f"The service failed. Its log has the details, under job id {self.head.id}."
        return TolkaError(message, "internal_error")

    def _warn_once(self, error: TolkaError) -> None:
        if not self._has_warned:
            fields = {"job_id": self.head.id, "cause": error.message}
            _log.warning("job_not_saved", extra={"fields": fields})
            self._has_warned = True

    def _keep(self, head: Head | None) -> None:
        if head is None:
            raise _Lost
        self.head = head


def _will_pass(error: TolkaError) -> bool:
    """An outage of the engines or of a store. A model that cannot be had may never come."""
    return error.status == 503 and error.code != "model_unavailable"


def _report_end(head: Head) -> None:
    JOBS_ENDED.labels(head.status).inc()
    fields = {"job_id": head.id, "status": head.status, "code": head.error_code}
    _log.info("job_ended", extra={"fields": fields | {"sentences": head.total}})
