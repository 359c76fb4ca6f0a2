"""A service with no flags, whose models come from a hub on loopback when they are first needed."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial

import httpx
import pytest
from huggingface_hub import constants
from typer.testing import CliRunner

from tests.fixtures.app import serving
from tests.fixtures.hub import Host, local_hub
from tests.fixtures.toy import write_toy_checkpoint
from tests.fixtures.waiting import wait_until
from tests.service.gateway.calls import refusal
from tests.service.jobs.calls import await_end, post, result, submit
from tolka import Client, TolkaError, Translator
from tolka.cli.main import app
from tolka.gateway.app import create_app
from tolka.memory.memory import Memory
from tolka.models import downloads, library, refusals
from tolka.models.offered import offered_by
from tolka.pipeline.local import LocalBackend
from tolka.settings import Settings

OPUS, T5 = "Helsinki-NLP/opus-mt-", "google-t5/t5-small"
SPANISH = "El comité aplazó su decisión hasta que se comprobaron todas las cifras."


@pytest.fixture(scope="module")
def toys(tmp_path_factory):
    """They translate number words, and so fail the self-test."""
    pairs = ("en", "de"), ("en", "fr"), ("es", "en")
    return {
        "-".join(pair): write_toy_checkpoint(tmp_path_factory.mktemp("toy"), pair, train=True)
        for pair in pairs
    }


@pytest.fixture
def hub(monkeypatch, tmp_path, served_checkpoints):
    """It has t5-small alone."""
    monkeypatch.delenv("TOLKA_MODEL")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "ours"))
    with local_hub(monkeypatch, tmp_path / "hub") as running:
        running.publish(T5, served_checkpoints[0].folder)
        yield running


@pytest.fixture
def serve(hub, toys, tmp_path):
    with ExitStack() as stack:

        def start(*published, **given):
            for pair in published:
                hub.publish(OPUS + pair, toys[pair])
            settings = Settings(**{"data_dir": tmp_path / "data", "self_test": False, **given})
            offered, find = offered_by(settings), partial(downloads.find, settings)
            backend = LocalBackend(offered.named, settings.engine_options(), find)
            stack.enter_context(closing(backend))
            url = stack.enter_context(serving(create_app(settings, offered, backend)))
            http = stack.enter_context(httpx.Client(base_url=url, timeout=120))
            wait_until(lambda: http.get("/readyz").is_success, seconds=180)
            return http

        yield start


def ask(http, text, target, source="en", **fields):
    body = {"text": text, "source_lang": source, "target_lang": target}
    return http.post("/translate", json=body | fields)


def translated(*arguments, **fields):
    return ask(*arguments, **fields).raise_for_status().json()["translations"][0]


def listed(http, name):
    [model] = (each for each in http.get("/models").json()["models"] if each["name"] == name)
    return model


def asked_for(hub, pair):
    return any(OPUS + pair in path for _, path in hub.requests)


def test_a_model_is_downloaded_once_when_it_is_needed_and_other_pairs_go_on(
    serve, hub, monkeypatch
):
    http = serve("en-de", "en-fr", max_queued_characters=2000)
    assert listed(http, OPUS + "en-de")["state"] == "loaded"
    french = listed(http, OPUS + "en-fr")
    assert (french["state"], french["pairs"]) == ("available", [["en", "fr"]])
    assert not asked_for(hub, "en-fr")

    fetch, may_go_on = downloads.fetch, threading.Event()

    def slow_fetch(entry, settings, on_progress=None, **more):
        if on_progress and not may_go_on.is_set():
            on_progress(5, 20)
            may_go_on.wait(60)
        return fetch(entry, settings, on_progress, **more)

    monkeypatch.setattr(downloads, "fetch", slow_fetch)
    hub.requests.clear()
    with ThreadPoolExecutor(4) as pool:
        waiting = [pool.submit(translated, http, ["three one"] * 8, "fr") for _ in range(4)]
        wait_until(lambda: listed(http, OPUS + "en-fr").get("downloaded_bytes") == 5)
        assert listed(http, OPUS + "en-fr")["state"] == "downloading"
        assert translated(http, "three one", "de")["text"] == "drei eins"
        wait_until(lambda: http.get("/status").json()["gateway"]["queued_characters"] == 0)
        may_go_on.set()
        assert {each.result()["text"] for each in waiting} == {"trois un"}
    assert hub.downloads().count("model.safetensors") == 1
    assert listed(http, OPUS + "en-fr")["state"] == "loaded"


def test_the_next_in_rank_serves_if_a_model_cannot_be_had_or_fails_its_test(serve, caplog):
    http = serve("en-de", self_test=True)
    for target, text, cause in ("de", "Haus", "self-test"), ("fr", "maison", "Unknown model"):
        answer = translated(http, "The house is small.", target)
        assert (text in answer["text"], answer["models"]) == (True, [T5])
        model = listed(http, f"{OPUS}en-{target}")
        assert (model["state"], cause in model["error"]) == ("failed", True)
        assert f"{T5} serves en to {target}, as the next in rank." in caplog.messages
    assert post(http, route="/translate/file").headers["X-Tolka-Models"] == T5
    assert await_end(http, submit(http))["models"] == [T5]


def test_a_named_model_that_fails_its_test_is_served_with_a_warning(serve, toys, caplog):
    name = str(toys["en-de"])
    http = serve(model=[name], self_test=True)
    assert translated(http, "three one", "de")["text"] == "drei eins"
    [model] = http.get("/models").json()["models"]
    assert model["state"] == "loaded" and "fails its self-test" in model["warning"]
    assert "fails its self-test" in caplog.text


def test_with_none_left_the_error_names_the_cause_and_the_hub_is_asked_once(serve, hub):
    http = serve("en-de")
    for source in "en", "auto":
        reply = ask(http, "The house is small.", "es", source)
        assert refusal(reply) == (503, "model_unavailable")
        assert f"No model for en to es. Unknown model {OPUS}en-es" in reply.text
        assert asked_for(hub, "en-es") == (source == "en")
        hub.requests.clear()
    assert await_end(http, submit(http, target_lang="es"))["error"]["code"] == "model_unavailable"


def test_a_service_starts_without_a_model_for_its_first_pair(serve, hub):
    hub.folders.clear()
    assert translated(serve("en-fr"), "three one", "fr")["text"] == "trois un"


def test_a_detected_language_without_a_model_costs_only_its_own_text(serve):
    reply = ask(serve("en-de"), [SPANISH, "three one"], "de", "auto")
    spanish, english = reply.json()["translations"]
    assert (spanish["text"], spanish["models"], english["text"]) == (SPANISH, [], "drei eins")
    [warning] = spanish["warnings"]
    assert warning["code"] == "unsupported_language" and f"{OPUS}es-en" in warning["message"]


def test_only_a_sure_detection_starts_a_download(serve, hub):
    http = serve("en-de", "es-en")
    doubtful = translated(http, "Buenos días", "de", "auto")
    assert (doubtful["source_lang"], doubtful["text"]) == ("es", "Buenos días")
    assert "too unsure" in doubtful["warnings"][0]["message"] and not asked_for(hub, "es-en")
    for text in SPANISH, "Buenos días":
        assert translated(http, text, "de", "auto")["models"] == [OPUS + "es-en", OPUS + "en-de"]


def test_a_better_model_takes_over_but_not_within_a_project(
    serve, hub, toys, monkeypatch, tmp_path
):
    monkeypatch.setattr(library, "RETRY_SECONDS", 0)
    monkeypatch.setattr("tolka.project.run._MOST_FILES", 1)
    http, seen = serve(), []
    (tmp_path / "docs").mkdir()
    for name in "abc":
        (tmp_path / "docs" / f"{name}.txt").write_text("The house is small.")

    def publish_after_the_first(self, *arguments, **options):
        seen.append(file := translate_file(self, *arguments, **options))
        hub.publish(OPUS + "en-de", toys["en-de"])
        refusals.forget_all()
        wait_until(lambda: translated(http, "one", "de")["models"] == [OPUS + "en-de"], 60)
        return file

    translate_file = Client.translate_file
    monkeypatch.setattr(Client, "translate_file", publish_after_the_first)
    monkeypatch.chdir(tmp_path)
    command = ["translate", "docs", "--to", "de", "-o", "{lang}/{path}", "--url", http.base_url]
    assert CliRunner().invoke(app, list(map(str, command))).exit_code == 0
    assert [file.models for file in seen] == [(T5,)] * 3


def test_a_model_for_another_pair_disturbs_no_job_and_no_cache_entry(serve, toys, redis_server):
    store = {"redis_url": redis_server.url, "redis_timeout": 60, "job_lease": 1000}
    german, french = str(toys["en-de"]), str(toys["en-fr"])
    before = serve(model=[german], **store)
    translated(before, "three one", "de")
    result(before, submit(before, b"seven five"))
    cached = set(redis_server.client.keys("tolka:cache:*"))
    after = serve(model=[french, german], **store)
    translated(after, "three one", "de")
    result(after, submit(after, b"seven five"))
    assert cached and set(redis_server.client.keys("tolka:cache:*")) == cached
    heads = redis_server.client.hvals("tolka:records:1:jobs:records")
    assert [f'"models":"{german}"'.encode() in head for head in heads] == [True, True]


def test_a_translator_downloads_nothing_until_it_must(hub, toys):
    hub.publish(OPUS + "en-fr", toys["en-fr"])
    with Translator(self_test=False) as translator:
        assert {"de", "fr", "zh"} <= {each.code for each in translator.languages()}
        assert hub.requests == []
        assert translator.translate("three one", "fr", source_lang="en").text == "trois un"
        with pytest.raises(TolkaError, match="No model for en to es"):
            translator.translate("three one", "es", source_lang="en")


def test_a_deadline_that_passes_during_a_download_says_so(serve, hub):
    http = serve("en-de", "en-fr", request_timeout=2)
    hub.faults["model.safetensors"] = "stall"
    reply = ask(http, "three one", "fr")
    assert refusal(reply) == (504, "deadline_exceeded")
    assert "still being downloaded or loaded" in reply.text
    hub.resume.set()
    wait_until(lambda: ask(http, "three one", "fr").is_success, 60)


def test_a_client_learns_neither_the_hubs_password_nor_the_cache_folder(
    serve, hub, monkeypatch, tmp_path, caplog
):
    http = serve("en-de", "en-fr")
    (tmp_path / "hub" / "models--Helsinki-NLP--opus-mt-en-fr").touch()  # in place of its folder
    ask(http, "three one", "fr")
    error = listed(http, OPUS + "en-fr")["error"]
    assert "Cannot download" in error and str(tmp_path) not in error
    assert str(tmp_path) in caplog.text

    with Host() as stopped:
        pass
    monkeypatch.setattr(constants, "ENDPOINT", stopped.url.replace("//", "//me:hunter2@"))
    reply = ask(http, "three one", "es")
    assert f"from {stopped.url}" in reply.text
    assert "hunter2" not in reply.text + http.get("/models").text + caplog.text


def test_text_that_a_memory_answers_or_that_has_no_letters_needs_no_model(hub):
    memory = Memory([("Save the file.", "Guarda el archivo.")], "en", "es")
    with Translator(self_test=False) as translator:
        translate = partial(translator.translate, target_lang="es", source_lang="en", memory=memory)
        for text, expected in (
            ("Save the file.", "Guarda el archivo."),
            ("12:30", "12:30"),
            ("", ""),
        ):
            answer = translate(text)
            assert (answer.text, answer.models, answer.warnings) == (expected, (), ())
        assert hub.requests == []
        with pytest.raises(TolkaError, match="No model for en to es"):
            translate("Save the file. Then close it.")


def test_a_projects_model_for_one_language_is_not_preferred_for_another(
    serve, monkeypatch, tmp_path
):
    monkeypatch.setattr("tolka.project.run._MOST_FILES", 1)
    http = serve("en-fr")
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/a.txt").write_text("three one")
    monkeypatch.chdir(tmp_path)
    command = ["translate", "docs", "--from", "en", "--to", "de,fr", "-o", "{lang}/{path}"]
    assert CliRunner().invoke(app, [*command, "--url", str(http.base_url)]).exit_code == 0
    assert listed(http, OPUS + "en-fr")["state"] == "loaded"
