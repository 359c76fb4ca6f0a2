"""A lasting TCP connection that carries pickled messages. A Serve call costs many times as much.

Unpickling runs code, so both ends first prove that they know a secret of the listening replica.
Serve's controller hands the secrets out, which takes Ray's token. With `RAY_USE_TLS`, connections
are encrypted and verified with Ray's certificates, as its own are.
"""

import asyncio
import copyreg
import os
import pickle
import secrets
import ssl
import struct
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field, fields
from typing import Any

from tolka_model.engine.messages import (
    Encoded,
    Finished,
    Hypothesis,
    Job,
    Progress,
    Request,
    Result,
)

HANDSHAKE_SECONDS = 15.0
BROKEN = (OSError, EOFError)  # what a connection that has ended raises

_LENGTH = struct.Struct("<Q")  # precedes each message
_READ_AHEAD_BYTES = 4 << 20


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int
    client_secret: str = field(repr=False)
    server_secret: str = field(repr=False)


class Channel:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    def send(self, message: object) -> None:
        """Never waits: the gateways' admission limits what can pile up."""
        data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        self.write(_LENGTH.pack(len(data)) + data)

    async def receive(self) -> Any:
        (length,) = _LENGTH.unpack(await self._reader.readexactly(_LENGTH.size))
        return pickle.loads(await self._reader.readexactly(length))

    def write(self, data: bytes) -> None:
        if not self._writer.is_closing():  # `receive` reports the end
            self._writer.write(data)

    async def expect(self, secret: str) -> None:
        if not secrets.compare_digest(await self._reader.readexactly(len(secret)), secret.encode()):
            raise PermissionError("The other end does not know the secret.")

    def close(self) -> None:
        self._writer.transport.abort()


async def listen(
    host: str, serve: Callable[[Channel], Awaitable[None]]
) -> tuple[asyncio.Server, Endpoint]:
    """Listen on a free port, and run `serve` for each client that knows the secret."""
    client_secret, server_secret = secrets.token_hex(32), secrets.token_hex(32)

    async def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(Channel(reader, writer)) as channel, suppress(*BROKEN):
            async with asyncio.timeout(HANDSHAKE_SECONDS):
                await channel.expect(client_secret)
            channel.write(server_secret.encode())
            await serve(channel)

    tls = _tls(ssl.PROTOCOL_TLS_SERVER)
    server = await asyncio.start_server(accept, host, 0, limit=_READ_AHEAD_BYTES, ssl=tls)
    port = server.sockets[0].getsockname()[1]
    return server, Endpoint(host, port, client_secret, server_secret)


async def connect(endpoint: Endpoint) -> Channel:
    tls = _tls(ssl.PROTOCOL_TLS_CLIENT)
    async with asyncio.timeout(HANDSHAKE_SECONDS):
        address = endpoint.host, endpoint.port
        channel = Channel(
            *await asyncio.open_connection(*address, limit=_READ_AHEAD_BYTES, ssl=tls)
        )
        try:
            channel.write(endpoint.client_secret.encode())
            await channel.expect(endpoint.server_secret)
        except BaseException:
            channel.close()
            raise
    return channel


def _tls(side: int) -> ssl.SSLContext | None:
    if os.environ.get("RAY_USE_TLS", "0").lower() not in ("1", "true"):
        return None
    context = ssl.SSLContext(side)
    context.load_cert_chain(os.environ["RAY_TLS_SERVER_CERT"], os.environ["RAY_TLS_SERVER_KEY"])
    context.load_verify_locations(os.environ["RAY_TLS_CA_CERT"])
    context.verify_mode = ssl.CERT_REQUIRED
    return context


def _pickle_by_arguments(kind: type[Any]) -> None:
    """By default, a frozen dataclass with slots looks up its fields for every instance."""
    names = [each.name for each in fields(kind)]
    copyreg.pickle(kind, lambda value: (kind, tuple([getattr(value, name) for name in names])))


for _kind in (Request, Job, Encoded, Hypothesis, Result, Progress, Finished):
    _pickle_by_arguments(_kind)
