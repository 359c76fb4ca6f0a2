"""The pipeline's `Backend` on a cluster: encodes, decodes, and retries when a replica is lost."""

import asyncio
import itertools
import logging
import math
import time
import uuid
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace

from cachetools import TTLCache

from tolka import metrics
from tolka.cluster.dispatch.pool import ReplicaPool
from tolka.cluster.dispatch.protocol import Item, Output, StageName
from tolka.cluster.dispatch.quarantine import Quarantine
from tolka.errors import TolkaError
from tolka.pipeline.backend import OnTokens
from tolka_model.engine.messages import Encoded, Failed, Finished, Job, Request, Result, Tokens

# A crash fails a whole batch, and does not show which segment caused it. After two crashes a
# segment is retried in quarantine, one at a time, so that a bad one cannot use up others' tries.
TRIES_IN_BATCH = 2
TRIES_IN_QUARANTINE = 2
BLOCK_SECONDS = 600  # a segment that used up its tries is refused this long, as clients retry too
MISMATCH_SECONDS = 0.25  # the pause after a decoder refuses states made with other weights

# A call costs as much CPU as a short sentence, so segments share calls to the encoder.
# The smallest batch is in_flight / 8, so an idle gateway sends at once.
BATCH_DIVISOR = 8

logger = logging.getLogger(__name__)


class RemoteBackend:
    """Has no timeout of its own: the request's deadline cancels a call that waits too long."""

    def __init__(
        self, encoders: ReplicaPool, decoders: ReplicaPool, widths: Mapping[str, int]
    ) -> None:
        self.in_flight = 0
        self.quarantine = Quarantine()
        self._pools = {"encoder": encoders, "decoder": decoders}
        self._widths = widths  # by model
        self._job_ids = map(f"{uuid.uuid4().hex[:8]}-{{}}".format, itertools.count())
        self._blocked: TTLCache[Request, None] = TTLCache(math.inf, BLOCK_SECONDS)

    async def generate(
        self, request: Request, *, on_tokens: OnTokens | None = None, cache: str | None = ""
    ) -> Result:
        stream = _ResumableStream(on_tokens) if on_tokens else None
        self.in_flight += 1
        try:
            result = await self._with_retries(request, stream)
            if stream and not stream.is_prefix_of(result):
                # On a GPU a retry may choose other words. Force those that the client already has.
                result = await self._with_retries(replace(request, forced=stream.sent), stream)
            return result
        finally:
            self.in_flight -= 1

    def missing_stages(self) -> list[str]:
        return [stage for stage, pool in self._pools.items() if not pool.replicas]

    async def _with_retries(self, request: Request, stream: "_ResumableStream | None") -> Result:
        crashes, mismatched = 0, False
        while not (self._blocked and request in self._blocked):
            quarantined = crashes >= TRIES_IN_BATCH
            async with self.quarantine.turn() if quarantined else nullcontext():
                if crashes:  # find all replicas of a dead node now, or each would cost a try
                    await asyncio.gather(*(pool.check_health() for pool in self._pools.values()))
                min_batch = 1 if quarantined else self.in_flight // BATCH_DIVISOR
                stage, output = await self._encode_and_decode(request, stream, min_batch)
            match output:
                case Finished(result=result):
                    return result
                case Failed(cause="invalid", message=message):
                    raise TolkaError(message, "invalid_request")
                case Failed(cause="mismatch", message=message):
                    if not mismatched:
                        logger.warning("states_refused", extra={"fields": {"reason": message}})
                    mismatched = True
                    await asyncio.sleep(MISMATCH_SECONDS)
                case _:
                    crashes += 1
            if crashes < TRIES_IN_BATCH + TRIES_IN_QUARANTINE:
                metrics.RETRIES.labels(stage).inc()
            else:
                self._block(request, stage, output)
        message = "The engine failed on a sentence of this text each time it tried. Reword it."
        raise TolkaError(message, "engine_failed", status=500)

    async def _encode_and_decode(
        self, request: Request, stream: "_ResumableStream | None", min_batch: int
    ) -> tuple[StageName, Output | None]:
        """One try. Returns the last stage that the segment reached, and that stage's output."""
        job = Job(next(self._job_ids), request, stream=stream is not None)
        size = self._message_bytes(request)
        encoded = await self._send("encoder", job, size, min_batch, None)
        if not isinstance(encoded, Encoded):
            return "encoder", encoded
        on_tokens = stream.restart() if stream else None
        return "decoder", await self._send("decoder", encoded, size, 1, on_tokens)

    async def _send(
        self, stage: StageName, item: Item, size: int, min_batch: int, on_tokens: OnTokens | None
    ) -> Output | None:
        start = time.perf_counter()
        output = await self._pools[stage].send(item, size, min_batch=min_batch, on_tokens=on_tokens)
        metrics.STAGE_SECONDS.labels(stage).observe(time.perf_counter() - start)
        return output

    def _message_bytes(self, request: Request) -> int:
        states = 4 * self._widths.get(request.model, 0)
        attention = 2 * request.max_tokens if request.attention else 0
        return len(request.source) * (states + attention) + 8 * len(request.banned) + 1024

    def _block(self, request: Request, stage: StageName, output: Output | None) -> None:
        reason = output.cause if isinstance(output, Failed) else "the replica was lost"
        fields = {"stage": stage, "source_tokens": len(request.source), "reason": reason}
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
