import socket
from types import MappingProxyType

import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tests.fixtures.app import serving
from tests.fixtures.backends import Gate
from tolka.client import Client
from tolka.errors import TolkaError
from tolka.models.offered import Offered
from tolka.results import TranslatedFile, TranslatedSentence, Translation

HOUSE, HAUS = "The house is small.", "Das Haus ist klein."
SURE = pytest.approx(95, abs=5)


@pytest.fixture(scope="module")
def client(app_url):
    with Client(app_url) as client:
        yield client


def failure(call, *arguments, **options):
    with pytest.raises(TolkaError) as raised:
        call(*arguments, **options)
    return raised.value.status, raised.value.code


def test_a_string_gives_a_translation_and_a_list_a_list(client):
    expected = Translation(HAUS, "en", "de", ("google-t5/t5-small",))
    translation = client.translate(HOUSE, "de")
    assert (translation, translation.confidence) == (expected, SURE)
    assert client.translate((HOUSE, HOUSE), "de", source_lang=None) == [expected] * 2


def test_alternatives_links_and_warnings_are_result_types(client):
    translation = client.translate(HOUSE, "de", alternatives=1, alignment=True)
    assert len(translation.alternatives) == 1
    assert ((4, 9), (4, 8)) in [(link.source, link.target) for link in translation.alignment]
    assert client.translate("这所房子很小。", "de").warnings[0].code == "unsupported_language"


def test_sentences_are_result_types(client):
    [sentence] = client.translate(HOUSE, "de", sentences=True).sentences
    assert sentence == TranslatedSentence(HOUSE, HAUS, SURE, "model")
    [sentence] = client.translate_file(HOUSE.encode(), "a.md", "de", sentences=True).sentences
    assert sentence == TranslatedSentence(HOUSE, HAUS, SURE, "model", where="line 1")


def test_a_stream(client):
    deltas = []
    text = f"{HOUSE}\u2028\x85\r\n{HOUSE}"
    translation = client.translate(text, "de", on_delta=lambda _, more: deltas.append(more))
    assert "".join(deltas) == translation.text == text.replace(HOUSE, HAUS)


def test_a_file_with_progress(client):
    progress = []
    options = {"on_progress": lambda *counts: progress.append(counts), "cache": False}
    file = client.translate_file(HOUSE.encode(), 'a "b"\udcff.txt', "de", **options)
    assert (file, file.confidence) == (TranslatedFile(HAUS.encode()), SURE)
    assert progress[-1] == (1, 1)
    file = client.translate_file(HOUSE.encode(), "a.txt", "de", glossary={"house": "Gebäude"})
    assert "Gebäude" in file.content.decode()


def test_languages_and_detection_are_the_router_s(client, served_checkpoints):
    router = Offered(served_checkpoints).router
    assert client.languages() == router.languages()
    assert client.detect(HAUS) == router.detect(HAUS)


def test_the_service_s_errors_keep_their_code(client):
    assert failure(client.translate, HOUSE, "ja") == (400, "unsupported_language")
    assert failure(client.translate, HOUSE, "de", beams=4) == (400, "unknown_field")
    assert failure(client.translate, "\ud800", "de") == (400, "invalid_json")
    assert failure(client.translate, HOUSE.encode(), "de") == (400, "invalid_request")
    assert failure(client.translate_file, b"", "a.jpg", "de") == (400, "unsupported_format")


def test_any_mapping_is_a_glossary_and_nothing_else_is(client):
    terms = MappingProxyType({"house": "Gebäude"})
    assert "Gebäude" in client.translate(HOUSE, "de", glossary=terms).text
    assert failure(client.translate, HOUSE, "de", glossary={"is"}) == (400, "invalid_request")
    assert failure(client.translate, iter([HOUSE]), "de") == (400, "invalid_request")


def test_the_key_is_given_or_from_the_environment(start_app, monkeypatch):
    url = start_app(api_keys=["clé"], requests_per_minute=1)
    with Client(url) as client:
        assert failure(client.translate, HOUSE, "de") == (401, "missing_key")
    with Client(url, "clé") as client:
        assert client.translate(HOUSE, "de").text == HAUS
    monkeypatch.setenv("TOLKA_API_KEY", "clé")
    with Client(url.removeprefix("http://"), patience=0) as client:
        assert failure(client.translate, HOUSE, "de") == (429, "rate_limited")


def test_a_full_service_is_asked_again():
    full = JSONResponse({"error": "Full.", "code": "overloaded"}, 503, {"Retry-After": "0"})
    replies = [full, JSONResponse([{"language": "en", "confidence": 90.0}])]
    routes = [Route("/detect", lambda request: replies.pop(0), methods=["POST"])]
    with serving(Starlette(routes=routes)) as url, Client(url) as client:
        assert client.detect(HOUSE)[0].language == "en"


def test_an_error_in_a_stream_is_raised(start_app):
    gate = Gate()
    with Client(start_app(wrap=gate.wrap, request_timeout=2)) as client:
        gate.open = False
        outcome = failure(client.translate_file, HOUSE.encode(), "a.txt", "de")
    assert outcome == (504, "deadline_exceeded")


def test_no_service_or_another_kind_of_server():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with Client(f"http://127.0.0.1:{unused.getsockname()[1]}") as client:
            assert failure(client.languages) == (503, "unreachable")

    cut_off = Response("event: progress\n", media_type="text/event-stream")
    routes = [Route("/languages", Response("<html>")), Route("/translate/file", cut_off)]
    with serving(Starlette(routes=routes)) as url, Client(url) as client:
        assert failure(client.languages) == (502, "bad_reply")
        assert failure(client.detect, HOUSE) == (404, "bad_reply")
        assert failure(client.translate_file, b"", "a.txt", "de") == (503, "unreachable")
