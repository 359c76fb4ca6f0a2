"""The calls to a chat server: bounded in number, time and size, and tried again when that may help.

Neither the key nor what a server says of an error is ever logged or passed on. It may quote both
the key and a user's text.
"""

import asyncio
import logging
import random
import time
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import NamedTuple

import aiohttp
import orjson

from tolka.adapters.chat.model import ChatModel
from tolka.errors import TolkaError
from tolka.metrics import CHAT_CALLS, CHAT_SECONDS
from tolka.pipeline.backend import ChatRequest, Completion
from tolka.settings.models import ModelSettings

_PAUSES = (0.25, 0.5, 1.0)  # seconds before each further try, unless the server names a time
_LONGEST_PAUSE = 30
_DOWN_SECONDS = 2  # after a failure, calls fail at once for so long
_CONNECT_SECONDS = 5
_MOST_BYTES = 8 << 20
_BAD_REQUEST = (400, 413, 422)

logger = logging.getLogger(__name__)


class _Reply(NamedTuple):
    status: int  # 0: none came
    body: bytes = b""
    retry_after: float | None = None
    cause: str = ""  # why none came


class ChatServer:
    """Use it from one event loop. Cancelling a call closes its connection, which ends its work."""

    def __init__(self, model: ChatModel, settings: ModelSettings) -> None:
        self.model = model
        self.running = 0  # calls, with those that wait for a place
        self.has_answered = False
        self.failure: TolkaError | None = None  # of the last call
        self._settings = settings
        self._places = asyncio.Semaphore(settings.chat_concurrency)
        # Jobs queue here first, so that a request waits for one of their calls at most.
        self._background = asyncio.Semaphore(settings.chat_concurrency)
        self._is_strict = False  # it refuses logprobs, or parameters beyond the protocol's
        self._down_until = 0.0

    @cached_property
    def _client(self) -> aiohttp.ClientSession:
        key, seconds = self._settings.chat_api_key, self._settings.chat_timeout
        return aiohttp.ClientSession(
            headers={"Content-Type": "application/json"}
            | ({"Authorization": f"Bearer {key.strip()}"} if key else {}),
            timeout=aiohttp.ClientTimeout(seconds, connect=_CONNECT_SECONDS),
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
        )

    async def close(self) -> None:
        if "_client" in vars(self):
            await self._client.close()

    async def complete(self, request: ChatRequest) -> Completion:
        self.running += 1
        try:
            async with self._background if request.background else nullcontext(), self._places:
                if self.failure and time.monotonic() < self._down_until:
                    raise TolkaError(*self.failure.args)
                completion = await self._complete(request)
        finally:
            self.running -= 1
        self.has_answered, self.failure = True, None
        return completion

    async def _complete(self, request: ChatRequest) -> Completion:
        is_strict = self._is_strict
        reply = await self._send_with_retries(self._body(request, is_strict))
        if reply.status in _BAD_REQUEST and not is_strict:
            reply = await self._send_with_retries(self._body(request, is_strict=True))
            self._is_strict |= reply.status == 200
        if reply.status == 200:
            if completion := _read_completion(reply.body):
                return completion
            raise self._fail("gives replies that are not chat completions", "chat_failed", 502)
        if reply.status in (*_BAD_REQUEST, 500):  # is that this text's doing, or the server's?
            probe = replace(request, messages=(("user", "Hello"),), max_tokens=1)
            if (await self._send(self._body(probe, is_strict=True))).status == 200:
                return Completion("", "rejected")
        if _may_pass(reply.status):
            cause = reply.cause or f"answers {reply.status}"
            raise self._fail(cause, "chat_unavailable", 503, reply.retry_after or _DOWN_SECONDS)
        advice = "TOLKA_CHAT_API_KEY" if reply.status in (401, 403) else "its address and name"
        raise self._fail(f"answers {reply.status}. Check {advice}", "chat_failed", 502)

    def _body(self, request: ChatRequest, is_strict: bool) -> bytes:
        given = request.parameters
        if is_strict:
            parameters = {name: given[name] for name in ("temperature", "top_p") if name in given}
        else:
            parameters = {"logprobs": True, "top_logprobs": 1, **given}
        messages = [{"role": role, "content": text} for role, text in request.messages]
        own = {"model": request.model, "messages": messages, "max_tokens": request.max_tokens}
        return orjson.dumps(parameters | own | {"stream": False})

    async def _send_with_retries(self, body: bytes) -> _Reply:
        for pause in _PAUSES:
            reply = await self._send(body)
            if not _may_pass(reply.status) or (reply.retry_after or 0) > _LONGEST_PAUSE:
                return reply
            await asyncio.sleep((reply.retry_after or 0) + pause * random.uniform(0.5, 1))
        return await self._send(body)

    async def _send(self, body: bytes) -> _Reply:
        url, started = f"{self.model.url}/chat/completions", time.monotonic()
        try:
            async with self._client.post(url, data=body, allow_redirects=False) as response:
                try:
                    await response.content.readexactly(_MOST_BYTES)
                    content = b""  # too long to be a sentence's
                except asyncio.IncompleteReadError as end:
                    content = end.partial
                reply = _Reply(response.status, content, _seconds(response.headers))
        except aiohttp.ConnectionTimeoutError:
            reply = _Reply(0, retry_after=_LONGEST_PAUSE + 1, cause="cannot be reached")
        except TimeoutError:  # another try would take as long
            cause = f"gave no answer in {self._settings.chat_timeout:g} seconds"
            reply = _Reply(0, retry_after=_LONGEST_PAUSE + 1, cause=cause)
        except aiohttp.ClientError:
            reply = _Reply(0, cause="cannot be reached")
        CHAT_CALLS.labels(self.model.name, str(reply.status or "none")).inc()
        CHAT_SECONDS.labels(self.model.name).observe(time.monotonic() - started)
        return reply

    def _fail(
        self, cause: str, code: str, status: int, retry_after: float | None = None
    ) -> TolkaError:
        """The address is for the log alone, and not for the service's clients."""
        error = TolkaError(f"The server of {self.model.name} {cause}.", code, status, retry_after)
        if not self.failure or self.failure.message != error.message:
            logger.warning("%s Its address is %s.", error.message, self.model.url)
        self.failure, self._down_until = error, time.monotonic() + _DOWN_SECONDS
        return error


def _may_pass(status: int) -> bool:
    return status in (0, 408, 429) or status >= 500


def _seconds(headers: Mapping[str, str]) -> float | None:
    """`Retry-After` is a number or a date."""
    if not (value := headers.get("Retry-After", "")):
        return None
    with suppress(ValueError):
        return min(max(0.0, float(value)), 3600)
    with suppress(ValueError):
        return min(max(0.0, parsedate_to_datetime(value).timestamp() - time.time()), 3600)
    return None


def _read_completion(body: bytes) -> Completion | None:
    """Thinking that the server has set apart, as `reasoning_content`, is dropped here."""
    try:
        fields = orjson.loads(body)
        choice, counts = fields["choices"][0], fields.get("usage") or {}
        usage = int(counts.get("prompt_tokens") or 0), int(counts.get("completion_tokens") or 0)
        message, reason = choice["message"], choice.get("finish_reason")
        if message.get("refusal") or reason == "content_filter":
            return Completion("", "refused")
        text = message.get("content") or ""
        tokens = (choice.get("logprobs") or {}).get("content") or ()
        scored = tuple((str(each["token"]), float(each["logprob"] or 0)) for each in tokens)
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    if not isinstance(text, str):
        return None
    return Completion(text, "cut_off" if reason == "length" else "complete", scored, usage)
