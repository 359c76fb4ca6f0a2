import json
from pathlib import Path

import pytest

from tests.service.project.conftest import edit, read, snapshot, write
from tests.service.project.test_update import FILES, NEW, ONE, THREE, TWO, update
from tests.service.project.test_xliff import keyed, save

CHANGED = "The house is tiny."


@pytest.mark.parametrize("name", ["a.json", "a.md", "a.srt", "strings.xml", "a.html"])
def test_stale_translations_are_recorded_as_current_without_a_model(tolka, name):
    write(name, FILES[name]({1: ONE, 2: TWO, 3: THREE}))
    update(tolka, name)
    edit(f"de/{name}", ONE.upper(), "Klein.")
    update(tolka, name)
    write(name, FILES[name]({1: CHANGED, 2: TWO, 3: NEW}))
    assert "--accept keeps them" in update(tolka, name, "--check", status=1)
    before, loads = snapshot()[f"de/{name}"], tolka.loads
    assert "2 accepted" in update(tolka, name, "--accept")
    update(tolka, name, "--check")
    update(tolka, name)
    assert (snapshot()[f"de/{name}"], tolka.loads) == (before, loads)


def test_a_replaced_text_is_dismissed(tolka):
    write("en.json", json.dumps({"a": ONE}))
    write("de.json", json.dumps({"a": "Klein."}))
    write("tolka.toml", 'version = 1\npaths = "en.json"\noutput = "{lang}.json"')
    tolka("--accept")
    edit("en.json", ONE, NEW)
    assert "until --accept dismisses it" in tolka("--update")
    tolka("--check", "--report", "r.json")
    assert "“Klein.”. --accept dismisses" in read("r.json")
    assert "1 dismissed" in tolka("--accept")
    tolka("--update", "--report", "r.json")
    assert "Klein." not in read("tolka.lock") + read("r.json")


@pytest.mark.parametrize(
    ("name", "translation", "fault", "status"),
    [
        ("a.json", '{"key1": "Öffne %d."}', "broken placeholders", 0),
        ("a.json", '{"key1": ""}', "1 missing", 0),
        ("a.json", '{"key1": "Öffne %s.", "old": "Alt"}', "1 no longer needed", 0),
        ("a.md", "<<<<<<< HEAD\n- Auf.\n=======\n- Zu.\n>>>>>>> b\n", "conflict mark", 1),
        ("a.po", '#, fuzzy\nmsgctxt "key1"\nmsgid "Open %s."\nmsgstr "Zu %s."\n', "1 fuzzy", 0),
    ],
)
def test_a_fault_is_named_and_still_fails_a_check(tolka, name, translation, fault, status):
    write(name, FILES[name]({1: "Open %s."}))
    write(f"de/{name}", translation)
    assert fault in update(tolka, name, "--accept", status=status)
    assert fault in update(tolka, name, "--check", status=1)
    assert (read(f"de/{name}"), tolka.loads) == (translation, 0)


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.json", '{"1": "Red", "2": "Blue"}', '{"1": "Blue", "2": "Red"}'),
        ("a.json", '{"1": "Red"}', '{"2": "Red"}'),
        ("a.md", "Red\n\n```\n1\n```\n\nBlue\n", "Red\n\n```\n2\n```\n\nBlue\n"),
        ("a.json", '{"1": "Red"}', '{"1": "Red {0}"}'),
    ],
    ids=["swapped keys", "a renamed key", "code", "a new placeholder"],
)
def test_a_change_that_the_translation_must_follow_is_not_accepted(tolka, name, before, after):
    write(name, before)
    update(tolka, name)
    write(name, after)
    assert "cannot be accepted" in update(tolka, name, "--accept")
    update(tolka, name, "--check", status=1)
    update(tolka, name)
    assert read(f"de/{name}") == after.upper()


def test_tolkas_own_fuzzy_entries_still_pass(tolka):
    write("a.po", FILES["a.po"]({1: ONE, 2: TWO}))
    update(tolka, "a.po")
    edit("de/a.po", ONE.upper(), "Klein.")
    update(tolka, "a.po", "--accept")
    assert "wait for review: 2." in update(tolka, "a.po", "--check")


def test_a_new_paragraph_does_not_take_the_translation_of_a_changed_one(tolka):
    write("a.md", FILES["a.md"]({1: ONE, 2: TWO}))
    update(tolka, "a.md")
    write("a.md", FILES["a.md"]({0: NEW, 1: CHANGED, 2: TWO}))
    update(tolka, "a.md", "--accept")
    update(tolka, "a.md")
    assert read("de/a.md") == read("a.md").upper()


def test_a_changed_text_under_an_xliff_key_can_be_accepted(tolka):
    save(keyed("a", ONE), "en")
    update(tolka, "a.xlf")
    save(keyed("a", CHANGED), "en")
    update(tolka, "a.xlf", "--accept")
    update(tolka, "a.xlf", "--check")


def test_nothing_is_deleted_when_a_source_is_gone(tolka):
    write("in/a.md", ONE)
    write("in/b.md", TWO)
    update(tolka, "in")
    before = snapshot()
    Path("in/b.md").unlink()
    update(tolka, "in", "--accept")
    assert snapshot()["de/b.md"] == before["de/b.md"]
