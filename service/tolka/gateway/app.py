"""Builds the gateway's FastAPI application from its parts."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from http import HTTPStatus
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from tolka.errors import TolkaError
from tolka.gateway.dialects.registry import DIALECTS
from tolka.gateway.file_pool import FilePool
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.context import context_of
from tolka.gateway.http.direct import direct_routes
from tolka.gateway.http.replies import CONFIDENCE_HEADER, MODELS_HEADER, WARNINGS_HEADER
from tolka.gateway.middleware import RequestMiddleware
from tolka.gateway.playground import playground_routes
from tolka.gateway.readiness import Readiness
from tolka.gateway.routes.admin import admin_routes
from tolka.gateway.routes.glossaries import glossary_routes
from tolka.gateway.routes.inspect import inspect_routes
from tolka.gateway.routes.jobs import job_routes
from tolka.gateway.routes.memories import memory_routes
from tolka.gateway.routes.native import native_routes
from tolka.gateway.routes.openapi import complete_document
from tolka.gateway.routes.operations import operations_routes
from tolka.gateway.service import ServiceView, ThisProcess
from tolka.jobs.run import Services
from tolka.jobs.worker import Worker
from tolka.metrics import REPLICAS
from tolka.models.library import Library
from tolka.models.offered import Offered
from tolka.pipeline.backend import EngineBackend
from tolka.pipeline.pipeline import Pipeline
from tolka.settings import Settings
from tolka.store.cache import CachedBackend
from tolka.store.cache_store import MemoryCacheStore, RedisCacheStore
from tolka.store.counters import Counters
from tolka.store.redis_client import RedisClient
from tolka.store.stores import open_stores

_KEY_SECONDS = 0.5  # between looks for changes to keys
_USAGE_SECONDS = 1  # between saves


def create_app(
    settings: Settings,
    offered: Offered,
    backend: EngineBackend,
    *,
    service: ServiceView | None = None,
) -> FastAPI:
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # its logs quote bodies
    service = service or ThisProcess()
    redis = RedisClient(settings.redis_url, settings.redis_timeout) if settings.redis_url else None
    cache_store = (
        RedisCacheStore(redis, settings.cache_ttl)
        if redis
        else MemoryCacheStore(settings.cache_mb << 20, settings.cache_ttl)
    )
    for stage in ("encoder", "decoder") if offered.needs_engines else ():
        REPLICAS.labels(stage)  # so that a stage that has lost its replicas shows as 0
    library = Library(offered, settings, backend)
    cached = CachedBackend(library, cache_store, backend.precision)
    window = settings.batch_rows // 2  # one request may fill at most half of a decoder batch
    file_pool = FilePool(settings.file_workers, settings.file_timeout, settings.file_memory_mb)
    escalation = library.escalation(patience=settings.request_timeout / 2)
    pipeline = Pipeline(library, cached, settings.beam_size, window, file_pool.run, escalation)
    stores = open_stores(settings, redis, service.node_count)
    handler = TranslationHandler(settings, library, pipeline, Counters(redis), stores, file_pool)
    worker = Worker(
        Services(pipeline, offered, backend.precision, stores, handler.metering), settings
    )
    readiness = Readiness(pipeline, offered)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        warm_up = readiness.warm_up  # starts it
        watches = [asyncio.create_task(server.watch()) for server in library.chat_servers.values()]
        async with (
            stores.keys.sync.every(_KEY_SECONDS) if settings.admin_key else nullcontext(),
            stores.usage.sync.every(_USAGE_SECONDS),
            worker.running(warm_up),
        ):
            yield
        for task in warm_up, *watches:
            task.cancel()
        file_pool.close()
        handler.inspector.close()
        await library.close()
        if redis:
            await redis.close()

    app: FastAPI = FastAPIOffline(  # serves the scripts of /docs itself, not from a CDN
        title="Tolka",
        summary="A self-hosted translation service.",
        version=version("tolka"),
        lifespan=lifespan,
        redoc_url=None,
        exception_handlers={HTTPException: _render_routing_error},
        # FastAPI's telemetry would record URLs, which may hold text and keys.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    routers = [
        native_routes(handler, stores),
        inspect_routes(handler),
        glossary_routes(handler, stores.glossaries),
        memory_routes(handler, stores.memories),
        job_routes(handler, stores.jobs),
        operations_routes(handler, readiness, service, redis, stores.jobs),
        *([admin_routes(handler.keys, stores)] if settings.admin_key else []),
        *(dialect.routes(handler, stores) for dialect in DIALECTS),
        playground_routes(),
    ]
    for router in routers:
        app.include_router(router)
    complete_document(app, offered.router)

    app.add_middleware(RequestMiddleware, settings, handler.keys, DIALECTS, direct_routes(routers))
    if settings.cors_origins:  # added last, so that error replies get its headers too
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=[
                "Content-Disposition",
                "Location",
                "Retry-After",
                "X-Request-ID",
                WARNINGS_HEADER,
                CONFIDENCE_HEADER,
                MODELS_HEADER,
            ],
        )
    return app


async def _render_routing_error(request: Request, error: HTTPException) -> Response:
    """Starlette's 404 and 405, in the form of our other errors."""
    status = HTTPStatus(error.status_code)
    message = f"{status.phrase}. The routes are listed at /docs."
    response = context_of(request).render_error(TolkaError(message, status.name.lower(), status))
    response.headers.update(error.headers or {})
    return response
