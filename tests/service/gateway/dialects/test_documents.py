"""Files through DeepL's and LibreTranslate's routes, which stand on jobs."""

import io
import random
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import deepl
import docx
import httpx
import pytest

from tests.fixtures.waiting import wait_until
from tests.service.gateway.calls import metric
from tests.service.gateway.dialects.clients import HAUS, HOUSE, deepl_client, deepl_key
from tolka.client import Client
from tolka.memory.memory import Memory

PAGE = f"- Save changes\n\n{HOUSE}\n"
BROKEN = b'{"title": "The house'


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    """DeepL's client waits for five seconds between its questions."""
    clock = SimpleNamespace(time=time.time, sleep=lambda _: time.sleep(0.05))
    monkeypatch.setattr(deepl.translator, "time", clock)


def store_memory(url, key):
    with Client(str(url), key) as client:
        return client.store_memory(Memory([("Save changes", "Alles sichern")], "en", "de"), "UI")


def jobs_of(http, key):
    return http.get("/jobs", headers={"Authorization": f"Bearer {key}"}).json()["jobs"]


def translate_document(client, content=b"Hello.", filename="a.txt", **options):
    output, options = io.BytesIO(), {"target_lang": "DE", **options}
    client.translate_document(content, output, filename=filename, **options)
    return output.getvalue()


def test_deepl_for_python_with_a_glossary_and_a_memory(gateway, tmp_path):
    http = gateway(api_keys=["ann"])
    client = deepl_client(http.base_url, "ann")
    (tmp_path / "page.md").write_text(PAGE)
    status = client.translate_document_from_filepath(
        tmp_path / "page.md",
        tmp_path / "page.de.markdown",
        source_lang="EN",
        target_lang="DE",
        glossary=client.create_glossary("Terms", "EN", "DE", {"house": "Palast"}),
        translation_memory=store_memory(http.base_url, "ann"),
    )
    item, text = (tmp_path / "page.de.markdown").read_text().split("\n\n")
    assert item == "- Alles sichern" and "Palast" in text
    assert status.billed_characters == client.get_usage().character.count > 0
    wait_until(lambda: jobs_of(http, "ann") == [])


def test_deepl_for_node(gateway, run_node, tmp_path):
    url = gateway(api_keys=["ann"]).base_url
    (tmp_path / "grüße.md").write_text(PAGE)
    (tmp_path / "broken.json").write_bytes(BROKEN)
    (tmp_path / "photo.png").write_bytes(b"\x89PNG")
    seen = run_node("deepl_node_documents.js", url, tmp_path, store_memory(url, "ann"))
    assert isinstance(seen["billed"], int), seen
    item, text = (tmp_path / "ann-grüße.md").read_text().split("\n\n")
    assert item == "- Alles sichern" and "Palast" in text
    assert "JSON" in seen["broken"]
    assert "must end in" in seen["picture"]
    assert "Authorization failure" in seen["stranger"]


def test_a_deepl_document_needs_both_keys_and_is_downloaded_once(gateway, gate, monkeypatch):
    monkeypatch.setattr(deepl.http_client, "max_network_retries", 0)
    http = gateway(api_keys=["ann", "bob"], max_jobs_per_key=1)
    ann, bob = (deepl_client(http.base_url, key) for key in ("ann", "bob"))
    gate.open = False
    handle = ann.translate_document_upload(HOUSE, target_lang="DE", filename="a.txt")
    wait_until(lambda: gate.waiting)
    assert ann.translate_document_get_status(handle).status.value == "translating"
    with pytest.raises(deepl.DocumentNotReadyException):
        ann.translate_document_download(handle)
    with pytest.raises(deepl.QuotaExceededException):
        translate_document(ann)

    gate.open = True
    assert ann.translate_document_wait_until_done(handle).done
    for client, given in (bob, handle), (ann, deepl.DocumentHandle(handle.document_id, "other")):
        with pytest.raises(deepl.DeepLException, match="Not found"):
            client.translate_document_download(given)
    assert ann.translate_document_download(handle).text == HAUS
    wait_until(lambda: jobs_of(http, "ann") == [])


def test_a_deepl_download_that_breaks_off_deletes_nothing(gateway, log):
    http, book = gateway(), io.BytesIO()
    docx.Document().save(book)
    with zipfile.ZipFile(book, "a") as archive:  # more than the sockets between them hold
        archive.writestr("word/media/photo.jpeg", b"\xff\xd8" + random.randbytes(20 << 20))
    client = deepl_client(http.base_url)
    handle = client.translate_document_upload(book.getvalue(), target_lang="DE", filename="a.docx")
    client.translate_document_wait_until_done(handle)
    key = {"document_key": handle.document_key}
    with http.stream("POST", f"/v2/document/{handle.document_id}/result", json=key) as download:
        next(download.iter_raw())
    wait_until(lambda: "/result" in log.getvalue())
    assert len(client.translate_document_download(handle).content) > 20 << 20
    wait_until(lambda: metric(http, "tolka_jobs") == 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"filename": "photo.png"}, "must end in"),
        ({"target_lang": "JA"}, "Cannot translate to ja"),
        ({"output_format": "html"}, "cannot convert"),
        ({"formality": "more"}, "formality"),
        ({"source_lang": "EN", "glossary": "missing"}, "Not found.*glossary"),
        ({"filename": "a.json", "content": BROKEN}, "while translating document: .*JSON"),
    ],
)
def test_deepl_says_what_is_wrong_with_a_document(app_url, options, message):
    with pytest.raises(deepl.DeepLException, match=message):
        translate_document(deepl_client(app_url), **options)


def test_deepl_takes_the_name_from_a_field(http):
    fields = {"target_lang": "DE", "filename": "a.txt"}
    files = {"file": ("blob", HOUSE)}
    reply = http.post("/v2/document", data=fields, files=files, headers=deepl_key("any"))
    assert http.get(f"/jobs/{reply.json()['document_id']}").json()["filename"] == "a.txt"


def libre_upload(http, name="a.txt", content=HOUSE, fields=(), **request):
    data = {"source": "auto", "target": "de", **dict(fields)}
    return http.post("/translate_file", data=data, files={"file": (name, content)}, **request)


def test_libretranslate_gives_a_link_that_needs_no_key(gateway):
    http = gateway(api_keys=["the-api-key"])
    key = {"api_key": "the-api-key"}
    link = libre_upload(http, "dir/grüße #1?.txt", fields=key).json()["translatedFileUrl"]
    assert link.startswith(f"{http.base_url}/download_file/") and "the-api-key" not in link
    assert httpx.URL(link).path.partition(".")[2] == "grüße #1?_de.txt"
    download = http.get(link)
    assert download.text == http.get(link).text == HAUS
    assert download.headers["Content-Disposition"].startswith("attachment")

    [job] = jobs_of(http, "the-api-key")
    for name in (f"{job['job_id']}.a.txt", f"{job['job_id']}_{'0' * 64}.a.txt", "a.txt"):
        refusal = http.get(f"/download_file/{name}")
        assert (refusal.status_code, refusal.json().keys()) == (404, {"error"})
    assert libre_upload(http).status_code == 400
    assert libre_upload(http, fields={"api_key": "wrong"}).status_code == 403
    proxied = libre_upload(http, fields=key, headers={"X-Forwarded-Proto": "https"})
    assert proxied.json()["translatedFileUrl"].startswith("https://")


def test_libretranslate_waits_through_an_outage_of_redis(gateway, gate, redis_server):
    http = gateway(redis_url=redis_server.url, redis_timeout=60, job_lease=2)
    gate.open = False
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(libre_upload, http)
        wait_until(lambda: gate.waiting)
        redis_server.kill()
        gate.open = True
        with pytest.raises(TimeoutError):
            reply.result(timeout=0.5)
        redis_server.start()
        assert http.get(reply.result().json()["translatedFileUrl"]).text == HAUS


def test_libretranslate_keeps_no_job_without_a_link(gateway, gate):
    http = gateway(request_timeout=1.5)
    for name, message in ("a.json", "JSON"), ("a.png", "must end in"):
        refusal = libre_upload(http, name, BROKEN)
        assert refusal.status_code == 400 and message in refusal.json()["error"]
    gate.open = False
    with pytest.raises(httpx.ReadTimeout):
        libre_upload(http, timeout=0.5)
    assert libre_upload(http).status_code == 504
    assert metric(http, "tolka_jobs") == 0
