"""Tolka in front of llama.cpp's real server.

    LLAMA_SERVER=/path/to/llama-server LLAMA_GGUF=model.gguf pytest -m slow -k llama_server

Any chat model will do, however poor: nothing here depends on its translations being good.
"""

import io
import json
import os
import re
import subprocess

import docx
import httpx
import pytest

from tests.fixtures.service import clean_environment, free_port, run_tolka, serving, wait_for
from tolka import Client, Translator
from tolka.adapters.chat.reply import defused
from tolka.errors import TolkaError

SERVER, GGUF = os.environ.get("LLAMA_SERVER"), os.environ.get("LLAMA_GGUF")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not (SERVER and GGUF), reason="LLAMA_SERVER and LLAMA_GGUF are not set"),
]

KEY, CONTEXT_TOKENS = "the-key", 1024
HOUSE = "The house is small."
STRINGS = {"sent": "We sent {count} files to %s.", "terms": "Read the <b>terms</b> first."}


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    port = free_port()
    flags = f"--host 127.0.0.1 --port {port} --offline -t 1 -np 1 -c {CONTEXT_TOKENS}"
    with (tmp_path_factory.mktemp("llama") / "log").open("w") as log:
        command = [SERVER, "-m", GGUF, "--api-key", KEY, *flags.split()]
        process = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        wait_for(lambda: httpx.get(f"http://127.0.0.1:{port}/health").is_success, "llama-server")
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def entry(llama):
    return f"real@{llama}/v1=en:de"


@pytest.fixture(scope="module")
def environment(entry, tmp_path_factory):
    data = str(tmp_path_factory.mktemp("data"))
    return clean_environment(TOLKA_MODEL=entry, TOLKA_CHAT_API_KEY=KEY, TOLKA_DATA_DIR=data)


@pytest.fixture(scope="module")
def url(environment, tmp_path_factory):
    with serving(tmp_path_factory.mktemp("service"), env=environment) as service:
        yield service.url


def syntax(strings):
    return {key: sorted(re.findall(r"\{.*?\}|%\w|<.*?>", text)) for key, text in strings.items()}


def test_a_text_and_a_stream(url):
    deltas = []
    with Client(url) as client:
        result = client.translate(f"{HOUSE} It rains.", "de", source_lang="en")
        streamed = client.translate(
            f"{HOUSE} It rains.", "de", source_lang="en", on_delta=lambda _, t: deltas.append(t)
        )
    assert result.models == ("real",)
    assert result.confidence is not None
    assert result.text == streamed.text == "".join(deltas) != ""


def test_a_word_file(url):
    document, content = docx.Document(), io.BytesIO()
    document.add_paragraph("The house is ").add_run("small").bold = True
    document.save(content)
    with Client(url) as client:
        result = client.translate_file(content.getvalue(), "a.docx", "de", source_lang="en")
    [paragraph] = docx.Document(io.BytesIO(result.content)).paragraphs
    assert result.models == ("real",)
    assert any(run.bold for run in paragraph.runs) or result.warnings


def test_a_job(url):
    fields, files = (
        {"source_lang": "en", "target_lang": "de"},
        {"file": ("a.json", json.dumps(STRINGS))},
    )
    job = httpx.post(f"{url}/jobs", data=fields, files=files).raise_for_status().json()
    address = f"{url}/jobs/{job['job_id']}/result"
    wait_for(lambda: httpx.get(address).is_success, "the job")
    assert syntax(httpx.get(address).json()) == syntax(STRINGS)


def test_a_project(environment, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "en.json").write_text(json.dumps(STRINGS))
    command = "translate", "en.json", "--from", "en", "--to", "de", "-o", "{lang}.json", "--update"
    done = run_tolka(*command, env=environment)
    assert done.returncode == 0, done.stderr
    assert syntax(json.loads((tmp_path / "de.json").read_text())) == syntax(STRINGS)


def test_a_context_that_the_server_has_no_room_for_is_left_out(entry):
    with Translator(model=[entry], chat_api_key=KEY) as translator:
        context = " ".join(map(str, range(CONTEXT_TOKENS // 2)))
        told = translator.translate(HOUSE, "de", source_lang="en", context=context)
        assert told.text == translator.translate(HOUSE, "de", source_lang="en").text


def test_a_wrong_key(entry):
    translator = Translator(model=[entry], chat_api_key="another")
    with translator, pytest.raises(TolkaError, match=r"401\. Check TOLKA_CHAT_API_KEY"):
        translator.translate(HOUSE, "de", source_lang="en")


def test_no_text_becomes_the_token_that_ends_a_turn(llama):
    with httpx.Client(base_url=llama, headers={"Authorization": f"Bearer {KEY}"}) as http:
        end = http.get("/props").json()["eos_token"]
        [token], tokens = (
            http.post("/tokenize", json={"content": text}).json()["tokens"]
            for text in (end, defused(end))
        )
    assert token not in tokens
