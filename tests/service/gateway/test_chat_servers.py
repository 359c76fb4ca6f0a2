"""What clients and operators see of a chat server that is slow, down or choosy."""

import asyncio
import subprocess
import sys

import deepl
import pytest
from aiohttp import web

from tests.fixtures.app import serving
from tests.fixtures.chat import ScriptedServer, text_of
from tests.fixtures.service import clean_environment
from tests.fixtures.waiting import wait_until
from tests.service.gateway.calls import HAUS, metric, refusal, send_raw, translate, upload
from tests.service.gateway.conftest import connect
from tests.service.gateway.dialects.clients import HOUSE, deepl_client
from tests.service.jobs.calls import NOTE, await_job, bearer, describe, result, submit
from tolka import Client
from tolka.adapters.chat import server
from tolka.errors import TolkaError
from tolka.gateway.app import create_app
from tolka.models.offered import offered_by
from tolka.pipeline.backend import NoEngines
from tolka.settings import Settings

T5 = "google-t5/t5-small"


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch, chat_server):
    monkeypatch.setattr(server, "_PAUSES", (0.001,) * 3)
    monkeypatch.setattr(server, "_DOWN_SECONDS", 0)
    monkeypatch.setattr(server, "_WATCH_SECONDS", 0.05)
    chat_server.answers[HOUSE] = HAUS


async def never(body):
    await asyncio.Future()


def test_a_server_that_is_down_gives_a_503_in_each_dialect(chat_gateway, chat_server, monkeypatch):
    chat_server.stop()
    http = chat_gateway()
    message = "The server of scripted cannot be reached."
    for response in translate(http), translate(http, stream=True), upload(http):
        assert refusal(response) == (503, "chat_unavailable")
        assert (response.json()["error"], response.headers["Retry-After"]) == (message, "1")
    libre = http.post("/translate", json={"q": HOUSE, "source": "en", "target": "de"})
    assert (libre.status_code, libre.json()) == (503, {"error": message})

    monkeypatch.setattr(deepl.http_client, "max_network_retries", 0)
    with pytest.raises(deepl.DeepLException, match=message) as caught:
        deepl_client(http.base_url).translate_text(HOUSE, target_lang="DE")
    assert caught.value.http_status_code == 503
    with Client(str(http.base_url), patience=0) as client, pytest.raises(TolkaError) as caught:
        client.translate_file(NOTE, "note.txt", "de")
    assert (caught.value.code, caught.value.status) == ("chat_unavailable", 503)


def test_a_server_that_never_answers_does_not_hold_up_readiness(chat_server, tmp_path):
    chat_server.default = never
    settings = Settings(model=[chat_server.entry()], data_dir=tmp_path)
    app = create_app(settings, offered_by(settings), NoEngines())
    with serving(app) as url, connect(url) as http:
        wait_until(lambda: http.get("/readyz").is_success)
        assert http.get("/models").json()["models"][0]["state"] == "available"


@pytest.mark.parametrize("fields", [{}, {"cache": False}, {"stream": True}], ids=str)
def test_a_client_that_leaves_closes_the_call(chat_gateway, chat_server, fields):
    http = chat_gateway()
    chat_server.answers[HOUSE] = never
    with send_raw(http, **fields):
        wait_until(lambda: chat_server.running)
    wait_until(lambda: not chat_server.running)
    assert http.get("/status").json()["chat_servers"][0]["state"] == "up"


def test_deleting_a_job_closes_its_calls(chat_gateway, chat_server):
    http = chat_gateway()
    chat_server.answers[HOUSE] = never
    id = submit(http)
    wait_until(lambda: chat_server.running)
    http.delete(f"/jobs/{id}").raise_for_status()
    wait_until(lambda: not chat_server.running)


def test_a_job_waits_for_the_server_and_asks_only_for_what_it_lacks(chat_gateway, chat_server):
    english = [f"The house has {n} small rooms." for n in range(10, 30)]
    german = [f"Das Haus hat {n} kleine Zimmer." for n in range(10, 30)]
    answers = dict(zip(english, german, strict=True))
    http = chat_gateway(job_lease=1)
    chat_server.answers = answers | dict.fromkeys(english[10:], never)
    id = submit(http, "\n".join(english).encode())
    await_job(http, id, lambda job: job["done"] == 10)

    failed = metric(http, "tolka_chat_calls_total", status="none")
    chat_server.stop()
    await_job(
        http, id, lambda _: metric(http, "tolka_chat_calls_total", status="none") > failed + 99
    )
    chat_server.calls.clear()
    chat_server.answers = answers
    chat_server.start()
    assert result(http, id).text.splitlines() == german
    assert set(map(text_of, chat_server.calls)) & set(english) == set(english[10:])


def test_a_rejected_text_costs_one_sentence_and_is_not_cached(chat_gateway, chat_server):
    http, text = chat_gateway(), f"The garden is large.\n\n{HOUSE}"
    chat_server.answers["The garden is large."] = lambda _: web.Response(status=400)
    [translation] = translate(http, text=text).json()["translations"]
    assert translation["text"] == f"The garden is large.\n\n{HAUS}"
    assert [each["code"] for each in translation["warnings"]] == ["untranslated"]

    chat_server.answers["The garden is large."] = "Der Garten ist groß."
    [translation] = translate(http, text=text).json()["translations"]
    assert translation["text"] == f"Der Garten ist groß.\n\n{HAUS}"


def test_a_request_cannot_choose_an_address(chat_gateway):
    http, other = chat_gateway(), ScriptedServer()
    try:
        for entry in other.entry(), other.entry(languages=""):
            assert refusal(translate(http, model=entry)) == (400, "unknown_model")
            assert refusal(translate(http, escalate_to=entry)) == (400, "unknown_field")
            translate(http, prefer_models=[entry], context=entry).raise_for_status()
    finally:
        other.stop()
    assert other.calls == []


def test_operators_see_the_server_go_down_and_come_back(chat_gateway, chat_server):
    http = chat_gateway(api_keys=["user"], admin_key="admin", chat_api_key="sk-secret")
    http.headers.update(bearer("user"))

    def shown():
        [status] = http.get("/status").json()["chat_servers"]
        [model] = http.get("/models").json()["models"]
        return status["state"], model["state"], metric(http, "tolka_chat_down", model="scripted")

    assert shown() == ("up", "loaded", 0)
    chat_server.stop()
    assert translate(http).status_code == 503
    assert shown() == ("down", "failed", 1)
    for path in "/status", "/models", "/metrics":
        assert chat_server.url not in http.get(path).text
        assert "sk-secret" not in http.get(path, headers=bearer("admin")).text

    command = [sys.executable, "-m", "tolka", "status", "--url", str(http.base_url)]
    output = subprocess.check_output(command, env=clean_environment(TOLKA_ADMIN_KEY="admin"))
    assert f"Chat model scripted at {chat_server.url}: down" in output.decode()
    assert "cannot be reached" in output.decode()
    chat_server.start()
    wait_until(lambda: shown() == ("up", "loaded", 0))


def test_our_own_model_serves_beside_a_chat_model_that_is_down(chat_gateway, chat_server):
    chat_server.stop()
    http = chat_gateway(model=[chat_server.entry(languages="=en:es"), T5], job_lease=1)
    assert translate(http).json()["translations"][0]["models"] == [T5]
    assert refusal(translate(http, target_lang="es")) == (503, "chat_unavailable")
    waiting = [submit(http, target_lang="es") for _ in range(3)]  # more than a key runs at once
    assert result(http, submit(http)).text.strip() == HAUS
    assert {describe(http, id)["status"] for id in waiting} <= {"queued", "running"}
