"""A gateway's own HTTP server, on the socket that it got through `doorway.py`."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn
from fastapi import FastAPI

KEEP_ALIVE_SECONDS = 75  # longer than a load balancer's usual minute, so that it closes first


def listen_while_alive(app: FastAPI, listener: socket.socket) -> None:
    """Serve runs the app's lifespan. Add a server to it, which drains before the app closes."""
    app_lifespan = app.router.lifespan_context
    config = uvicorn.Config(
        app,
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
