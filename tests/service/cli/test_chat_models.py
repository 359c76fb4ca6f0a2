"""`tolka translate` with a chat model: its flags, their keys in tolka.toml, and its address."""

import json
from pathlib import Path

import pytest

from tests.fixtures.chat import completion
from tests.service.project.conftest import read, write
from tests.service.project.test_config import configure, run
from tolka.errors import TolkaError

PAIR = "--from", "en", "--to", "de"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, chat_server):
    monkeypatch.chdir(tmp_path)
    write("docs/a.json", '{"a": "Clear the history"}')
    write("docs/b.json", '{"b": "Open the door"}')
    chat_server.answers = {
        "Clear the history": "Lösche den Verlauf",
        "Open the door": "Öffne die Tür",
    }


@pytest.mark.parametrize("through_server", [False, True])
@pytest.mark.parametrize("what", [[], ["docs/a.json"], ["docs", "--update", "-o", "{lang}/{path}"]])
def test_context_and_formality_reach_the_prompt(chat_server, request, through_server, what):
    where = ["--model", chat_server.entry()]
    if through_server:
        where = ["--url", request.getfixturevalue("start_chat_app")()]
    flags = "--context", "A web browser", "--formality", "less"
    output = run(*what, *PAIR, *where, *flags, input="Clear the history")
    assert "Lösche den Verlauf" in (read("de/a.json") if "docs" in what else output)
    assert "A web browser" in chat_server.prompts[0]
    assert "informal" in chat_server.prompts[0]


def test_a_named_config_may_choose_chat_models_and_the_lock_keeps_no_address(chat_server):
    def answer(body):
        is_large = body["model"] == "large"
        return completion("Öffne die Tür" if is_large else "Die Tür offen", logprob=-3)

    chat_server.answers["Open the door"] = answer
    models = {"model": chat_server.entry("small"), "escalate-to": chat_server.entry("large")}
    keys = models | {"to": "de", "context": "A game", "formality": "more", "escalate-below": 90}
    configure(**{key: json.dumps(value) for key, value in keys.items()})
    run("--update", "--config", "tolka.toml")
    assert "Öffne die Tür" in read("i18n/de/b.json")
    assert "A game" in chat_server.prompts[0]
    assert "127.0.0.1" not in read("tolka.lock")

    chat_server.calls.clear()
    write("docs/b.json", '{"b": "Open the door", "c": "Close the window"}')
    chat_server.answers["Close the window"] = "Schließe das Fenster"
    run("--update", "--config", "tolka.toml")
    assert [call["model"] for call in chat_server.calls] == ["small"]


@pytest.mark.parametrize("key", ["model", "escalate-to"])
@pytest.mark.parametrize("scheme", ["http", "HTTP"])
def test_a_found_config_cannot_name_a_chat_server(chat_server, key, scheme):
    configure(to='"de"', **{key: json.dumps(chat_server.entry().replace("http", scheme))})
    with pytest.raises(TolkaError, match="names a server"):
        run("--update")
    assert not chat_server.calls


def test_the_operators_address_counts_in_a_found_project(chat_server, monkeypatch):
    configure(to='"de"', **{"escalate-to": '"other@http://127.0.0.1:1/v1=en:de"'})
    monkeypatch.chdir("docs")
    Path(chat_server.entry().partition("=")[0]).mkdir(parents=True)  # as a repository could
    run("--update", "--model", chat_server.entry(), "--escalate-to", chat_server.entry("large"))
    assert "Öffne die Tür" in read("../i18n/de/b.json")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--escalate-to", "large"], "the server decides"),
        (["--escalate-below", "0"], "the server decides"),
        (["--model", "a@http://127.0.0.1:1/v1"], "with no address"),
        (["--formality", "polite"], "prefer_less"),
    ],
)
def test_flags_that_are_refused(chat_server, flags, message):
    with pytest.raises(TolkaError, match=message):
        run(*PAIR, "--url", chat_server.url, *flags, input="Hello")


@pytest.mark.parametrize("what", [["--raw"], ["docs", "-o", "{lang}/{path}"]])
def test_ignored_context_is_said_once(app_url, what):
    output = run(*what, *PAIR, "--url", app_url, "--context", "A game", input="Hello\nGood night")
    assert output.count("[context_ignored]") == 1
