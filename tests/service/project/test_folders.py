import json
import os
from pathlib import Path

import pytest

from tests.service.project.conftest import read, snapshot, write
from tolka.errors import TolkaError


def test_files_and_folders_go_into_each_language_with_one_load_and_one_report(tolka):
    write("docs/a.md", "The house is small.\n")
    write("docs/deep/b.TXT", "Close the window.\n")
    write("locales/en.json", '{"open": "Open a file"}')
    for other in ("docs/logo.png", "docs/.cache/c.md", "docs/drafts/d.md", "docs/deep/e.old.md"):
        write(other, "Leave this alone.")
    before = set(snapshot())
    flags = "--exclude", "drafts/", "--exclude", "**/*.old.md", "--report", "review.json"
    said = tolka("docs", "locales/en.json", "-o", "i18n/{lang}/{path}", *flags, to="de, fr")
    names = ("a.md", "deep/b.TXT", "en.json")
    written = {f"i18n/{language}/{name}" for language in ("de", "fr") for name in names}
    assert set(snapshot()) - before == written | {"review.json"}
    assert read("i18n/de/a.md") == "THE HOUSE IS SMALL.\n"
    assert (tolka.loads, said.count("Files: 6 written.")) == (1, 1)
    rows = json.loads(read("review.json"))
    assert sorted((row["file"], row["target_lang"]) for row in rows)[:2] == [
        ("docs/a.md", "de"),
        ("docs/a.md", "fr"),
    ]


def test_configuration_in_a_folder_is_passed_over_unless_it_is_named(tolka):
    for name in ("a.md", "mkdocs.yml", "node_modules/b/README.md"):
        write(f"site/{name}", "name: The house")
    write("site/package.json", '{"main": "Red door"}')
    assert "Passed over 2 as configuration" in tolka("site", "-o", "{lang}/{path}")
    assert [path.name for path in Path("de").iterdir()] == ["a.md"]
    assert "Passed over 1 as" in tolka("site", "site/package.json", "-o", "{lang}/{path}")
    assert "RED DOOR" in read("de/package.json")


@pytest.mark.parametrize(
    "flags", [("--memory", "tm"), ("--memory", "tm/{lang}.csv", "--memory", "tm/extra.csv")]
)
def test_one_memory_file_among_others_cannot_serve_two_languages(tolka, flags):
    write("a.txt", "door")
    write("tm/de.csv", "window,Luke\n")
    write("tm/fr.csv", "window,hublot\n")
    write("tm/extra.csv", "door,Pforte\n")
    with pytest.raises(TolkaError, match=r"extra\.csv gives de and fr the same"):
        tolka("a.txt", "-o", "{lang}.txt", *flags, to="de,fr")
    write("tm/extra.csv", "en,de,fr\ndoor,Pforte,portail\n")
    tolka("a.txt", "-o", "{lang}.txt", *flags, to="de,fr")
    assert (read("de.txt"), read("fr.txt")) == ("Pforte", "portail")


@pytest.mark.parametrize("flag", ["--glossary", "--memory"])
def test_each_language_gets_its_own_terms_and_never_those_of_another(tolka, flag):
    write("a.txt", "window")
    write("de.csv", "window,Luke\n")
    write("fr.csv", "window,hublot\n")
    write("both.csv", "en,de,fr\nwindow,Luke,hublot\n")
    flags = "a.txt", "-o", "{lang}.txt", flag
    with pytest.raises(TolkaError, match="gives de and fr the same translations"):
        tolka(*flags, "de.csv", to="de,fr")
    for name, to in ("{lang}.csv", "de,fr"), ("both.csv", "de,fr"):
        tolka(*flags, name, to=to)
        assert (read("de.txt"), read("fr.txt")) == ("Luke", "hublot")


def test_a_term_that_its_capital_keeps_from_matching_is_named(tolka):
    write("in/a.md", "Close the window.")
    write("in/bad.json", "{")
    write("terms.csv", "Window,Luke\n")
    said = tolka("in", "-o", "{lang}/{path}", "--glossary", "terms.csv", status=1)
    assert "'Window' has a capital, so it does not match 'window'" in said
    assert "1 written, 1 failed" in said


def test_a_bad_file_is_named_and_the_others_are_done(tolka):
    write("in/bad.json", '{"open": ')
    write("in/good.md", "The house is small.")
    said = tolka("in", "missing.md", "-o", "{lang}/{path}", status=1)
    assert "in/bad.json: The JSON is not valid" in said
    assert "Cannot read missing.md" in said
    assert "1 written, 2 failed" in said
    assert os.listdir("de") == ["good.md"]  # noqa: PTH208


@pytest.mark.parametrize(
    ("pattern", "output"),
    [
        ("docs/{lang}/{path}", "docs/de/api/a.md"),
        ("docs/{dir}/{stem}.{lang}{ext}", "docs/api/a.de.md"),
        ("docs/{stem}.{lang}.{ext}", "docs/a.de.md"),
    ],
)
def test_output_is_never_taken_for_input(tolka, pattern, output):
    write("docs/api/a.md", "The house is small.")
    for language in ("fr", "de", "de"):
        tolka("docs", "-o", pattern, to=language)
    assert set(snapshot()) == {"docs/api/a.md", output, output.replace("de", "fr")}


def test_a_source_folder_may_be_named_like_a_language(tolka):
    write("docs/en/it/a.md", "The house is small.")
    tolka("docs/en", "-o", "docs/{lang}/{path}")
    assert read("docs/de/it/a.md") == "THE HOUSE IS SMALL."


def test_a_skipped_key_is_copied_until_it_is_no_longer_skipped(tolka):
    write("en.json", '{"brand": {"name": "Blue sky"}, "list": ["Red door", "Green door"]}')
    flags = "en.json", "-o", "de.json", "--skip-key", "brand.*", "--skip-key", "list[0]"
    expected = {"brand": {"name": "Blue sky"}, "list": ["Red door", "GREEN DOOR"]}
    tolka(*flags)
    assert (json.loads(read("de.json")), len(tolka.sentences)) == (expected, 1)
    Path("de.json").unlink()
    tolka(*flags, "--update")
    tolka(*flags, "--check")
    tolka(*flags[:3], "--skip-key", "list[1]", "--update")
    expected = {"brand": {"name": "BLUE SKY"}, "list": ["RED DOOR", "Green door"]}
    assert json.loads(read("de.json")) == expected


@pytest.mark.parametrize(
    ("arguments", "to", "message"),
    [
        (["in"], "de", "Say where the files go"),
        (["in", "-o", "out/{path}"], "de,fr", "needs {lang}"),
        (["in", "-o", "{locale}/{path}"], "de", "no field {locale}"),
        (["in", "-o", "out/{stem}.md"], "de", "would both be written"),
        (["in", "-o", "in/{path}"], "de", "is the input"),
        (["in", "-o", "in"], "de", "is a folder"),
        (["in", "-o", "{lang}/{path}"], "de,../x", "no language code"),
        (["in", "-o", "{lang}/{path}"], "de,zh", "Cannot translate en to zh"),
        (["in", "-o", "{lang}/{path}", "--exclude", "*.md"], "de", "Found no file"),
        (["in", "-o", "{lang}/{path}", "--update", "--check"], "de", "not both"),
        (["in", "-o", "{lang}/{path}", "--url", "http://127.0.0.1:1"], "de", "No answer"),
        (["in/a.md", "-o", "b.json", "--update", "--report", "b.json"], "de", "another name"),
        (["in/a.md", "-o", "b.md", "--update", "--lock", "in/a.md"], "de", "Line 1 of in/a.md"),
        (["-o", "b.md", "--update"], "de", "Name the files"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(tolka, arguments, to, message):
    write("in/a.md", "The house is small.")
    write("in/deep/a.md", "Close the window.")
    before = snapshot()
    with pytest.raises(TolkaError, match=message):
        tolka(*arguments, to=to)
    assert snapshot() == before


def test_an_update_through_a_server(tolka, app_url):
    write("in/en.json", '{"a": "The house is small.", "b": "Close the window."}')
    write("in/page.md", "The **book** is red.\n")
    write("de/en.json", '{"a": "Das Haus ist winzig."}')
    write("terms.csv", "window,Luke\n")
    flags = "--url", app_url, "--report", "review.json", "--glossary", "terms.csv"
    tolka("in", "-o", "{lang}/{path}", "--update", *flags)
    strings = json.loads(read("de/en.json"))
    assert (strings["a"], "Luke" in strings["b"]) == ("Das Haus ist winzig.", True)
    assert "**Buch**" in read("de/page.md")
    assert {row["where"] for row in json.loads(read("review.json"))} == {"b", "line 1"}
    assert tolka.loads == 0
