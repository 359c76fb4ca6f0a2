"""A gateway is ready once a real translation has succeeded."""

import asyncio
import contextvars
import logging

from tolka.gateway.logs import failure_fields
from tolka.pipeline.options import Options
from tolka.pipeline.pipeline import Pipeline

_ATTEMPT_SECONDS = 60
_PAUSE_SECONDS = 0.5

_log = logging.getLogger(__name__)


class Readiness:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._warm_up: asyncio.Task[None] | None = None

    def start(self) -> asyncio.Task[None]:
        if self._warm_up is None:
            warm_up = self._retry_until_translated()
            self._warm_up = asyncio.create_task(warm_up, context=contextvars.Context())
        return self._warm_up

    def stop(self) -> None:
        if self._warm_up is not None:
            self._warm_up.cancel()

    async def wait(self, seconds: float) -> bool:
        """Whether the gateway is ready, now or within `seconds`."""
        warm_up = self.start()
        await asyncio.wait([warm_up], timeout=seconds)
        return warm_up.done() and not warm_up.cancelled()

    async def _retry_until_translated(self) -> None:
        pause = _PAUSE_SECONDS
        while True:
            try:
                async with asyncio.timeout(_ATTEMPT_SECONDS):
                    await self._translate_sample()
            except Exception as error:
                _log.warning("not_ready", extra={"fields": failure_fields(error)})
                await asyncio.sleep(pause)
                pause = min(2 * pause, 10 * _PAUSE_SECONDS)
            else:
                return

    async def _translate_sample(self) -> None:
        source, target = next(
            (language.code, target)
            for language in self._pipeline.router.languages()
            for target in language.targets
            if target != language.code
        )
        await asyncio.to_thread(self._pipeline.router.detect, "Hello.")  # loads the detector
        # Raw and uncached, so that it reaches the model whatever the language.
        await self._pipeline.translate(["Hello."], Options(target, source, raw=True, cache=False))
