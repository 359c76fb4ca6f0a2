"""The Gateway deployment: the FastAPI application, with the engine on the other side of Ray."""

import logging
from collections.abc import AsyncIterator, Set
from contextlib import aclosing
from typing import Any

from fastapi import FastAPI
from ray import serve
from ray.serve.handle import DeploymentHandle

from tolka.cluster import doorway
from tolka.cluster.autoscaling import SEGMENTS
from tolka.cluster.backend import RemoteBackend
from tolka.cluster.edition import edition_of
from tolka.cluster.lane import Lane
from tolka.cluster.listening import listen_while_alive
from tolka.cluster.secret_settings import SECRETS, with_current_secrets
from tolka.cluster.telemetry.replica import Reporting, Telemetry
from tolka.cluster.terminal import log_to
from tolka.cluster.wire import ServeLine, watch_replicas
from tolka.gateway.app import create_app
from tolka.languages.router import Router
from tolka.languages.served import open_models
from tolka.settings import Settings

logger = logging.getLogger(__name__)


class Gateway(Reporting):
    async def __init__(  # type: ignore[misc]
        self,
        settings: Settings,
        encoder: DeploymentHandle[Any],
        decoder: DeploymentHandle[Any],
        given: Set[str] = SECRETS,  # Serve may hold a build that does not pass it
    ) -> None:
        """`given` names the settings that were arguments, and not variables."""
        settings = with_current_secrets(settings, given)
        listener, terminal = doorway.enter()
        log_to(terminal)
        if not listener and not settings.api_keys:  # `tolka serve` gives its own warning
            advice = "Anyone who can reach Serve's proxy can use the service. Set TOLKA_API_KEYS."
            logger.warning("no_api_keys", extra={"fields": {"advice": advice}})
        checkpoints = open_models(settings)
        router = Router(checkpoints)
        edition = edition_of(checkpoints, settings.engine_options())
        self._lanes = encoders, decoders = Lane(edition), Lane(edition)
        widths = {checkpoint.name: checkpoint.spec.width for checkpoint in checkpoints}
        self._backend = RemoteBackend(encoders, decoders, widths)
        self.telemetry = Telemetry(edition=edition)
        self._request_timeout = settings.request_timeout
        self._was_listed = False
        self._watch = watch_replicas(
            {
                encoder.deployment_name: encoders.update,
                decoder.deployment_name: decoders.update,
                serve.get_replica_context().deployment: self._follow_gateways,
            }
        )
        # Until then, the gateway that this one replaces must go on serving.
        await encoders.opened.wait()
        await decoders.opened.wait()
        self._app = create_app(
            settings,
            router,
            self._backend,
            fingerprints=decoders.metadata["fingerprints"],
            service=_WholeService(self.telemetry, self._backend),
        )
        if listener:
            listen_while_alive(self._app, listener)

    async def __serve_build_asgi_app__(self) -> FastAPI:
        return self._app

    async def grant_turn(self) -> AsyncIterator[None]:
        async with aclosing(self._backend.quarantine.grant_turn(self._request_timeout)) as turn:
            async for _ in turn:
                yield

    async def record_autoscaling_stats(self) -> dict[str, float]:
        return {SEGMENTS: self._backend.in_flight}

    def _follow_gateways(self, running: list[ServeLine]) -> None:
        self._backend.quarantine.update(running)
        listed = any(line.name == serve.get_replica_context().replica_tag for line in running)
        self._was_listed |= listed
        for lane in self._lanes:
            lane.set_closing(self._was_listed and not listed)


class _WholeService:
    """The gateway's `ServiceView`."""

    def __init__(self, telemetry: Telemetry, backend: RemoteBackend) -> None:
        self._telemetry = telemetry
        self._backend = backend

    async def metrics(self) -> bytes:
        return await self._telemetry.scrape()

    async def status(self) -> dict[str, Any]:
        replicas = await self._telemetry.replicas()
        return {"nodes": len({replica["node"] for replica in replicas}), "replicas": replicas}

    async def node_count(self) -> int:
        return int((await self.status())["nodes"])

    def missing_stages(self) -> list[str]:
        return self._backend.missing_stages()
