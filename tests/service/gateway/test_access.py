"""Keys, rate limits and CORS."""

import pytest

from tests.fixtures.waiting import wait_until
from tests.service.gateway.calls import HAUS, HOUSE, bearer, refusal, translate, upload
from tolka.errors import TolkaError
from tolka.settings import load_settings

KEYS = ["first-key", "second:fx"]


def test_keys_guard_what_costs_or_tells_something(gateway):
    http = gateway(api_keys=KEYS)
    detection = http.post("/detect", json={"text": "a"})
    for response in (translate(http), upload(http), detection, http.get("/status")):
        assert refusal(response) == (401, "missing_key")
        assert response.headers["www-authenticate"] == "Bearer"
    for key in ("first", "first-key2", "FIRST-KEY", ",".join(KEYS)):
        assert refusal(translate(http, key)) == (401, "invalid_key")
    for header, status in [(b"Bearer \xff", 401), (b"first-key", 401), (b"bearer  first-key", 200)]:
        response = http.post("/translate", json=HOUSE, headers={b"Authorization": header})
        assert response.status_code == status
    assert translate(http, KEYS[1]).status_code == 200
    for path in ("/healthz", "/readyz", "/languages", "/metrics"):
        assert http.get(path).status_code == 200


def test_without_keys_any_key_is_accepted(http):
    assert translate(http, "anything").status_code == 200


def test_each_key_has_its_own_limit_on_requests(gateway):
    http = gateway(api_keys=KEYS, requests_per_minute=2)
    assert [translate(http, KEYS[0], text="1").status_code for _ in range(2)] == [200, 200]
    assert refusal(response := translate(http, KEYS[0])) == (429, "rate_limited")
    assert 1 <= int(response.headers["retry-after"]) <= 60
    assert translate(http, KEYS[1]).status_code == 200


def test_a_refused_request_takes_no_characters(gateway):
    http = gateway(characters_per_minute=10)
    statuses = [translate(http, text="1" * size).status_code for size in (6, 5, 11, 4, 1)]
    assert statuses == [200, 429, 413, 200, 429]


def test_gateways_share_limits_usage_and_cache_through_redis(gateway, gate, redis_server):
    shared = {"redis_url": redis_server.url, "redis_timeout": 30, "requests_per_minute": 2}
    one, other = gateway(api_keys=KEYS, **shared), gateway(api_keys=KEYS[::-1], **shared)
    assert [translate(http, KEYS[0]).status_code for http in (one, other, one)] == [200, 200, 429]
    assert len(gate.requests) == 1
    counts = [http.get("/v2/usage", headers=bearer(KEYS[0])).json() for http in (one, other)]
    assert counts[1]["character_count"] == 2 * len(HOUSE["text"])
    assert {redis_server.client.ttl(key) for key in redis_server.client.keys("*usage*")} == {-1}
    assert not redis_server.client.keys(f"*{KEYS[0]}*")


def test_a_gateway_starts_and_keeps_its_limits_without_redis(gateway, redis_server):
    redis_server.kill()
    http = gateway(redis_url=redis_server.url, requests_per_minute=1)
    assert translate(http).json()["translations"][0]["text"] == HAUS
    assert translate(http).status_code == 429
    assert http.get("/status").json()["gateway"]["redis"] == "down"
    redis_server.start()
    wait_until(lambda: http.get("/status").json()["gateway"]["redis"] == "up")


def test_settings_do_not_show_their_secrets():
    assert "secret" not in repr(load_settings(api_keys="secret", redis_url="redis://:secret@x"))
    with pytest.raises(TolkaError, match="redis_url") as raised:
        load_settings(redis_url="redis://user:secret")
    assert "secret" not in str(raised.value)


def test_cors_is_off_unless_configured(http, gateway):
    def allowed(http, origin):
        asking = {"Access-Control-Request-Method": "POST", "Origin": origin}
        asking["Access-Control-Request-Headers"] = "authorization, content-type"
        responses = (
            http.options("/translate", headers=asking),
            http.post("/translate", json={}, headers={"Origin": origin}),
        )
        return {response.headers.get("access-control-allow-origin") for response in responses}

    configured = gateway(cors_origins=["https://app.example"])
    assert allowed(http, "https://app.example") == {None}
    assert allowed(configured, "https://app.example") == {"https://app.example"}
    assert allowed(configured, "https://other.example") == {None}
