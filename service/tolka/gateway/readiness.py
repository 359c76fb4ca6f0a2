"""A gateway is ready once a real translation has passed through it."""

import asyncio
import contextvars
import logging

from tolka.gateway.logs import failure_fields
from tolka.pipeline.options import Options
from tolka.pipeline.pipeline import Pipeline

_TRIAL_SECONDS = 60
_PAUSE_SECONDS = 0.5

_log = logging.getLogger(__name__)


class Readiness:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._trials: asyncio.Task[None] | None = None

    def start(self) -> asyncio.Task[None]:
        if self._trials is None:
            trials = self._try_until_one_passes()
            self._trials = asyncio.create_task(trials, context=contextvars.Context())
        return self._trials

    def stop(self) -> None:
        if self._trials is not None:
            self._trials.cancel()

    async def wait(self, seconds: float) -> bool:
        """Whether the gateway is ready, now or within `seconds`."""
        trials = self.start()
        await asyncio.wait([trials], timeout=seconds)
        return trials.done() and not trials.cancelled()

    async def _try_until_one_passes(self) -> None:
        pause = _PAUSE_SECONDS
        while True:
            try:
                async with asyncio.timeout(_TRIAL_SECONDS):
                    await self._translate_something()
            except Exception as error:
                _log.warning("not_ready", extra={"fields": failure_fields(error)})
                await asyncio.sleep(pause)
                pause = min(2 * pause, 10 * _PAUSE_SECONDS)
            else:
                return

    async def _translate_something(self) -> None:
        source, target = next(
            (language.code, target)
            for language in self._pipeline.router.languages()
            for target in language.targets
            if target != language.code
        )
        await asyncio.to_thread(self._pipeline.router.detect, "Hello.")  # loads the detector
        # Raw and uncached, so that it reaches the model whatever the language.
        await self._pipeline.translate(["Hello."], Options(target, source, raw=True, cache=False))
