"""Reads request bodies into memory, with limits on size, time and memory for each account."""

import asyncio
import time
from collections import Counter

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from tolka.errors import TolkaError
from tolka.gateway.access.admission import overloaded
from tolka.gateway.access.keys import Account
from tolka.settings import Settings

UPLOADS_PER_ACCOUNT = 32  # an account's unfinished bodies may total this many full-size ones
SILENCE_SECONDS = 30  # the longest pause within a body
_SMALL_BYTES = 64 << 10  # the server buffers this much anyway, so such a body is always read


class BodyReader:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._timeout = settings.request_timeout
        self._buffered: Counter[Account | None] = Counter()  # bytes of unfinished bodies

    async def read(
        self, headers: Headers, receive: Receive, account: Account | None, setting: str
    ) -> bytes:
        """`account` is None if the headers hold no valid key. Such requests share one limit.

        `setting` names the limit on this body's size.
        """
        limit = getattr(self._settings, setting)
        total = max(UPLOADS_PER_ACCOUNT * self._settings.max_body_bytes, limit)
        declared = headers.get("content-length", "")
        _check_size(float(declared) if declared.isdecimal() else 0, limit, setting)
        deadline = time.monotonic() + self._timeout
        body = bytearray()
        try:
            while True:
                message = await _next_message(receive, deadline)
                chunk = message.get("body", b"")
                body += chunk
                self._buffered[account] += len(chunk)
                _check_size(len(body), limit, setting)
                if not message.get("more_body"):
                    return bytes(body)
                if self._buffered[account] > total and len(body) > _SMALL_BYTES:
                    raise overloaded()
        finally:
            self._buffered[account] -= len(body)


def _check_size(size: float, limit: int, setting: str) -> None:
    if size > limit:
        message = f"The body is over {limit:,} bytes. Send less, or raise TOLKA_{setting.upper()}."
        raise TolkaError(message, "body_too_large", 413)


async def _next_message(receive: Receive, deadline: float) -> Message:
    try:
        async with asyncio.timeout(min(SILENCE_SECONDS, deadline - time.monotonic())):
            message = await receive()
    except TimeoutError:
        raise TolkaError("The body did not arrive in time.", "body_timeout", 408) from None
    if message["type"] == "http.disconnect":
        raise ClientDisconnect
    return message
