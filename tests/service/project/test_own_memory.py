"""What people wrote in a project is its memory."""

import json

import pytest

from tests.service.project.conftest import read, snapshot, write
from tests.service.project.test_update import FILES, ONE, TWO, update
from tolka.client import Client
from tolka.errors import TolkaError

FLAGS = "en.json", "-o", "{lang}.json", "--update"


def save(name, **strings):
    write(name, json.dumps(strings))


@pytest.mark.parametrize("name", ["a.json", "a.md", "a.po", "a.xlf", "strings.xml"])
def test_a_persons_translation_serves_another_file_and_tolkas_does_not(tolka, name):
    write(f"in/{name}", FILES[name]({1: ONE, 2: TWO}))
    update(tolka, "in")
    text = read(f"de/{name}").replace("#, fuzzy\n", "").replace("needs-review-translation", "final")
    write(f"de/{name}", text.replace(ONE.upper(), "Klein."))
    save("in/new.json", a=ONE, b=TWO)
    update(tolka, "in")
    assert (json.loads(read("de/new.json"))["a"], tolka.sentences) == ("Klein.", [TWO])
    before = snapshot()
    update(tolka, "in")
    assert snapshot() == before


@pytest.mark.parametrize("memory", [[], ["--memory", "en.json={lang}.json"]])
def test_a_stale_translation_is_not_reused(tolka, memory):
    save("en.json", a="Delete all", b="Wait 3 days")
    save("de.json", a="Alle löschen", b="3 Tage warten")
    tolka(*FLAGS, *memory)
    save("en.json", a="Keep all", b="Wait 3 days", c="Keep all", d="Wait 5 days")
    tolka(*FLAGS, *memory)
    expected = {"a": "KEEP ALL", "b": "3 Tage warten", "c": "KEEP ALL", "d": "5 Tage warten"}
    assert json.loads(read("de.json")) == expected


def test_a_fuzzy_entry_is_not_reused_though_its_folder_is_named(tolka):
    write("po/a.pot", FILES["a.po"]({1: ONE, 2: ONE}))
    write("po/de.po", f'#, fuzzy\nmsgctxt "key1"\nmsgid "{ONE}"\nmsgstr "Falsch."\n')
    tolka("po/a.pot", "-o", "po/{lang}.po", "--update", "--memory", "po")
    assert read("po/de.po").count(ONE.upper()) == 2


@pytest.mark.parametrize(("source", "text"), [(ONE, ONE), ("Open %s now", "Öffne %d")])
def test_a_copy_or_a_broken_translation_is_not_reused(tolka, source, text):
    save("en.json", a=source, b=source)
    save("de.json", a=text)
    tolka(*FLAGS)
    assert len(tolka.sentences) == 1


def test_the_commonest_wording_counts_and_a_given_memory_counts_more(tolka):
    save("en.json", a=ONE, b=ONE, c=ONE, d=TWO, e=ONE, f=TWO)
    save("de.json", a="Klein.", b="Klein.", c="Winzig.", d="Zu.")
    write("m.csv", f"en,de\n{TWO},Fenster zu.\n")
    tolka(*FLAGS, "--memory", "m.csv")
    assert list(json.loads(read("de.json")).values())[3:] == ["Zu.", "Klein.", "Fenster zu."]


def test_a_glossary_counts_more(tolka):
    save("en.json", a=ONE, b="Two houses", c=ONE, d="Two houses")
    save("de.json", a="Die Hütte ist klein.", b="Zwei Gebäude")
    write("terms.csv", "en,de\nhouse,Gebäude\n")
    tolka(*FLAGS, "--glossary", "terms.csv")
    a, _, c, d = json.loads(read("de.json")).values()
    assert (a, "gebäude" in c.lower(), d) == ("Die Hütte ist klein.", True, "Zwei Gebäude")


@pytest.mark.parametrize("is_remote", [False, True])
def test_the_reuse_of_a_single_word_is_named(tolka, request, is_remote):
    save("en.json", state="Open", a=ONE, b=ONE, command="Open...")
    save("de.json", state="Offen", a="Klein.")
    said = tolka(*FLAGS, *(["--url", request.getfixturevalue("app_url")] if is_remote else []))
    assert ("command: “Open...” is “Offen...”" in said, said.count("word_reused")) == (True, 1)


def test_a_translation_for_one_context_does_not_serve_another(tolka):
    entry = 'msgctxt "{}"\nmsgid "Book"\nmsgstr "{}"\n\n'.format
    write("a.pot", entry("noun", "") + entry("verb", ""))
    write("de.po", entry("noun", "Buch"))
    tolka("a.pot", "-o", "{lang}.po", "--update")
    assert entry("verb", "BOOK").strip() in read("de.po")


def test_a_paragraph_that_was_paired_by_guessing_serves_only_if_another_agrees(tolka):
    write("in/a.md", f"# See also\n\n{ONE}\n")
    write("de/a.md", "# Siehe auch\n\nVon etwas anderem.\n")
    write("in/b.md", "# See also\n")
    write("de/b.md", "# Siehe auch\n")
    for name in "c.md", "d.md":  # with no lock, and then with one
        write(f"in/{name}", f"See also\n\n{ONE}\n")
        update(tolka, "in")
        assert read(f"de/{name}") == f"Siehe auch\n\n{ONE.upper()}\n"


def test_no_memory_is_read_when_there_is_nothing_to_translate(tolka, monkeypatch):
    save("en.json", a=ONE)
    save("de.json", a="Klein.")
    monkeypatch.setattr("tolka.project.run.own_pairs", None)
    assert "1 up to date" in tolka(*FLAGS, "--url", "http://127.0.0.1:1")


def test_a_server_uses_it_too(tolka, app_url):
    save("en.json", a=ONE, b=ONE)
    save("de.json", a="Winzig.")
    tolka(*FLAGS, "--url", app_url)
    assert json.loads(read("de.json"))["b"] == "Winzig."


def test_a_server_that_has_no_room_for_it_still_translates(tolka, app_url, monkeypatch):
    def refuse(*_, **__):
        raise TolkaError("Too large.", "memory_too_large")

    monkeypatch.setattr(Client, "store_memory", refuse)
    save("en.json", a=ONE, b=ONE)
    save("de.json", a="Winzig.")
    assert "not reused. Too large." in tolka(*FLAGS, "--url", app_url)
    assert "Haus" in json.loads(read("de.json"))["b"]
