"""A file can cost a worker, and never the gateway."""

import asyncio
import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from tests.fixtures.waiting import eventually, wait_until
from tests.service.gateway import worker_tasks
from tests.service.gateway.calls import HAUS, refusal, send_raw, translate, upload
from tolka.errors import TolkaError
from tolka.formats import read
from tolka.gateway import worker_pool
from tolka.gateway.file_pool import FilePool
from tolka.gateway.logs import failure_fields

SLOW_MARKDOWN = "|a|b|c|d|\n|-|-|-|-|\n" + "|a|b|c|d|\n" * 15_000


@pytest.fixture
async def pool():
    pool = FilePool(workers=2, seconds=600, memory_mb=256)
    yield pool
    pool.close()


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def workers():
    found = set()
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            found |= {child.pid} if "--multiprocessing-fork" in child.cmdline() else set()
    return found


async def test_a_worker_starts_when_needed_is_used_again_and_ends_when_idle(pool, monkeypatch):
    before = workers()
    first = await pool.run(os.getpid)
    assert workers() - before == {first}
    with pytest.raises(TolkaError, match="JSON"):
        await pool.run(read, b"{", "a.json")
    monkeypatch.setattr(worker_pool, "IDLE_SECONDS", 0)
    assert await pool.run(os.getpid) == first
    await eventually(lambda: has_ended(first))
    assert await pool.run(os.getpid) != first


async def test_further_files_wait_for_a_worker(pool):
    assert len(set(await asyncio.gather(*(pool.run(os.getpid) for _ in range(8))))) == 2


async def test_cancelling_ends_the_worker_and_no_other(pool, tmp_path):
    busy = asyncio.create_task(pool.run(worker_tasks.note_pid_and_sleep, tmp_path / "pid"))
    await eventually((tmp_path / "pid").exists)
    other = await pool.run(os.getpid)
    busy.cancel()
    await eventually(lambda: has_ended(int((tmp_path / "pid").read_text())))
    assert await pool.run(os.getpid) == other


async def test_the_time_limit():
    with pytest.raises(TolkaError, match=r"0\.2 seconds.*TOLKA_FILE_TIMEOUT") as raised:
        await FilePool(workers=1, seconds=0.2, memory_mb=256).run(time.sleep, 600)
    assert (raised.value.status, raised.value.code) == (413, "too_large")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
async def test_the_memory_limit(pool):
    with pytest.raises(TolkaError, match=r"256 MB.*TOLKA_FILE_MEMORY_MB") as raised:
        await pool.run(worker_tasks.fill_memory)
    assert (raised.value.status, raised.value.code) == (413, "too_large")
    assert await pool.run(len, "abc") == 3


async def test_a_file_whose_worker_dies_is_tried_once_more(pool, tmp_path):
    assert await pool.run(worker_tasks.die_unless_tried, tmp_path / "tried") == "done"
    with pytest.raises(TolkaError) as raised:
        await pool.run(worker_tasks.die)
    assert (raised.value.status, raised.value.code) == (500, "worker_died")
    psutil.Process(await pool.run(os.getpid)).kill()  # an idle one
    assert await pool.run(len, "abc") == 3


async def test_a_fault_is_logged_with_the_workers_stack(pool, tmp_path):
    with pytest.raises(FileNotFoundError) as raised:
        await pool.run(worker_tasks.note_pid_and_sleep, tmp_path / "missing" / "pid")
    assert any("note_pid_and_sleep" in frame for frame in failure_fields(raised.value)["stack"])


def test_a_busy_worker_ends_with_its_gateway_and_never_ran_its_main_module(request, tmp_path):
    (tmp_path / "main.py").write_text(f"""
import asyncio, pathlib
from tests.service.gateway.worker_tasks import note_pid_and_sleep
from tolka.gateway.file_pool import FilePool
print("main", flush=True)
asyncio.run(FilePool(1, 600, 256).run(note_pid_and_sleep, pathlib.Path("{tmp_path}/pid")))
""")
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(request.config.rootpath), *sys.path])}
    command = [sys.executable, tmp_path / "main.py"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as gateway:
        try:
            wait_until((tmp_path / "pid").exists)
        finally:
            gateway.kill()
        wait_until(lambda: has_ended(int((tmp_path / "pid").read_text())))
        assert gateway.stdout.read() == b"main\n"


def test_files_and_large_markup_start_a_worker_and_other_requests_do_not(gateway):
    http, before = gateway(), workers()
    assert translate(http, text="<p>The <b>house</b> is small.</p>" * 20, format="html").is_success
    assert translate(http, text="42\n" * 30_000).is_success
    assert workers() <= before
    assert upload(http).text == f"{HAUS}\r\n"
    [worker] = workers() - before
    libraries = " ".join(each.path for each in psutil.Process(worker).memory_maps())
    assert "/torch/" not in libraries and "/ray/" not in libraries


def test_past_a_limit_a_request_is_refused_and_a_job_fails_at_once(gateway):
    http, content = gateway(file_timeout=0.01), SLOW_MARKDOWN.encode()
    assert refusal(upload(http, "a.md", content)) == (413, "too_large")
    assert refusal(translate(http, text=SLOW_MARKDOWN, format="markdown")) == (413, "too_large")
    form = {"source_lang": "en", "target_lang": "de"}
    entries = "".join(f"house {number}\tHaus {number}\n" for number in range(90_000))
    memory = http.post("/memories", data=form, files={"file": ("a.tsv", entries.encode())})
    assert refusal(memory) == (413, "too_large")
    job = http.post("/jobs", data=form, files={"file": ("a.md", content)}).headers["Location"]
    error = wait_until(lambda: http.get(job).json()["error"])
    assert error["code"] == "too_large" and "TOLKA_FILE_TIMEOUT" in error["message"]
    assert translate(http).json()["translations"][0]["text"] == HAUS


def test_a_hang_up_stops_the_parser(gateway):
    http, before = gateway(), workers()
    with send_raw(http, text=SLOW_MARKDOWN, format="markdown"):
        [worker] = wait_until(lambda: workers() - before)
        psutil.Process(worker).suspend()  # so that it cannot finish
    wait_until(lambda: has_ended(worker))
