"""Keeps a flood of refusals from taking the cores that the engines need.

A gateway that shares cores with engines wakes to cold caches, so a refusal costs as much as the
code that it runs through. In a flood, a full gateway therefore sends a ready-made reply as soon as
it has the headers: no body, no routing, no parsing and no line of its own in the log.
"""

import asyncio
import logging
import time
from collections.abc import Mapping
from contextlib import suppress

from starlette.types import ASGIApp, Receive, Scope, Send

from tolka.gateway.admission import OVERLOADED, Admission, overloaded
from tolka.gateway.exchange import TEXT_ROUTES, identify
from tolka.gateway.replies import RenderError, error_reply, renderer_for
from tolka.metrics import REFUSALS, REQUEST_SECONDS, REQUESTS

_BODY_SECONDS = 10
_LOG_SECONDS = 1

_log = logging.getLogger(__name__)


class FloodMiddleware:
    def __init__(
        self, app: ASGIApp, admission: Admission, error_renderers: Mapping[str, RenderError]
    ) -> None:
        self._app = app
        self._admission = admission
        self._refusals = {
            path: _Refusal(path, renderer_for(path, error_renderers)) for path in TEXT_ROUTES
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusals.get(scope["path"]) if scope.get("method") == "POST" else None
        if refusal and self._admission.is_flooded:
            headers = dict(scope["headers"])
            size = headers.get(b"content-length", b"")[:18]  # bytes stand for the work
            if size.isdigit() and not self._admission.ask(int(size)):
                if not _may_skip_body(scope, headers):
                    await _discard_body(receive)
                await refusal.send(send, headers.get(b"x-request-id", b""))
                return
        await self._app(scope, receive, send)


def _may_skip_body(scope: Scope, headers: Mapping[bytes, bytes]) -> bool:
    """Closing a connection on unread data resets it, and the client may then lose its reply."""
    will_close = (
        scope["http_version"] == "1.0" or b"close" in headers.get(b"connection", b"").lower()
    )
    return not will_close and b"expect" not in headers


async def _discard_body(receive: Receive) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(_BODY_SECONDS):
            while (await receive()).get("more_body"):
                pass


class _Refusal:
    """One route's 503, rendered once."""

    def __init__(self, route: str, render: RenderError) -> None:
        self._route = route
        self._reply = error_reply(overloaded(), render)
        self._counters = (
            REQUESTS.labels(route, self._reply.status_code),
            REFUSALS.labels(OVERLOADED),
        )
        self._seconds = REQUEST_SECONDS.labels(route)
        self._unlogged = 0

    async def send(self, send: Send, given_id: bytes) -> None:
        started = time.perf_counter()
        _, id_headers = identify(given_id)
        status, headers = self._reply.status_code, self._reply.raw_headers + id_headers
        await send({"type": "http.response.start", "status": status, "headers": headers})
        await send({"type": "http.response.body", "body": self._reply.body})
        for counter in self._counters:
            counter.inc()
        self._seconds.observe(time.perf_counter() - started)
        self._unlogged += 1
        if self._unlogged == 1:
            asyncio.get_running_loop().call_later(_LOG_SECONDS, self._write_log)

    def _write_log(self) -> None:
        _log.warning("flood", extra={"fields": {"route": self._route, "refused": self._unlogged}})
        self._unlogged = 0
