"""The life of a request: its id, its body, a hang-up, an error, and the record of it."""

import asyncio
import logging
import time
from collections.abc import Mapping
from http import HTTPMethod

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tolka.errors import TolkaError
from tolka.gateway.access.admission import OVERLOADED
from tolka.gateway.access.keys import Account, Keys, header_key
from tolka.gateway.http.body import BodyReader
from tolka.gateway.http.context import SCOPE_KEY, TEXT_ROUTES, RequestContext, identify
from tolka.gateway.http.replies import RenderError, error_reply, renderer_for
from tolka.gateway.logs import failure_fields
from tolka.metrics import REFUSALS, REQUEST_SECONDS, REQUESTS
from tolka.settings import Settings

_CLIENT_DISCONNECTED = 499  # nginx's status for a client that left before its answer
_REFUSALS = {401: "unauthorized", 413: "too_large", 429: "rate_limited"}
_HEADER_KEY_ROUTES = ("/translate/file",)  # the dialects also take a key in the body
_UNRECORDED_ROUTES = frozenset({"/health", "/healthz", "/readyz", "/metrics", "/status"})

_log = logging.getLogger(__name__)


class RequestMiddleware:
    """`error_renderers` maps a path's prefix to its dialect's form of an error."""

    def __init__(
        self, app: ASGIApp, settings: Settings, error_renderers: Mapping[str, RenderError]
    ) -> None:
        self._app = app
        self._settings = settings
        self._error_renderers = error_renderers
        self._keys = Keys(settings.api_keys)
        self._bodies = BodyReader(settings)
        for reason in (*_REFUSALS.values(), OVERLOADED):
            REFUSALS.labels(reason)  # Prometheus sees no increase in a series that starts at 1

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        request = Request(scope)
        request_id, id_headers = identify(request.headers.get("x-request-id", "").encode())
        render = renderer_for(scope["path"], self._error_renderers)
        context = scope[SCOPE_KEY] = RequestContext(request_id, render)

        async def send_and_note(message: Message) -> None:
            if message["type"] == "http.response.start":
                context.status = message["status"]
                message["headers"] = [*message.get("headers", ()), *id_headers]
            elif not message.get("more_body"):
                context.answered = True
            await send(message)

        try:
            account = self._account_in_headers(request)
            context.body = await self._bodies.read(request.headers, receive, account)
            await self._answer_until_hang_up(context, scope, receive, send_and_note)
        except ClientDisconnect:
            pass
        except Exception as raised:
            error = context.error = context.public_error(raised)
            if error is not raised:
                fields = {"request_id": request_id, **failure_fields(raised)}
                _log.error("failure", extra={"fields": fields})
            if context.status is None:
                await error_reply(error, context.render_error)(scope, receive, send_and_note)
            else:  # a stream, which has told its client
                context.status = error.status
        finally:
            self._record(context, scope)
            context.error = None  # its traceback refers to the context: leave no cycle

    def _account_in_headers(self, request: Request) -> Account | None:
        """Where a key cannot come in the body, a request without one is refused unread."""
        try:
            return self._keys.account(header_key(request) or header_key(request, "DeepL-Auth-Key"))
        except TolkaError:
            if request.scope["path"] in _HEADER_KEY_ROUTES and request.method == "POST":
                raise
            return None

    async def _answer_until_hang_up(
        self, context: RequestContext, scope: Scope, receive: Receive, send: Send
    ) -> None:
        """Run the app, and cancel it if the client leaves."""
        unread = [{"type": "http.request", "body": context.body}]

        async def replay_body() -> Message:
            return unread.pop() if unread else await asyncio.Future()

        async def watch() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            if not context.answered:
                patience.reschedule(0)

        try:
            async with asyncio.timeout(None) as patience:
                watcher = asyncio.create_task(watch())
                try:
                    await self._app(scope, replay_body, send)
                finally:
                    watcher.cancel()
        except TimeoutError:
            if not patience.expired():
                raise

    def _record(self, context: RequestContext, scope: Scope) -> None:
        # The route's pattern: a path or a query may hold text, and has no bound as a label.
        unrouted = scope["path"] if scope["path"] in TEXT_ROUTES + _HEADER_KEY_ROUTES else "other"
        route = getattr(scope.get("route"), "path", None) or unrouted
        if route in _UNRECORDED_ROUTES:
            return
        status = context.status if context.answered else _CLIENT_DISCONNECTED
        seconds = time.perf_counter() - context.started
        error = context.error
        REQUESTS.labels(route, status).inc()
        REQUEST_SECONDS.labels(route).observe(seconds)
        if error is not None and error.code == OVERLOADED:  # a 503 may also be a store that is down
            REFUSALS.labels(OVERLOADED).inc()
        elif error is not None and error.status in _REFUSALS:
            REFUSALS.labels(_REFUSALS[error.status]).inc()
        if self._settings.access_log:
            fields = {
                "request_id": context.id,
                "method": scope["method"] if scope["method"] in HTTPMethod.__members__ else "other",
                "route": route,
                "status": status,
                "code": error and error.code,
                "seconds": round(seconds, 4),
                "bytes": len(context.body),
                "key": context.key_number,
            }
            _log.info("request", extra={"fields": fields})
