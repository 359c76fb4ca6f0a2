"""A reply as server-sent events."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

import orjson
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from tolka.errors import TolkaError
from tolka.gateway.http.context import SCOPE_KEY
from tolka.gateway.http.replies import error_fields

Emit = Callable[[str | None, Any], None]  # an event's name, if it has one, and its data

_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),  # or nginx buffers the events
]


def encode_event(name: str | None, data: Any) -> bytes:
    line = orjson.dumps(data)
    # Escape these too: clients that use `str.splitlines` take them for line ends.
    for separator in "\x85\u2028\u2029":
        line = line.replace(separator.encode(), b"\\u%04x" % ord(separator))
    return (b"event: %b\n" % name.encode() if name else b"") + b"data: %b\n\n" % line


class EventStream(Response):
    """Sends the events that `work` emits, then its return value as `result`, or an `error`.

    The headers are sent with the first event, so an earlier failure gets its own HTTP status.
    A protocol that ends its streams in another way overrides `result_event` and `error_event`.
    """

    def __init__(self, work: Callable[[Emit], Awaitable[Any]]) -> None:
        super().__init__()
        self._work = work
        self._unsent = bytearray()
        self._changed = asyncio.Event()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        worker = asyncio.ensure_future(self._work(self._emit))
        worker.add_done_callback(lambda _: self._changed.set())
        try:
            await self._changed.wait()
            if not self._unsent:
                await worker  # it has ended without an event, perhaps by raising
            await send({"type": "http.response.start", "status": 200, "headers": list(_HEADERS)})
            while not worker.done():
                await self._flush(send, more=True)
                await self._changed.wait()
            try:
                self._unsent += self.result_event(worker.result())
            except Exception as error:
                self._unsent += self.error_event(scope[SCOPE_KEY].public_error(error))
                await self._flush(send, more=False)
                raise
            await self._flush(send, more=False)
        finally:
            worker.cancel()

    def result_event(self, result: Any) -> bytes:
        return encode_event("result", result)

    def error_event(self, error: TolkaError) -> bytes:
        return encode_event("error", error_fields(error))

    def _emit(self, name: str | None, data: Any) -> None:
        self._unsent += encode_event(name, data)
        self._changed.set()

    async def _flush(self, send: Send, *, more: bool) -> None:
        """Send all buffered events in one message."""
        body = bytes(self._unsent)
        self._unsent.clear()
        self._changed.clear()
        await send({"type": "http.response.body", "body": body, "more_body": more})
