"""The routes for operators: health, readiness, metrics and status."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from tolka.errors import TolkaError
from tolka.gateway.access.keys import header_key
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.replies import json_reply
from tolka.gateway.readiness import Readiness
from tolka.gateway.routes.openapi import NEEDS_KEY, error_responses
from tolka.gateway.service import ServiceView
from tolka.jobs.gauges import job_metrics
from tolka.store.jobs.store import JobStore
from tolka.store.redis_client import RedisClient

_READY_WAIT_SECONDS = 0.8  # a Kubernetes probe waits for one second by default
_ADMIN_FIELDS = ("address", "pid")  # of a replica or a chat server


def operations_routes(
    handler: TranslationHandler,
    readiness: Readiness,
    service: ServiceView,
    redis: RedisClient | None,
    jobs: JobStore,
) -> APIRouter:
    routes = APIRouter(tags=["Operations"], responses=error_responses(500))

    @routes.get("/healthz")
    async def health() -> Response:
        """Answers while the gateway runs."""
        return json_reply({"status": "ok"})

    @routes.get("/readyz", responses=error_responses(503))
    async def ready() -> Response:
        """Answers 200 once a real translation has passed, and while the engines answer."""
        if not await readiness.wait(_READY_WAIT_SECONDS):
            raise TolkaError("No translation has passed yet.", "not_ready", 503)
        if missing := service.missing_stages():
            raise TolkaError(f"No {' and no '.join(missing)} answers.", "not_ready", 503)
        return json_reply({"status": "ready"})

    @routes.get("/metrics", response_class=PlainTextResponse, responses=error_responses(503))
    async def metrics() -> Response:
        """The whole service's metrics, for Prometheus."""
        text = await service.metrics() + await job_metrics(jobs)
        return Response(text, media_type="text/plain; version=0.0.4")

    @routes.get("/status", responses=error_responses(401, 503), openapi_extra=NEEDS_KEY)
    async def status(request: Request) -> Response:
        """Replicas, nodes and queues. `gateway` and `chat_servers` are the answering gateway's.

        If keys are set, only the admin key gets `address` and `pid`.
        """
        key, settings = header_key(request), handler.settings
        is_admin = handler.keys.is_admin(key)
        if not is_admin:
            handler.authenticate(request, key)
        gateway = {
            "requests": handler.admission.requests,
            "queued_characters": handler.admission.work,
            "redis": None if redis is None else "up" if redis.up else "down",
        }
        report = {**await service.status(), "gateway": gateway}
        if servers := handler.library.chat_servers:
            report["chat_servers"] = [
                {"model": name, "address": server.model.url, "state": server.state}
                | {"calls": server.running, "error": server.failure and server.failure.message}
                for name, server in servers.items()
            ]
        if settings.needs_keys and not is_admin:
            for part in report.keys() & {"replicas", "chat_servers"}:
                report[part] = [
                    {name: value for name, value in each.items() if name not in _ADMIN_FIELDS}
                    for each in report[part]
                ]
        return json_reply(report)

    return routes
