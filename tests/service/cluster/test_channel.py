import asyncio
import pickle
import struct
import subprocess
from dataclasses import replace

import pytest

from tests.fixtures.programs import require_program
from tolka.cluster.dispatch import channel
from tolka.cluster.dispatch.channel import BROKEN, connect, listen
from tolka_model.engine.messages import Encoded, Job, Request


async def echo_server():
    received = []

    async def echo(client):
        while True:
            received.append(await client.receive())
            client.send(received[-1])

    _, endpoint = await listen("127.0.0.1", echo)
    return endpoint, received


async def round_trip(endpoint, message):
    client = await connect(endpoint)
    client.send(message)
    return await client.receive()


def use_new_certificate(folder, monkeypatch):
    """Self-signed, so it is its own authority."""
    folder.mkdir()
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    command = [require_program("openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes"]
    command += ["-subj", "/CN=ray", "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    monkeypatch.setenv("RAY_USE_TLS", "1")
    monkeypatch.setenv("RAY_TLS_SERVER_KEY", str(key))
    monkeypatch.setenv("RAY_TLS_SERVER_CERT", str(certificate))
    monkeypatch.setenv("RAY_TLS_CA_CERT", str(certificate))
    return certificate


async def test_a_message_of_any_size_arrives_whole():
    endpoint, _ = await echo_server()
    message = Encoded(Job("a", Request("m", (1, 2), 9, beams=2), True), "f", b"\1" * (20 << 20))
    assert await round_trip(endpoint, message) == message


async def test_nothing_is_read_from_a_client_without_the_secret():
    endpoint, received = await echo_server()
    reader, writer = await asyncio.open_connection(endpoint.host, endpoint.port)
    data = pickle.dumps("hello")
    writer.write(b"0" * len(endpoint.client_secret) + struct.pack("<Q", len(data)) + data)
    with pytest.raises(BROKEN):
        await reader.readexactly(1)
    assert received == []


async def test_a_client_leaves_a_server_without_the_secret():
    endpoint, _ = await echo_server()
    with pytest.raises(PermissionError):
        await connect(replace(endpoint, server_secret="0" * len(endpoint.server_secret)))


async def test_a_client_that_says_nothing_is_closed(monkeypatch):
    monkeypatch.setattr(channel, "HANDSHAKE_SECONDS", 0.05)
    endpoint, _ = await echo_server()
    reader, _writer = await asyncio.open_connection(endpoint.host, endpoint.port)
    with pytest.raises(BROKEN):
        await reader.readexactly(1)


async def test_with_rays_tls_both_ends_need_a_certificate_of_its_authority(tmp_path, monkeypatch):
    trusted = use_new_certificate(tmp_path / "trusted", monkeypatch)
    endpoint, received = await echo_server()
    assert await round_trip(endpoint, "hello") == "hello"

    use_new_certificate(tmp_path / "other", monkeypatch)
    with pytest.raises(OSError, match="verify failed"):  # the client does not trust the server
        await connect(endpoint)
    monkeypatch.setenv("RAY_TLS_CA_CERT", str(trusted))
    with pytest.raises(BROKEN):  # nor the server this client
        await connect(endpoint)
    monkeypatch.setenv("RAY_USE_TLS", "0")
    with pytest.raises(BROKEN):
        await connect(endpoint)
    assert received == ["hello"]
