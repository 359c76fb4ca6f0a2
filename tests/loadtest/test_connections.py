import asyncio
from contextlib import asynccontextmanager, closing
from types import SimpleNamespace

import pytest

from loadtest import connections
from loadtest.connections import Connections

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi"


@asynccontextmanager
async def scripted(reply, *, hang_up=False, login="", limit=8):
    """A server that answers every request with `reply`, a byte at a time, and a client of it."""
    seen = SimpleNamespace(connections=0, heads=[])

    async def serve(reader, writer):
        seen.connections += 1
        with closing(writer):
            while await reader.read(1):
                seen.heads.append((await reader.readuntil(b"\r\n\r\nbody")).decode())
                for byte in reply:
                    if not writer.is_closing():
                        writer.write(bytes([byte]))
                    await asyncio.sleep(0)
                if hang_up:
                    return

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        url = f"http://{login}127.0.0.1:{server.sockets[0].getsockname()[1]}/a b/translate"
        with closing(Connections(url, {}, limit)) as client:
            yield client, seen


@pytest.mark.parametrize(
    ("reply", "hang_up", "opened"),
    [
        (OK, False, 1),
        (b"HTTP/1.1 103 Early Hints\r\nLink: </>\r\n\r\n" + OK, False, 1),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n", False, 1),
        (OK.replace(b"\r\n", b"\r\nConnection: close\r\n", 1), True, 2),
        (b"HTTP/1.0 200 OK\r\n\r\nhi", True, 2),
    ],
)
async def test_each_framing_gives_the_body_and_only_a_kept_connection_is_reused(
    reply, hang_up, opened, monkeypatch
):
    monkeypatch.setattr(connections, "IDLE_SECONDS", 3600)
    async with scripted(reply, hang_up=hang_up) as (client, seen):
        replies = [await client.post(b"body") for _ in range(2)]
    assert [(one.status, one.body) for one in replies] == [(200, b"hi")] * 2
    assert seen.connections == opened


@pytest.mark.parametrize("reply", [b"", OK[:10], OK[:-1], b"SSH-2.0\r\n"])
async def test_a_broken_reply_is_an_error(reply):
    async with scripted(reply, hang_up=True) as (client, _):
        with pytest.raises(ConnectionError):
            await client.post(b"body")


@pytest.mark.parametrize(("idle_seconds", "opened"), [(3600, 2), (-1, 6)])
async def test_requests_past_the_limit_wait_and_idle_connections_expire(
    monkeypatch, idle_seconds, opened
):
    monkeypatch.setattr(connections, "IDLE_SECONDS", idle_seconds)
    async with scripted(OK, limit=2) as (client, seen):
        await asyncio.gather(*(client.post(b"body") for _ in range(6)))
    assert seen.connections == opened


async def test_the_path_is_escaped_and_a_login_in_the_url_is_sent():
    async with scripted(OK, login="me:pw@") as (client, seen):
        await client.post(b"body")
    assert " /a%20b/translate HTTP/1.1\r\nHost: 127.0.0.1:" in seen.heads[0]
    assert "\r\nAuthorization: Basic bWU6cHc=\r\n" in seen.heads[0]


def test_a_key_with_a_line_break_is_refused():
    with pytest.raises(ValueError, match="control character"):
        Connections("http://127.0.0.1", {"Authorization": "Bearer key\n"}, 1)
