import pytest

from tests.service.cli.test_translate import run
from tolka.errors import TolkaError

TEXT = "The name of the tray is too long."


@pytest.fixture
def file(tmp_path):
    return tmp_path / "terms.csv"


@pytest.mark.parametrize("served", [False, True])
def test_a_spreadsheets_terms_are_used(file, request, served):
    file.write_text("Our terms\n\nGerman\tEnglish\r\nAblage\ttray\r\n", "utf-16")
    flags = ["--url", request.getfixturevalue("app_url")] if served else []
    result = run("--glossary", file, *flags, input=TEXT)
    assert "der Ablage" in result.stdout and not result.stderr


def test_rows_that_will_not_apply_are_named(file, app_url):
    file.write_text("Tray,Ablage\ncart,\nName,Name\nBin,Eimer\n")
    result = run("--glossary", file, "--url", app_url, input=TEXT)
    empty, capital = result.stderr.splitlines()
    assert "terms.csv line 2: The row has an empty side" in empty
    assert "line 1: 'Tray' has a capital, so it does not match 'tray'" in capital


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("tray,Ablage\ntray,Ablage\ntray,Fach\n", "terms.csv: Lines 1 and 3 translate 'tray'"),
        ("en,de\ntray,\n", "No row has both"),
        ("en,fr\ntray,bac\n", "terms.csv: .* no column for German"),
    ],
)
def test_a_bad_glossary_is_refused(file, content, cause):
    file.write_text(content)
    with pytest.raises(TolkaError, match=cause):
        run("--glossary", file, input=TEXT)


def test_the_glossary_is_never_overwritten(file):
    file.write_text("tray,Ablage\n")
    with pytest.raises(TolkaError, match="is the input"):
        run("--glossary", file, "-o", file, input=TEXT)


def test_a_failed_formula_is_not_a_term(file, app_url):
    file.write_text("tray,#N/A\ncart,Wagen\n")
    result = run("--glossary", file, "--url", app_url, input=TEXT)
    assert "#N/A" not in result.stdout and "line 1: The row has an empty side" in result.stderr
