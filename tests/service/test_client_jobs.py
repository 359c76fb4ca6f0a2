"""`Client` sends a large file as a job, and so does `tolka translate --url`."""

import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from tests.fixtures.app import serving
from tests.fixtures.backends import Gate
from tests.fixtures.waiting import wait_until
from tests.service.gateway.calls import samples
from tolka.client import Client
from tolka.errors import TolkaError

HOUSE, HAUS = "The house is small.", "Das Haus ist klein."
CODE = f"```\n{'x = 1 ' * 6000}\n```\n"  # it makes the file large, and needs no translation
LARGE = f"{HOUSE}\n\nDotted strokes snap.\n\n{CODE}".encode()


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr("tolka.client.jobs._LONGEST_PAUSE_SECONDS", 0.1)


def jobs_of(url):
    """The status of each, from the metrics, since a service without keys lists no jobs."""
    with httpx.Client(base_url=url, verify=False) as http:  # certificates are slow to load
        counts = [each for each in samples(http) if each.name == "tolka_jobs"]
    return [each.labels["status"] for each in counts for _ in range(int(each.value))]


@pytest.mark.parametrize("sentences", [False, True])
def test_a_job_gives_what_a_request_gives(start_app, sentences):
    url, counts = start_app(), []

    def on_progress(done, total):
        counts.append((done, total, len(jobs_of(url))))

    with Client(url) as client:
        options = {"sentences": sentences, "glossary": {"house": "Gebäude"}}
        job = client.translate_file(LARGE, "a.md", "de", on_progress=on_progress, **options)
        assert counts[-1] == (2, 2, 1)
        assert jobs_of(url) == []
        options |= {"on_progress": on_progress, "cache": False}
        request = client.translate_file(LARGE, "a.md", "de", **options)
        assert counts[-1] == (2, 2, 0)
    assert (job, job.confidence) == (request, request.confidence)
    assert "Gebäude" in job.content.decode() and job.warnings


def test_a_failed_job_raises_its_error_and_is_deleted(start_app):
    url = start_app()
    with Client(url) as client, pytest.raises(TolkaError, match="JSON") as raised:
        client.translate_file(LARGE, "a.json", "de")
    assert (raised.value.status, jobs_of(url)) == (400, [])


def test_a_job_outlives_a_restart(running_app, tmp_path):
    gate = Gate()
    with ThreadPoolExecutor() as pool:
        with running_app(wrap=gate.wrap, data_dir=tmp_path) as url:
            gate.open = False
            client = Client(url, timeout=60)
            file = pool.submit(client.translate_file, LARGE, "a.md", "de")
            wait_until(lambda: gate.waiting)
        with pytest.raises(TimeoutError):
            file.result(timeout=0.5)  # long enough for it to find the service down
        with client, running_app(data_dir=tmp_path, port=httpx.URL(url).port):
            assert file.result().content.startswith(HAUS.encode())
            assert jobs_of(url) == []


@pytest.mark.parametrize("limit", ["max_jobs_per_key", "max_jobs"])
def test_without_room_for_a_job_the_file_is_sent_directly(start_app, limit):
    with Client(start_app(**{limit: 0})) as client:
        assert client.translate_file(LARGE, "a.md", "de").content.startswith(HAUS.encode())


def test_a_job_that_gets_no_capacity_becomes_a_request_and_a_job_again_if_that_is_late(
    start_app, monkeypatch
):
    monkeypatch.setattr("tolka.client._STALL_SECONDS", 0.2)

    class Busy(Gate):
        async def generate(self, request, **options):
            backend = super() if request.background else self.backend
            return await backend.generate(request, **options)

    def start(gate, **settings):
        url = start_app(wrap=gate.wrap, **settings)
        gate.open, gate.requests = False, []
        return url

    with Client(url := start(Busy())) as client:
        assert client.translate_file(LARGE, "a.md", "de").content.startswith(HAUS.encode())
    assert jobs_of(url) == []

    url = start(gate := Gate(), request_timeout=1)
    with ThreadPoolExecutor() as pool, Client(url) as client:
        file = pool.submit(client.translate_file, LARGE, "a.md", "de")
        wait_until(lambda: not all(request.background for request in gate.requests))
        wait_until(lambda: gate.requests[-1].background)
        gate.open = True
        assert file.result().content.startswith(HAUS.encode())


@pytest.mark.parametrize("status", [404, 403])  # an older release, and a proxy's list of paths
def test_a_service_without_jobs(status):
    result = Response(
        'event: result\ndata: {"content": "SGk="}\n\n', media_type="text/event-stream"
    )
    routes = [Route("/translate/file", result), Route("/jobs", Response(status_code=status))]
    with serving(Starlette(routes=routes)) as url, Client(url) as client:
        assert client.translate_file(LARGE, "a.md", "de").content == b"Hi"


@pytest.mark.parametrize(("languages", "output"), [("de", "out.md"), ("de,fr", "{lang}.md")])
def test_ctrl_c_deletes_the_commands_jobs(start_app, tmp_path, languages, output):
    gate = Gate()
    url = start_app(wrap=gate.wrap)
    with Client(url) as client:
        client.translate("Hello", "fr", source_lang="en")  # so no calibration waits at the gate
    gate.open = False
    (tmp_path / "a.md").write_bytes(LARGE)
    command = [sys.executable, "-m", "tolka", "translate", "a.md", "--url", url]
    with subprocess.Popen([*command, "--to", languages, "-o", output], cwd=tmp_path) as process:
        try:
            wait_until(lambda: gate.waiting == 2 * len(languages.split(",")))
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            process.kill()
    assert jobs_of(url) == []
