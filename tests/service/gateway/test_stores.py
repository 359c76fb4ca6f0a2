"""Who sees what is stored, and what happens when the store is small, unsafe or failing."""

import os
import socket
import socketserver
import subprocess
import threading
import time
from contextlib import suppress
from datetime import datetime, timedelta

import pytest

from tests.fixtures.redis_server import RedisServer
from tests.fixtures.waiting import wait_until
from tests.service.gateway.calls import HAUS, metric, refusal, translate
from tests.service.jobs.calls import NOTE, await_end, bearer, describe, post, result, submit

PAIR = {"source_lang": "en", "target_lang": "de"}
LISTS = ["/jobs", "/memories", "/v3/translation_memories", "/v2/glossaries", "/v3/glossaries"]


def post_memory(http, key="any", **fields):
    table = {"file": ("m.tsv", "en\tde\nGood night.\tSchlaf schön.\n")}
    return http.post("/memories", data=PAIR | fields, files=table, headers=bearer(key))


def post_glossary(http, key="any"):
    terms = {"name": "g", "entries": "house\tPalast", "entries_format": "tsv", **PAIR}
    return http.post("/v2/glossaries", json=terms, headers=bearer(key))


def post_libre_file(http):
    fields = {"source": "en", "target": "de"}
    return http.post("/translate_file", data=fields, files={"file": ("a.txt", NOTE)})


def store_each_kind(http, key="any"):
    """An id for each of `LISTS`."""
    memory = post_memory(http, key).json()["memory_id"]
    glossary = post_glossary(http, key).json()["glossary_id"]
    return [submit(http, key=key), memory, memory, glossary, glossary]


def on(server):
    return {"redis_url": server.url, "redis_timeout": 60}


@pytest.fixture
def start_redis(tmp_path_factory):
    servers = []

    def start(*arguments):
        servers.append(RedisServer(tmp_path_factory.mktemp("redis"), *arguments))
        return servers[-1]

    yield start
    for server in servers:
        server.kill()


@pytest.mark.parametrize(("host", "listed"), [("127.0.0.1", LISTS[1:]), ("0.0.0.0", [])])
def test_without_keys_an_id_is_the_secret(gateway, host, listed):
    http = gateway(host=host)  # it listens on loopback either way
    for path, id in zip(LISTS, store_each_kind(http), strict=True):
        reply = http.get(path)
        assert (reply.status_code, id in reply.text) == (
            (200, True) if path in listed else (403, False)
        )
        assert http.get(f"{path}/{id}").status_code == 200
    assert refusal(http.get("/jobs")) == (403, "listing_needs_key")


@pytest.mark.parametrize("header", ["Forwarded", "X-Forwarded-For", "X-Real-IP", "Via"])
def test_without_keys_nothing_is_listed_through_a_proxy(gateway, header):
    http, headers = gateway(), {header: "192.0.2.7"}
    for path, id in zip(LISTS, store_each_kind(http), strict=True):
        reply = http.get(path, headers=headers)
        assert (reply.status_code, id in reply.text) == (403, False)
        assert http.get(f"{path}/{id}", headers=headers).status_code == 200


def test_a_key_can_be_handed_what_was_stored_without_keys(store, gateway):
    before = store_each_kind(gateway(**store))
    since = store_each_kind(gateway(api_keys=["anna", "ben"], **store), "anna")
    http = gateway(api_keys=["anna", "ben"], replaced_keys=[":anna"], **store)
    for path, old, new in zip(LISTS, before, since, strict=True):
        listed = http.get(path, headers=bearer("anna")).text
        assert old in listed and new in listed
        assert http.get(f"{path}/{old}", headers=bearer("ben")).status_code == 404
    assert result(http, before[0], "anna").text == f"{HAUS}\r\n"
    entries = {"entries": [{"source": "Open", "target": "Auf"}]}
    http.post(f"/memories/{before[1]}/entries", json=entries, headers=bearer("anna"))
    reply = translate(http, "anna", text="Open", source_lang="en", memory_id=before[1])
    assert reply.json()["translations"][0]["text"] == "Auf"


def test_nothing_of_a_deleted_file_stays_in_the_cache(store, gateway, gate, request):
    http = gateway(**store)
    result(http, id := submit(http, "The merger is secret."))
    http.delete(f"/jobs/{id}").raise_for_status()
    if "redis_url" in store:
        keys = request.getfixturevalue("redis_server").client.keys()
        assert [key for key in keys if not key.startswith(b"tolka:count:")] == []
    gate.requests.clear()
    translate(http, text="The merger is secret.", source_lang="en").raise_for_status()
    assert gate.requests


def test_a_temporary_memory_is_unlisted_and_expires_once_it_is_unused(store, gateway, monkeypatch):
    monkeypatch.setattr("tolka.store.memories.TEMPORARY_SECONDS", 3)
    monkeypatch.setattr("tolka.store.memories._RENEWAL_SECONDS", 0)
    monkeypatch.setattr("tolka.store.memories.MAX_MEMORIES", 1)
    monkeypatch.setattr("tolka.jobs.worker._SWEEP_SECONDS", 0)
    http = gateway(**store)
    id = post_memory(http, temporary="true").json()["memory_id"]
    kept = post_memory(http).json()["memory_id"]  # it has a limit of its own
    assert [each["memory_id"] for each in http.get("/memories").json()["memories"]] == [kept]
    for _ in range(8):
        assert "Schlaf" in translate(http, text="Good night.", source_lang="en", memory_id=id).text
        time.sleep(0.5)
    wait_until(lambda: http.get(f"/memories/{id}").status_code == 404)
    if "data_dir" in store:
        file = store["data_dir"] / "memories.sqlite3"
        wait_until(lambda: id.encode() not in file.read_bytes())


def test_a_file_of_libretranslates_clients_is_kept_for_half_an_hour(gateway):
    http = gateway()
    link = post_libre_file(http).json()["translatedFileUrl"]
    job = describe(http, link.rpartition("/")[2].partition("_")[0])
    created, expires = (datetime.fromisoformat(job[name]) for name in ("created", "expires"))
    assert timedelta(minutes=30) < expires - created < timedelta(minutes=35)


def test_a_redis_without_an_append_only_file_is_read_but_given_nothing(gateway, redis_server):
    http = gateway(**on(redis_server))
    job, memory, *_ = store_each_kind(http)
    redis_server.client.config_set("appendonly", "no")
    entries = {"entries": [{"source": "Open", "target": "Auf"}]}
    corrected = http.post(f"/memories/{memory}/entries", json=entries)
    for reply in post(http), post_memory(http), post_glossary(http), corrected:
        assert reply.status_code == 400
        assert "appendonly yes" in reply.text and "TOLKA_REDIS_IS_DURABLE" in reply.text
    assert result(http, job).text == f"{HAUS}\r\n"
    assert "Schlaf" in translate(http, text="Good night.", source_lang="en", memory_id=memory).text
    assert post_memory(http, temporary="true").is_success
    assert HAUS in http.get(post_libre_file(http).json()["translatedFileUrl"]).text
    assert http.delete(f"/memories/{memory}").status_code == 204
    assert store_each_kind(gateway(redis_is_durable=True, **on(redis_server)))


@pytest.fixture(params=["sqlite", "redis"])
def small_store(request, tmp_path):
    """Settings for a store of about 6 MB, and a function that takes all its free room."""
    if request.param == "redis":
        client = (server := request.getfixturevalue("redis_server")).client
        limit = client.info("memory")["used_memory"] + (6 << 20)
        client.config_set("maxmemory", limit, "maxmemory-policy", "volatile-lru")

        def fill():
            with suppress(Exception):
                while True:
                    client.set(os.urandom(8), bytes(10_000))

        yield on(server), fill
        return
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=6m", "tmpfs", tmp_path]).returncode:
        pytest.skip("a small disk takes the right to mount")

    def fill():
        with suppress(OSError), (tmp_path / "other").open("ab", buffering=0) as file:
            while True:
                file.write(bytes(4096))

    yield {"data_dir": tmp_path}, fill
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_a_full_store_finishes_what_it_accepted_and_deletes(small_store, gateway, gate):
    settings, fill = small_store
    http = gateway(job_lease=2, **settings)
    gate.open, ids = False, []
    page = f"<p>The house is small.</p><!--{'x' * 300_000}-->"
    while (reply := post(http, page, "page.html")).status_code == 202:
        ids.append(reply.json()["job_id"])
    assert refusal(reply) == (503, "jobs_unavailable") and len(ids) > 1
    fill()
    gate.open = True
    for id in ids:
        assert result(http, id).text == page.replace("The house is small.", HAUS)
    fill()
    assert {http.delete(f"/jobs/{id}").status_code for id in ids} == {204}
    if "data_dir" in settings:
        assert (settings["data_dir"] / "jobs.sqlite3").stat().st_size < 100_000
    assert result(http, submit(http)).text == f"{HAUS}\r\n"


def test_a_job_whose_result_was_evicted_says_so(gateway, redis_server):
    http = gateway(**on(redis_server))
    ids = [submit(http) for _ in range(2)]
    for id in ids:
        await_end(http, id)
        redis_server.client.delete(*redis_server.client.keys(f"*{id}:result"))
    assert refusal(http.get(f"/jobs/{ids[0]}/result")) == (409, "job_failed")
    assert [describe(http, id)["error"]["code"] for id in ids] == ["job_lost"] * 2
    assert metric(http, "tolka_jobs", status="failed") == 2


def test_a_job_whose_file_was_evicted_fails(gateway, redis_server, gate):
    http = gateway(job_slots=1, **on(redis_server))
    gate.open = False
    _, id = submit(http), submit(http)
    redis_server.client.delete(*redis_server.client.keys(f"*{id}:source"))
    gate.open = True
    assert await_end(http, id)["error"]["code"] == "job_lost"


def test_after_a_failover_the_new_primary_is_used(gateway, start_redis):
    old, new = start_redis(), start_redis()
    primary = old

    class Forward(socketserver.BaseRequestHandler):
        """As a managed Redis's name: a new connection leads to the present primary."""

        def handle(self):
            with socket.create_connection(("127.0.0.1", primary.port)) as redis:
                threading.Thread(target=copy, args=(redis, self.request), daemon=True).start()
                copy(self.request, redis)

    def copy(source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                target.sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Forward) as name:
        name.daemon_threads = True
        threading.Thread(target=name.serve_forever, daemon=True).start()
        http = gateway(redis_url=f"redis://127.0.0.1:{name.server_address[1]}", redis_timeout=60)
        assert post_memory(http).is_success
        old.client.replicaof("127.0.0.1", new.port)
        assert "read-only replica" in post_memory(http).text
        primary = new
        assert post_memory(http).is_success
        name.shutdown()


def test_a_redis_cluster_is_named_as_the_cause(gateway, start_redis):
    http = gateway(**on(start_redis("--cluster-enabled", "yes")))
    for reply in post(http), post_memory(http), http.get("/memories"):
        assert (reply.status_code, "Redis Cluster" in reply.text) == (503, True)
    assert HAUS in translate(http).text


def test_a_cache_that_cannot_be_evicted_is_named_as_the_cause(gateway, redis_server):
    http = gateway(**on(redis_server))
    redis_server.client.config_set("maxmemory", 1, "maxmemory-policy", "noeviction")
    reply = post_memory(http)
    assert (reply.status_code, "noeviction" in reply.text) == (503, True)


def test_an_acl_without_info_is_named_as_the_cause(gateway, redis_server):
    redis_server.client.execute_command("ACL", "SETUSER", "default", "-info")
    reply = post_memory(gateway(**on(redis_server)))
    assert (reply.status_code, "+info" in reply.text) == (400, True)
    assert store_each_kind(gateway(redis_is_durable=True, **on(redis_server)))
