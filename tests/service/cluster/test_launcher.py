import json
import shlex
import socket
import subprocess
import sys
from dataclasses import replace

import pytest

from tests.fixtures.service import free_port
from tolka.cluster.local import launcher, shared_socket
from tolka.cluster.ray_internals import environment
from tolka.errors import TolkaError
from tolka.models.offered import Offered
from tolka.settings import load_settings


def test_a_bound_port_refuses_clients_and_a_second_bind_until_a_gateway_listens(
    tmp_path, monkeypatch
):
    port = free_port()
    monkeypatch.chdir(tmp_path)  # the whole path may be too long for a Unix socket
    shared = shared_socket.SharedSocket(shared_socket.bind_port("127.0.0.1", port), "shared.sock")
    with pytest.raises(TolkaError, match="already in use"):
        shared_socket.bind_port("127.0.0.1", port)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))

    monkeypatch.setenv(shared_socket.VARIABLE, "shared.sock")
    listener, terminal = shared_socket.receive()
    with listener, terminal:
        listener.listen()
    socket.create_connection(("127.0.0.1", port)).close()  # it waits for the next gateway
    shared.close()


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


@pytest.mark.parametrize(
    ("source", "word"), [("zh", "委员会"), ("fr", "jusqu'à"), ("haw", "YOUR_TEXT")]
)
def test_the_printed_example_is_in_the_models_source_language(served_checkpoints, source, word):
    t5 = served_checkpoints[0]
    model = replace(t5, prompts={(source, "en"): t5.prompts["en", "de"]})
    message = launcher._ready_message("http://127.0.0.1:8000", load_settings(), Offered([model]))
    body = json.loads(shlex.split(message)[-1])
    assert body["source_lang"] == source
    assert word in body["text"]


def test_no_inherited_variable_turns_call_outs_on_or_the_token_off(tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "1")
    monkeypatch.setenv("RAY_AUTH_MODE", "disabled")
    monkeypatch.setenv("RAY_AUTH_TOKEN", "another cluster's")
    variables = environment.local(tmp_path)
    assert (variables["RAY_USAGE_STATS_ENABLED"], variables["RAY_AUTH_MODE"]) == ("0", "token")
    assert "RAY_AUTH_TOKEN" not in variables
    assert (tmp_path / "token").stat().st_mode & 0o077 == 0


def test_serve_and_scale_import_no_ray_before_its_environment_is_set():
    code = "import sys, tolka.cluster.local.launcher, tolka.cluster.local.scale; "
    subprocess.run([sys.executable, "-c", code + "assert 'ray' not in sys.modules"], check=True)
