"""The Gateway deployment: the FastAPI application, over remote encoders and decoders."""

import logging
import socket
import sys
from collections.abc import AsyncIterator, Set
from contextlib import aclosing
from typing import Any

from fastapi import FastAPI
from ray import serve
from ray.serve.handle import DeploymentHandle

from tolka.cluster.autoscaling import SEGMENTS
from tolka.cluster.deployments.draining import DrainWatch
from tolka.cluster.deployments.edition import edition_of
from tolka.cluster.deployments.garbage import collect_rarely, return_large_blocks
from tolka.cluster.deployments.http_server import attach_server
from tolka.cluster.deployments.logs import log_to
from tolka.cluster.dispatch.backend import RemoteBackend
from tolka.cluster.dispatch.pool import ReplicaPool
from tolka.cluster.local import shared_socket
from tolka.cluster.ray_internals.controller import proxy_host
from tolka.cluster.ray_internals.replicas import ListedReplica, watch_replicas
from tolka.cluster.secret_settings import with_current_secrets
from tolka.cluster.telemetry.membership import Membership
from tolka.cluster.telemetry.replica import MetricsReporter, ReportsMetrics
from tolka.gateway.app import create_app
from tolka.models.offered import offered_by
from tolka.pipeline.backend import NoEngines
from tolka.settings import Settings
from tolka.settings.hosts import is_loopback

# While a thread plans a request, the event loop waits this long for the GIL after each system
# call. A request makes several, so Python's default of 5 ms would double its time.
_SWITCH_SECONDS = 0.0005

logger = logging.getLogger(__name__)


class Gateway(ReportsMetrics):
    """Runs the FastAPI app, and is the `ServiceView` that its /metrics and /status ask."""

    async def __init__(  # type: ignore[misc]
        self, settings: Settings, given: Set[str], *engines: DeploymentHandle[Any]
    ) -> None:
        """`given` names the settings that were arguments, and not variables.

        `engines` are the encoder and the decoder. A service with only chat models has neither.
        """
        settings = with_current_secrets(settings, given)
        listener, terminal = shared_socket.receive()
        log_to(terminal)
        settings = _with_real_address(settings, listener)
        if not listener and not settings.needs_keys:  # `tolka serve` gives its own warning
            advice = "Anyone who can reach Serve's proxy can use the service. Set TOLKA_API_KEYS."
            logger.warning("no_api_keys", extra={"fields": {"advice": advice}})
        offered = offered_by(settings)
        edition = edition_of(offered.named, settings.engine_options())
        decoders = ReplicaPool("decoder", edition)
        encoders = ReplicaPool("encoder", edition)  # only for readiness: decoders send them jobs
        self._pools = (encoders, decoders) if engines else ()
        self._backend = RemoteBackend(decoders)
        self.reporter = MetricsReporter(Membership(), edition=edition)
        self._request_timeout = settings.request_timeout
        self._drain = DrainWatch(*self._pools)
        stages = zip(engines, self._pools, strict=True)
        self._watch = watch_replicas(
            {
                **{engine.deployment_name: pool.update for engine, pool in stages},
                serve.get_replica_context().deployment: self._on_gateways_changed,
            }
        )
        # Wait for engines of this edition: Serve stops the old gateway once this returns.
        for pool in self._pools:
            await pool.ready.wait()
        backend = self._backend if engines else NoEngines()
        self._app = create_app(settings, offered, backend, service=self)
        if listener:
            attach_server(self._app, listener)
        collect_rarely()
        return_large_blocks()
        sys.setswitchinterval(_SWITCH_SECONDS)

    async def __serve_build_asgi_app__(self) -> FastAPI:
        return self._app

    async def grant_turn(self) -> AsyncIterator[None]:
        """Called by gateways, when this one coordinates the quarantine."""
        async with aclosing(self._backend.quarantine.grant_turn(self._request_timeout)) as turn:
            async for _ in turn:
                yield

    async def record_autoscaling_stats(self) -> dict[str, float]:
        return {SEGMENTS: self._backend.in_flight}

    async def metrics(self) -> bytes:
        return await self.reporter.scrape()

    async def status(self) -> dict[str, Any]:
        replicas = await self.reporter.replicas()
        return {"nodes": len({replica["node"] for replica in replicas}), "replicas": replicas}

    async def node_count(self) -> int:
        return int((await self.status())["nodes"])

    def missing_stages(self) -> list[str]:
        return [pool.stage for pool in self._pools if not pool.replicas]

    def _on_gateways_changed(self, running: list[ListedReplica]) -> None:
        self._backend.quarantine.update(running)
        self._drain.update(running)


def _with_real_address(settings: Settings, listener: socket.socket | None) -> Settings:
    """Which hosts are allowed depends on where the service listens, and `host` may not say."""
    update: dict[str, Any] = {"host": listener.getsockname()[0] if listener else proxy_host()}
    if is_loopback(update["host"]) and not is_loopback(settings.host) and listener:
        update["allowed_hosts"] = [*settings.allowed_hosts, settings.host.lower()]  # its own name
    return settings.model_copy(update=update)
