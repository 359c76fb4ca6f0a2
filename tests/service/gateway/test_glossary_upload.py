"""Storing a glossary from a file."""

import pytest

from tests.service.gateway.calls import refusal, translate

PAIR = {"source_lang": "en-GB", "target_lang": "de"}


def send(http, content, **fields):
    return http.post("/glossaries", data=PAIR | fields, files={"file": ("terms.csv", content)})


def test_a_spreadsheets_file_is_stored_and_used(gateway):
    http = gateway()
    table = "Notes;German;English\r\nfür uns;Palast;house\r\n;#N/A;small\r\n;Palast;house\r\n"
    reply = send(http, table.encode("cp1252")).raise_for_status().json()
    id = reply.pop("glossary_id")
    assert reply == {
        "name": "terms.csv",
        "source_lang": "en",
        "target_lang": "de",
        "entries": 1,
        "skipped": {"empty": 1},
    }
    assert http.get(f"/v2/glossaries/{id}/entries").text == "house\tPalast"
    assert "Palast" in translate(http, glossary_id=id).json()["translations"][0]["text"]


@pytest.mark.parametrize(
    ("content", "fields", "expected", "cause"),
    [
        ("house,Heim\nhouse,Palast", {}, (400, "bad_table"), "Lines 1 and 2"),
        ("en,de\nhouse,", {}, (400, "bad_table"), "No row has both"),
        ("house,Heim", {"source_lang": "auto"}, (400, "invalid_request"), "auto"),
        ("house,Heim", {"target_lang": "ja"}, (400, "unsupported_language"), "ja"),
        ("house,Heim\nroof,Dach", {}, (413, "glossary_too_large"), "terms"),
    ],
)
def test_a_bad_upload_stores_nothing(gateway, content, fields, expected, cause):
    http = gateway(max_glossary_entries=1)
    response = send(http, content, **fields)
    assert refusal(response) == expected
    assert cause in response.json()["error"]
    assert http.get("/v3/glossaries").json()["glossaries"] == []
