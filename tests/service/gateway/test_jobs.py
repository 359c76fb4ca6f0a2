"""Jobs through the API, on the real model and both stores."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import datetime, timedelta

import orjson
import pytest

from tests.fixtures.waiting import wait_until
from tests.service.gateway.calls import HAUS, admitted, metric, refusal, translate
from tests.service.gateway.conftest import connect
from tests.service.gateway.killing import write_until_killed
from tests.service.jobs.calls import await_end, await_job, bearer, describe, post, result, submit
from tolka.jobs import worker
from tolka.store.jobs.store import JobStore

# A word of 70 letters gets a warning, whatever the model answers on this processor.
LONG = "long" * 17 + "er"
PAGE = f"# The house\n\nThe house is **small**. See <https://example.com>.\n\nIt is {LONG}.\n"


def usage(http, key="any"):
    return http.get("/v2/usage", headers=bearer(key)).json()["character_count"]


def listed(http, key="any"):
    return [job["job_id"] for job in http.get("/jobs", headers=bearer(key)).json()["jobs"]]


def stored_bytes(request, store):
    if "data_dir" in store:
        return b"".join(path.read_bytes() for path in store["data_dir"].iterdir())
    redis = request.getfixturevalue("redis_server").client
    redis.config_set("rdbcompression", "no")
    return b"".join(key + (redis.dump(key) or b"") for key in redis.keys("tolka:records:*"))


def count(http):
    return metric(http, "tolka_jobs")


def test_a_job_gives_the_reply_of_translate_file(store, gateway):
    http = gateway(api_keys=["any"], **store)
    http.headers.update(bearer("any"))
    for fields in ({}, {"sentences": "true", "beam_size": "2", "glossary": '{"house": "Hütte"}'}):
        before = usage(http)
        direct = post(http, PAGE, "Seite ü.md", route="/translate/file", **fields)
        billed = usage(http) - before
        accepted = post(http, PAGE, "Seite ü.md", **fields)
        id = accepted.json()["job_id"]
        assert (accepted.status_code, accepted.json()["status"]) == (202, "queued")
        assert accepted.headers["location"] == f"/jobs/{id}"
        reply = result(http, id)
        assert reply.content == direct.content == result(http, id).content
        assert reply.headers["cache-control"] == "no-store"
        varying = {"date", "x-request-id"}
        assert {h for h, _ in set(reply.headers.items()) ^ set(direct.headers.items())} <= varying
        wait_until(lambda before=before, billed=billed: usage(http) == before + 2 * billed)

    job = describe(http, id)
    created, expires = (datetime.fromisoformat(job.pop(name)) for name in ("created", "expires"))
    assert timedelta(hours=24) < expires - created < timedelta(hours=25)
    assert direct.json()["warnings"]
    assert job == {
        "job_id": id,
        "status": "done",
        "filename": "Seite ü.md",
        "source_lang": "en",
        "target_lang": "de",
        "done": 4,
        "total": 4,
        "characters": billed,
        "confidence": direct.json()["confidence"],
        "models": direct.json()["models"],
        "warnings": direct.json()["warnings"],
        "error": None,
    }
    assert http.get("/jobs").json()["jobs"][1] == describe(http, id)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"name": "scan.tiff"}, (400, "unsupported_format")),
        ({"name": "cut.docx", "content": b"PK\x03\x04"}, (400, "bad_document")),
        ({"target_lang": "xx"}, (400, "unsupported_language")),
        ({"alternatives": "1"}, (400, "invalid_request")),
        ({"stream": "true"}, (400, "invalid_request")),
        ({"raw": "true", "glossary": '{"a": "b"}'}, (400, "invalid_request")),
        ({"glossary": '{"a": " "}'}, (400, "invalid_request")),
        ({"colour": "red"}, (400, "unknown_field")),
        ({"glossary_id": "none"}, (404, "unknown_glossary")),
        ({"memory_id": "none"}, (404, "unknown_memory")),
        ({"content": b"a\n" * 100_001}, (413, "too_many_elements")),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_is_refused_at_once(http, given, expected):
    before = count(http)
    assert refusal(post(http, **given)) == expected
    assert count(http) == before


def test_a_file_that_cannot_be_read_fails_with_the_reason(store, gateway):
    http = gateway(**store)
    direct = post(http, '{"a": ', "en.json", route="/translate/file").json()
    job = await_end(http, submit(http, '{"a": ', "en.json"))
    assert job["status"] == "failed"
    assert job["error"] == {"code": direct["code"], "message": direct["error"]}
    assert refusal(http.get(f"/jobs/{job['job_id']}/result")) == (409, "job_failed")
    assert (usage(http), metric(http, "tolka_jobs", status="failed")) == (0, 1)


def test_only_its_key_and_that_keys_successor_see_a_job(store, gateway):
    http = gateway(api_keys=["anna", "ben"], **store)
    id = submit(http, key="anna")
    assert refusal(post(http, key="wrong")) == (401, "invalid_key")
    assert listed(http, "ben") == []
    for method, path in [("GET", ""), ("GET", "/result"), ("DELETE", "")]:
        response = http.request(method, f"/jobs/{id}{path}", headers=bearer("ben"))
        assert refusal(response) == (404, "unknown_job")
    later = gateway(api_keys=["new"], replaced_keys=["anna:new"], **store)
    assert listed(later, "new") == [id]
    assert result(later, id, "new").text == f"{HAUS}\r\n"


def test_a_job_uses_a_memory_and_keeps_its_glossary_when_that_is_deleted(store, gateway, gate):
    http = gateway(job_slots=1, **store)
    pair = {"source_lang": "en", "target_lang": "de"}
    terms = {"name": "g", "entries": "house\tGebäude", "entries_format": "tsv", **pair}
    glossary = http.post("/v2/glossaries", json=terms).json()["glossary_id"]
    table = {"file": ("m.tsv", "en\tde\nGood night.\tSchlaf schön.\n")}
    memory = http.post("/memories", data=pair, files=table).json()["memory_id"]
    gate.open = False
    submit(http)  # holds the only slot
    id = submit(http, "Good night.\n\nThe house is big.", glossary_id=glossary, memory_id=memory)
    http.delete(f"/v2/glossaries/{glossary}").raise_for_status()
    gate.open = True
    assert result(http, id).text == "Schlaf schön.\n\nDas Gebäude ist groß."


def test_delete_cancels_the_work_and_leaves_no_trace(request, store, gateway, gate):
    http = gateway(job_lease=2, **store)
    done = submit(http, "The house is small.", "secret-name.txt")
    result(http, done)
    gate.open, gate.free_passes = False, 1
    running = submit(http, "Good morning.\n\nThe merger is secret.", glossary='{"a1": "secret"}')
    await_job(http, running, lambda job: job["done"] == 1)
    assert refusal(http.get(f"/jobs/{running}/result")) == (409, "job_not_done")
    traces = [b"The merger is secret.", HAUS.encode(), b"tolka:cache:", done.encode(), b"secret"]
    assert all(trace in stored_bytes(request, store) for trace in traces)

    assert [http.delete(f"/jobs/{id}").status_code for id in (done, running)] == [204, 204]
    assert not any(trace in stored_bytes(request, store) for trace in traces)
    wait_until(lambda: gate.waiting == 0)
    assert count(http) == 0
    assert refusal(http.delete(f"/jobs/{running}")) == (404, "unknown_job")


def test_the_upload_is_deleted_when_its_job_ends_and_the_result_when_it_expires(
    request, store, gateway, monkeypatch
):
    monkeypatch.setattr(worker, "_SWEEP_SECONDS", 0)
    http = gateway(job_ttl=2, job_lease=2, **store)
    id = submit(http)
    result(http, id)
    assert b"The house" not in stored_bytes(request, store)
    wait_until(lambda: HAUS.encode() not in stored_bytes(request, store))
    assert refusal(http.get(f"/jobs/{id}")) == (404, "unknown_job")


def test_a_job_that_is_deleted_during_a_listing_spoils_no_other(gateway, monkeypatch):
    http = gateway(api_keys=["any"])
    ids = [submit(http) for _ in range(2)]
    for id in ids:
        await_end(http, id)
    read_heads = JobStore.heads

    async def heads(self, owner=None):
        found = await read_heads(self, owner)
        await self.delete(found[0])
        return found

    monkeypatch.setattr(JobStore, "heads", heads)
    assert listed(http) == ids[1:]


def test_limits_on_count_and_size(store, gateway, gate):
    sizes = {"max_stored_job_bytes_per_key": 22_000, "max_stored_job_bytes": 27_000}
    counts = {"max_jobs_per_key": 2, "max_jobs": 3}
    http = gateway(api_keys=["a", "b"], max_file_bytes=10_000, **sizes, **counts, **store)
    gate.open = False
    assert refusal(post(http, b"x" * 10_001, key="a")) == (413, "file_too_large")
    assert refusal(post(http, b"x" * 5300, key="a")) == (413, "too_many_jobs")
    large = submit(http, b"The end. " * 450, key="a")
    assert refusal(post(http, b"x" * 4000, key="b")) == (503, "jobs_full")
    with ThreadPoolExecutor(4) as pool:
        statuses = pool.map(lambda _: post(http, key="b").status_code, range(4))
    assert sorted(statuses) == [202, 202, 413, 413]
    assert refusal(full := post(http, key="a")) == (503, "jobs_full")
    assert full.headers["retry-after"] == "60"
    http.delete(f"/jobs/{large}", headers=bearer("a"))
    submit(http, key="a")


def test_a_job_has_no_deadline_or_place_in_the_queue(store, gateway, gate):
    http = gateway(max_queued_characters=1, request_timeout=1, job_lease=2, **store)
    gate.open = False
    page = f"<p>The house is small.</p><!--{'x' * 900_000}-->"
    id = submit(http, page, "page.html")
    wait_until(lambda: gate.waiting)
    assert gate.requests[-1].background
    assert admitted(http) == 0
    assert refusal(translate(http, text="Hello.")) == (504, "deadline_exceeded")  # and no 503
    gate.open = True
    assert result(http, id).text == page.replace("The house is small.", HAUS)


def test_only_an_accepted_upload_counts_towards_the_rate_limit(gateway):
    http = gateway(requests_per_minute=2, max_jobs_per_key=1)
    result(http, id := submit(http))
    assert refusal(post(http)) == (413, "too_many_jobs")
    http.delete(f"/jobs/{id}")
    http.delete(f"/jobs/{submit(http)}")
    assert refusal(post(http)) == (429, "rate_limited")
    assert count(http) == 0


def test_an_upload_that_cannot_be_stored_costs_no_quota(gateway, tmp_path):
    (tmp_path / "file").touch()
    http = gateway(data_dir=tmp_path / "file" / "data", requests_per_minute=1)
    assert refusal(post(http)) == (503, "jobs_unavailable")
    assert post(http, route="/translate/file").status_code == 200


def test_every_gateway_gives_the_same_gauges(store, gateway, gate):
    first, second = (gateway(job_slots=1, job_lease=2, **store) for _ in range(2))
    result(first, submit(first))
    gate.open = False
    for http in (first, second, first):
        submit(http, "Good morning.")
    wait_until(lambda: metric(first, "tolka_jobs", status="running") == 2)
    for http in (first, second):
        counts = [metric(http, "tolka_jobs", status=s) for s in ("queued", "running", "done")]
        assert counts == [1, 2, 1]
        ages = [metric(http, "tolka_oldest_job_seconds", status=s) for s in ("queued", "running")]
        assert 0 < ages[0] < ages[1]


def test_a_service_without_jobs_makes_no_file(gateway, tmp_path):
    http = gateway(data_dir=tmp_path / "data", job_lease=0.1)
    assert count(http) == 0
    assert refusal(http.delete("/jobs/none")) == (404, "unknown_job")
    assert not (tmp_path / "data").exists()


def test_a_job_of_a_later_release_is_left_alone(gateway, tmp_path):
    http = gateway(data_dir=tmp_path, api_keys=["any"])
    result(http, old := submit(http))
    with closing(sqlite3.connect(tmp_path / "jobs.sqlite3")) as db, db:
        head = orjson.dumps({"version": 4})
        db.execute("INSERT INTO records SELECT 'new', owner, ?, 1, NULL FROM records", [head])
    assert refusal(http.get("/jobs/new", headers=bearer("any"))) == (503, "job_too_new")
    result(http, later := submit(http))
    assert listed(http) == [old, later]


def test_every_accepted_job_survives_a_kill(request, store, start_app):
    ids = write_until_killed(request, store, lambda http, _: submit(http))
    with connect(start_app(**store)) as http:
        assert {result(http, id).text for id in ids} == {f"{HAUS}\r\n"}
