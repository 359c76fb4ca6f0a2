"""`tolka evaluate --escalate-to`, with t5-small first and a scripted chat model as the larger."""

import json
from collections import Counter

import pytest
from sacrebleu.metrics.chrf import CHRF
from typer.testing import CliRunner

from tests.fixtures.chat import text_of
from tolka import Translator
from tolka.cli.main import app
from tolka.errors import TolkaError

T5 = "google-t5/t5-small"
GERMAN = {
    "The house is small.": "Das Haus ist sehr klein.",
    "Thank you very much.": "Vielen herzlichen Dank.",
    "Clear history": "Verlauf löschen",
    "Unpin the tab.": "Löse den Reiter.",
    "Mute thread": "Thema stummschalten",
    "The cache is stale.": "Der Zwischenspeicher ist veraltet.",
    "Snap to grid": "Am Raster ausrichten",
}
PAIRS = [
    *list(GERMAN.items())[1:],
    ("The house is small. Unpin the tab.", "Das Haus ist sehr klein. Löse den Reiter."),
]


@pytest.fixture
def evaluate(tmp_path, chat_server):
    chat_server.answers = GERMAN | {"Snap to grid": "An 3 Rastern ausrichten"}
    data = tmp_path / "data.tsv"
    data.write_text("".join(f"{source}\t{target}\n" for source, target in PAIRS), "utf-8")

    def run(*flags):
        arguments = ["evaluate", str(data), "--from", "en", "--to", "de", *flags]
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    return run


def test_each_point_is_what_a_run_at_that_threshold_gives(evaluate, chat_server):
    found = json.loads(evaluate("--model", T5, "--escalate-to", chat_server.entry(), "--json"))
    assert [each["name"] for each in found["systems"]] == [T5, "scripted"]
    assert set(Counter(chat_server.prompts).values()) == {1}
    assert set(map(text_of, chat_server.calls)) >= set(GERMAN)

    curve = {each["below"]: each for each in found["escalation"]}
    assert curve[0]["escalated_share"] < curve[85]["escalated_share"] < 1
    assert curve[100]["escalated_share"] == 1
    sources, targets = zip(*PAIRS, strict=True)
    for below in 0, 85, 100:
        settings = {"escalate_to": chat_server.entry(), "escalate_below": below}
        with Translator(model=[T5], **settings) as translator:
            results = translator.translate(sources, "de", source_lang="en")
        score = CHRF().corpus_score([each.text for each in results], [targets]).score
        assert curve[below]["chrf"] == pytest.approx(score)
        assert curve[below]["warning_share"] == sum(bool(r.warnings) for r in results) / len(PAIRS)


def test_the_table_has_the_threshold_in_use_and_no_address(evaluate, chat_server, monkeypatch):
    monkeypatch.setenv("TOLKA_ESCALATE_BELOW", "72.5")
    output = evaluate("--model", chat_server.entry("a"), "--escalate-to", chat_server.entry("b"))
    assert "a escalating to b" in output and "127.0.0.1" not in output
    assert ["72.5", "12.5%"] in [line.split()[:2] for line in output.splitlines()]


def test_a_larger_model_that_cannot_answer_is_an_error(evaluate, chat_server):
    first = "--model", chat_server.entry("a")
    with pytest.raises(TolkaError, match="Cannot translate"):
        evaluate(*first, "--escalate-to", chat_server.entry("b", "=en:fr"))
    assert not chat_server.calls
    with pytest.raises(TolkaError, match="answers 404"):
        evaluate(*first, "--escalate-to", f"b@{chat_server.url}/absent=en:de")
