"""Stored glossaries through the API, on both stores."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import deepl
import pytest
from deepl.api_data import MultilingualGlossaryDictionaryEntries as Entries

from tests.service.gateway.calls import HAUS, refusal, translate, upload
from tests.service.gateway.conftest import connect
from tests.service.gateway.dialects.clients import HOUSE, deepl_client, deepl_key, new_glossary
from tests.service.gateway.killing import write_until_killed
from tolka.gateway.service import ThisProcess
from tolka.store import glossaries as glossary_store


def text_of(response):
    return response.json()["translations"][0]["text"]


def test_v2_with_the_real_client(gateway, store):
    client = deepl_client(gateway(**store).base_url)
    assert client.list_glossaries() == []
    entries = {"house": "Palast", 'say "hi"': "grüßen 🙂"}
    made = client.create_glossary("Bâtiments", "EN", "DE", entries)
    assert (made.name, made.ready, made.entry_count) == ("Bâtiments", True, 2)
    assert abs(made.creation_time - datetime.now(UTC)) < timedelta(minutes=5)
    assert vars(client.get_glossary(made.glossary_id)) == vars(made)
    assert client.get_glossary_entries(made) == entries
    assert "Palast" in client.translate_text_with_glossary(HOUSE, made).text

    csv = '\ufeffhouse,Haus,en,de\r\nhouse,maison,en,fr\r\n\r\n"a, b","""c"""\r\n'
    other = client.create_glossary_from_csv("CSV", "EN", "DE", csv)
    assert client.get_glossary_entries(other) == {"house": "Haus", "a, b": '"c"'}
    assert [glossary.name for glossary in client.list_glossaries()] == ["Bâtiments", "CSV"]
    both = client.translate_text(
        HOUSE, source_lang="EN", target_lang="DE", glossary_ids=[made, other]
    )
    assert "Palast" in both.text

    client.delete_glossary(made)
    for call in (client.get_glossary, client.get_glossary_entries, client.delete_glossary):
        with pytest.raises(deepl.GlossaryNotFoundException):
            call(made.glossary_id)


def test_v3_with_the_real_client(gateway, store):
    client = deepl_client(gateway(**store).base_url)
    german, french = Entries("EN", "DE", {"house": "Palast"}), Entries("EN", "FR", {"a": "b"})
    id = client.create_multilingual_glossary("Both", [german, french]).glossary_id

    def terms(target):
        [dictionary] = client.get_multilingual_glossary_entries(id, "EN", target).dictionaries
        return deepl.convert_tsv_to_dict(dictionary.entries)

    client.update_multilingual_glossary_dictionary(id, Entries("EN", "DE", {"cat": "Kater"}))
    assert terms("DE") == {"house": "Palast", "cat": "Kater"}
    new = client.replace_multilingual_glossary_dictionary(id, Entries("EN", "FR", {"c": "d"}))
    assert (new.entry_count, terms("FR")) == (1, {"c": "d"})
    assert client.update_multilingual_glossary_name(id, "Renamed").name == "Renamed"
    assert client.list_glossaries() == []  # v2 cannot describe it

    client.delete_multilingual_glossary_dictionary(id, source_lang="EN", target_lang="FR")
    with pytest.raises(deepl.GlossaryNotFoundException):
        terms("FR")
    [listed] = client.list_multilingual_glossaries()
    assert [(d.target_lang.lower(), d.entry_count) for d in listed.dictionaries] == [("de", 2)]
    with pytest.raises(deepl.DeepLException, match="no terms for EN to FR"):
        client.translate_text(HOUSE, source_lang="EN", target_lang="FR", glossary=id)
    client.delete_multilingual_glossary(id)
    with pytest.raises(deepl.GlossaryNotFoundException):
        client.get_multilingual_glossary(id)


def test_a_change_is_seen_at_once_by_every_gateway(gateway, store):
    writer, reader = gateway(**store), gateway(**store)
    id = new_glossary(writer).json()["glossary_id"]
    assert "Palast" in text_of(translate(reader, glossary_id=id))
    dictionary = {"source_lang": "en", "target_lang": "de", "entries": "house\tSchloss"}
    writer.put(f"/v3/glossaries/{id}/dictionaries", json=dictionary)
    assert "Schloss" in text_of(translate(reader, glossary_id=id))
    assert "Schloss" in upload(reader, glossary_id=id).text
    assert "Hütte" in text_of(translate(reader, glossary_id=id, glossary={"house": "Hütte"}))
    assert refusal(translate(reader, glossary_id=id, target_lang="fr")) == (
        400,
        "glossary_mismatch",
    )
    assert text_of(translate(reader)) == HAUS
    writer.delete(f"/v3/glossaries/{id}")
    assert refusal(translate(reader, glossary_id=id)) == (404, "unknown_glossary")


def test_changes_at_the_same_time_are_all_kept(gateway, store):
    gateways = [gateway(**store), gateway(**store)]
    path = f"/v3/glossaries/{new_glossary(gateways[0]).json()['glossary_id']}"

    def add(n):
        dictionary = {"source_lang": "en", "target_lang": "de", "entries": f"term{n}\tWort{n}"}
        return gateways[n % 2].patch(path, json={"dictionaries": [dictionary]}).status_code

    with ThreadPoolExecutor(6) as pool:
        assert set(pool.map(add, range(12))) == {200}
    assert gateways[1].get(path).json()["dictionaries"][0]["entry_count"] == 13


def test_one_key_cannot_reach_anothers(gateway, store):
    http = gateway(api_keys=["ann", "bob"], **store)
    id = new_glossary(http, key="ann").json()["glossary_id"]
    fields = {"source_lang": "en", "target_lang": "de", "entries": "a\tb", "name": "Mine"}
    for method, path in [
        *(("GET", f"/v{v}/glossaries/{id}{rest}") for v in (2, 3) for rest in ("", "/entries")),
        *(("DELETE", f"/v{v}/glossaries/{id}") for v in (2, 3)),
        *((method, f"/v3/glossaries/{id}/dictionaries") for method in ("PUT", "DELETE")),
        ("PATCH", f"/v3/glossaries/{id}"),
        ("POST", "/v2/translate"),
    ]:
        query = fields | {"text": HOUSE, "glossary_id": id}
        assert http.request(method, path, params=query, headers=deepl_key("bob")).status_code == 404
        assert http.request(method, path, params=query).status_code == 403
    assert refusal(translate(http, "bob", glossary_id=id)) == (404, "unknown_glossary")
    assert http.get("/v3/glossaries", headers=deepl_key("bob")).json() == {"glossaries": []}
    assert "Palast" in text_of(translate(http, "ann", glossary_id=id))


def test_every_confirmed_write_survives_kill_9_and_a_restart(running_app, store, request):
    confirmed = write_until_killed(
        request, store, lambda http, _: new_glossary(http).json()["glossary_id"]
    )

    for _ in ("after the kill", "after a restart"):
        with running_app(**store) as url, connect(url) as http:
            listed = [g["glossary_id"] for g in http.get("/v2/glossaries").json()["glossaries"]]
            assert set(confirmed) <= set(listed)
            assert {http.get(f"/v2/glossaries/{id}/entries").text for id in listed} == {
                "house\tPalast"
            }
            assert "Palast" in text_of(translate(http, glossary_id=confirmed[-1]))
            confirmed.append(new_glossary(http).json()["glossary_id"])


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"entries": "house"}, "Entry 1"),
        ({"entries": "a\tb\tc"}, "Entry 1"),
        ({"entries": "a\tb\nc\t "}, "Entry 2"),
        ({"entries": "a\tb\r\na\tc"}, "repeats"),
        ({"entries": "a\u2028\0b\tc"}, "control"),
        ({"entries": '"a\nb",c', "entries_format": "csv"}, "line break"),
        ({"entries": "\n \n"}, "no entries"),
        ({"entries": "a" * 1001 + "\tb"}, "longer"),
        ({"entries_format": "xlsx"}, "entries_format"),
        ({"target_lang": "ja"}, "not served"),
        ({"name": ""}, "name"),
    ],
)
def test_a_bad_glossary_is_refused(http, fields, named):
    response = new_glossary(http, **fields)
    assert response.is_client_error and named in response.json()["message"]


def test_limits(gateway, monkeypatch):
    http = gateway(max_glossary_entries=2, requests_per_minute=7)
    monkeypatch.setattr(glossary_store, "MAX_GLOSSARIES", 2)
    assert new_glossary(http, "a\tb\nc\td\ne\tf").status_code == 413
    path = f"/v3/glossaries/{new_glossary(http).json()['glossary_id']}"
    more = {"source_lang": "en", "target_lang": "de", "entries": "a\tb\nc\td"}
    assert http.patch(path, json={"dictionaries": [more]}).status_code == 413
    assert new_glossary(http).status_code == 201
    with pytest.raises(deepl.QuotaExceededException):
        deepl_client(http.base_url).create_glossary("Third", "EN", "DE", {"a": "b"})
    monkeypatch.setattr(glossary_store, "MAX_GLOSSARY_BYTES", 100)
    assert http.put(f"{path}/dictionaries", json=more).status_code == 413
    assert http.get(path).json()["dictionaries"][0]["entry_count"] == 1
    assert http.get(path).status_code == 429


def test_auto_needs_just_one_source(polyglot):
    dictionaries = [
        {"source_lang": source, "target_lang": "en", "entries": "eins\tunity"}
        for source in ("de", "no")
    ]
    made = polyglot.post("/v3/glossaries", json={"name": "Two", "dictionaries": dictionaries})
    fields = {"text": "eins", "target_lang": "en-GB", "glossary_id": made.json()["glossary_id"]}
    assert refusal(translate(polyglot, **fields)) == (400, "glossary_mismatch")
    assert text_of(translate(polyglot, source_lang="nb-NO", **fields)) == "unity"


def test_several_nodes_need_redis(gateway, store):
    class TwoNodes(ThisProcess):
        async def node_count(self):
            return 2

    response = new_glossary(gateway(service=TwoNodes(), **store))
    assert response.status_code == (201 if "redis_url" in store else 400)
    assert "redis_url" in store or "--redis-url" in response.json()["message"]


def test_a_write_that_cannot_be_stored_is_an_error(gateway, redis_server, tmp_path):
    (tmp_path / "file").write_text("not a folder")
    (tmp_path / "glossaries.sqlite3").write_text("not a database, and longer than its header" * 9)
    dead = gateway(redis_url=redis_server.url)
    redis_server.kill()
    for http in (gateway(data_dir=tmp_path / "file"), gateway(data_dir=tmp_path), dead):
        assert new_glossary(http).status_code == 503
        assert text_of(translate(http)) == HAUS
    assert refusal(translate(dead, glossary_id="any")) == (503, "glossaries_unavailable")
