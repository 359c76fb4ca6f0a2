"""`tolka.toml` holds a project's flags, and a found one cannot reach beyond its folder."""

import os
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from tests.service.project.conftest import edit, read, snapshot, write
from tolka.cli.translate import translate
from tolka.errors import TolkaError

KEYS = {
    "version": "1",
    "paths": '["docs"]',
    "from": '"en"',
    "to": '["de", "fr"]',
    "output": '"i18n/{lang}/{path}"',
}


def configure(**keys):
    lines = (f"{key} = {value}\n" for key, value in (KEYS | keys).items() if value)
    write("tolka.toml", "".join(lines))


def run(*arguments, status=0, input=None):
    app = typer.Typer()
    app.command()(translate)
    result = CliRunner().invoke(app, arguments, input=input, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture(autouse=True)
def project(tolka, monkeypatch):
    write("app/docs/a.json", '{"a": "Red door", "brand": "Blue sky"}')
    write("private/b.json", '{"a": "Small house"}')
    write("private/terms.csv", "en,de,fr\ndoor,Tor,porte\n")
    monkeypatch.chdir("app")
    configure()


@pytest.mark.parametrize("folder", [".", "docs"])
def test_update_and_check_need_no_other_flag(monkeypatch, folder):
    write("docs/drafts/b.md", "Red door")
    write("terms.csv", "en,de,fr\ndoor,Tor,porte\n")
    configure(exclude='["docs/drafts", ".*"]', glossary='"terms.csv"', **{"skip-key": '"brand"'})
    root = Path.cwd()
    monkeypatch.chdir(folder)
    run("--check", status=1)
    assert "2 written" in run("--update")
    assert read(root / "i18n/de/a.json") == '{"a": "RED TOR", "brand": "Blue sky"}'
    run("--check")
    edit(root / "docs/a.json", "Red", "Green")
    assert "1 stale" in run("--check", status=1)
    assert list(root.rglob("*.lock")) == [root / "tolka.lock"]
    assert Path.cwd() == root / folder


def test_flags_win_and_their_paths_are_relative_to_the_current_folder(monkeypatch):
    write("work/en.txt", "Red door\n")
    write("work/de.txt", "Rote Tür\n")
    monkeypatch.chdir("work")
    flags = "--to", "de", "-o", "../../out/{lang}.json", "--report", "report.json"
    run("--update", *flags, "--memory", "en.txt=de.txt")
    assert "Rote Tür" in read("../../out/de.json")
    assert "Rote Tür" in read("report.json")
    assert os.listdir("../../out") == ["de.json"]  # noqa: PTH208


def test_a_command_that_names_its_input_does_not_read_the_file():
    write("tolka.toml", "not TOML")
    assert "RED DOOR" in run("--from", "en", "--to", "de", input="Red door")
    run("docs", "--from", "en", "--to", "de", "-o", "{lang}/{path}", "--update")
    assert "RED DOOR" in read("de/a.json")
    with pytest.raises(TolkaError, match="no paths"):
        run("docs", "--config", "tolka.toml")


@pytest.mark.parametrize(
    "keys",
    [
        {"paths": '"../private"'},
        {"paths": '"linked"'},
        {"paths": '"links"'},
        {"output": '"../out/{lang}/{path}"'},
        {"output": '"linked/{lang}/{path}"'},
        {"output": '".git/{lang}/{path}"'},
        {"lock": '"../tolka.lock"'},
        {"report": '"../report.html"'},
        {"glossary": '"../private/terms.csv"'},
        {"memory": '"en.json=../private/b.json"', "to": '"de"'},
        {"memory": '"~/private/terms.csv"'},
    ],
    ids=str,
)
def test_a_found_file_stays_in_its_folder_and_a_named_one_need_not(monkeypatch, tmp_path, keys):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("linked").symlink_to("../private")
    Path("links").mkdir()
    Path("links/b.json").symlink_to("../../private/b.json")
    write("../private/b.json", '{"a": "Kleines Haus"}')
    write("en.json", '{"a": "Small house"}')
    configure(**keys)
    monkeypatch.chdir(tmp_path)
    before = snapshot()
    monkeypatch.chdir("app/docs")
    with pytest.raises(TolkaError, match=r"outside its project.*--config \.\./tolka\.toml"):
        run("--update")
    monkeypatch.chdir(tmp_path)
    assert snapshot() == before
    assert "written" in run("--update", "--config", "app/tolka.toml")


def test_a_lock_that_links_out_of_the_folder_is_not_written():
    Path("tolka.lock").symlink_to("../private/new")
    with pytest.raises(TolkaError, match="outside its project"):
        run("--update")
    assert not Path("../private/new").exists()


def test_only_a_named_file_chooses_the_server(tolka, app_url):
    configure(to='"de"', model=f'"chat@{app_url}/v1"')
    with pytest.raises(TolkaError, match="names a server"):
        run("--update")
    configure(to='"de"', url=f'"{app_url}"')
    with pytest.raises(TolkaError, match="names a server"):
        run("--update")
    assert "1 written" in run("--update", "--config", "tolka.toml")
    assert tolka.loads == 0


def test_another_users_file_above_is_refused(monkeypatch):
    if os.getuid() == 0:
        os.chown("tolka.toml", 1, 1)
    else:
        monkeypatch.setattr("os.getuid", lambda: 0)
    monkeypatch.chdir("docs")
    with pytest.raises(TolkaError, match="another user"):
        run("--update")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"version": None}, "version = 1"),
        ({"version": "2", "new": "1"}, "has version 2"),
        ({"outptu": '"x"'}, "key 'outptu'.* output,"),
        ({"api-key": '"x"'}, "key 'api-key'"),
        ({"beam-size": '"4"'}, "key 'beam-size'.*integer"),
        ({"paths": None}, "key 'paths'"),
        ({"output": '""'}, "key 'output'"),
        ({"to": "de"}, "no valid TOML.*line 4"),
        ({"to": None}, "Give --to"),
    ],
)
def test_a_fault_in_the_file_is_named(keys, message):
    configure(**keys)
    with pytest.raises(TolkaError, match=message):
        run("--update")
