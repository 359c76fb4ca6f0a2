"""Runs around every request: checks its site, reads its body, cancels it on a disconnect,
renders its error, and records it in the metrics and the log.
"""

import asyncio
import logging
import os
import re
import time
from collections.abc import Mapping, Sequence
from http import HTTPMethod

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tolka.errors import QUOTA_EXCEEDED, TolkaError
from tolka.gateway.access.admission import OVERLOADED
from tolka.gateway.access.keys import Account, Keys, header_key
from tolka.gateway.access.sites import SiteCheck
from tolka.gateway.dialects import Dialect
from tolka.gateway.http.body import BodyReader
from tolka.gateway.http.context import SCOPE_KEY, RequestContext
from tolka.gateway.http.direct import DirectRoute
from tolka.gateway.http.replies import error_reply, render_error
from tolka.gateway.logs import failure_fields
from tolka.metrics import REFUSALS, REQUEST_SECONDS, REQUESTS
from tolka.settings import Settings

_CLIENT_DISCONNECTED = 499  # nginx's status for a client that left before its answer
_REFUSALS = {401: "unauthorized", 413: "too_large", 429: "rate_limited"}
_FILE_ROUTE = "/translate/file"
_JOB_ROUTE = "/jobs"
# These take a file that may be mostly images.
_DOCUMENT_ROUTES = (_FILE_ROUTE, _JOB_ROUTE, "/v2/document", "/translate_file")
_MEMORY_ROUTE = "/memories"
_MEMORY_FILES = "/v3/translation_memory_files/"
_VALID_REQUEST_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)
_UNRECORDED_ROUTES = frozenset({"/health", "/healthz", "/readyz", "/metrics", "/status"})

_log = logging.getLogger(__name__)


class RequestMiddleware:
    def __init__(
        self,
        app: ASGIApp,
        settings: Settings,
        keys: Keys,
        dialects: Sequence[Dialect],
        direct_routes: Mapping[tuple[str, str], DirectRoute],
    ) -> None:
        self._app = app
        self._direct_routes = direct_routes
        self._access_log = settings.access_log
        self._keys = keys
        self._bodies = BodyReader(settings)
        self._document_limit = max(
            "max_body_bytes", "max_document_bytes", key=dict(settings).__getitem__
        )
        self._dialects = dialects
        self._key_schemes = [scheme for dialect in dialects for scheme in dialect.key_schemes]
        dialect_paths = (path for dialect in dialects for path in dialect.translate_paths)
        self._translate_paths = {"/translate", _FILE_ROUTE, *dialect_paths}
        stateless = (path for dialect in dialects for path in dialect.stateless_paths)
        self._sites = SiteCheck(
            settings, self._translate_paths, {"/translate", _FILE_ROUTE, "/detect", *stateless}
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return

        request = Request(scope)
        request_id, id_headers = request.headers.get("x-request-id", ""), []
        if not _VALID_REQUEST_ID.fullmatch(request_id):  # Ray's proxy sets one, and echoes it
            request_id = os.urandom(12).hex()
            id_headers = [(b"x-request-id", request_id.encode())]
        renderers = (d.render_error for d in self._dialects if scope["path"].startswith(d.prefixes))
        context = scope[SCOPE_KEY] = RequestContext(request_id, next(renderers, render_error))

        async def send_and_track(message: Message) -> None:
            if message["type"] == "http.response.start":
                context.status = message["status"]
                message["headers"] = [*message.get("headers", ()), *id_headers]
            elif not message.get("more_body"):
                context.answered = True
            await send(message)

        try:
            self._sites.check(request)
            account = await self._account_before_body(request)
            limit = self._body_limit(request)
            context.body = await self._bodies.read(request.headers, receive, account, limit)
            await self._run_until_disconnect(context, request, receive, send_and_track)
        except ClientDisconnect:
            pass
        except Exception as raised:
            error = context.error = context.public_error(raised)
            if error is not raised:
                fields = {"request_id": request_id, **failure_fields(raised)}
                _log.error("failure", extra={"fields": fields})
            if context.status is None:
                await error_reply(error, context.render_error)(scope, receive, send_and_track)
            else:  # a stream, which has already sent its `error` event
                context.status = error.status
        finally:
            self._record(context, scope)
            context.error = None  # its traceback refers to the context, which would make a cycle

    def _body_limit(self, request: Request) -> str:
        """The name of the setting."""
        if _is_upload_to_link(request):
            return "max_memory_bytes"
        path = request.scope["path"] if request.method == "POST" else None
        if path in _DOCUMENT_ROUTES:
            return self._document_limit
        return "max_memory_bytes" if path == _MEMORY_ROUTE else "max_body_bytes"

    async def _account_before_body(self, request: Request) -> Account | None:
        """None if the headers hold no valid key: a dialect may still find one in the body."""
        if _is_upload_to_link(request):
            id = request.scope["path"].removeprefix(_MEMORY_FILES)
            return (await self._keys.linked_transfer(id, "import"))[0]
        key = header_key(request, *self._key_schemes)
        await self._keys.look_for(key)
        try:
            return self._keys.account(key)
        except TolkaError:
            uploads = _FILE_ROUTE, _MEMORY_ROUTE, _JOB_ROUTE
            if request.scope["path"] in uploads and request.method == "POST":
                raise  # its key is always in a header, so the upload need not be read
            return None

    async def _run_until_disconnect(
        self, context: RequestContext, request: Request, receive: Receive, send: Send
    ) -> None:
        """Run the app, and cancel it if the client leaves."""
        unread = [{"type": "http.request", "body": context.body}]

        async def replay_body() -> Message:
            return unread.pop() if unread else await asyncio.Future()

        async def watch() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            if not context.answered:
                cancellation.reschedule(0)  # expire now

        try:
            async with asyncio.timeout(None) as cancellation:
                watcher = asyncio.create_task(watch())
                try:
                    await self._route(request, replay_body, send)
                finally:
                    watcher.cancel()
        except TimeoutError:
            if not cancellation.expired():
                raise

    async def _route(self, request: Request, receive: Receive, send: Send) -> None:
        scope = request.scope
        route = self._direct_routes.get((scope["method"], scope["path"]))
        if route is None or scope.get("root_path"):
            await self._app(scope, receive, send)
        else:
            scope["route"] = route
            response = await route.endpoint(request)
            await response(scope, receive, send)

    def _record(self, context: RequestContext, scope: Scope) -> None:
        # The label is the route's pattern. A raw path may hold text, and has unbounded values.
        unrouted = scope["path"] if scope["path"] in self._translate_paths else "other"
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
        elif error is not None and error.code == QUOTA_EXCEEDED:
            REFUSALS.labels(QUOTA_EXCEEDED).inc()
        elif error is not None and error.status in _REFUSALS:
            REFUSALS.labels(_REFUSALS[error.status]).inc()
        if self._access_log:
            fields = {
                "request_id": context.id,
                "method": scope["method"] if scope["method"] in HTTPMethod.__members__ else "other",
                "route": route,
                "status": status,
                "code": error and error.code,
                "seconds": round(seconds, 4),
                "bytes": len(context.body),
                "key": context.key_label,
            }
            _log.info("request", extra={"fields": fields})


def _is_upload_to_link(request: Request) -> bool:
    return request.method == "PUT" and request.scope["path"].startswith(_MEMORY_FILES)
