"""Translation memories through the API, on both stores."""

from concurrent.futures import ThreadPoolExecutor

import deepl
import pytest

from tests.service.gateway.calls import HAUS, HOUSE, refusal, translate, upload
from tests.service.gateway.conftest import connect
from tests.service.gateway.dialects.clients import deepl_client, deepl_key, new_glossary
from tests.service.gateway.killing import write_until_killed
from tolka.errors import TolkaError
from tolka.gateway.service import ThisProcess
from tolka.memory.reading import read_parallel_file
from tolka.settings import load_settings
from tolka.store import memories as memory_store

TINY = "Das Häuschen ist winzig."
TABLE = f"en\tde\n{HOUSE['text']}\t{TINY}\nNot yet\t\n"


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def create(http, content=TABLE, filename="app.tsv", key="any", **fields):
    fields = {"source_lang": "en", "target_lang": "de", **fields}
    files = None if content is None else {"file": (filename, content)}
    return http.post("/memories", data=fields, files=files, headers=bearer(key))


def new_id(http, *arguments, **options):
    return create(http, *arguments, **options).raise_for_status().json()["memory_id"]


def correct(http, id, entries, key="any"):
    entries = [{"source": source, "target": target} for source, target in entries.items()]
    return http.post(f"/memories/{id}/entries", json={"entries": entries}, headers=bearer(key))


def exported(http, id):
    content = http.get(f"/memories/{id}/tmx").content
    return dict(read_parallel_file(content, "a.tmx", "en", "de", 100_000).pairs)


def text_of(response):
    return response.json()["translations"][0]["text"]


def test_a_memory_is_stored_used_and_deleted(gateway, gate, store):
    http = gateway(**store)
    assert http.get("/memories").json() == {"memories": []}
    made = create(http).json()
    assert made.pop("skipped") == {"empty": 1}
    assert (made["name"], made["entries"]) == ("app.tsv", 1)
    id = made["memory_id"]
    assert http.get("/memories").json() == {"memories": [made]}
    assert http.get(f"/memories/{id}").json() == made

    reply = translate(http, memory_id=id, sentences=True).json()
    [sentence] = reply["translations"][0]["sentences"]
    assert (sentence["text"], sentence["origin"]) == (TINY, "memory")
    assert upload(http, memory_id=id).text == f"{TINY}\r\n"
    assert (gate.requests, reply["usage"]["target_tokens"]) == ([], 0)
    assert refusal(translate(http, memory_id=id, target_lang="fr")) == (400, "memory_mismatch")

    assert http.delete(f"/memories/{id}").status_code == 204
    for response in (translate(http, memory_id=id), http.delete(f"/memories/{id}")):
        assert refusal(response) == (404, "unknown_memory")


def test_a_correction_applies_at_once_on_every_gateway_whatever_is_cached(gateway, store):
    writer, reader = gateway(**store), gateway(**store)
    id = new_id(writer, None)
    assert text_of(translate(reader, memory_id=id)) == HAUS
    for target in (TINY, "Klein ist das Haus.", TINY):
        assert correct(writer, id, {HOUSE["text"]: target}).json()["entries"] == 1
        assert text_of(translate(reader, memory_id=id)) == target
    near = translate(reader, text="The house is tall.", memory_id=id, sentences=True)
    [sentence] = near.json()["translations"][0]["sentences"]
    assert sentence["near_match"] == {"source": HOUSE["text"], "text": TINY, "score": 89}
    assert text_of(translate(reader)) == HAUS
    writer.delete(f"/memories/{id}")
    assert refusal(translate(reader, memory_id=id)) == (404, "unknown_memory")


def test_corrections_at_the_same_time_are_all_kept(gateway, store):
    gateways = [gateway(**store), gateway(**store)]
    id, entries = new_id(gateways[0], None), [{f"Word {n}": f"Wort {n}"} for n in range(24)]
    with ThreadPoolExecutor(8) as pool:
        list(
            pool.map(
                lambda n: correct(gateways[n % 2], id, entries[n]).raise_for_status(), range(24)
            )
        )
    assert gateways[0].get(f"/memories/{id}").json()["entries"] == 24
    assert exported(gateways[1], id) == {f"Word {n}": f"Wort {n}" for n in range(24)}


def test_an_export_imports_to_the_same_entries(gateway, store):
    http = gateway(**store)
    entries = {f"Message m{n} is here": f"Meldung m{n} ist hier" for n in range(10_000)}
    id = new_id(http, "".join(f"{source}\t{target}\n" for source, target in entries.items()))
    awkward = {" <b>a</b> &amp; ]]>\r\n": "\x1b[1m\0 🙂\t", "<!DOCTYPE <!ENTITY": "=1+1\x85\uffff"}
    correct(http, id, awkward).raise_for_status()
    copy = new_id(http, http.get(f"/memories/{id}/tmx").content, "copy.tmx")
    assert exported(gateway(**store), copy) == entries | awkward


def test_one_key_cannot_reach_anothers(gateway, store):
    http = gateway(api_keys=["ann", "bob"], **store)
    id = new_id(http, key="ann")
    assert text_of(translate(http, "ann", memory_id=id)) == TINY
    for key, status in [("bob", 404), ("eve", 401)]:
        responses = [
            *(http.get(f"/memories/{id}{rest}", headers=bearer(key)) for rest in ("", "/tmx")),
            http.delete(f"/memories/{id}", headers=bearer(key)),
            correct(http, id, {"a": "b"}, key),
            translate(http, key, memory_id=id),
        ]
        assert [response.status_code for response in responses] == [status] * 5
    fields = HOUSE | {"translation_memory_id": id}
    assert http.post("/v2/translate", data=fields, headers=deepl_key("bob")).status_code == 404
    assert http.get("/memories", headers=bearer("bob")).json() == {"memories": []}
    assert refusal(create(http, key="eve")) == (401, "invalid_key")


def test_a_replaced_key_keeps_its_glossaries_and_memories(gateway, store):
    before = gateway(api_keys=["first:fx", "other"], **store)
    memory_id = new_id(before, key="first:fx")
    glossary_id = new_glossary(before, key="first:fx").json()["glossary_id"]
    replaced = ["first:fx:second", "second:third"]
    after = gateway(api_keys=["other", "third"], replaced_keys=replaced, **store)
    assert text_of(translate(after, "third", memory_id=memory_id)) == TINY
    assert "Palast" in text_of(translate(after, "third", glossary_id=glossary_id))
    assert refusal(translate(after, "other", memory_id=memory_id)) == (404, "unknown_memory")
    for key in ("first:fx", "second"):
        assert refusal(translate(after, key)) == (401, "invalid_key")


@pytest.mark.parametrize("replaced", [["s3cret"], ["s3cret:typo"], ["s3cret:new", "other:new"]])
def test_a_replacement_that_leads_to_no_key_is_refused_without_showing_it(replaced):
    with pytest.raises(TolkaError, match="OLD:NEW") as caught:
        load_settings(api_keys=["new"], replaced_keys=replaced)
    assert "s3cret" not in str(caught.value)


def test_deepls_client_lists_uses_and_deletes_it(gateway, store):
    http = gateway(**store)
    client, ids = deepl_client(http.base_url), [new_id(http, name=name) for name in "AB"]
    assert [each.translation_memory_id for each in client.list_translation_memories()] == ids
    [memory] = client.list_translation_memories(page=1, page_size=1)
    assert (memory.name, memory.source_language, memory.target_languages) == ("B", "en", ["de"])
    assert client.get_translation_memory(memory).segment_count == 1
    options = {"translation_memory": memory, "translation_memory_threshold": 50}
    texts = [HOUSE["text"], "The house is tall."]
    exact, near = client.translate_text(texts, target_lang="DE", **options)
    assert exact.text == TINY != near.text
    client.delete_translation_memory(memory)
    with pytest.raises(deepl.DeepLException, match="no memory"):
        client.translate_text(texts, target_lang="DE", **options)


def test_every_confirmed_write_survives_kill_9_and_a_restart(running_app, store, request):
    ids = []

    def write(http, number):
        if number % 8 == 0:
            ids.append(new_id(http))
        correct(http, ids[-1], {f"Word {number}": f"Wort {number}"}).raise_for_status()
        return ids[-1], number

    confirmed = write_until_killed(request, store, write)
    with running_app(**store) as url, connect(url) as http:
        for id, number in confirmed:
            assert exported(http, id)[f"Word {number}"] == f"Wort {number}"
        assert text_of(translate(http, memory_id=ids[-1])) == TINY
        assert correct(http, ids[-1], {"More": "Mehr"}).status_code == 200


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"filename": "app.docx"}, ".tmx"),
        ({"filename": "app.tmx"}, "line 1"),
        ({"content": b""}, "app.tsv"),
        ({"content": "en\tfr\nyes\toui\n"}, "German"),
        ({"source_lang": "auto"}, "auto"),
        ({"target_lang": "ja"}, "ja"),
        ({"nmae": "App"}, "nmae"),
    ],
)
def test_a_bad_upload_is_refused_and_stores_nothing(http, given, named):
    before, response = http.get("/memories").json(), create(http, **given)
    assert response.status_code == 400 and named in response.json()["error"]
    assert http.get("/memories").json() == before


@pytest.mark.parametrize("bad", [{"Empty": " "}, {"a" * 10_001: "b"}, {"Number": 1}])
def test_one_bad_correction_refuses_them_all(http, bad):
    id = new_id(http)
    response = correct(http, id, {"Good": "Gut"} | bad)
    assert response.status_code == 400 and "entries.1" in response.json()["error"]
    assert exported(http, id) == {HOUSE["text"]: TINY}


def test_limits(gateway, monkeypatch):
    http = gateway(max_body_bytes=1000, max_memory_bytes=5000)
    id = new_id(http, f"{'a' * 2000}\tb\n")
    too_large = create(http, "a" * 5000)
    assert too_large.status_code == 413 and "TOLKA_MAX_MEMORY_BYTES" in too_large.text
    monkeypatch.setattr(memory_store, "MAX_ENTRIES", 2)
    assert refusal(create(http, "a\tb\nc\td\ne\tf\n")) == (413, "memory_too_large")
    assert refusal(correct(http, id, {"a": "b", "c": "d"})) == (413, "memory_too_large")
    monkeypatch.setattr(memory_store, "MAX_MEMORIES", 1)
    assert refusal(create(http)) == (413, "too_many_memories")
    assert correct(http, id, {"a": "b"}).json()["entries"] == 2
    monkeypatch.setattr(memory_store, "MAX_SIZE", 2050)
    assert refusal(correct(http, id, {"a": "c" * 50})) == (413, "memory_too_large")
    assert exported(http, id)["a"] == "b"


def test_a_write_that_cannot_be_kept_is_an_error(gateway, redis_server, tmp_path):
    class TwoNodes(ThisProcess):
        async def node_count(self):
            return 2

    assert refusal(create(gateway(service=TwoNodes()))) == (400, "memories_unsafe")
    (tmp_path / "file").write_text("not a folder")
    assert refusal(create(gateway(data_dir=tmp_path / "file"))) == (503, "memories_unavailable")

    http = gateway(redis_url=redis_server.url, redis_timeout=60)
    id = new_id(http)
    redis_server.client.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    for response in (create(http), correct(http, id, {"a": "b"})):
        assert refusal(response) == (400, "memories_unsafe")
    redis_server.kill()
    for response in (create(http), translate(http, memory_id=id)):
        assert refusal(response) == (503, "memories_unavailable")
    assert text_of(translate(http)) == HAUS
