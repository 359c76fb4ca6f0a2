"""The engine on the other side of Ray: encode, decode, and try again when a replica is lost."""

import asyncio
import itertools
import logging
import time
import uuid
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace

from tolka import metrics
from tolka.cluster.host import Item, Output, StageName
from tolka.cluster.lane import Lane
from tolka.cluster.quarantine import Quarantine
from tolka.errors import TolkaError
from tolka.pipeline.backend import OnTokens
from tolka_model.engine.messages import Encoded, Failed, Finished, Job, Request, Result, Tokens

# A crash takes a whole batch with it, and does not say who was to blame. A segment that was in
# two is a suspect, and suspects go one at a time, so that the guilty one cannot use up the
# tries of another.
TRIES_IN_COMPANY = 2
TRIES_AS_SUSPECT = 2
CONVICTION_SECONDS = 600  # a client that repeats its request must not repeat the crashes
MISMATCH_SECONDS = 0.25

# A call costs as much CPU as a short sentence does. A segment therefore waits until one in so
# many of those in flight can share its call: next to nothing of its time, and none when idle.
IN_FLIGHT_PER_COMPANION = 8

logger = logging.getLogger(__name__)


class RemoteBackend:
    """It waits for replicas without limit: the request's deadline cancels it."""

    def __init__(self, encoders: Lane, decoders: Lane, widths: Mapping[str, int]) -> None:
        self.in_flight = 0
        self.quarantine = Quarantine()
        self._lanes = {"encoder": encoders, "decoder": decoders}
        self._widths = widths  # by model
        self._job_ids = map(f"{uuid.uuid4().hex[:8]}-{{}}".format, itertools.count())
        self._convicted: set[Request] = set()

    async def generate(
        self, request: Request, *, on_tokens: OnTokens | None = None, cache: str | None = ""
    ) -> Result:
        stream = _Stream(on_tokens) if on_tokens else None
        self.in_flight += 1
        try:
            result = await self._persist(request, stream)
            if stream and not stream.begins(result):
                # On a GPU a second try may choose other words, but what was sent must stand.
                result = await self._persist(replace(request, forced=stream.sent), stream)
            return result
        finally:
            self.in_flight -= 1

    def missing_stages(self) -> list[str]:
        return [stage for stage, lane in self._lanes.items() if not lane.replicas]

    async def _persist(self, request: Request, stream: "_Stream | None") -> Result:
        crashes, mismatched = 0, False
        while not (self._convicted and request in self._convicted):
            is_suspect = crashes >= TRIES_IN_COMPANY
            async with self.quarantine.turn() if is_suspect else nullcontext():
                if crashes:  # a dead node takes many replicas, and each would count as a crash
                    await asyncio.gather(*(lane.call_the_roll() for lane in self._lanes.values()))
                company = 1 if is_suspect else self.in_flight // IN_FLIGHT_PER_COMPANION
                stage, output = await self._try(request, stream, company)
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
            if crashes < TRIES_IN_COMPANY + TRIES_AS_SUSPECT:
                metrics.RETRIES.labels(stage).inc()
            else:
                self._convict(request, stage, output)
        message = "The engine failed on a sentence of this text each time it tried. Reword it."
        raise TolkaError(message, "engine_failed", status=500)

    async def _try(
        self, request: Request, stream: "_Stream | None", company: int
    ) -> tuple[StageName, Output | None]:
        """How far a segment got, and with what outcome."""
        job = Job(next(self._job_ids), request, stream=stream is not None)
        encoded = await self._visit("encoder", job, request, company, None)
        if not isinstance(encoded, Encoded):
            return "encoder", encoded
        on_tokens = stream.restart() if stream else None
        return "decoder", await self._visit("decoder", encoded, request, 1, on_tokens)

    async def _visit(
        self,
        stage: StageName,
        item: Item,
        request: Request,
        company: int,
        on_tokens: OnTokens | None,
    ) -> Output | None:
        states = 4 * self._widths.get(request.model, 0)
        attention = 2 * request.max_tokens if request.attention else 0
        size = len(request.source) * (states + attention) + 8 * len(request.banned) + 1024
        start = time.perf_counter()
        output = await self._lanes[stage].send(item, size, company=company, on_tokens=on_tokens)
        metrics.STAGE_SECONDS.labels(stage).observe(time.perf_counter() - start)
        return output

    def _convict(self, request: Request, stage: StageName, output: Output | None) -> None:
        reason = output.cause if isinstance(output, Failed) else "the replica was lost"
        fields = {"stage": stage, "source_tokens": len(request.source), "reason": reason}
        logger.error("segment_given_up", extra={"fields": fields})
        self._convicted.add(request)
        asyncio.get_running_loop().call_later(CONVICTION_SECONDS, self._convicted.discard, request)


class _Stream:
    """Passes each token on once, however many times its segment starts over."""

    def __init__(self, on_tokens: OnTokens) -> None:
        self.sent: Tokens = ()
        self._on_tokens = on_tokens
        self._heard: Tokens = ()  # in this try

    def restart(self) -> OnTokens:
        self._heard = ()
        return self._hear

    def begins(self, result: Result) -> bool:
        return result.hypotheses[0].tokens[: len(self.sent)] == self.sent

    def _hear(self, tokens: Tokens) -> None:
        self._heard += tokens
        known = len(self.sent)
        if len(self._heard) > known and self._heard[:known] == self.sent:
            self.sent = self._heard
            self._on_tokens(self.sent[known:])
