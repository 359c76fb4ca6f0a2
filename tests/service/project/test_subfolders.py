"""A run from a subfolder uses its project's lock, and no other project's."""

from pathlib import Path

import pytest

from tests.service.project.conftest import edit, read, write


@pytest.fixture(autouse=True)
def project(tolka, monkeypatch):
    write("app/en/a.json", '{"a": "Red door"}')
    tolka("app/en", "-o", "app/{lang}/{path}", "--update")
    monkeypatch.chdir("app")


@pytest.mark.parametrize(
    "arguments", [("en", "-o", "{lang}/{path}"), ("en/a.json", "-o", "de/a.json")]
)
def test_stale_text_is_stale_from_a_subfolder(tolka, arguments):
    edit("en/a.json", "Red", "Green")
    assert "1 stale" in tolka(*arguments, "--check", status=1)
    tolka(*arguments, "--update")
    assert "GREEN DOOR" in read("de/a.json")
    assert not Path("tolka.lock").exists()


@pytest.mark.parametrize(("name", "to"), [("b.json", "de"), ("a.json", "fr")])
def test_a_new_file_or_language_joins_the_lock_above(tolka, name, to):
    write("en/b.json", '{"a": "Blue door"}')
    tolka(f"en/{name}", "-o", "{lang}/{path}", "--update", to=to)
    assert f"app/{to}/{name}" in read("../tolka.lock")
    assert not Path("tolka.lock").exists()


def test_another_project_in_a_subfolder_gets_and_keeps_its_own_lock(tolka):
    before = read("../tolka.lock")
    write("help.md", "Red door")
    arguments = "help.md", "-o", "help.{lang}.md"
    tolka(*arguments, "--update")
    assert "help.de.md" in read("tolka.lock")
    assert read("../tolka.lock") == before

    edit("help.md", "Red", "Green")
    edit("en/a.json", "Red", "Green")
    assert "1 stale" in tolka(*arguments, "--check", status=1)
    assert "1 stale" in tolka("en", "-o", "{lang}/{path}", "--check", status=1)
