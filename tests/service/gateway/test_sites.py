"""What another site's page can do, through a user's browser. `playground/` has a real one."""

import socket

import pytest

from tests.service.gateway.calls import HAUS, HOUSE, refusal, status_of

TERMS = {"name": "Terms", "source_lang": "en", "target_lang": "de", "entries": "house\tPalast"}
TERMS["entries_format"] = "tsv"
OTHER_PAGES = [
    {"Origin": "https://other.example"},
    {"Origin": "https://other.example", "Sec-Fetch-Site": "cross-site"},
    {"Origin": "http://127.0.0.1:3000"},
    {"Origin": "http://127.0.0.1:3000", "Sec-Fetch-Site": "same-site"},
    {"Origin": "null"},
    {"Origin": "null", "Sec-Fetch-Site": "cross-site"},
    {"Sec-Fetch-Site": "cross-site"},
]
WRITES = [
    *("POST /jobs", "POST /memories", "POST /v2/glossaries", "POST /v2/document"),
    *("POST /translate_file", "PATCH /v3/glossaries/1", "PUT /v3/glossaries/1/dictionaries"),
    *("DELETE /jobs/1", "DELETE /memories/1", "DELETE /v2/glossaries/1"),
]


def accepts(http, host, path="/languages"):
    response = http.get(path, headers={"Host": host})
    assert response.is_success or refusal(response) == (403, "host_not_allowed")
    return response.is_success


def store(http, headers):
    return http.post("/v2/glossaries", data=TERMS, headers=headers).status_code


def test_a_service_on_loopback_accepts_only_loopback_names(http):
    for host in ("localhost", "LOCALHOST.:80", "127.0.0.2:8000", "[::1]:8000", "app.localhost"):
        assert accepts(http, host), host
    for host in ("other.example", "localhost.example", "127.0.0.1.example", "xlocalhost", "a b"):
        assert not accepts(http, host), host
    for path in ("/", "/jobs", "/memories", "/status", "/metrics", "/healthz"):
        assert not accepts(http, "tolka:8000", path), path


@pytest.mark.parametrize("address", ["127.0.0.1", "0.0.0.0"])  # a setting: the test binds loopback
def test_allowed_hosts_hold_on_any_address_and_with_keys(gateway, address):
    http = gateway(host=address, allowed_hosts="Tolka.example,[fd00::1]:80", api_keys="key")
    for host in ("tolka.example:8443", "[fd00::1]", "localhost"):
        assert accepts(http, host), host
    for host in ("other.example", "sub.tolka.example", "tolka", "10.0.0.5"):
        assert not accepts(http, host), host


@pytest.mark.parametrize(
    "settings",
    [{"host": "0.0.0.0"}, {"allowed_hosts": "*"}, {"allowed_hosts": "0.0.0.0:8000"}],
    ids=str,
)
def test_a_service_that_is_open_to_a_network_accepts_any_name(gateway, settings):
    assert accepts(gateway(**settings), "tolka-serve-svc.default:8000")


def test_a_container_is_probed_and_scraped_by_its_address_or_short_name(gateway):
    http = gateway(host="0.0.0.0", allowed_hosts="localhost")
    for path in ("/healthz", "/readyz", "/metrics"):
        assert all(accepts(http, host, path) for host in ("tolka:8000", "10.0.0.5", "[fd00::5]"))
        assert not accepts(http, "other.example", path)


@pytest.mark.parametrize("headers", OTHER_PAGES, ids=str)
def test_another_page_can_neither_write_nor_translate(gateway, gate, headers):
    http = gateway()
    assert store(http, headers | {"Authorization": "Bearer made-up"}) == 403
    for route in [*WRITES, "POST /translate", "POST /detect", "GET /v2/translate"]:
        assert http.request(*route.split(), params=HOUSE, headers=headers).status_code == 403, route
    assert not gate.requests
    assert http.get("/v2/glossaries").json() == {"glossaries": []}
    assert http.get("/", headers=headers).status_code == 200  # a link to the playground


@pytest.mark.parametrize("scheme", ["chrome-extension", "moz-extension", "safari-web-extension"])
def test_an_extension_translates_and_stores_nothing(http, scheme):
    for site in ({}, *({"Sec-Fetch-Site": site} for site in ("none", "cross-site", "same-origin"))):
        headers = {"Origin": f"{scheme}://abcdef", **site}
        libre = {"q": HOUSE["text"], "source": "en", "target": "de"}
        assert HAUS in http.post("/translate", data=libre, headers=headers).text
        assert HAUS in http.post("/v2/translate", data=HOUSE, headers=headers).text
        assert HAUS in http.get("/v2/translate", params=HOUSE, headers=headers).text
        assert http.post("/detect", json={"text": HAUS}, headers=headers).status_code == 200
        for route in WRITES:
            assert http.request(*route.split(), headers=headers).status_code == 403, route


def test_the_services_own_pages_write_also_behind_a_proxy(gateway):
    http = gateway(allowed_hosts="tolka.example,localhost")
    for headers in (
        {"Origin": str(http.base_url).rstrip("/")},
        {"Origin": "https://tolka.example:8443", "Host": "tolka.example:8443"},
        {"Origin": "http://tolka.example"},  # the proxy has replaced Host
        {"Origin": "http://inside:81", "X-Forwarded-Host": "inside:81"},
        {"Origin": "https://outside.example", "Sec-Fetch-Site": "same-origin"},
    ):
        assert store(http, headers) == 201, headers
    for origin in ("http://localhost", "http://tolka.example:3000"):
        assert store(http, {"Origin": origin}) == 403


def test_a_named_origin_or_a_key_lets_a_page_write(gateway):
    page = OTHER_PAGES[1]
    named = gateway(cors_origins=[page["Origin"]])
    assert (store(named, page), store(named, OTHER_PAGES[2])) == (201, 403)
    assert store(gateway(cors_origins="*"), page) == 201
    with_keys = gateway(api_keys="key")
    assert store(with_keys, page) == 403
    assert store(with_keys, page | {"Authorization": "Bearer key"}) == 201


@pytest.mark.parametrize("headers", [{"Host": "other.example"}, OTHER_PAGES[0]], ids=str)
def test_a_refusal_is_in_the_dialects_form(http, headers):
    forms = {"/jobs": {"error", "code"}, "/v2/document": {"message"}, "/translate_file": {"error"}}
    for path, fields in forms.items():
        response = http.post(path, headers=headers)
        assert (response.status_code, response.json().keys()) == (403, fields)


@pytest.mark.parametrize("headers", ["Host: other.example", "Host: localhost\r\nOrigin: null"])
def test_a_refusal_does_not_wait_for_the_body(http, headers):
    connection = socket.create_connection((http.base_url.host, http.base_url.port), timeout=120)
    connection.sendall(f"POST /jobs HTTP/1.1\r\n{headers}\r\nContent-Length: 99\r\n\r\n".encode())
    assert status_of(connection) == 403
