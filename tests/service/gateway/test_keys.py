"""Keys that are made while the service runs, their quotas, and their usage."""

import csv
import io
import json
import logging
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import deepl
import pytest
from typer.testing import CliRunner

from tests.fixtures.waiting import wait_until
from tests.service.gateway.calls import (
    HOUSE,
    admin,
    admitted,
    bearer,
    events,
    make_key,
    refusal,
    translate,
)
from tests.service.gateway.conftest import connect
from tolka.cli.main import app
from tolka.store.keys import digest

SIZE = len(HOUSE["text"])


@pytest.fixture
def two(gateway, store):
    return gateway(admin_key="admin", **store), gateway(admin_key="admin", **store)


def usage(http, query=""):
    return admin(http, "GET", f"usage{query}").raise_for_status().json()["usage"]


def totals(http):
    found = Counter()
    for row in usage(http):
        for unit in "characters", "requests":
            found[row["key_id"], row["source_lang"], row["target_lang"], unit] += row[unit]
    return found


def send_file(http, key, path, content, name="a.html"):
    fields = {"source_lang": "en", "target_lang": "de"}
    return http.post(path, data=fields, files={"file": (name, content)}, headers=bearer(key))


def ended(http, key, job):
    def status():
        found = http.get(f"/jobs/{job.json()['job_id']}", headers=bearer(key)).json()
        return found["status"] in ("done", "failed") and found

    return wait_until(status)


def test_a_key_is_made_used_up_rotated_and_revoked_on_two_gateways(two):
    one, other = two
    made = make_key(one, characters_per_month=5 * SIZE + 3)
    key, path = made["key"], f"keys/{made['key_id']}"
    assert [translate(two[n % 2], key).status_code for n in range(1, 6)] == [200] * 5
    for http in two:
        assert refusal(refused := translate(http, key)) == (429, "quota_exceeded")
        assert "retry-after" not in refused.headers
    assert translate(other, key, text="Hi.", source_lang="en").status_code == 200
    terms = {"source_lang": "en", "target_lang": "de", "entries": "a\tb", "entries_format": "tsv"}
    glossary = one.post("/v2/glossaries", json={"name": "g", **terms}, headers=bearer(key)).json()

    new = admin(other, "POST", f"{path}/rotate").json()["key"]
    assert refusal(translate(other, key)) == (401, "invalid_key")
    wait_until(lambda: translate(one, key).status_code == 401)
    assert refusal(translate(one, new)) == (429, "quota_exceeded")
    assert one.get(f"/v2/glossaries/{glossary['glossary_id']}", headers=bearer(new)).is_success

    changed = admin(one, "PATCH", path, characters_per_month=None).json()
    assert (changed["name"], changed["characters_this_month"]) == ("Acme", 5 * SIZE + 3)
    assert translate(one, new).status_code == 200
    assert [admin(one, "DELETE", path).status_code for _ in range(2)] == [204, 204]
    assert "revoked" in translate(one, new).json()["error"]
    wait_until(lambda: translate(other, new).status_code == 401)
    assert refusal(admin(other, "POST", f"{path}/rotate")) == (409, "key_revoked")
    assert [each["status"] for each in admin(other, "GET", "keys").json()["keys"]] == ["revoked"]


def test_after_load_and_a_restart_usage_is_what_the_clients_counted(running_app, store):
    settings, counted, rng = {"admin_key": "admin", **store}, Counter(), random.Random(1)
    with (
        running_app(**settings) as a,
        running_app(**settings) as b,
        connect(a) as one,
        connect(b) as other,
        ThreadPoolExecutor(8) as pool,
    ):
        keys = list(pool.map(lambda n: make_key((one, other)[n % 2], f"C{n}"), range(50)))
        calls = [
            (rng.choice([one, other]), rng.choice(keys), rng.choice(["de", "fr"]), "7" * n)
            for n in range(1, 400)
        ]

        def call(http, key, target, text):
            return translate(http, key["key"], text=text, source_lang="en", target_lang=target)

        replies = pool.map(lambda each: call(*each), calls)
        for (_, key, target, _), reply in zip(calls, replies, strict=True):
            counted[key["key_id"], "en", target, "characters"] += reply.json()["usage"][
                "characters"
            ]
            counted[key["key_id"], "en", target, "requests"] += 1
        key = keys[0]
        job = ended(other, key["key"], send_file(one, key["key"], "/jobs", b"<p>Hello.</p>"))
        counted[key["key_id"], "en", "de", "characters"] += job["characters"]
        counted[key["key_id"], "en", "de", "requests"] += 1
    with running_app(**settings) as url, connect(url) as http:
        assert totals(http) == counted
        assert translate(http, keys[49]["key"]).status_code == 200


def test_a_request_with_several_languages_counts_each_and_is_one_request(gateway):
    http = gateway(admin_key="admin")
    key, german = make_key(http), "Das ist ein kleines Haus, und wir wohnen gern darin."
    translate(http, key["key"], text=[HOUSE["text"], german, HOUSE["text"]])
    assert refusal(translate(http, key["key"], target_lang="zu"))[0] == 400
    assert +totals(http) == {
        (key["key_id"], "en", "de", "characters"): 2 * SIZE,
        (key["key_id"], "en", "de", "requests"): 1,
        (key["key_id"], "de", "de", "characters"): len(german),
    }


def test_requests_under_way_hold_their_part_of_the_quota(gateway, gate):
    http = gateway(admin_key="admin")
    key = make_key(http, characters_per_month=SIZE + 1)["key"]
    gate.open, gate.error = False, ValueError("broken")
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(translate, http, key)
        wait_until(lambda: gate.requests)
        assert refusal(translate(http, key)) == (429, "quota_exceeded")
        gate.open = True
        assert first.result().status_code == 500
    gate.error = None
    assert events(translate(http, key, stream=True))[-1][0] == "result"
    assert [(row["characters"], row["requests"]) for row in usage(http)] == [(SIZE, 1)]


def test_a_stream_that_is_left_counts_as_far_as_it_was_sent(gateway, gate):
    http = gateway(admin_key="admin")
    key = make_key(http)["key"]
    gate.open, gate.free_passes = False, 1
    body = HOUSE | {"text": f"{HOUSE['text']}\n\nThe garden behind it is large.", "stream": True}
    with http.stream("POST", "/translate", json=body, headers=bearer(key)) as response:
        next(response.iter_lines())
    [row] = wait_until(lambda: usage(http))
    assert 0 < row["characters"] < len(body["text"])
    http.headers.update(bearer(key))
    wait_until(lambda: admitted(http) == 0)


@pytest.mark.parametrize("path", ["/translate/file", "/jobs"])
def test_a_file_is_held_to_the_quota_by_its_text_and_not_its_bytes(gateway, path):
    http = gateway(admin_key="admin")
    key = make_key(http, characters_per_month=SIZE + 5)["key"]
    page = f"<style>{'p {}' * 100}</style><p>{HOUSE['text']}</p>".encode()
    assert (first := send_file(http, key, path, page)).is_success
    if path == "/jobs":
        assert ended(http, key, first)["characters"] == SIZE
    assert refusal(send_file(http, key, path, page)) == (429, "quota_exceeded")


def test_jobs_that_fit_the_quota_only_one_by_one_do_not_pass_it(gateway, gate):
    http = gateway(admin_key="admin", job_slots=1)
    key = make_key(http, characters_per_month=3 * SIZE)["key"]
    gate.open = False
    jobs = [send_file(http, key, "/jobs", HOUSE["text"].encode(), "a.txt") for _ in range(5)]
    gate.open = True
    endings = [ended(http, key, job) for job in jobs if job.is_success]
    assert len(endings) > 3
    assert sum(each["characters"] for each in endings) == 3 * SIZE
    assert {each["error"]["code"] for each in endings if each["error"]} == {"quota_exceeded"}


def test_the_waiting_jobs_of_a_revoked_key_are_not_translated_or_billed(
    gateway, gate, caplog, monkeypatch
):
    monkeypatch.setattr(logging.getLogger("tolka.jobs"), "propagate", True)
    caplog.set_level("INFO", "tolka.jobs")
    http = gateway(admin_key="admin", job_slots=1)
    made = make_key(http)
    gate.open = False
    send_file(http, made["key"], "/jobs", HOUSE["text"].encode(), "a.txt")
    wait_until(lambda: gate.requests)
    send_file(http, made["key"], "/jobs", b"The garden is large.", "b.txt").raise_for_status()
    admin(http, "DELETE", f"keys/{made['key_id']}")
    gate.open = True
    wait_until(lambda: caplog.messages.count("job_ended") == 2)
    assert [(row["characters"], row["requests"]) for row in usage(http)] == [(SIZE, 1)]


def test_each_dialect_has_its_own_error_for_the_quota(gateway):
    http = gateway(admin_key="admin")
    key = make_key(http, characters_per_month=SIZE)["key"]
    client = deepl.DeepLClient(key, server_url=str(http.base_url))
    client.translate_text(HOUSE["text"], target_lang="DE")
    used = client.get_usage().character
    assert (used.count, used.limit, used.limit_reached) == (SIZE, SIZE, True)
    with pytest.raises(deepl.QuotaExceededException):
        client.translate_text("Hello.", target_lang="DE")
    libre = {"q": "Hello.", "source": "en", "target": "de", "api_key": key}
    assert http.post("/translate", json=libre).status_code == 403
    refused = http.post("/deeplx", json=HOUSE, params={"token": key})
    assert (refused.json()["code"], refused.headers.get("retry-after")) == (429, None)


def test_a_keys_own_rate_limit_replaces_the_services(gateway):
    http = gateway(admin_key="admin", requests_per_minute=1)
    for limits, allowed in ({}, 1), ({"requests_per_minute": 3}, 3):
        key = make_key(http, **limits)["key"]
        assert [translate(http, key).status_code for _ in range(4)].count(200) == allowed
    key = make_key(http, characters_per_minute=5)["key"]
    assert refusal(translate(http, key)) == (413, "too_many_characters")


def test_a_key_expires_and_can_be_renewed(gateway):
    http = gateway(admin_key="admin")
    made = make_key(http, expires="2020-01-01")
    assert (made["status"], made["expires"]) == ("expired", "2020-01-01T00:00:00+00:00")
    assert "expired" in translate(http, made["key"]).json()["error"]
    tomorrow = (datetime.now(UTC) + timedelta(1)).isoformat()
    admin(http, "PATCH", f"keys/{made['key_id']}", expires=tomorrow)
    assert translate(http, made["key"]).status_code == 200


def test_a_key_of_the_settings_is_managed_like_any_other(gateway, store):
    http = gateway(admin_key="admin", api_keys="first,second", **store)
    first, second = admin(http, "GET", "keys").json()["keys"]
    for each in first, second:
        admin(http, "PATCH", f"keys/{each['key_id']}", characters_per_month=SIZE)
    assert [translate(http, "first").status_code for _ in range(2)] == [200, 429]
    new = admin(http, "POST", f"keys/{first['key_id']}/rotate").json()["key"]

    later = gateway(admin_key="admin", api_keys="first", **store)
    assert [translate(later, key).status_code for key in ("first", "second", new)] == [
        401,
        401,
        429,
    ]


def test_stored_keys_do_not_open_a_service_that_has_no_admin_key(gateway, store):
    key = make_key(gateway(admin_key="admin", **store))["key"]
    http = gateway(api_keys="own", **store)
    assert refusal(translate(http, key)) == (401, "invalid_key")
    assert admin(http, "GET", "keys").status_code == 404


@pytest.mark.parametrize(
    "fields",
    [
        {"name": " "},
        {"name": "a\nb"},
        {"name": None},
        {"characters_per_month": 0},
        {"characters_per_month": True},
        {"requests_per_minute": 1.5},
        {"expires": "soon"},
        {"expires": 30},
        {"expires": "03/04/2030"},
        {"quota": 5},
    ],
)
def test_a_bad_field_is_named(gateway, fields):
    response = admin(gateway(admin_key="admin"), "POST", "keys", **{"name": "a"} | fields)
    assert response.status_code == 400
    assert f"`{next(iter(fields))}`" in response.json()["error"]


def test_only_a_hash_is_stored_and_only_an_id_is_logged(gateway, log, tmp_path):
    http = gateway(admin_key="admin", data_dir=tmp_path)
    made = make_key(http)
    translate(http, made["key"])
    wait_until(lambda: '"/translate"' in log.getvalue())
    assert json.loads(log.getvalue().splitlines()[-1])["key"] == made["key_id"]
    stored = (tmp_path / "keys.sqlite3").read_bytes().decode("latin-1")
    assert digest(made["key"]) in stored
    listed = admin(http, "GET", "keys").text
    assert made["key"] not in stored + log.getvalue() + listed
    assert digest(made["key"]) not in listed


def test_while_redis_is_down_known_keys_work_and_usage_waits(gateway, redis_server):
    settings = {"admin_key": "admin", "api_keys": "own", "redis_url": redis_server.url}
    http = gateway(**settings, redis_timeout=10)
    key = make_key(http, characters_per_month=2 * SIZE)["key"]
    redis_server.kill()
    assert [translate(http, key).status_code for _ in range(3)] == [200, 200, 429]
    assert refusal(translate(http, f"{key}0")) == (401, "invalid_key")
    assert refusal(admin(http, "POST", "keys", name="b")) == (503, "keys_unavailable")
    late = gateway(**settings, redis_timeout=10)
    assert [translate(late, each).status_code for each in ("own", key)] == [200, 503]
    redis_server.start()
    wait_until(lambda: translate(late, key, text="1" * 3 * SIZE).status_code == 429)
    wait_until(lambda: sum(row["characters"] for row in usage(late)) == 3 * SIZE)


def test_the_releases_count_in_redis_is_kept_once_and_outside_any_month(gateway, redis_server):
    redis_server.client.set(f"tolka:count:1:usage:{digest('old')[:32]}", 743)
    settings = {"api_keys": "old", "admin_key": "admin", "redis_url": redis_server.url}
    for _ in range(2):
        http = gateway(**settings, redis_timeout=60)
        assert http.get("/v2/usage", headers=bearer("old")).json()["character_count"] == 743
    assert [(row["date"], row["characters"]) for row in usage(http)] == [("1970-01-01", 743)]
    assert usage(http, "?from=2020-01-01") == []


def test_a_name_that_a_spreadsheet_would_change_is_marked_as_text(gateway):
    http = gateway(admin_key="admin")
    marked, plain = ["=A1", "007", "1e5", "1/2", "(5)", "$5"], ["Acme 2", "3M", "北京"]
    for name in marked + plain:
        translate(http, make_key(http, name)["key"])
    rows = csv.DictReader(io.StringIO(admin(http, "GET", "usage?format=csv").text))
    assert {row["name"] for row in rows} == {*plain, *(f"'{name}" for name in marked)}


def test_the_commands_manage_keys_and_print_usage(gateway):
    http = gateway(admin_key="admin")

    def tolka(*arguments, key="admin", url=http.base_url):
        return CliRunner().invoke(
            app, [*arguments, "--url", str(url)], env={"TOLKA_ADMIN_KEY": key}
        )

    name = '=HYPERLINK("x");1,2'
    key = tolka("keys", "create", name, "--characters-per-month", "5000").stdout.strip()
    translate(http, key)
    [id] = [row["key_id"] for row in usage(http)]
    assert f"{id}  {name}  active  {SIZE}" in tolka("keys", "list").stdout
    assert "5,000" not in tolka("keys", "change", id, "--characters-per-month", "none").stdout
    assert tolka("usage").stdout.splitlines()[-1].split() == ["total", str(SIZE), "1"]
    [row] = csv.DictReader(io.StringIO(tolka("usage", "--csv", "--from", "2020-01-01").stdout))
    assert (row["name"], row["characters"]) == (f"'{name}", str(SIZE))
    assert len(tolka("usage", "--csv", "--to", "2020-01-01").stdout.splitlines()) == 1

    new = tolka("keys", "rotate", id).stdout.strip()
    assert [translate(http, each).status_code for each in (key, new)] == [401, 200]
    assert "Give its id" in str(tolka("keys", "revoke", new).exception)
    assert tolka("keys", "revoke", id).exit_code == 0
    assert translate(http, new).status_code == 401
    assert "needs the admin key" in str(tolka("keys", "list", key=new).exception)
    assert "no admin routes" in str(tolka("usage", url=gateway().base_url).exception)
