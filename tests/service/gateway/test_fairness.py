"""One caller must not be able to stop the others, or to learn what they translate."""

import select
import socket
import threading
from contextlib import ExitStack

import pytest

from tests.fixtures.waiting import wait_until
from tests.service.gateway.calls import (
    HAUS,
    admitted,
    refusal,
    send_raw,
    status_of,
    translate,
    upload,
)
from tolka.text import glossary

KEYS = ["one", "two"]


def table(rows):
    return "|a|b|c|d|\n|-|-|-|-|\n" + "|a|b|c|d|\n" * rows


def begin_upload(http, path, length, sent=0, key=None):
    connection = socket.create_connection((http.base_url.host, http.base_url.port), timeout=20)
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n"
    head += f"Authorization: Bearer {key}\r\n" if key else ""
    connection.sendall(f"{head}\r\n".encode() + b" " * sent)
    return connection


def charge_for(http, gate, **fields):
    gate.open = False
    with send_raw(http, **fields):
        wait_until(lambda: gate.waiting)
        work = http.get("/status").json()["gateway"]["queued_characters"]
    wait_until(lambda: not admitted(http) and not gate.waiting)
    return work


def test_a_document_with_too_many_elements_is_refused_unparsed(gateway):
    http = gateway(request_timeout=5)
    assert refusal(upload(http, "t.md", table(100_000).encode())) == (413, "too_many_elements")
    assert refusal(translate(http, text=table(19_000), format="markdown"))[1] == "too_many_elements"
    assert translate(http, text="\n" * 150_000).status_code == 200  # plain text is not parsed


def test_markup_is_charged_by_its_elements(gateway, gate):
    http = gateway()
    cells = table(100)
    prose = ("The house is small. " * 100)[: len(cells)]
    charges = [charge_for(http, gate, text=text, format="markdown") for text in (prose, cells)]
    assert charges[1] > 10 * charges[0]


def test_aligned_alternatives_are_charged_for_their_passes(gateway, gate):
    http = gateway()
    one_pass, plain = charge_for(http, gate), charge_for(http, gate, alternatives=7)
    assert plain >= 5 * one_pass
    assert charge_for(http, gate, alternatives=7, alignment=True) >= plain + 23 * one_pass


def test_a_hang_up_stops_the_planning(gateway, monkeypatch):
    started, has_hung_up, planned = threading.Event(), threading.Event(), []

    def route_part(self, paragraph, whole, model):
        planned.append(threading.current_thread())
        started.set()
        has_hung_up.wait(60)
        return whole

    http = gateway()
    monkeypatch.setattr("tolka.languages.router.Router.route_part", route_part)
    with send_raw(http, text="The house is small.\n\n" * 1000):
        assert started.wait(60)
    wait_until(lambda: not admitted(http))
    has_hung_up.set()
    planned[0].join(60)
    assert len(planned) == 1


def test_a_stored_glossary_is_prepared_once_for_each_version(gateway, monkeypatch):
    prepared = []
    prepare = glossary.Glossary.__init__

    def watched(self, entries, *others):
        prepared.append(dict(entries))
        prepare(self, entries, *others)

    def terms(entries):
        return {
            "source_lang": "en",
            "target_lang": "de",
            "entries": entries,
            "entries_format": "tsv",
        }

    monkeypatch.setattr(glossary.Glossary, "__init__", watched)
    http = gateway()
    made = http.post("/v3/glossaries", json={"name": "a", "dictionaries": [terms("house\tPalast")]})
    id = made.json()["glossary_id"]
    for _ in range(3):
        assert "Palast" in translate(http, glossary_id=id).text
    http.put(f"/v3/glossaries/{id}/dictionaries", json=terms("house\tSchloss")).raise_for_status()
    assert "Schloss" in translate(http, glossary_id=id).text
    assert "Zelt" in translate(http, glossary_id=id, glossary={"house": "Zelt"}).text
    versions = [entries["house"] for entries in prepared if entries]
    assert versions == ["Palast", "Schloss", "Zelt"]
    http.delete(f"/v3/glossaries/{id}").raise_for_status()
    assert refusal(translate(http, glossary_id=id)) == (404, "unknown_glossary")


@pytest.mark.parametrize("key", [None, "wrong"])
def test_a_file_without_a_key_is_refused_before_its_body(gateway, key):
    http = gateway(api_keys=KEYS)
    assert status_of(begin_upload(http, "/translate/file", 1_000_000, key=key)) == 401


def test_bodies_without_a_key_share_one_total(gateway):
    http = gateway(api_keys=KEYS, max_body_bytes=400_000)
    large = {"q": "a", "source": "en", "target": "de", "api_key": "one", "pad": " " * 390_000}

    with ExitStack() as held:
        uploads = [
            held.enter_context(begin_upload(http, "/translate", 400_000, sent=399_000))
            for _ in range(40)
        ]
        wait_until(lambda: len(select.select(uploads, [], [], 0)[0]) >= 40 - 32, seconds=20)
        assert {status_of(each) for each in select.select(uploads, [], [], 0)[0]} == {503}
        assert http.post("/translate", json=large | {"pad": ""}).status_code == 200
        with_header = http.post("/translate", json=large, headers={"Authorization": "Bearer one"})
        assert with_header.status_code == 200
    wait_until(lambda: http.post("/translate", json=large).status_code == 200)


def test_an_upload_that_falls_silent_is_given_up(gateway, monkeypatch):
    monkeypatch.setattr("tolka.gateway.http.body.SILENCE_SECONDS", 0.2)
    assert status_of(begin_upload(gateway(), "/translate", 1000, sent=10)) == 408


@pytest.mark.parametrize(("settings", "computed"), [({}, 2), ({"share_cache": True}, 1)])
def test_keys_share_the_cache_only_if_told_to(gateway, gate, settings, computed):
    http = gateway(api_keys=KEYS, **settings)
    for key in KEYS * 2:
        assert translate(http, key).json()["translations"][0]["text"] == HAUS
    assert len(gate.requests) == computed
