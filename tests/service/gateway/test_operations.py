"""Readiness, status, logs and metrics."""

import json

import pytest
from typer.testing import CliRunner

from tests.fixtures.waiting import wait_until
from tests.service.gateway.calls import events, metric, refusal, samples, send_raw, translate
from tolka.cli.main import app
from tolka.errors import TolkaError
from tolka.gateway.service import ThisProcess


def lines(log, count):
    wait_until(lambda: log.getvalue().count("\n") >= count)
    return [json.loads(line) for line in log.getvalue().splitlines()]


def test_ready_only_once_a_translation_has_passed(gateway, gate):
    gate.error = TolkaError("No decoder yet.", "unavailable", 503)
    http = gateway(ready=False)
    wait_until(lambda: gate.requests)
    assert http.get("/healthz").status_code == 200
    assert refusal(response := http.get("/readyz")) == (503, "not_ready")
    assert "retry-after" in response.headers
    gate.error = None
    wait_until(lambda: http.get("/readyz").is_success)


def test_metrics_and_status_are_the_whole_service_s(gateway):
    class Cluster(ThisProcess):
        async def metrics(self):
            return b"tolka_replicas 3\n"

        async def status(self):
            return {"nodes": 2}

    http = gateway(service=Cluster())
    assert metric(http, "tolka_replicas") == 3
    idle = {"requests": 0, "queued_characters": 0, "redis": None}
    assert http.get("/status").json() == {"nodes": 2, "gateway": idle}


class OneReplica(ThisProcess):
    async def status(self):
        counts = "queue running cache_hits cache_lookups kv_blocks_used kv_blocks_total"
        replica = {"deployment": "gateway", "replica": "r1", "node": "n1", "responding": True}
        replica |= {"address": "10.1.2.3", "pid": 54321, **dict.fromkeys(counts.split(), 0)}
        return {"nodes": 1, "replicas": [replica]}


@pytest.mark.parametrize(
    ("settings", "variable", "key", "shown"),
    [
        ({"api_keys": "customer"}, "TOLKA_API_KEY", "customer", False),
        ({"api_keys": "customer", "admin_key": "admin"}, "TOLKA_API_KEY", "customer", False),
        ({"api_keys": "customer", "admin_key": "admin"}, "TOLKA_ADMIN_KEY", "admin", True),
        ({"admin_key": "admin"}, "TOLKA_ADMIN_KEY", "admin", True),
        ({}, "TOLKA_API_KEY", "none-needed", True),
    ],
)
def test_with_keys_only_the_admin_sees_addresses_and_pids(gateway, settings, variable, key, shown):
    http = gateway(service=OneReplica(), **settings)
    report = http.get("/status", headers={"Authorization": f"Bearer {key}"}).text
    command = CliRunner().invoke(app, ["status", "--url", str(http.base_url)], env={variable: key})
    for text in (report, command.output):
        assert ("r1" in text, "10.1.2.3" in text, "54321" in text) == (True, shown, shown)


def test_the_admin_key_does_not_translate(gateway):
    http = gateway(api_keys="customer", admin_key="admin")
    assert refusal(translate(http, "admin")) == (401, "invalid_key")
    assert refusal(http.get("/status")) == (401, "missing_key")


def test_a_request_is_logged_under_its_id(gateway, log):
    http = gateway(api_keys=["one", "two"])
    response = translate(http, "two")
    http.get("/languages", headers={"X-Request-ID": "from-the-proxy"})
    first, second = lines(log, 2)[-2:]
    assert first["request_id"] == response.headers["x-request-id"]
    assert (first["route"], first["status"], first["key"]) == ("/translate", 200, 2)
    assert second["request_id"] == "from-the-proxy"


def test_logs_hold_no_text_and_no_key(gateway, gate, log):
    http = gateway(api_keys=["secret-key"])
    translate(http, "secret-key", text="A secret.")
    translate(http, "secret-key", target_lang="secret", secret="secret")
    translate(http, "secret-but-wrong")
    http.post("/translate?q=secret&api_key=secret-key")
    http.get("/secret", headers={"X-Request-ID": "a secret"})
    gate.error = ValueError("cannot translate the secret")
    failed = translate(http, "secret-key")

    assert refusal(failed) == (500, "internal_error")
    [failure] = [line for line in lines(log, 7) if line["event"] == "failure"]
    assert failure["exception"] == "ValueError"
    assert failure["request_id"] in failed.text
    assert "secret" not in log.getvalue() + failed.text


def test_requests_are_counted_once_under_bounded_labels(gateway, gate):
    http = gateway(max_texts=1)
    expected = [
        ("tolka_requests_total", {}, 5),
        ("tolka_request_seconds_count", {}, 5),
        ("tolka_requests_total", {"route": "/translate", "status": "200"}, 2),
        ("tolka_requests_total", {"route": "other", "status": "404"}, 1),
        ("tolka_requests_total", {"status": "499"}, 1),
        ("tolka_refusals_total", {"reason": "too_large"}, 1),
        ("tolka_first_token_seconds_count", {}, 1),
        ("tolka_cache_lookups_total", {"result": "miss"}, 1),
        ("tolka_cache_lookups_total", {"result": "hit"}, 1),
        ("tolka_tokens_total", {"side": "source"}, 22),
        ("tolka_queue_depth", {"stage": "gateway"}, 0),
    ]
    before = [metric(http, name, **labels) for name, labels, _ in expected]

    translate(http)
    events(translate(http, stream=True))
    translate(http, text=["a", "b"])
    http.get("/a-path-of-any-kind")
    gate.open = False
    with send_raw(http, cache=False):
        wait_until(lambda: gate.waiting)
    wait_until(lambda: metric(http, "tolka_requests_total") >= before[0] + 5)

    for (name, labels, increase), start in zip(expected, before, strict=True):
        assert metric(http, name, **labels) - start == increase, (name, labels)
    assert "any-kind" not in str(samples(http))
