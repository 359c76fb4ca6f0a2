"""What the checks find in a model's answer reaches the terminal and the report."""

import json

import pytest

from tests.service.project.conftest import read, write

SOURCE = "The old house has 120 windows."


def run(tolka):
    write("a.json", json.dumps({"a": SOURCE}))
    said = tolka("a.json", "-o", "{lang}.json", "--update", "--report", "report.json")
    [row] = json.loads(read("report.json"))
    return said, row


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        (SOURCE, "untranslated"),
        ("La vieille maison a 120 fenêtres.", "wrong_language"),
        ("Das alte Haus hat 120 Fenster und 45 Türen.", "number_changed"),
    ],
)
def test_a_fault_is_reported(tolka, answer, code):
    tolka.answer = lambda text, request: "(b) " * bool(request.forced) + answer
    said, row = run(tolka)
    assert f"[{code}]" in said
    assert [warning["code"] for warning in row["warnings"]] == [code]


def test_the_confidence_follows_the_models_scores(tolka):
    said, sure = run(tolka)
    assert "warning" not in said
    assert 90 < sure["confidence"] < 100
    write("de.json", "{}")
    tolka.score = lambda text, request: -0.7
    said, unsure = run(tolka)
    assert "[low_confidence]" in said
    assert unsure["confidence"] < 50
