"""Nothing from a file, a name or a server reaches the terminal as a control character."""

import json
import os
import re
import subprocess
import sys

import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from tests.fixtures.app import serving

ESCAPES = "\x1b]0;title\x07\x9b2J\u202e"
SHOWN = r"\u001b]0;title\u0007\u009b2J\u202e"
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")


def tolka(folder, *arguments, **variables):
    """Standard output and standard error."""
    command, env = [sys.executable, "-m", "tolka", *arguments], os.environ | variables
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, input=b"")
    return done.stdout.decode(), done.stderr.decode()


def test_a_projects_names_keys_and_quotes(tmp_path, app_url):
    (tmp_path / "in").mkdir()
    (tmp_path / "de").mkdir()
    (tmp_path / f"in/bad{ESCAPES}.json").write_text("{")
    (tmp_path / f"in/{ESCAPES}.json").write_text(json.dumps({f"new{ESCAPES}": "The house."}))
    (tmp_path / f"de/{ESCAPES}.json").write_text(
        json.dumps({ESCAPES: "Haus\x9b"}, ensure_ascii=False)
    )
    flags = "translate", "in", "--from", "en", "--to", "de", "-o", "de/{path}", "--url", app_url
    for mode, expected in ("--check", f"de/{SHOWN}.json: 1 missing"), ("--update", "Haus\\u009b"):
        _, said = tolka(tmp_path, *flags, mode)
        assert not CONTROL.search(said)
        assert expected in said and f"in/bad{SHOWN}.json" in said


def test_a_translation_on_standard_output_is_data(tmp_path, app_url):
    (tmp_path / "a.md").write_text(f"The house is small.\n\n```\n{ESCAPES}\n```\n")
    (tmp_path / f"{ESCAPES}.csv").write_text("house,Haus\nwindow,\n")
    flags = "--to", "de", "--url", app_url, "--glossary", f"{ESCAPES}.csv"
    translation, said = tolka(tmp_path, "translate", "a.md", *flags)
    assert ESCAPES in translation
    assert f"{SHOWN}.csv line 2" in said and not CONTROL.search(said)


def test_the_progress_bar_shows_a_name_as_it_is_spelled(tmp_path, app_url):
    name = f"[red]:smile:{ESCAPES}.txt"
    (tmp_path / name).write_text("The house is small.")
    terminal = {"TTY_COMPATIBLE": "1", "TERM": "xterm", "COLUMNS": "200"}
    _, said = tolka(tmp_path, "translate", name, "--to", "de", "--url", app_url, **terminal)
    assert f"[red]:smile:{SHOWN}.txt" in said


def test_a_servers_error(tmp_path):
    refusal = JSONResponse({"error": f"No{ESCAPES}", "code": "no"}, 400)
    with serving(Starlette(routes=[Route("/translate/file", refusal)])) as url:
        assert tolka(tmp_path, "translate", "--to", "de", "--url", url)[1] == f"tolka: No{SHOWN}\n"


@pytest.mark.parametrize(
    "arguments",
    [
        ["translate", "--memory", "."],
        ["evaluate", ".", "--from", "en"],
        ["train", ".", "--from", "en", "-o", "model"],
        ["translate", f"--{ESCAPES[:-1]}.md"],  # a name that a shell's * gave
    ],
)
def test_errors_that_name_a_file(tmp_path, arguments):
    (tmp_path / f"{ESCAPES}.tmx").write_text("<")
    _, said = tolka(tmp_path, *arguments, "--to", "de")
    assert "]0;title" in said and not CONTROL.search(said)


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_what_evaluate_quotes(tmp_path, app_url, flags):
    (tmp_path / "a.tsv").write_text(f"The house is small.\tKlein{ESCAPES}.\n")
    languages = "--from", "en", "--to", "de"
    shown, _ = tolka(tmp_path, "evaluate", "a.tsv", *languages, "--url", app_url, *flags)
    assert SHOWN in shown and not CONTROL.search(shown)
    assert not flags or ESCAPES in json.loads(shown)["differences"][0]["reference"]
