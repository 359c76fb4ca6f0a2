"""Posts bodies to one URL over kept connections, for as little CPU as Python allows.

The generator often shares cores with the service, and what it uses the service lacks. A general
HTTP client builds each request anew; here all but the body is built once.
"""

import asyncio
import base64
import ssl
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

import httptools
import httpx

IDLE_SECONDS = 2  # servers close idle connections soon after, and reusing one looks like a fault


@dataclass(slots=True)
class Reply:
    status: int = 0
    headers: dict[bytes, bytes] = field(default_factory=dict)  # names in lower case
    body: bytes = b""


class Connections:
    def __init__(self, url: str, headers: Mapping[str, str], limit: int) -> None:
        try:
            address = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise ValueError(f"{url!r} is no URL: {error}") from None
        self._host = address.raw_host.decode()
        self._tls = ssl.create_default_context() if address.scheme == "https" else None
        self._port = address.port or (443 if self._tls else 80)
        self._head = _head(address, headers)
        self._vacancies = asyncio.Semaphore(limit)
        self._idle: list[_Connection] = []  # the last used is at the end

    async def post(self, body: bytes) -> Reply:
        """Raises `OSError` if no whole reply comes."""
        async with self._vacancies:
            connection = self._reuse() or await self._open()
            try:
                reply = await connection.ask(b"%b%d\r\n\r\n%b" % (self._head, len(body), body))
            except BaseException:
                connection.close()
                raise
            self._idle.append(connection)
            return reply

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _reuse(self) -> "_Connection | None":
        while self._idle:
            connection = self._idle.pop()
            if time.monotonic() < connection.usable_until:
                return connection
            connection.close()
        return None

    async def _open(self) -> "_Connection":
        loop = asyncio.get_running_loop()
        opening = loop.create_connection(_Connection, self._host, self._port, ssl=self._tls)
        return (await opening)[1]


def _head(address: httpx.URL, headers: Mapping[str, str]) -> bytes:
    """A request up to the digits of its length."""
    fields = {"Host": address.netloc.decode(), **headers}
    if address.userinfo:
        login = base64.b64encode(f"{address.username}:{address.password}".encode())
        fields.setdefault("Authorization", f"Basic {login.decode()}")
    lines = [f"POST {address.raw_path.decode()} HTTP/1.1"]
    for name, value in fields.items():
        if not value.isprintable():
            raise ValueError(f"The {name} header holds a control character.")
        lines.append(f"{name}: {value}")
    return "\r\n".join([*lines, "Content-Length: "]).encode()


class _Connection(asyncio.Protocol):
    """One request at a time. The parser calls the `on_` methods."""

    _transport: asyncio.Transport
    _answer: asyncio.Future[Reply] | None = None

    def __init__(self) -> None:
        self.usable_until = 0.0
        self._parser = httptools.HttpResponseParser(self)
        self._reply = Reply()

    def ask(self, request: bytes) -> asyncio.Future[Reply]:
        self._answer = asyncio.get_running_loop().create_future()
        self._transport.write(request)
        return self._answer

    def close(self) -> None:
        self.usable_until = 0
        self._transport.abort()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            self._fail(f"the reply is not HTTP ({error})")
            self.close()

    def connection_lost(self, error: Exception | None) -> None:
        self.usable_until = 0
        has_framing = self._reply.headers.keys() & {b"content-length", b"transfer-encoding"}
        if self._reply.status and not has_framing and not error:
            self._deliver()  # such a body ends with its connection
        self._fail("the server hung up")

    def on_header(self, name: bytes, value: bytes) -> None:
        self._reply.headers[name.lower()] = value

    def on_headers_complete(self) -> None:
        self._reply.status = self._parser.get_status_code()

    def on_body(self, part: bytes) -> None:
        self._reply.body += part

    def on_message_complete(self) -> None:
        if self._reply.status >= 200:  # a 1xx comes ahead of the real reply
            is_kept = self._parser.should_keep_alive()
            self.usable_until = time.monotonic() + IDLE_SECONDS if is_kept else 0
            self._deliver()
        self._reply = Reply()

    def _deliver(self) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_result(self._reply)

    def _fail(self, reason: str) -> None:
        if self._answer and not self._answer.done():
            self._answer.set_exception(ConnectionError(reason))
