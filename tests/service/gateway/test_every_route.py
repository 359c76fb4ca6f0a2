"""Walks every route of the application with keys that must not pass."""

import re

import pytest
from fastapi.routing import iter_route_contexts

from tests.fixtures.app import serving
from tests.fixtures.waiting import wait_until
from tests.service.gateway.calls import HOUSE, admin, bearer, make_key
from tests.service.gateway.conftest import connect
from tolka.gateway.app import create_app
from tolka.models.offered import Offered
from tolka.settings import Settings

# These need no key: they hold nothing of any key's, or the link itself is the secret.
PUBLIC = {
    *("/healthz", "/readyz", "/health", "/metrics", "/languages", "/frontend/settings"),
    *("/", "/inside", "/docs", "/docs/oauth2-redirect", "/openapi.json", "/static-offline-docs"),
    *("/playground/{name}", "/download_file/{name}", "/v3/translation_memory_files/{job_id}"),
}
FILE = {"file": ("a.txt", b"The house is small.")}
PAIR = {"source_lang": "en", "target_lang": "de"}
TERMS = PAIR | {"entries": "house\tHeim", "entries_format": "tsv"}


@pytest.fixture(scope="module")
def service(served_checkpoints, local_backend, tmp_path_factory):
    settings = Settings(data_dir=tmp_path_factory.mktemp("data"), admin_key="admin")
    app = create_app(settings, Offered(served_checkpoints), local_backend)
    routes = {
        (method, route.path)
        for route in iter_route_contexts(app.routes)
        for method in route.methods or ["GET"]
    }
    assert {path for _, path in routes} >= PUBLIC
    with serving(app) as url, connect(url) as http:
        wait_until(lambda: http.get("/readyz").is_success, seconds=180)
        yield http, sorted(route for route in routes if route[1] not in PUBLIC)


@pytest.fixture(scope="module")
def anns(service):
    """Ann's key, and what she has stored, by the name that each has in a path."""
    http, _ = service
    key = make_key(http, "Ann")

    def post(path, **body):
        return http.post(path, headers=bearer(key["key"]), **body).raise_for_status().json()

    document = post("/v2/document", data=PAIR, files=FILE)
    memory = post("/memories", data=PAIR, files={"file": ("m.tsv", b"A house.\tEin Haus.\n")})
    return key["key"], {
        "key_id": key["key_id"],
        "job_id": post("/jobs", data=PAIR, files=FILE)["job_id"],
        "memory_id": memory["memory_id"],
        "glossary_id": post("/v2/glossaries", json={"name": "g", **TERMS})["glossary_id"],
        **document,
    }


def call(http, method, path, key, ids):
    """With enough fields for the route to get as far as looking for what the path names."""
    url = re.sub(r"\{(\w+)[^}]*\}", lambda name: ids.get(name[1], "x"), path)
    query = PAIR | {"document_key": ids["document_key"]}
    body = HOUSE | TERMS | query | {"name": "n"}
    if method == "POST" and path == "/memories/{memory_id}/entries":
        body = {"entries": [{"source": "a", "target": "b"}]}
    return http.request(method, url, params=query, json=body, headers=bearer(key))


@pytest.mark.parametrize("kind", ["none", "wrong", "revoked", "expired", "rotated", "admin's"])
def test_a_bad_key_is_refused_everywhere(service, anns, kind):
    http, routes = service
    made = make_key(http, expires="2020-01-01" if kind == "expired" else None)
    if kind == "revoked":
        admin(http, "DELETE", f"keys/{made['key_id']}")
    if kind == "rotated":
        admin(http, "POST", f"keys/{made['key_id']}/rotate")
    key = {"none": None, "wrong": "tk_wrong", "admin's": "admin"}.get(kind, made["key"])
    for method, path in routes:
        if kind == "admin's" and path.startswith(("/admin/", "/status")):
            continue
        response = call(http, method, path, key, anns[1])
        is_refused = response.status_code in (400, 401, 403) and " key" in response.text
        assert is_refused or (path, response.status_code) == ("/suggest", 403), (method, path)


def test_a_link_stops_working_with_its_key(service):
    http, _ = service
    made = make_key(http)

    def post(path, **body):
        return http.post(path, headers=bearer(made["key"]), **body).raise_for_status().json()

    file = post("/translate_file", data={"source": "en", "target": "de"}, files=FILE)
    export = post(f"/v3/translation_memories/{post('/memories', data=PAIR)['memory_id']}/export")
    links = file["translatedFileUrl"], export["results"][0]["download_url"]
    assert [http.get(link).status_code for link in links] == [200, 200]
    admin(http, "DELETE", f"keys/{made['key_id']}")
    assert [http.get(link).status_code for link in links] == [403, 403]


def test_another_customer_finds_nothing_of_anns(service, anns):
    (http, routes), (ann, ids) = service, anns
    bob = make_key(http, "Bob")["key"]
    for method, path in routes:
        response = call(http, method, path, bob, ids)
        if path.startswith("/admin/"):
            assert response.status_code == 401, (method, path)
        elif names := set(re.findall(r"\{(\w+_id)", path)):
            assert names <= ids.keys(), f"Let `anns` store one for {path}"
            assert response.status_code == 404, (method, path, response.text)
        else:
            assert not any(id in response.text for id in ids.values()), (method, path)
    for name in "memory_id", "glossary_id":
        response = http.post("/translate", json=HOUSE | {name: ids[name]}, headers=bearer(bob))
        assert response.status_code == 404
    for path in "/jobs/{job_id}", "/memories/{memory_id}", "/v2/glossaries/{glossary_id}":
        assert call(http, "GET", path, ann, ids).status_code == 200
