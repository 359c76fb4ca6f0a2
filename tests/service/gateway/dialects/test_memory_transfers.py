"""Segments, import and export of translation memories, with DeepL's own client."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import deepl
import pytest

from tests.service.gateway.dialects.clients import HOUSE, deepl_client
from tolka.memory.reading import read_parallel_file
from tolka.store import memory_transfers

PAIRS = {HOUSE: "Das Häuschen ist winzig."} | {f"Row {n}": f"Zeile {n}" for n in range(7)}


def tmx(pairs=PAIRS, languages=("en-US", "de-DE"), source="en-US"):
    def unit(texts):
        variants = zip(languages, texts, strict=True)
        return "".join(f'<tuv xml:lang="{code}"><seg>{text}</seg></tuv>' for code, text in variants)

    rows = pairs.items() if isinstance(pairs, dict) else pairs
    units = "".join(f"<tu>{unit(row)}</tu>" for row in rows)
    return f'<tmx version="1.4"><header srclang="{source}"/><body>{units}</body></tmx>'.encode()


def client_of(http, key="any"):
    return deepl_client(http.base_url, key)


def imported(client, content):
    job = client.create_translation_memory_import("app.tmx", len(content))
    client.upload_translation_memory_file(job, content)
    return client.get_translation_memory_job(job.job_id).result


def test_a_memory_is_imported_used_and_exported(gateway, store, tmp_path):
    client = client_of(gateway(max_body_bytes=500, **store))  # less than the file
    (tmp_path / "in.tmx").write_bytes(tmx(PAIRS | {"Not yet": ""}))
    job = client.import_translation_memory_from_filepath(tmp_path / "in.tmx", display_name="App")
    assert job.result.skipped_segment_count == 1
    [memory] = client.list_translation_memories()
    assert memory.translation_memory_id == job.result.translation_memory_id
    assert (memory.name, memory.segment_count) == ("App", len(PAIRS))
    options = {"source_lang": "EN", "target_lang": "DE", "translation_memory": memory}
    assert client.translate_text(HOUSE, **options).text == PAIRS[HOUSE]
    client.export_translation_memory_to_filepath(memory, tmp_path / "out.tmx")
    content = (tmp_path / "out.tmx").read_bytes()
    assert dict(read_parallel_file(content, "out.tmx", "en", "de", 100).pairs) == PAIRS


def test_segments_come_in_pages_and_can_be_filtered(gateway):
    client = client_of(gateway())
    id = imported(client, tmx()).translation_memory_id

    def segments(cursor=None, **options):
        page = client.list_translation_memory_segments(
            id, page_size=4, page_cursor=cursor, **options
        )
        assert page.segment_count == len(PAIRS) and len(page.segments) <= 4
        rest = segments(page.next_page_cursor, **options) if page.next_page_cursor else []
        return [(each.source_text, each.targets[0].target_text) for each in page.segments] + rest

    assert segments() == list(PAIRS.items())
    assert segments(filter_text="zeile ") == list(PAIRS.items())[1:]
    assert segments(filter_text="zeile ", filter_case_sensitive=True) == []


@pytest.mark.parametrize("source", ["en", "*all*"])
def test_the_source_language_need_not_come_first(gateway, source):
    client = client_of(gateway())
    result = imported(client, tmx({"Haus": "house"}, ("DE", "EN"), source))
    memory = client.get_translation_memory(result.translation_memory_id)
    assert (memory.source_language, memory.target_languages) == ("en", ["de"])


def test_a_file_that_cannot_be_a_memory_fails_its_job_with_the_reason(gateway):
    client = client_of(gateway())
    for content, reason in [
        (b"<html></html>", "not TMX"),
        (tmx({}), "no segment"),
        (tmx([("a", "b", "c")], ("en", "de", "fr")), "has de, fr"),
        (tmx(languages=("en", "ja")), "Cannot translate"),
    ]:
        result = imported(client, content)
        assert result.status == "failed" and reason in result.error_message
    assert client.list_translation_memories() == []


def test_two_gateways_share_a_job_and_a_repeated_upload_makes_one_memory(gateway, store):
    first, second = gateway(**store), gateway(**store)
    job = client_of(first).create_translation_memory_import("app.tmx", len(tmx()))
    path = job.upload_url.removeprefix(str(first.base_url))
    with ThreadPoolExecutor(4) as pool:
        replies = pool.map(lambda http: http.put(path, content=tmx()), [first, second] * 2)
    assert {reply.status_code for reply in replies} == {200}
    assert client_of(second).get_translation_memory_job(job.job_id).status == "completed"
    assert len(client_of(second).list_translation_memories()) == 1


def test_a_job_is_its_keys_own_and_its_link_does_one_thing(gateway, log):
    http = gateway(api_keys=["a", "b"])
    mine, other = client_of(http, "a"), client_of(http, "b")
    id = imported(mine, tmx()).translation_memory_id
    export = mine.create_translation_memory_export(id)
    for call, argument in [
        (other.get_translation_memory_job, export.job_id),
        (other.create_translation_memory_export, id),
        (other.list_translation_memory_segments, id),
        (mine.get_translation_memory, export.job_id),
        (mine.get_translation_memory_job, id),
    ]:
        with pytest.raises(deepl.DeepLException) as raised:
            call(argument)
        assert raised.value.http_status_code == 404
    link = mine.get_translation_memory_job(export.job_id).result.download_url
    assert http.get(link).status_code == 200
    assert http.put(link, content=tmx()).status_code == 403
    assert http.get(link.replace(export.job_id, id)).status_code == 403
    assert export.job_id not in log.getvalue()


def test_an_upload_to_a_wrong_link_is_refused_before_its_body(gateway):
    url = gateway(api_keys="a").base_url
    with closing(HTTPConnection(url.host, url.port)) as connection:
        connection.request(
            "PUT", "/v3/translation_memory_files/0", headers={"Content-Length": "10000000"}
        )
        assert connection.getresponse().status == 403


def test_a_link_ends_when_its_key_is_taken_out_of_the_settings(gateway, store):
    http = gateway(api_keys="a,b", **store)
    client = client_of(http, "a")
    job = client.create_translation_memory_export(imported(client, tmx()).translation_memory_id)
    path = f"/v3/translation_memory_files/{job.job_id}"
    assert gateway(api_keys="a", **store).get(path).status_code == 200
    assert gateway(api_keys="b", **store).get(path).status_code == 403


def test_limits_and_expiry(gateway, monkeypatch):
    http = gateway(max_memory_bytes=5000, characters_per_minute=5)
    client = client_of(http)
    with pytest.raises(deepl.DeepLException, match="TOLKA_MAX_MEMORY_BYTES"):
        client.create_translation_memory_import("app.tmx", 5001)
    job = client.create_translation_memory_import("app.tmx", len(tmx()))
    assert "were announced" in http.put(job.upload_url, content=tmx()[:-1]).text
    assert "characters a minute" in http.put(job.upload_url, content=tmx()).text
    assert client.get_translation_memory_job(job.job_id).status == "awaiting_input"
    monkeypatch.setattr(memory_transfers, "LIFETIME_SECONDS", -1)
    job = client.create_translation_memory_import("app.tmx", 1)
    assert http.put(job.upload_url, content=b"x").status_code == 403
    monkeypatch.setattr(memory_transfers, "MAX_TRANSFERS", 1)
    with pytest.raises(deepl.QuotaExceededException):
        client.create_translation_memory_import("app.tmx", 1)
