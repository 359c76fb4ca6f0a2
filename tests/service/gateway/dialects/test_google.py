import pytest
from google.api_core.exceptions import BadRequest, Forbidden, GoogleAPICallError
from google.auth import api_key
from google.auth.credentials import AnonymousCredentials
from google.cloud import translate_v2
from google.oauth2.credentials import Credentials

from tests.fixtures.waiting import wait_until
from tests.service.gateway.calls import make_key
from tests.service.gateway.dialects.clients import HAUS, HOUSE, loopback
from tolka.gateway.dialects.google import escape_quotes

PATH = "/language/translate/v2"
GERMAN = "Das Haus ist klein, aber der Garten ist groß."
HEBREW = "הבית קטן, אבל הגינה גדולה מאוד."
CHINESE = "这个房子很小但是花园很大。"


def client_of(http, credentials=None):
    """Without credentials, google-auth would look for a cloud's metadata server."""
    options = {"api_endpoint": loopback(http.base_url).rstrip("/")}
    return translate_v2.Client("de", credentials or AnonymousCredentials(), client_options=options)


def failure(call, *arguments, **fields):
    with pytest.raises(GoogleAPICallError) as caught:
        call(*arguments, **fields)
    return type(caught.value), caught.value.errors[0]["reason"]


def test_the_real_client(http):
    client = client_of(http)
    detected = {"translatedText": HAUS, "detectedSourceLanguage": "en", "input": HOUSE}
    assert client.translate(HOUSE) == detected
    assert client.translate([HOUSE, ""], source_language="en", format_="text", model="nmt") == [
        {"translatedText": HAUS, "model": "nmt", "input": HOUSE},
        {"translatedText": "", "model": "nmt", "input": ""},
    ]
    german, english, digits = client.detect_language([GERMAN, HOUSE, "12"])
    assert [each["language"] for each in (german, english, digits)] == ["de", "en", "und"]
    assert 0.5 < german["confidence"] <= 1
    assert {"language": "fr", "name": "Französisch"} in client.get_languages()
    assert {"language": "fr"} in http.get(f"{PATH}/languages").json()["data"]["languages"]
    assert failure(client.translate, HOUSE, "ja") == (BadRequest, "badRequest")
    assert failure(client.translate, HOUSE, format_="pdf") == (BadRequest, "invalid")
    assert failure(client.translate, []) == (BadRequest, "invalid")
    assert failure(client.get_languages, "nonsense") == (BadRequest, "invalid")


def test_html_is_the_default_and_is_escaped(http):
    def french(text, **fields):
        return client_of(http).translate(text, "fr", **fields)["translatedText"]

    plain = french("The water is cold.", format_="text")
    assert plain.startswith("L'eau")
    html = french("<p class='a'>The water is cold.</p>")
    assert html == "<p class='a'>" + plain.replace("'", "&#39;") + "</p>"


@pytest.mark.parametrize(
    "markup",
    [
        """<a title="a > 'b'" href='c'>""",
        "<a title=it's>",
        "<!-- it's > 'a' -->",
        """<SCRIPT>if (a > b) c("d")</SCRIPT>""",
        "<?php echo $a->b['c'] ?>",
        "1 < 2 &amp; &#39;",
    ],
)
def test_only_the_quotes_of_text_are_escaped(markup):
    assert escape_quotes(f"'{markup}\"") == f"&#39;{markup}&quot;"


def test_googles_codes(polyglot):
    client = client_of(polyglot)
    listed = {language["language"] for language in client.get_languages()}
    assert listed == {"en", "de", "he", "iw", "nb", "no", "pt", "zh", "zh-CN"}
    for code in listed:
        assert client.translate("The house", code, source_language="en")["translatedText"]
    assert client.translate(CHINESE, "en", source_language="zh-TW")["translatedText"]
    assert failure(client.translate, HOUSE, "zh-TW") == (BadRequest, "badRequest")
    texts = [HEBREW, CHINESE]
    assert [each["language"] for each in client.detect_language(texts)] == ["iw", "zh-CN"]
    translations = client.translate(texts, "en")
    assert [each["detectedSourceLanguage"] for each in translations] == ["iw", "zh-CN"]


@pytest.mark.parametrize("path", [PATH, f"{PATH}/"])
@pytest.mark.parametrize(
    ("method", "where"), [("GET", "params"), ("POST", "params"), ("POST", "data"), ("POST", "json")]
)
def test_fields_may_come_in_any_way(http, path, method, where):
    fields = {"q": [HOUSE, "12"], "source": "en", "target": "de", "format": "", "alt": "json"}
    rows = [{"translatedText": HAUS}, {"translatedText": "12"}]
    assert http.request(method, path, **{where: fields}).json() == {"data": {"translations": rows}}


def test_a_query_and_a_body_add_up(http):
    assert HAUS in http.post(PATH, params={"target": "de"}, json={"q": HOUSE}).text
    assert http.get(f"{PATH}/detect", params={"q": GERMAN}).json()["data"]["detections"]
    assert http.post(f"{PATH}/languages", data={"target": "en"}).json()["data"]["languages"]
    assert "Content-Type" in http.post(PATH, content=b'{"q": "a"}').json()["error"]["message"]
    assert http.get(f"{PATH}/other").json()["error"]["status"] == "NOT_FOUND"


def test_keys_and_limits(gateway):
    http = gateway(api_keys=["secret"], requests_per_minute=2, max_characters=30, max_texts=3)
    assert failure(client_of(http).translate, HOUSE) == (Forbidden, "forbidden")
    for wrong in api_key.Credentials("wrong"), Credentials("wrong"):
        assert failure(client_of(http, wrong).translate, HOUSE) == (BadRequest, "keyInvalid")
        assert failure(client_of(http, wrong).get_languages) == (BadRequest, "keyInvalid")
    client = client_of(http, api_key.Credentials("secret"))
    assert failure(client.translate, HOUSE * 2) == (BadRequest, "invalid")
    assert failure(client.detect_language, ["a"] * 4) == (BadRequest, "invalid")
    assert len(client.detect_language(["a"] * 3)) == 3  # one request, of the two
    assert client_of(http, Credentials("secret")).translate(HOUSE)["translatedText"] == HAUS
    assert failure(client.translate, HOUSE) == (Forbidden, "userRateLimitExceeded")


def test_a_key_in_the_query_is_not_logged(gateway, gate, log):
    http = gateway(api_keys=["hush-right"])
    fields = {"q": HOUSE, "target": "de", "key": "hush-right"}
    assert http.get(PATH, params=fields).status_code == 200
    assert http.get(PATH, params=fields | {"key": "hush-wrong"}).status_code == 400
    assert http.get(f"{PATH}/other", params=fields).status_code == 404
    gate.error = RuntimeError()
    assert http.get(PATH, params=fields | {"q": "The garden is big."}).status_code == 500
    wait_until(lambda: '"status":500' in log.getvalue())
    assert "hush" not in log.getvalue() + http.get("/metrics").text


def test_another_sites_page_may_not_translate_by_get(http):
    page = {"Sec-Fetch-Site": "cross-site"}
    for path in PATH, f"{PATH}/", f"{PATH}/detect":
        assert http.get(path, params={"q": HOUSE, "target": "de"}, headers=page).status_code == 403


def test_a_used_up_quota(gateway):
    http = gateway(admin_key="admin")
    client = client_of(http, api_key.Credentials(make_key(http, characters_per_month=5)["key"]))
    assert failure(client.translate, HOUSE) == (Forbidden, "dailyLimitExceeded")
