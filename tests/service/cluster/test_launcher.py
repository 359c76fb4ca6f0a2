import socket

import pytest

from tests.fixtures.service import free_port
from tolka.cluster import doorway, environment, launcher
from tolka.errors import TolkaError
from tolka.settings import load_settings


def test_a_claimed_port_refuses_clients_and_a_second_claim_until_a_gateway_listens(
    tmp_path, monkeypatch
):
    port = free_port()
    monkeypatch.chdir(tmp_path)  # the whole path may be too long for a Unix socket
    door = doorway.Doorway(doorway.claim_port("127.0.0.1", port), "doorway")
    with pytest.raises(TolkaError, match="already in use"):
        doorway.claim_port("127.0.0.1", port)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))

    monkeypatch.setenv(doorway.VARIABLE, "doorway")
    listener, terminal = doorway.enter()
    with listener, terminal:
        listener.listen()
    socket.create_connection(("127.0.0.1", port)).close()  # it waits for the next gateway
    door.close()


@pytest.mark.parametrize(
    ("host", "keys", "warns"),
    [
        ("127.0.0.1", None, False),
        ("localhost", None, False),
        ("::1", None, False),
        ("0.0.0.0", None, True),
        ("::", None, True),
        ("0.0.0.0", "a-key", False),
    ],
)
def test_listening_beyond_loopback_without_keys_warns(capfd, host, keys, warns):
    launcher._warn_if_open(load_settings(host=host, api_keys=keys))
    assert ("TOLKA_API_KEYS" in capfd.readouterr().err) == warns


def test_no_inherited_variable_turns_call_outs_on_or_the_token_off(tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "1")
    monkeypatch.setenv("RAY_AUTH_MODE", "disabled")
    monkeypatch.setenv("RAY_AUTH_TOKEN", "another cluster's")
    variables = environment.local(tmp_path)
    assert (variables["RAY_USAGE_STATS_ENABLED"], variables["RAY_AUTH_MODE"]) == ("0", "token")
    assert "RAY_AUTH_TOKEN" not in variables
    assert (tmp_path / "token").stat().st_mode & 0o077 == 0
