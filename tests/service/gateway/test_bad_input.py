import json

import pytest

from tests.service.gateway.calls import HOUSE, refusal, send_raw, status_of, translate, upload

JSON = "application/json"
MULTIPART = "multipart/form-data; boundary=b"
PART = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.txt"\r\n\r\nHello\r\n'
BODIES = {
    "empty": b"",
    "cut off": b'{"text": "a',
    "not an object": b'["a"]',
    "lone surrogate": rb'{"text": "a\ud800b", "target_lang": "de"}',
    "lone surrogate in a name": rb'{"\udc00": 1}',
    "not UTF-8": b'{"text": "Gr\xf6\xdfe", "target_lang": "de"}',
    "UTF-16": json.dumps(HOUSE).encode("utf-16"),
    "NaN": b'{"text": "a", "target_lang": "de", "length_penalty": NaN}',
    "infinite": b'{"text": "a", "target_lang": "de", "length_penalty": 1e999}',
    "deep": b'{"text":' + b"[" * 100_000 + b"]" * 100_000 + b"}",
}


def post(http, path, content, content_type):
    return http.post(path, content=content, headers={"Content-Type": content_type})


@pytest.mark.parametrize("path", ["/translate", "/detect"])
@pytest.mark.parametrize("fault", BODIES)
def test_broken_json(http, path, fault):
    assert refusal(post(http, path, BODIES[fault], JSON)) == (400, "invalid_json")


def test_json_may_have_a_byte_order_mark_and_a_charset(http):
    body = json.dumps(HOUSE).encode("utf-8-sig")
    assert post(http, "/translate", body, "Application/JSON; charset=UTF-8").status_code == 200


@pytest.mark.parametrize("content_type", ["", "text/plain", "application/x-www-form-urlencoded"])
def test_a_wrong_content_type_is_told_the_right_one(http, content_type):
    response = post(http, "/translate", json.dumps(HOUSE), content_type)
    assert refusal(response) == (400, "wrong_content_type")
    assert JSON in response.json()["error"]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("text", None),
        ("text", 5),
        ("text", ["a", None]),
        ("text", json.loads("[" * 500 + "]" * 500)),
        ("target_lang", ""),
        ("target_lang", "d\0e"),
        ("source_lang", "x" * 100),
        ("format", "pdf"),
        ("beam_size", 0),
        ("beam_size", 9),
        ("beam_size", "4"),
        ("beam_size", True),
        ("beam_size", 10**30),
        ("length_penalty", 1e308),
        ("alternatives", -1),
        ("alternatives", 8),
        ("glossary", ["a"]),
        ("glossary", {"a": 1}),
        ("glossary", {" ": "a"}),
        ("stream", "yes"),
        ("model", "another"),
        ("beamsize", 4),
    ],
)
def test_a_bad_field_is_named(http, field, value):
    response = translate(http, **{field: value})
    assert refusal(response)[0] == 400
    assert field in response.json()["error"]


def test_a_missing_field_is_named(http):
    assert "target_lang" in http.post("/translate", json={"text": "a"}).json()["error"]


def test_an_error_stays_short_however_many_faults_there_are(http):
    response = translate(http, **{f"{'x' * 100}{n}": n for n in range(10_000)})
    assert refusal(response) == (400, "unknown_field")
    assert len(response.content) < 1000


@pytest.mark.parametrize(
    ("content", "content_type"),
    [
        (json.dumps(HOUSE), JSON),
        (PART + b"--b--", "multipart/form-data"),
        (PART + b"--b--", "multipart/form-data; boundary*0*=x; boundary*=y"),
        (PART, MULTIPART),
        (PART + PART + b"--b--", MULTIPART),
        (PART.replace(b'; filename="a.txt"', b"") + b"--b--", MULTIPART),
        (PART.replace(b'"file"', b'"\xff"') + b"--b--", MULTIPART),
        (b"--b\r\n\r\nHello\r\n--b--", MULTIPART),
        (b"nonsense", MULTIPART),
        (b"file=%ff", "application/x-www-form-urlencoded"),
    ],
)
def test_a_broken_upload(http, content, content_type):
    assert refusal(post(http, "/translate/file?target_lang=de", content, content_type))[0] == 400


@pytest.mark.parametrize(
    ("field", "value"),
    [("beam_size", "many"), ("length_penalty", "nan"), ("glossary", "{"), ("alignment", "true")],
)
def test_a_bad_field_of_an_upload_is_named(http, field, value):
    response = upload(http, **{field: value})
    assert refusal(response) == (400, "invalid_request")
    assert field in response.json()["error"]


def test_an_unknown_kind_of_file(http):
    assert refusal(upload(http, "photo.jpg")) == (400, "unsupported_format")


def test_unknown_routes_and_methods(http):
    assert refusal(http.get("/nowhere")) == (404, "not_found")
    assert refusal(response := http.get("/translate")) == (405, "method_not_allowed")
    assert response.headers["allow"] == "POST"


def test_each_limit_admits_its_value_and_refuses_one_more(gateway):
    http = gateway(
        max_texts=2, max_characters=4, max_glossary_entries=1, max_file_bytes=3, max_beams=2
    )
    within = {"text": ["12", "😀4"], "glossary": {"a": "b"}, "beam_size": 2, "alternatives": 1}
    assert translate(http, **within).status_code == 200
    assert upload(http, content=b"123").status_code == 200
    for beyond, expected in [
        ({"text": ["1", "2", "3"]}, (413, "too_many_texts")),
        ({"text": ["12", "345"]}, (413, "too_many_characters")),
        ({"glossary": {"a": "b", "c": "d"}}, (413, "glossary_too_large")),
        ({"glossary": {"a": "b" * 1001}}, (413, "glossary_too_large")),
        ({"beam_size": 3}, (400, "too_many_beams")),
        ({"alternatives": 2}, (400, "too_many_beams")),
    ]:
        assert refusal(translate(http, **within | beyond)) == expected
    assert refusal(upload(http, content=b"1234")) == (413, "file_too_large")
    assert refusal(http.post("/detect", json={"text": "12345"})) == (413, "too_many_characters")


def test_the_body_limit_holds_with_and_without_a_declared_length(gateway):
    http = gateway(max_body_bytes=1000)
    body = json.dumps(HOUSE).encode().ljust(1000)
    assert post(http, "/translate", body, JSON).status_code == 200
    assert post(http, "/translate", iter([body[:9], body[9:]]), JSON).status_code == 200
    for content in (body + b" ", (body * 100 for _ in range(100))):
        assert refusal(post(http, "/translate", content, JSON)) == (413, "body_too_large")
    assert status_of(send_raw(http, length=10**12)) == 413  # without waiting for the body


def test_a_body_that_never_ends_is_not_waited_for(gateway):
    assert status_of(send_raw(gateway(request_timeout=0.1), length=1000)) == 408
