from xml.etree import ElementTree

import deepl
import pytest

from tests.fixtures.waiting import wait_until
from tests.service.gateway.calls import admitted, metric, translate
from tests.service.gateway.dialects.clients import HAUS, HOUSE, deepl_client, deepl_key
from tolka.errors import TolkaError


@pytest.fixture
def client(app_url):
    return deepl_client(app_url)


def test_translate(client):
    result = client.translate_text(HOUSE, target_lang="DE")
    assert (result.text, result.detected_source_lang, result.billed_characters) == (HAUS, "EN", 19)
    results = client.translate_text([HOUSE, "", "🙂"], source_lang="en", target_lang="de")
    assert [(r.text, r.billed_characters) for r in results] == [(HAUS, 19), ("", 0), ("🙂", 1)]


def test_languages(client):
    assert [(x.code, x.name) for x in client.get_source_languages()] == [("EN", "English")]
    targets = client.get_target_languages()
    assert [(x.code, x.supports_formality) for x in targets] == [
        (code, False) for code in ("DE", "FR", "RO")
    ]
    pairs = [(x.source_lang, x.target_lang) for x in client.get_glossary_languages()]
    assert pairs == [("en", "de"), ("en", "fr"), ("en", "ro")]


def test_every_listed_target_works(polyglot):
    client = deepl_client(polyglot.base_url)
    targets = client.get_target_languages()
    assert {"EN-US", "EN-GB", "PT-BR", "PT-PT", "ZH", "ZH-HANS"} <= {x.code for x in targets}
    for target in targets:
        assert client.translate_text("eins", source_lang="DE", target_lang=target).text
    fields = {"text": ["eins"], "source_lang": "DE", "target_lang": "EN"}
    assert polyglot.post("/v2/translate", json=fields).is_success


def test_a_glossary_serves_every_variant_of_its_language(polyglot):
    client = deepl_client(polyglot.base_url)
    glossary = client.create_glossary("Numbers", "DE", "EN", {"eins": "unity"})
    result = client.translate_text("eins", source_lang="DE", target_lang="EN-US", glossary=glossary)
    assert result.text == "unity"


def test_tags(client):
    text = "<doc>The house is small. <keep>The house is small.</keep></doc>"
    result = client.translate_text(text, target_lang="DE", tag_handling="xml", ignore_tags="keep,x")
    assert HAUS in result.text and f"<keep>{HOUSE}</keep>" in result.text
    html = client.translate_text(
        "The <b>house</b> is small.", target_lang="DE", tag_handling="html"
    )
    assert html.text == "Das <b>Haus</b> ist klein."
    with pytest.raises(deepl.DeepLException, match="line 1") as caught:
        client.translate_text("<a>The house", target_lang="DE", tag_handling="xml")
    assert caught.value.http_status_code == 400


@pytest.mark.parametrize(
    ("options", "text", "segments"),
    [
        ({}, "It rains. We stay\nat home.", 3),
        ({"split_sentences": "nonewlines"}, "It rains. We stay\nat home.", 2),
        ({"split_sentences": "0"}, "It rains. We stay at home.", 1),
        ({"tag_handling": "html"}, "It rains. We stay\nat home.", 2),
        ({"tag_handling": "xml"}, "Rain <s>and snow</s>", 1),
        ({"tag_handling": "xml", "splitting_tags": "s"}, "Rain <s>and snow</s>", 2),
        ({"tag_handling": "xml", "non_splitting_tags": "p"}, "Rain <p>and snow</p>", 1),
    ],
)
def test_splitting(gateway, gate, options, text, segments):
    deepl_client(gateway().base_url).translate_text(
        text, source_lang="EN", target_lang="DE", **options
    )
    assert len({request.source for request in gate.requests}) == segments


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"formality": "more"}, "formality"),
        ({"formality": "less"}, "formality"),
        ({"style_rule": "any"}, "style_id"),
        ({"custom_instructions": ["Be brief."]}, "custom_instructions"),
        ({"target_lang": "JA"}, "Served"),
        ({"tag_handling": "pdf"}, "tag_handling"),
    ],
)
def test_refusals(client, options, named):
    with pytest.raises(deepl.DeepLException, match=named) as caught:
        client.translate_text(HOUSE, **{"target_lang": "DE", **options})
    assert caught.value.http_status_code == 400


def test_preferences_fall_back(client, http):
    for formality in ("default", "prefer_more", "prefer_less"):
        assert client.translate_text(HOUSE, target_lang="DE", formality=formality).text == HAUS
    fields = {"text": [HOUSE], "target_lang": "DE", "context": "Homes.", "preserve_formatting": 1}
    assert http.post("/v2/translate", json=fields).headers["X-Tolka-Warnings"] == "context_ignored"


def test_model_type_sets_the_beams(gateway):
    def used(client, model_type):
        return client.translate_text(HOUSE, target_lang="DE", model_type=model_type).model_type_used

    wide, narrow = (deepl_client(gateway(max_beams=most).base_url) for most in (8, 1))
    assert used(wide, None) is None
    assert used(wide, "latency_optimized") == "latency_optimized"
    assert used(wide, "quality_optimized") == "quality_optimized"
    assert used(narrow, "prefer_quality_optimized") == "latency_optimized"
    with pytest.raises(deepl.DeepLException, match="quality_optimized"):
        used(narrow, "quality_optimized")


def test_usage_counts_each_key_in_every_protocol(gateway):
    http = gateway(api_keys=["ann", "bob"])
    ann, bob = (deepl_client(http.base_url, key) for key in ("ann", "bob"))
    ann.translate_text([HOUSE, HOUSE], target_lang="DE")
    translate(http, "ann")
    with pytest.raises(deepl.DeepLException):
        ann.translate_text(HOUSE, target_lang="JA")
    assert (ann.get_usage().character.count, bob.get_usage().character.count) == (3 * 19, 0)
    assert not ann.get_usage().any_limit_reached
    with pytest.raises(deepl.AuthorizationException):
        deepl_client(http.base_url, "eve").get_usage()
    assert http.get("/v2/usage").status_code == 403
    assert http.post("/v2/usage", data={"auth_key": "bob"}).json()["character_count"] == 0


def test_the_client_retries_a_rate_limit_and_gives_up(gateway):
    http = gateway(requests_per_minute=1)
    client = deepl_client(http.base_url)
    before = metric(http, "tolka_requests_total", route="/v2/translate", status="429")
    client.translate_text(HOUSE, target_lang="DE")
    with pytest.raises(deepl.TooManyRequestsException):
        client.translate_text(HOUSE, target_lang="DE")
    assert metric(http, "tolka_requests_total", route="/v2/translate", status="429") == before + 6


def test_the_client_retries_until_the_service_recovers(gateway, gate, monkeypatch):
    client = deepl_client(gateway().base_url)
    gate.error = TolkaError("No decoder is up.", "overloaded", 503)
    with pytest.raises(deepl.DeepLException, match="No decoder is up"):
        client.translate_text(HOUSE, target_lang="DE")
    assert len(gate.requests) == 6

    def recover(_):
        gate.error = None

    monkeypatch.setattr(deepl.http_client._BackoffTimer, "sleep_until_deadline", recover)
    assert client.translate_text(HOUSE, target_lang="DE").text == HAUS
    assert len(gate.requests) == 8


def test_a_client_that_times_out_leaves_no_work_behind(gateway, gate, monkeypatch):
    http = gateway()
    gate.open = False
    monkeypatch.setattr(deepl.http_client, "min_connection_timeout", 0.2)
    monkeypatch.setattr(deepl.http_client, "max_network_retries", 2)
    with pytest.raises(deepl.ConnectionException):
        deepl_client(http.base_url).translate_text(HOUSE, target_lang="DE")
    wait_until(lambda: admitted(http) == 0 and gate.waiting == 0)


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ({"json": {"text": [], "target_lang": "DE"}}, 400),
        ({"json": {"text": [1], "target_lang": "DE"}}, 400),
        ({"json": {"text": [HOUSE]}}, 400),
        ({"json": []}, 400),
        ({"files": {"text": ("a.txt", b"Hi"), "target_lang": (None, "DE")}}, 400),
        ({"json": {"text": ["a" * 200_001], "target_lang": "DE"}}, 413),
        ({"json": {"text": [HOUSE], "target_lang": "DE", "glossary_id": "needs a source"}}, 400),
        ({"url": "/v2/write/rephrase"}, 404),
    ],
)
def test_an_error_is_just_a_message(http, request_, status):
    response = http.post(**{"url": "/v2/translate", **request_})
    assert response.status_code == status
    assert response.json().keys() == {"message"}


def test_mastodon(http):
    assert http.get("/v2/languages?type=target").json()[0]["language"] == "DE"
    emoji = '<span translate="no">:blobcat:</span>'
    texts = [f"<p>I love my {emoji} cat.</p>", "", HOUSE]
    fields = {"text": texts, "source_lang": "", "target_lang": "de", "tag_handling": "html"}
    post, empty, house = http.post("/v2/translate", data=fields).json()["translations"]
    assert emoji in post["text"] and "Katze" in post["text"]
    assert post["detected_source_language"] == "EN"
    assert (empty["text"], house["text"]) == ("", HAUS)


def test_weblate(gateway):
    http = gateway(api_keys=["weblate"])
    http.headers.update(deepl_key("weblate"))
    for resource in ("translate_text", "translate_document", "glossary"):
        listed = http.get("/v3/languages", params={"resource": resource}).json()
        assert [x["lang"] for x in listed if x["usable_as_source"]] == ["en"]
        assert [x["lang"] for x in listed if x["usable_as_target"]] == ["de", "fr", "ro"]
    assert http.get("/v3/languages?resource=write").json() == []

    dictionary = {"source_lang": "EN", "target_lang": "DE", "entries_format": "tsv"}
    new = {"name": "weblate:1", "dictionaries": [dictionary | {"entries": "file\tAkte"}]}
    path = f"/v3/glossaries/{http.post('/v3/glossaries', json=new).json()['glossary_id']}"
    assert http.put(f"{path}/dictionaries", json=dictionary | {"entries": "file\tMappe"}).is_success
    assert http.patch(path, json={"name": "weblate:2"}).is_success
    [glossary] = http.get("/v3/glossaries").json()["glossaries"]
    assert glossary["name"] == "weblate:2"

    fields = {
        "text": ['Copy the file <x id="14"></x> to <x id="20"></x> &amp; close it.'],
        "source_lang": "EN",
        "target_lang": "DE",
        "formality": "prefer_more",
        "tag_handling": "xml",
        "ignore_tags": ["x"],
        "glossary_id": glossary["glossary_id"],
    }
    text = http.post("/v2/translate", json=fields).json()["translations"][0]["text"]
    assert text.count('<x id="14"></x>') == text.count('<x id="20"></x>') == 1
    assert "Mappe" in "".join(ElementTree.fromstring(f"<r>{text}</r>").itertext())
    assert http.delete(path).status_code == 204

    del http.headers["Authorization"]  # as it asked in 2021
    assert http.post("/v2/languages", data={"auth_key": "weblate"}).json()[0]["language"] == "EN"
