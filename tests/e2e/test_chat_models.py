"""`tolka serve` with a chat model."""

from pathlib import Path

import httpx
import pytest

from tests.fixtures.service import clean_environment, replicas, run_tolka, serving, wait_for
from tests.fixtures.toy import toy_sentences, write_toy_checkpoint
from tests.service.gateway.calls import HAUS, HOUSE, samples, translate
from tests.service.jobs.calls import result, submit
from tolka.cluster.local import runs

KEY = "sk-chat-0123456789"


def test_only_chat_models_need_no_engine_no_download_and_no_server_at_first(chat_server, tmp_path):
    chat_server.answers[HOUSE["text"]] = HAUS
    chat_server.stop()
    env = clean_environment(
        TOLKA_DATA_DIR=str(tmp_path / "data"),
        TOLKA_CHAT_API_KEY=KEY,
        HF_HUB_CACHE=str(tmp_path / "hub"),
    )
    with (
        serving(tmp_path, "--model", chat_server.entry(), env=env) as service,
        httpx.Client(base_url=service.url, timeout=120) as http,
    ):
        assert translate(http).json()["code"] == "chat_unavailable"
        job = submit(http, context="An advert for a bungalow.")
        chat_server.start()
        assert result(http, job).text.strip() == HAUS
        assert chat_server.headers["Authorization"] == f"Bearer {KEY}"

        [gateway] = replicas(service.url)
        counted = [one.labels for one in samples(http) if one.name == "tolka_replicas"]
        assert counted == [{"deployment": "gateway"}]  # a count of 0 would raise an alert
        assert "Chat model scripted" in run_tolka("status", "--url", service.url).stdout
        assert "only chat models" in run_tolka("scale", "decoder=2", "--port", service.port).stderr
        assert not list(tmp_path.glob("hub/models*"))
        for pid in service.process.pid, gateway["pid"]:
            assert "libtorch" not in Path(f"/proc/{pid}/maps").read_text()

        wait_for(lambda: "cannot be reached" in service.output(), "the warning")
        [folder] = (run.folder for run in runs.running() if run.port == service.port)
        logs = [file for file in folder.rglob("*") if file.suffix in (".log", ".out", ".err")]
        assert any("controller" in file.name for file in logs)
        for file in [*logs, tmp_path / "terminal.txt"]:
            content = file.read_bytes()
            assert KEY.encode() not in content and b"bungalow" not in content, file


@pytest.mark.slow
def test_a_chat_model_escalates_to_a_checkpoint_on_the_engines(chat_server, tmp_path):
    toy = str(write_toy_checkpoint(tmp_path / "toy", ("en", "de"), train=True))
    [(source, answer)] = toy_sentences(1)
    chat_server.default = ""
    flags = "--model", chat_server.entry(), "--escalate-to", toy, "--decoders", 1
    with serving(tmp_path, *flags) as service, httpx.Client(base_url=service.url) as http:
        http.timeout = 120
        reply = translate(http, text=source, source_lang="en").json()
    [translation] = reply["translations"]
    assert (translation["text"], translation["models"]) == (answer, [toy])
    assert reply["usage"]["escalated"] == 1
