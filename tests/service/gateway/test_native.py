import base64
import re

import pytest

from tests.service.gateway.calls import HAUS, HOUSE, events, refusal, translate, upload


def test_a_sentence_is_translated_as_the_documentation_shows(http):
    route = http.get("/openapi.json").json()["paths"]["/translate"]["post"]
    example = route["responses"]["200"]["content"]["application/json"]["example"]
    [shown] = example["translations"]
    shown["confidence"] = pytest.approx(shown["confidence"], abs=2)  # it varies by processor
    assert translate(http).json() == example
    assert example["translations"][0]["text"] == HAUS


def test_every_example_of_a_request_works(http):
    paths = http.get("/openapi.json").json()["paths"]
    for path in ("/translate", "/detect"):
        examples = paths[path]["post"]["requestBody"]["content"]["application/json"]["examples"]
        for example in examples.values():
            assert http.post(path, json=example["value"]).status_code == 200


def test_texts_keep_their_order(http):
    translations = translate(http, text=["", HOUSE["text"], " 42\n"]).json()["translations"]
    assert [translation["text"] for translation in translations] == ["", HAUS, " 42\n"]
    assert translate(http, text=[]).json()["translations"] == []


def test_alternatives_and_alignment_come_when_asked_for(http):
    [translation] = translate(http, alternatives=2, alignment=True).json()["translations"]
    assert len(translation["alternatives"]) == 2
    assert {"source": [4, 9], "target": [4, 8]} in [
        {"source": link["source"], "target": link["target"]} for link in translation["alignment"]
    ]


def test_sentences_come_when_asked_for(http):
    sure, number = translate(http, text=[HOUSE["text"], "42"], sentences=True).json()[
        "translations"
    ]
    house = {"source": HOUSE["text"], "text": HAUS, "origin": "model", "warnings": []}
    assert sure["sentences"] == [house | {"confidence": sure["confidence"]}]
    assert number["confidence"] is None
    assert [(s["confidence"], s["origin"]) for s in number["sentences"]] == [(None, "unchanged")]


def test_search_options_reach_the_model(gateway, gate):
    http = gateway(beam_size=2)
    translate(http)
    translate(http, beam_size=3, length_penalty=0, model="google-t5/t5-small", raw=True)
    assert [(r.beams, r.length_penalty) for r in gate.requests] == [(2, 1.0), (3, 0.0)]


def test_repeats_are_cached_unless_told_not_to(gateway, gate):
    http = gateway()
    replies = [translate(http, cache=cache).json() for cache in (True, True, False)]
    assert replies[0] == replies[1] == replies[2]
    assert len(gate.requests) == 2


@pytest.mark.parametrize("cache", [True, False])
def test_deltas_add_up_to_the_result(http, cache):
    texts = ["The house is small.\u2028Thank you.", "", "We like the garden."]
    *deltas, (name, result) = events(translate(http, text=texts, stream=True, cache=cache))
    assert name == "result"
    assert result == translate(http, text=texts).json()
    for index, translation in enumerate(result["translations"]):
        parts = [delta["text"] for name, delta in deltas if delta["index"] == index]
        assert "".join(parts) == translation["text"]


def test_a_stream_that_cannot_start_gets_a_plain_error(http):
    assert refusal(translate(http, stream=True, target_lang="ja")) == (400, "unsupported_language")
    assert translate(http, stream=True, format="xml", text="<a>Hello").status_code == 400


def test_a_file_comes_back_as_an_attachment(http):
    response = upload(http, "../Größe.TXT", beam_size="2", cache="false", source_lang="")
    assert response.content == f"{HAUS}\r\n".encode()
    assert response.headers["content-disposition"].endswith("''Gr%C3%B6%C3%9Fe.de.TXT")
    assert "x-tolka-warnings" not in response.headers


def test_a_file_takes_a_glossary_and_a_format(http):
    assert b"Domizil" in upload(http, glossary='{"house": "Domizil"}').content
    page = upload(http, "page", b"<p>The house is small.</p><code>a dog</code>", format="html")
    assert page.text == f"<p>{HAUS}</p><code>a dog</code>"


@pytest.mark.parametrize(
    ("name", "format", "layout"),
    [
        ("strings.xml", "text", '<resources><string name="a">%s</string></resources>'),
        ("page", "xml", "<a>%s</a>"),
        ("en.yml", "text", "a: %s"),
    ],
)
def test_a_string_file_keeps_its_syntax(http, name, format, layout):
    content = (layout % "The house is small.").encode()
    assert upload(http, name, content, format=format).text == layout % HAUS


def test_warnings_of_a_file_are_in_a_header(http):
    response = upload(http, content="这所房子很小，但是花园很大。".encode())
    assert response.headers["x-tolka-warnings"] == "unsupported_language"


def test_a_file_streams_its_progress(http):
    *progress, (name, result) = events(upload(http, stream="true"))
    assert progress[-1] == ("progress", {"done": 1, "total": 1})
    assert name == "result"
    assert base64.b64decode(result["content"]) == upload(http).content


def test_a_file_with_its_sentences_is_json_as_in_a_stream(http):
    plain, reply = upload(http), upload(http, sentences="true").json()
    assert reply == events(upload(http, sentences="true", stream="true"))[-1][1]
    assert base64.b64decode(reply["content"]) == plain.content
    assert reply["confidence"] == float(plain.headers["x-tolka-confidence"])
    assert [(each["where"], each["text"]) for each in reply["sentences"]] == [("line 1", HAUS)]


def test_detect_and_languages(http):
    best = http.post("/detect", json={"text": "Das Haus ist klein und alt."}).json()[0]
    assert best["language"] == "de"
    assert 50 < best["confidence"] <= 100
    english = {"code": "en", "name": "English", "targets": ["de", "fr", "ro"]}
    assert english in http.get("/languages").json()


def test_the_docs_page_loads_nothing_from_elsewhere(http):
    links = re.findall(r'(?:src|href)="([^"]+)"', http.get("/docs").text)
    assert len(links) >= 3
    for link in links:
        assert re.match(r"/\w", link)
        assert http.get(link).status_code == 200
