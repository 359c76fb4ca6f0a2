"""The calls to a chat server: bounded in number, time and size, and tried again when that may help.

Neither the key nor what a server says of an error is ever logged or passed on. It may quote both
the key and a user's text.
"""

import asyncio
import logging
import random
import time
from collections.abc import Container, Mapping
from contextlib import nullcontext, suppress
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Literal, NamedTuple

import aiohttp
import orjson

from tolka.adapters.chat.model import ChatModel
from tolka.errors import TolkaError
from tolka.metrics import CHAT_CALLS, CHAT_DOWN, CHAT_SECONDS
from tolka.pipeline.backend import ChatRequest, Completion
from tolka.settings.models import ModelSettings

_PAUSES = (0.25, 0.5, 1.0)  # seconds before each further try, after any time that the server names
_MOST_TRIES = 20  # of a call that gets 429 while others are answered
_LONGEST_PAUSE = 30
_DOWN_SECONDS = 2  # after a failure, calls fail at once for so long, or as long as the server says
_LONGEST_DOWN = 300
_WATCH_SECONDS = 10
_CONNECT_SECONDS = 5
_MOST_BYTES = 8 << 20
_LEAST_LOGPROB = -9999.0  # servers write minus infinity as any huge number
_REJECTIONS = (400, 413, 422, 500)  # what servers answer to a text or a parameter that they dislike
_STANDARD_PARAMETERS = ("temperature", "top_p")

logger = logging.getLogger(__name__)


class _Form(NamedTuple):
    """What a call has beyond the least that every server takes."""

    logprobs: bool
    extra_parameters: bool


_FORMS = (_Form(True, True), _Form(True, False), _Form(False, True), _Form(False, False))


class _Reply(NamedTuple):
    status: int  # 0: none came
    body: bytes = b""
    retry_after: float = 0
    cause: str = ""  # why none came
    timed_out: bool = False  # so another try would take as long


class ChatServer:
    """Use it from one event loop. Cancelling a call closes its connection, which ends its work."""

    def __init__(self, model: ChatModel, settings: ModelSettings) -> None:
        self.model = model
        self.running = 0  # calls, with those that wait for a place
        self.failure: TolkaError | None = None  # of the last call
        self._answered = 0  # calls
        self._settings = settings
        self._places = asyncio.Semaphore(settings.chat_concurrency)
        # Jobs queue here first, so that a request waits for one of their calls at most.
        self._background = asyncio.Semaphore(settings.chat_concurrency)
        self._form = _FORMS[0]
        self._down_until = 0.0
        self._is_down = CHAT_DOWN.labels(model.name)

    @property
    def state(self) -> Literal["unknown", "up", "down"]:
        return "down" if self.failure else "up" if self._answered else "unknown"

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

    async def watch(self) -> None:
        """Keeps `state` current in an idle service. A server that is up is not called."""
        while True:
            if self.state != "up":
                with suppress(TolkaError):
                    await self.complete(_probe(self.model.name, self.model.profile.parameters))
            await asyncio.sleep(_WATCH_SECONDS)

    async def complete(self, request: ChatRequest) -> Completion:
        self.running += 1
        try:
            async with self._background if request.background else nullcontext(), self._places:
                if self.failure and (left := self._down_until - time.monotonic()) > 0:
                    failure = self.failure
                    raise TolkaError(failure.message, failure.code, failure.status, left)
                completion = await self._complete(request)
        finally:
            self.running -= 1
        if self.failure:
            logger.info("The server of %s answers again.", self.model.name)
        self._answered += 1
        self.failure = None
        self._is_down.set(0)
        return completion

    async def _complete(self, request: ChatRequest) -> Completion:
        reply = await self._send_with_retries(_body(request, self._form))
        # Is it this text's doing, a parameter's, or the server's?
        if reply.status in _REJECTIONS and (reply := await self._find_form(request)).status == 200:
            reply = await self._send_with_retries(_body(request, self._form), until=_REJECTIONS)
            if reply.status in _REJECTIONS:
                return Completion("", "rejected")
        if reply.status == 200:
            if completion := _read_completion(reply.body):
                return completion
            raise self._fail("gives replies that are not chat completions", "chat_failed", 502)
        if _may_pass(reply.status):
            cause = reply.cause or f"answers {reply.status}"
            raise self._fail(cause, "chat_unavailable", 503, reply.retry_after)
        advice = "TOLKA_CHAT_API_KEY" if reply.status in (401, 403) else "its address and name"
        raise self._fail(f"answers {reply.status}. Check {advice}", "chat_failed", 502)

    async def _find_form(self, request: ChatRequest) -> _Reply:
        """Sends a harmless text in ever plainer forms, and keeps the first that is answered."""
        probe = _probe(request.model, request.parameters)
        for form in _FORMS[_FORMS.index(self._form) :]:
            reply = await self._send_with_retries(_body(probe, form), until=_REJECTIONS)
            if reply.status == 200:
                self._form = form
            if reply.status not in _REJECTIONS:
                break
        return reply

    async def _send_with_retries(self, body: bytes, until: Container[int] = ()) -> _Reply:
        """`until` are statuses that get no further try."""
        failures, answered = 0, self._answered
        for _ in range(_MOST_TRIES - 1):
            reply = await self._send(body)
            if reply.status == 429 and self._answered > answered:  # it is busy, and not down
                failures, answered = min(failures, len(_PAUSES) - 1), self._answered
            is_hopeless = reply.timed_out or reply.retry_after > _LONGEST_PAUSE
            is_last = failures == len(_PAUSES) or reply.status in until
            if is_hopeless or is_last or not _may_pass(reply.status):
                return reply
            await asyncio.sleep(reply.retry_after + _PAUSES[failures] * random.uniform(0.5, 1))
            failures += 1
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
            reply = _Reply(0, cause="cannot be reached", timed_out=True)
        except TimeoutError:
            cause = f"gave no answer in {self._settings.chat_timeout:g} seconds"
            reply = _Reply(0, cause=cause, timed_out=True)
        except aiohttp.ClientError:
            reply = _Reply(0, cause="cannot be reached")
        CHAT_CALLS.labels(self.model.name, str(reply.status or "none")).inc()
        CHAT_SECONDS.labels(self.model.name).observe(time.monotonic() - started)
        return reply

    def _fail(self, cause: str, code: str, status: int, retry_after: float = 0) -> TolkaError:
        """The address is for the log alone, and not for the service's clients."""
        seconds = max(retry_after, _DOWN_SECONDS)
        error = TolkaError(f"The server of {self.model.name} {cause}.", code, status, seconds)
        if not self.failure or self.failure.message != error.message:
            logger.warning("%s Its address is %s.", error.message, self.model.url)
        self.failure, self._down_until = error, time.monotonic() + seconds
        self._form = _FORMS[0]  # another server may come up in its place
        self._is_down.set(1)
        return TolkaError(*error.args)  # a raised one's traceback would keep a user's text


def _probe(model: str, parameters: Mapping[str, object]) -> ChatRequest:
    return ChatRequest(model, (("user", "Hello"),), 1, parameters)


def _body(request: ChatRequest, form: _Form) -> bytes:
    fields: dict[str, object] = {"logprobs": True, "top_logprobs": 1} if form.logprobs else {}
    for name, value in request.parameters.items():
        if form.extra_parameters or name in _STANDARD_PARAMETERS:
            fields[name] = value
    messages = [{"role": role, "content": text} for role, text in request.messages]
    own = {"model": request.model, "messages": messages, "max_tokens": request.max_tokens}
    return orjson.dumps(fields | own | {"stream": False})


def _may_pass(status: int) -> bool:
    return status in (0, 408, 429) or status >= 500


def _seconds(headers: Mapping[str, str]) -> float:
    """`Retry-After` is a number or a date."""
    if not (value := headers.get("Retry-After", "")):
        return 0
    with suppress(ValueError):
        return min(max(0.0, float(value)), _LONGEST_DOWN)
    with suppress(ValueError, OverflowError):
        return min(max(0.0, parsedate_to_datetime(value).timestamp() - time.time()), _LONGEST_DOWN)
    return 0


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
        scored = tuple(
            (str(each["token"]), min(max(float(each["logprob"] or 0), _LEAST_LOGPROB), 0.0))
            for each in tokens
        )
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    if not isinstance(text, str):
        return None
    return Completion(text, "cut_off" if reason == "length" else "complete", scored, usage)
