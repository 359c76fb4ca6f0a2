"""What commit 1dc07b8 stored opens whole, also after a kill in the middle of its migration."""

import json
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

from tests.service.jobs.calls import bearer, result

RELEASED = Path(__file__).parents[2] / "released" / "1dc07b8"
KEY = "released-key"

# Opens a file, and kills itself before the statement with the given number.
KILLED = """
import asyncio, itertools, os, signal, sqlite3, sys
from pathlib import Path
from tolka.store.sqlite_table import SqliteTable
from tolka.store.glossaries import GLOSSARIES
from tolka.store.jobs.record import JOBS
from tolka.store.memories import MEMORIES

def connect(*arguments, connect=sqlite3.connect, **options):
    db = connect(*arguments, **options)
    db.execute("PRAGMA cache_size = 1")  # so that the file is half written
    db.set_trace_callback(lambda _: next(count) == last and os.kill(os.getpid(), signal.SIGKILL))
    return db

sqlite3.connect = connect
for last in range(0, 1000, 3):
    count = itertools.count()
    if not os.fork():
        for kind in GLOSSARIES, MEMORIES, JOBS:
            asyncio.run(SqliteTable(kind, Path(sys.argv[1]), None).select())
        os._exit(0)
    print(status := os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
    if status == 0:
        break
"""


def fill_folder(folder):
    for file in RELEASED.glob("*.sqlite3"):
        shutil.copy(file, folder)
    return {"data_dir": folder}


def fill_redis(server):
    for key, value in json.loads((RELEASED / "redis.json").read_text()).items():
        if isinstance(value, dict):
            fields = {name: each.encode("latin-1") for name, each in value.items()}
            server.client.hset(key, mapping=fields)
        elif isinstance(value, list):
            server.client.sadd(key, *value)
        else:
            server.client.set(key, value.encode("latin-1"))
    return {"redis_url": server.url, "redis_timeout": 60}


def assert_whole(urls, store):
    expected = json.loads((RELEASED / "replies.json").read_text())[store]
    with httpx.Client(base_url=urls[0], headers=bearer(KEY), timeout=120) as http:
        asked = [(url, path) for path in expected["replies"] for url in urls]
        with ThreadPoolExecutor(len(urls)) as pool:
            replies = list(pool.map(lambda each: http.get("".join(each)).text, asked))
        replies = [each.replace(',"models":[]', "") for each in replies]  # a newer field
        assert replies == [expected["replies"][path] for _, path in asked]
        for id, translation in expected["unfinished"].items():
            assert result(http, id, KEY).text == translation

        memory = http.get("/memories").json()["memories"][0]["memory_id"]
        entry = {"source": "Close", "target": "Zu"}
        assert http.post(f"/memories/{memory}/entries", json={"entries": [entry]}).is_success
        assert all(word in http.get(f"/memories/{memory}/tmx").text for word in ("Zu", "Öffnen"))
        for job in http.get("/jobs").json()["jobs"]:
            http.delete(f"/jobs/{job['job_id']}").raise_for_status()
        assert http.get("/jobs").json() == {"jobs": []}


@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_two_gateways_open_it_at_once(store, start_app, request, tmp_path):
    if store == "sqlite":
        settings = fill_folder(tmp_path)
    else:
        settings = fill_redis(server := request.getfixturevalue("redis_server"))
    assert_whole([start_app(api_keys=[KEY], job_lease=1, **settings) for _ in range(2)], store)
    if store == "redis":
        kinds = {key.split(b":")[1] for key in server.client.scan_iter()}
        assert kinds <= {b"records", b"count", b"cache"}


def test_kills_during_the_migration_of_sqlite_lose_nothing(start_app, tmp_path):
    settings = fill_folder(tmp_path)
    ended = subprocess.check_output([sys.executable, "-c", KILLED, tmp_path], text=True).split()
    assert len(ended) > 20 and set(ended[:-1]) == {str(-signal.SIGKILL)} and ended[-1] == "0"
    assert_whole([start_app(api_keys=[KEY], job_lease=1, **settings)], "sqlite")


@pytest.mark.parametrize("share", [0.1, 0.3, 0.6])
def test_a_redis_that_was_killed_during_the_migration_loses_nothing(
    share, running_app, redis_server
):
    """Its append-only file is cut off at any byte, as by a power cut."""
    settings = fill_redis(redis_server) | {"api_keys": [KEY]}
    [log] = Path(redis_server.client.config_get("dir")["dir"]).rglob("*.incr.aof")
    before = log.stat().st_size
    with running_app(**settings) as url:
        for path in "/jobs", "/memories", "/v3/glossaries":
            httpx.get(url + path, headers=bearer(KEY), timeout=120).raise_for_status()
    redis_server.kill()
    log.write_bytes(log.read_bytes()[: before + int(share * (log.stat().st_size - before))])
    redis_server.start()
    with running_app(job_lease=1, **settings) as url:
        assert_whole([url], "redis")
