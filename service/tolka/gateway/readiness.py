"""A gateway is ready once a real translation has succeeded.

It waits for no chat server. While that is down, requests are told why, and jobs are still taken.
"""

import asyncio
import contextvars
import logging
from functools import cached_property

from tolka.errors import TolkaError
from tolka.gateway.logs import failure_fields
from tolka.models.offered import Offered
from tolka.pipeline.options import Options
from tolka.pipeline.pipeline import Pipeline

_ATTEMPT_SECONDS = 60
_PAUSE_SECONDS = 0.5

_log = logging.getLogger(__name__)


class Readiness:
    def __init__(self, pipeline: Pipeline, offered: Offered) -> None:
        self._offered = offered
        self._pipeline = pipeline

    @cached_property
    def warm_up(self) -> asyncio.Task[None]:
        """Starts on first use: the app's start, or the first probe if there is no lifespan."""
        return asyncio.create_task(self._retry_until_translated(), context=contextvars.Context())

    async def wait(self, seconds: float) -> bool:
        """Whether the gateway is ready, now or within `seconds`."""
        await asyncio.wait([self.warm_up], timeout=seconds)
        return self.warm_up.done() and not self.warm_up.cancelled()

    async def _retry_until_translated(self) -> None:
        pause = _PAUSE_SECONDS
        while True:
            try:
                async with asyncio.timeout(_ATTEMPT_SECONDS):
                    return await self._translate_sample()
            except Exception as error:
                _log.warning("not_ready", extra={"fields": failure_fields(error)})
                await asyncio.sleep(pause)
                pause = min(2 * pause, 10 * _PAUSE_SECONDS)

    async def _translate_sample(self) -> None:
        source, target = self._offered.first_pair()
        await asyncio.to_thread(self._pipeline.router.detect, "Hello.")  # loads the detector
        first = self._pipeline.router.route("", source, target).legs[0]
        if any(model.name == first.model for model in self._offered.chat):
            return
        # Raw and uncached, so that it reaches the model whatever the language.
        options = Options(target, source, raw=True, cache=False)
        try:
            await self._pipeline.translate(["Hello."], options)
        except TolkaError as error:
            offered = self._offered
            if error.code != "model_unavailable" or offered.is_named or offered.promised:
                raise
            # No one asked for this pair, and the catalogues' others may be there to be had.
            _log.warning("no_model", extra={"fields": {"cause": error.message}})
