import json
import re

import pytest
import typer
from typer.testing import CliRunner

from tolka.cli.translate import translate
from tolka.cli.warnings import print_warnings
from tolka.errors import TolkaError
from tolka.results import TranslationWarning

SUBTITLE = "1\r\n00:00:01,000 --> 00:00:02,000\r\nRenée’s house is\r\nvery small.\r\n"


def run(*arguments, **options):
    app = typer.Typer()
    app.command()(translate)
    arguments = ["--to", "de", *map(str, arguments)]
    return CliRunner().invoke(app, arguments, catch_exceptions=False, **options)


def test_standard_input_is_translated_and_reported_in_this_process(tmp_path):
    report = tmp_path / "review.html"
    result = run("--report", report, input="The house is small.\n\n  Close the window.\n")
    assert re.search("line 3.*Close the window.*Fenster", report.read_text())
    assert re.fullmatch(r".*Haus.*\n\n  .*Fenster.*\n", result.stdout)


def test_a_file_is_translated_through_a_server_and_replaces_the_old_output(app_url, tmp_path):
    source, output = tmp_path / "FILM.SRT", tmp_path / "de.srt"
    source.write_bytes(SUBTITLE.encode("cp1252"))
    output.write_text("old")
    output.chmod(0o640)
    result = run(source, "--url", app_url, "-o", output)
    assert (result.exit_code, result.stdout) == (0, "")
    assert re.fullmatch(r"1\r\n.*-->.*\r\n.*Renée.*\r\n.*klein\.\r\n", output.read_bytes().decode())
    assert output.stat().st_mode & 0o777 == 0o640
    assert sorted(tmp_path.iterdir()) == [source, output]


def test_raw_gives_one_line_for_each_line(app_url):
    result = run("--raw", "--url", app_url, input="The house.\n\n" * 30 + "The book.\n" * 30)
    lines = result.stdout.splitlines()
    assert ["Haus" in line for line in lines[:60]] == [True, False] * 30
    assert ["Buch" in line for line in lines[60:]] == [True] * 30


def test_the_progress_bar_and_warnings_go_to_standard_error(app_url, tmp_path):
    source = tmp_path / "page.html"
    source.write_text("<p>The house is small.</p><!-- never <b>ends</b>")
    result = run(source, "--url", app_url, env={"TTY_COMPATIBLE": "1", "TERM": "xterm"})
    assert result.stdout.startswith("<p>Das Haus")
    assert "page.html" in result.stderr
    assert re.search("warning: line 1: .*untranslated", result.stderr)


@pytest.mark.parametrize(
    ("flags", "places"), [([], ["menu.house", "menu.open"]), (["--raw"], ["line 1", "line 2"])]
)
def test_a_report_through_a_server(app_url, tmp_path, flags, places):
    source, report = tmp_path / "en.json", tmp_path / "review.JSON"
    source.write_text('{"menu": {"house": "The house is small.",\n"open": "Open a file"}}')
    assert run(source, "--url", app_url, "--report", report, *flags).stdout
    rows = json.loads(report.read_text())
    assert sorted((row["file"], row["where"]) for row in rows) == [(str(source), p) for p in places]
    assert rows[0]["confidence"] <= rows[1]["confidence"]


def test_past_five_warnings_of_a_kind_the_rest_are_counted(capsys):
    warnings = [TranslationWarning("truncated", "Cut off.", f"cue {n}") for n in range(1, 23)]
    warnings += [TranslationWarning("correction_removed", "Gone.")] * 702
    warnings += [TranslationWarning("untranslated", "Copied.", "cue 1")] * 5
    print_warnings(warnings, "a.srt")
    lines = capsys.readouterr().err.replace("tolka: warning: a.srt: ", "").splitlines()
    assert lines == [
        *(f"cue {n}: Cut off. [truncated]" for n in range(1, 6)),
        *["Gone. [correction_removed]"] * 5,
        *["cue 1: Copied. [untranslated]"] * 5,
        "17 more with this code. [truncated]",
        "697 more with this code. [correction_removed]",
    ]


@pytest.mark.parametrize("link", [None, "symlink_to", "hardlink_to"])
def test_the_input_is_never_overwritten(tmp_path, link):
    source = output = tmp_path / "a.txt"
    source.write_text("The house.")
    if link:
        output = tmp_path / "b.txt"
        getattr(output, link)(source)
    with pytest.raises(TolkaError, match="is the input"):
        run(source, "-o", output)
    assert source.read_text() == "The house."


def test_a_failure_leaves_the_old_output(app_url, tmp_path):
    output = tmp_path / "out.txt"
    output.write_text("old")
    with pytest.raises(TolkaError):
        run("--url", app_url, "--from", "zh", "-o", output, input="你好")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.txt"], "Cannot read missing.txt"),
        (["a.pdf"], "The file is no PDF"),
        (["-o", "nowhere/a.txt"], "does not exist"),
        (["-o", "."], "is a folder"),
        (["--report", "a.csv", "--url", "http://127.0.0.1:1"], "must end in .html or .json"),
        (["--report", "nowhere/a.html"], "does not exist"),
        (["a.json", "--report", "./a.json"], "is the input. Give --report"),
        (["--report", "b.json", "-o", "./b.json"], "is the output"),
        (["--url", "http://127.0.0.1:1", "--device", "cpu"], "the server decides"),
    ],
)
def test_a_mistake_is_named(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.pdf").write_bytes(b"%PDF")
    (tmp_path / "a.json").write_text("{}")
    with pytest.raises(TolkaError, match=message):
        run(*arguments, input="The house.")
