import json
from urllib.error import HTTPError

import pytest

from tests.service.gateway.calls import metric
from tests.service.gateway.dialects.clients import HAUS, HOUSE, libre_client
from tolka.client import Client
from tolka.formats import EXTENSIONS
from tolka.formats.table import PACKAGE_FORMATS

FIELDS = {"q": HOUSE, "source": "en", "target": "de"}


def failure(call, *arguments):
    with pytest.raises(HTTPError) as caught:
        call(*arguments)
    with caught.value as response:
        assert json.load(response).keys() == {"error"}
        return response.status


def test_the_real_client(app_url):
    client = libre_client(app_url)
    assert client.translate(HOUSE, "en", "de") == HAUS
    assert client.translate(HOUSE, "AUTO", "DE") == HAUS
    best = client.detect("Das Haus ist klein, aber der Garten ist groß.")[0]
    assert best["language"] == "de" and 50 < best["confidence"] <= 100
    assert {"code": "en", "name": "English", "targets": ["de", "fr", "ro"]} in client.languages()
    assert failure(client.translate, HOUSE, "en", "ja") == 400
    assert failure(client.translate, "", "en", "de") == 400


def test_keys_and_limits_are_the_native_ones(gateway):
    http = gateway(api_keys=["secret"], requests_per_minute=2, max_characters=30)
    url = http.base_url
    before = metric(http, "tolka_requests_total", route="/translate", status="403")
    assert failure(libre_client(url).translate, HOUSE, "en", "de") == 400
    assert failure(libre_client(url, "wrong").translate, HOUSE, "en", "de") == 403
    assert failure(libre_client(url, "wrong").detect, HOUSE) == 403
    assert metric(http, "tolka_requests_total", route="/translate", status="403") == before + 1
    assert libre_client(url).languages()
    settings = http.get("/frontend/settings").json()
    assert settings["keyRequired"] and settings["charLimit"] == 30

    client = libre_client(url, "secret")
    assert failure(client.translate, HOUSE * 2, "en", "de") == 400
    assert client.translate(HOUSE, "en", "de") == HAUS
    assert http.post(
        "/translate", json=FIELDS, headers={"Authorization": "Bearer secret"}
    ).is_success
    assert failure(client.translate, HOUSE, "en", "de") == 429


@pytest.mark.parametrize("where", ["json", "data", "params", "files"])
def test_fields_may_come_in_any_way(http, where):
    fields = FIELDS | {"api_key": "ignored", "unknown": "ignored"}
    if where == "files":
        fields = {name: (None, value) for name, value in fields.items()}
    assert http.post("/translate", **{where: fields}).json() == {"translatedText": HAUS}


def test_of_a_repeated_field_the_first_counts(http):
    assert http.post("/translate", data=FIELDS | {"q": [HOUSE, "No."]}).json() == {
        "translatedText": HAUS
    }


def test_alternatives(http):
    def alternatives(**fields):
        return http.post("/translate", json=FIELDS | fields).json().get("alternatives")

    two = alternatives(alternatives=2)
    assert 1 <= len(two) <= 2 and all(isinstance(text, str) for text in two)
    assert alternatives(alternatives="2", q=[HOUSE]) == [two]
    assert 2 < len(alternatives(alternatives=100)) <= 7
    assert alternatives(alternatives=-1) is None
    assert alternatives(alternatives=2, format="html") == []


@pytest.mark.parametrize(
    "fields",
    [
        {"q": ""},
        {"q": []},
        {"q": None},
        {"q": [1]},
        {"source": None},
        {"target": ""},
        {"target": "auto"},
        {"format": "pdf"},
        {"alternatives": "many"},
        {"text": HOUSE},
    ],
)
def test_bad_input(http, fields):
    response = http.post("/translate", json=FIELDS | fields)
    assert response.status_code == 400
    assert response.json().keys() == {"error"}


def test_warnings_are_in_a_header(http):
    russian = "Сегодня очень хорошая погода, и мы идём гулять."
    response = http.post("/translate", json=FIELDS | {"q": russian, "source": "auto"})
    assert response.json()["translatedText"] == russian
    assert response.json()["detectedLanguage"]["language"] == "ru"
    assert response.json()["detectedLanguage"]["confidence"] > 50
    assert response.headers["X-Tolka-Warnings"] == "unsupported_language"


def test_detect_merges_an_array(http):
    texts = ["Guten Morgen, wie geht es dir?", "Das Haus ist klein."]
    assert http.post("/detect", json={"q": texts}).json()[0]["language"] == "de"
    assert http.post("/detect", params={"q": "123"}).json() == [{"language": "en", "confidence": 0}]


def test_the_other_routes(http):
    assert http.get("/health").json() == {"status": "ok"}
    assert http.get("/frontend/settings").json() == {
        "charLimit": 200_000,
        "frontendTimeout": 500,
        "apiKeys": False,
        "keyRequired": False,
        "suggestions": False,
        "filesTranslation": True,
        "supportedFilesFormat": list(EXTENSIONS),
        "fileSizeLimit": 30 << 20,
        "textFileSizeLimit": 1 << 20,
        "documentFormats": [each for row in PACKAGE_FORMATS for each in row.extensions],
        "hasChatModels": False,
        "language": {
            "source": {"code": "en", "name": "English"},
            "target": {"code": "de", "name": "German"},
        },
    }
    response = http.post("/suggest", data=FIELDS)
    assert response.status_code == 403 and "off" in response.json()["error"]


def test_mastodon(http):
    emoji = '<span translate="no">:blobcat:</span>'
    link = '<a href="https://example.org/?a=1&amp;b=2" translate="no">example.org</a>'
    texts = [f"<p>I love my {emoji} cat. See {link}</p>", "", "Cats &amp; dogs &lt;3", ""]
    fields = {"q": texts, "source": "auto", "target": "de", "format": "html", "api_key": None}
    reply = http.post("/translate", json=fields).json()
    post, empty, option, undescribed = reply["translatedText"]
    assert post.startswith("<p>") and "Katze" in post
    assert post.count(emoji) == post.count(link) == 1
    assert empty == undescribed == ""
    assert "&lt;3" in option and "<" not in option and "& " not in option
    assert len(reply["detectedLanguage"]) == 4
    assert reply["detectedLanguage"][0]["language"] == "en"


def test_weblate(http):
    fields = {"api_key": "", "q": [HOUSE, "Delete %(count)d files"], "source": "en", "target": "de"}
    reply = http.post("/translate", json=fields).json()
    assert reply.keys() == {"translatedText"}
    assert reply["translatedText"][0] == HAUS and "%(count)d" in reply["translatedText"][1]


def test_discourse(http):
    post = "<p>The house is small, but the <strong>garden</strong> is large.</p>"
    source = http.post("/detect", data={"q": post, "api_key": ""}).json()[0]["language"]
    assert {source, "de"} <= {language["code"] for language in http.get("/languages").json()}
    fields = {"q": post, "source": source, "target": "de", "format": "html", "api_key": ""}
    assert (
        "<strong>Garten</strong>" in http.post("/translate", data=fields).json()["translatedText"]
    )


def test_the_codes_that_discourse_needs_are_listed(polyglot):
    listed = {language["code"]: language for language in polyglot.get("/languages").json()}
    assert {"iw", "no", "zh", "pt"} <= listed.keys()
    assert listed["iw"] == listed["he"] | {"code": "iw", "alias_of": "he"}
    for code in ("iw", "no", "zh", "pt", "zh-Hans", "pt-BR", "pb"):
        assert polyglot.post("/translate", data=FIELDS | {"q": "one", "target": code}).is_success
    traditional = polyglot.post("/detect", data={"q": "這個房間很漂亮，我們都喜歡這裡。"})
    assert traditional.json()[0]["language"] == "zh"
    native = [language.code for language in Client(str(polyglot.base_url)).languages()]
    assert native == ["de", "en", "he", "nb", "pt", "zh"]
