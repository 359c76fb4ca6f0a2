"""A gateway's own HTTP server under `tolka serve`, on the socket that all gateways share."""

import asyncio
import resource
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

KEEP_ALIVE_SECONDS = 75  # longer than a load balancer's usual minute, so that it closes first
CLIENT_TIMEOUT_SECONDS = 10  # to send a request's headers, or to finish a transfer at shutdown


def attach_server(app: FastAPI, listener: socket.socket) -> None:
    """Run a server during the app's lifespan. The server drains before the app closes."""
    _raise_descriptor_limit()
    app_lifespan = app.router.lifespan_context
    config = uvicorn.Config(
        app,
        http=_TimedProtocol,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
    )

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with app_lifespan(app):
            server = uvicorn.Server(config)
            serving = asyncio.create_task(server.serve([listener]))
            try:
                yield
            finally:
                server.should_exit = True
                await serving

    app.router.lifespan_context = lifespan


def _raise_descriptor_limit() -> None:
    """Each connection takes a file descriptor, and the usual soft limit is only 1,024."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS states a hard limit that it does not grant
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


class _TimedProtocol(HttpToolsProtocol):
    """Closes a connection whose client keeps us waiting. Uvicorn would wait for ever."""

    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self.cycle is None or self.cycle.response_complete:  # headers are not complete yet
            self._start_timer()

    def on_headers_complete(self) -> None:
        self._stop_timer()
        super().on_headers_complete()

    def shutdown(self) -> None:
        super().shutdown()
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def _start_timer(self) -> None:
        self._timer = self._timer or self.loop.call_later(CLIENT_TIMEOUT_SECONDS, self._on_timeout)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None

    def _on_timeout(self) -> None:
        self._timer = None
        cycle = self.cycle
        if cycle is None or cycle.more_body or cycle.response_complete or self.flow.write_paused:
            self.transport.abort()
        else:  # the client is waiting for its translation, so the delay is ours
            self._start_timer()
