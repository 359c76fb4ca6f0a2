"""The pipeline's `Backend` on a cluster: sends segments to decoders, and retries lost ones."""

import asyncio
import itertools
import logging
import math
import uuid
from collections import Counter
from contextlib import nullcontext, suppress
from dataclasses import replace

from cachetools import TTLCache

from tolka import metrics
from tolka.cluster.dispatch.pool import ReplicaPool
from tolka.cluster.dispatch.protocol import Lost, Output, Superseded
from tolka.cluster.dispatch.quarantine import Quarantine
from tolka.cluster.dispatch.replica import PendingJob
from tolka.errors import TolkaError
from tolka.pipeline.backend import OnTokens, failure_error
from tolka_model.engine.messages import Failed, Finished, Job, Progress, Request, Result, Tokens

# A crash fails a whole batch, and does not show which segment caused it. After two crashes a
# segment is retried in quarantine, one at a time, so that a bad one cannot use up others' tries.
TRIES_IN_BATCH = 2
TRIES_IN_QUARANTINE = 2
BLOCK_SECONDS = 600  # a segment that used up its tries is refused this long, as clients retry too
MISMATCH_SECONDS = 0.25  # the pause after a decoder refuses states made with other weights

# An encoder reads its weights once for a batch, so segments wait for each other.
# The smallest batch is an eighth of the model's in flight, so an idle gateway sends at once.
# Background segments are counted apart, so that an interactive one never waits because of them.
BATCH_DIVISOR = 8

# Replicas may share cores, where a job in one slows a request in another. So a background segment
# waits for the gateway's interactive ones, but no longer than this, as there may always be some.
GIVE_WAY_SECONDS = 0.3

logger = logging.getLogger(__name__)


class RemoteBackend:
    """Has no timeout of its own: the request's deadline cancels a call that waits too long."""

    def __init__(self, decoders: ReplicaPool) -> None:
        self._in_flight: Counter[tuple[str, bool]] = Counter()  # by model, and `background`
        self._interactive = 0
        self._no_interactive = asyncio.Event()
        self._no_interactive.set()
        self.quarantine = Quarantine()
        self._decoders = decoders
        self._job_ids = map(f"{uuid.uuid4().hex[:8]}-{{}}".format, itertools.count())
        self._blocked: TTLCache[Request, None] = TTLCache(math.inf, BLOCK_SECONDS)

    @property
    def in_flight(self) -> int:
        """Segments, but for those whose model is not loaded yet."""
        loaded = self.loaded_models()
        return sum(count for (model, _), count in self._in_flight.items() if model in loaded)

    @property
    def precision(self) -> str:
        return str(self._decoders.metadata["precision"])

    def loaded_models(self) -> set[str]:
        return self._decoders.models

    async def generate(
        self, request: Request, *, on_tokens: OnTokens | None = None, cache: str | None = ""
    ) -> Result:
        stream = _ResumableStream(on_tokens) if on_tokens else None
        if not request.background:
            self._interactive += 1
            self._no_interactive.clear()
        elif not self._no_interactive.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._no_interactive.wait(), GIVE_WAY_SECONDS)
        self._in_flight[request.model, request.background] += 1
        try:
            result = await self._with_retries(request, stream)
            if stream and not stream.is_prefix_of(result):
                # On a GPU a retry may choose other words. Force those that the client already has.
                result = await self._with_retries(replace(request, forced=stream.sent), stream)
            return result
        finally:
            self._in_flight[request.model, request.background] -= 1
            self._interactive -= not request.background
            if not self._interactive:
                self._no_interactive.set()

    async def _with_retries(self, request: Request, stream: "_ResumableStream | None") -> Result:
        crashes, mismatched = 0, False
        while not (self._blocked and request in self._blocked):
            quarantined = crashes >= TRIES_IN_BATCH
            async with self.quarantine.turn() if quarantined else nullcontext():
                # Others wait for a turn in quarantine, so its segment must not wait in an engine.
                sent = replace(request, background=False) if quarantined else request
                peers = 0 if quarantined else self._in_flight[request.model, request.background]
                on_tokens = stream.restart() if stream else None
                output = await self._try(sent, on_tokens, peers // BATCH_DIVISOR)
            match output:
                case Finished(result=result):
                    return result
                case Failed(cause="invalid" | "unavailable"):
                    raise failure_error(output)
                case Failed(cause="mismatch", message=message):
                    if not mismatched:
                        logger.warning("states_refused", extra={"fields": {"reason": message}})
                    mismatched = True
                    await asyncio.sleep(MISMATCH_SECONDS)
                case Superseded():  # the client must retry, and so reach a new gateway
                    message = "The service is changing its model. Send the request again shortly."
                    raise TolkaError(message, "not_ready", 503, retry_after=5)
                case Lost(stage=stage):
                    crashes += 1
                    if crashes < TRIES_IN_BATCH + TRIES_IN_QUARANTINE:
                        metrics.RETRIES.labels(stage).inc()
                    else:
                        self._block(request, output)
        message = "The engine failed on a sentence of this text each time it tried. Reword it."
        raise TolkaError(message, "engine_failed", status=500)

    async def _try(self, request: Request, on_tokens: OnTokens | None, min_batch: int) -> Output:
        last: asyncio.Future[Output] = asyncio.get_running_loop().create_future()

        def deliver(output: Output) -> None:
            if last.done():
                return
            if not isinstance(output, Progress):
                last.set_result(output)
            elif on_tokens:
                try:
                    on_tokens(output.tokens)
                except Exception as error:  # fail this request only: the replica did nothing wrong
                    last.set_exception(error)

        pending = PendingJob(Job(next(self._job_ids), request, on_tokens is not None), deliver)
        self._decoders.submit(pending, min_batch)
        try:
            return await last
        except BaseException:
            self._decoders.cancel(pending)
            raise

    def _block(self, request: Request, lost: Lost) -> None:
        fields = {"stage": lost.stage, "source_tokens": len(request.source), "reason": lost.reason}
        logger.error("segment_given_up", extra={"fields": fields})
        self._blocked[request] = None


class _ResumableStream:
    """Sends each token to the client once, however many times its segment is retried."""

    def __init__(self, on_tokens: OnTokens) -> None:
        self.sent: Tokens = ()
        self._on_tokens = on_tokens
        self._received: Tokens = ()  # in this try

    def restart(self) -> OnTokens:
        self._received = ()
        return self._receive

    def is_prefix_of(self, result: Result) -> bool:
        return result.hypotheses[0].tokens[: len(self.sent)] == self.sent

    def _receive(self, tokens: Tokens) -> None:
        self._received += tokens
        known = len(self.sent)
        if len(self._received) > known and self._received[:known] == self.sent:
            self.sent = self._received
            self._on_tokens(self.sent[known:])
