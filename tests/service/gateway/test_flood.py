import json
import socket
from types import SimpleNamespace

import pytest

from tests.fixtures.waiting import wait_until
from tests.service.gateway.calls import admitted, metric, refusal, send_raw, status_of, translate
from tolka.gateway import admission
from tolka.gateway.admission import FLOOD_REFUSALS, Admission


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0)
    monkeypatch.setattr(admission, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


@pytest.fixture
def flooded(clock, gateway, gate):
    """A full gateway in a flood that does not end, since the clock stands still."""
    http = gateway(max_queued_characters=1, cors_origins="http://localhost")
    gate.open = False
    held = [send_raw(http) for _ in range(2)]
    wait_until(lambda: admitted(http) == 2)
    for _ in range(FLOOD_REFUSALS):
        assert refusal(translate(http)) == (503, "overloaded")
    yield http
    gate.open = True
    assert [status_of(connection) for connection in held] == [200] * 2


@pytest.mark.parametrize(("gap", "is_flood"), [(0.5, True), (2, False)])
def test_a_flood_is_many_refusals_within_a_second(clock, gap, is_flood):
    full = Admission(1)
    with full.admit(10), full.admit(10):
        for _ in range(3 * FLOOD_REFUSALS):
            clock.now += gap / FLOOD_REFUSALS
            assert not full.ask(5)
    assert full.is_flooded == is_flood
    clock.now += 1
    assert not full.is_flooded


def test_a_flood_is_refused_unread_but_only_while_there_is_no_room(flooded, gate):
    assert refusal(translate(flooded, target_lang="ja")) == (503, "overloaded")
    assert "message" in flooded.post("/v2/translate", json={}).json()  # DeepL's form
    assert flooded.get("/languages").status_code == 200
    assert flooded.get("/translate").status_code == 405
    gate.open = True
    wait_until(lambda: admitted(flooded) == 0)
    assert translate(flooded).status_code == 200  # on a connection with bodies that went unread


def test_the_ready_made_reply_has_each_requests_own_headers(flooded):
    from_a_page = flooded.post("/translate", json={}, headers={"Origin": "http://localhost"})
    plain = flooded.post("/translate", json={})
    assert from_a_page.headers["access-control-allow-origin"] == "http://localhost"
    assert "access-control-allow-origin" not in plain.headers
    assert from_a_page.headers["x-request-id"] != plain.headers["x-request-id"]
    assert (plain.status_code, plain.headers["retry-after"]) == (503, "1")


@pytest.mark.parametrize(
    ("head", "status"),
    [
        ("HTTP/1.0\r\nContent-Length: 2\r\n\r\n{]", 503),
        ("HTTP/1.1\r\nConnection: Close\r\nContent-Length: 2\r\n\r\n{]", 503),
        ("HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n", 100),
        ("HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{]\r\n0\r\n\r\n", 400),
    ],
    ids=["old", "closing", "expecting", "of unknown size"],
)
def test_a_body_that_cannot_be_skipped_is_read(flooded, head, status):
    connection = socket.create_connection((flooded.base_url.host, flooded.base_url.port), 120)
    request = f"POST /translate {head}".replace("\r\n", "\r\nContent-Type: application/json\r\n", 1)
    connection.sendall(request.encode())
    assert status_of(connection) == status


def test_each_refusal_is_counted_but_they_share_lines_in_the_log(log, flooded):
    def counts():
        return [
            metric(flooded, "tolka_requests_total", route="/v2/translate", status="503"),
            metric(flooded, "tolka_request_seconds_count", route="/v2/translate"),
            metric(flooded, "tolka_refusals_total", reason="overloaded"),
        ]

    def logged():
        lines = [json.loads(line) for line in log.getvalue().splitlines()]
        return [line["refused"] for line in lines if line.get("route") == "/v2/translate"]

    before = counts()
    for _ in range(50):
        flooded.post("/v2/translate", json={})
    assert counts() == [count + 50 for count in before]
    wait_until(lambda: sum(logged()) == 50)
    assert len(logged()) < 50
