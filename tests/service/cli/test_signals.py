"""A command that is told to stop leaves nothing on the server."""

import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
import pytest

from tests.fixtures.backends import Gate
from tests.fixtures.waiting import wait_until
from tests.service.test_client_jobs import HOUSE, LARGE
from tolka.client import Client
from tolka.gateway.routes import jobs as job_routes
from tolka.memory.memory import Memory

# With a key the server lists its jobs. The command logs its requests, which shows the memory's id.
KEY = "a-key-for-these-tests"
COMMAND = "import logging; logging.basicConfig(level='INFO'); import tolka.__main__"


@pytest.fixture
def server(start_app):
    gate = Gate()
    url = start_app(wrap=gate.wrap, api_keys=[KEY])
    gate.open = False
    with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {KEY}"}) as http:
        yield http, gate
    gate.open = True


@contextmanager
def translating(folder, server, content, output, prefix=()):
    http, gate = server
    (folder / "a.md").write_bytes(content)
    (folder / "memory.tsv").write_text("The payment failed.\tDas Geld kam nicht an.\n")
    flags = "--from", "en", "--to", "de", "-o", output, "--memory", "memory.tsv", "--api-key", KEY
    command = [sys.executable, "-c", COMMAND, "translate", "a.md", "--url", str(http.base_url)]
    command = ["env", "--default-signal=HUP", *prefix, *command, *flags]  # if we run under nohup
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_until(lambda: gate.waiting or process.poll() is not None)
            assert gate.waiting, process.stderr.read()
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("number", "content", "output"),
    [
        (signal.SIGTERM, LARGE, "de.md"),
        (signal.SIGTERM, LARGE, "{lang}.md"),
        (signal.SIGHUP, LARGE, "{lang}.md"),
        (signal.SIGHUP, HOUSE.encode(), "de.md"),
        (signal.SIGTERM, HOUSE.encode(), "{lang}.md"),
    ],
    ids=["job", "project", "hangup", "request", "project of requests"],
)
def test_the_memory_and_the_job_are_deleted(tmp_path, server, number, content, output):
    http, gate = server
    with translating(tmp_path, server, content, output) as process:
        # Once it polls, it knows its job's id.
        assert content != LARGE or any(
            "GET" in line and "/jobs/" in line for line in process.stderr
        )
        process.send_signal(number)
        process.send_signal(number)
        log = process.stderr.read()
        assert process.wait(60) == -number, log
    assert http.get("/jobs").json()["jobs"] == []
    [deleted] = (word for word in log.split() if "/memories/" in word)
    assert http.get(deleted).status_code == 404
    wait_until(lambda: not gate.waiting)


@pytest.mark.parametrize("output", ["de.md", "{lang}.md"])
def test_a_job_whose_id_is_still_on_its_way_is_deleted(tmp_path, server, monkeypatch, output):
    http, _ = server
    (tmp_path / "a.md").write_bytes(LARGE)
    reply, accepted = job_routes.json_reply, []

    def signal_before_reply(body, *rest, **named):
        if "job_id" in body and not accepted:
            accepted.append(body["job_id"])
            process.terminate()
            time.sleep(1)  # a slow network
        return reply(body, *rest, **named)

    monkeypatch.setattr(job_routes, "json_reply", signal_before_reply)
    flags = (
        "--from",
        "en",
        "--to",
        "de",
        "-o",
        output,
        "--api-key",
        KEY,
        "--url",
        str(http.base_url),
    )
    command = [sys.executable, "-m", "tolka", "translate", "a.md", *flags]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        assert process.wait(60) == -signal.SIGTERM
    assert accepted
    assert http.get("/jobs").json()["jobs"] == []


def test_under_nohup_a_hangup_changes_nothing(tmp_path, server):
    with translating(tmp_path, server, HOUSE.encode(), "de.md", ["nohup"]) as process:
        process.send_signal(signal.SIGHUP)
        server[1].open = True
        assert process.wait(60) == 0
    assert "Haus" in (tmp_path / "de.md").read_text()


def test_the_commands_memory_is_not_listed_and_a_programs_is(tmp_path, server):
    http, _ = server
    with (
        translating(tmp_path, server, HOUSE.encode(), "de.md"),
        Client(str(http.base_url), KEY) as client,
    ):
        stored = client.store_memory(Memory([("Open", "Öffnen")], "en", "de"), "mine")
        assert [each["memory_id"] for each in http.get("/memories").json()["memories"]] == [stored]
