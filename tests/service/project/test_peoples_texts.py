"""What an update does with a person's text when its source changes."""

import json
from pathlib import Path

import polib
import pytest

from tests.service.project.conftest import edit, read, write
from tests.service.project.test_update import FILES, NEW, ONE, THREE, TWO, in_use, update

BILINGUAL = "a.po", "a.xlf", "xliff.xml", "a.xliff", "a.xcstrings"
MONOLINGUAL = [name for name in FILES if name not in BILINGUAL]
GERMAN = "Mach das Fenster zu."


def corrected(tolka, name, source=TWO):
    write(name, FILES[name]({1: ONE, 2: source, 3: THREE}))
    update(tolka, name)
    write(f"de/{name}", read(f"de/{name}").replace(TWO.upper(), GERMAN))
    update(tolka, name)


def reported(tolka, name):
    update(tolka, name, "--update", "--report", "review.json")
    return read("review.json")


@pytest.mark.parametrize("name", MONOLINGUAL)
def test_a_translation_that_changed_with_its_source_is_kept(tolka, name):
    corrected(tolka, name)
    edit(name, TWO, "Break the window.")
    edit(f"de/{name}", GERMAN, "Zerbrich das Fenster.")
    update(tolka, name, "--check")
    assert "changed_together" in update(tolka, name)
    assert ("Zerbrich das Fenster." in read(f"de/{name}"), tolka.sentences) == (True, [])
    assert "warning" not in update(tolka, name)
    edit(name, "Break", "Paint")
    assert "correction_replaced" in update(tolka, name)


@pytest.mark.parametrize("name", FILES)
def test_a_persons_text_outlives_changes_of_case_spacing_and_final_punctuation(tolka, name):
    corrected(tolka, name)
    edit(name, TWO, "Close The win dow!")
    edit(name, ONE, "The House is small!")
    assert "correction" not in update(tolka, name)
    assert (GERMAN in in_use(f"de/{name}"), tolka.sentences) == (True, ["The House is small!"])
    assert ("Close The win dow!" in read(f"de/{name}")) == (name in BILINGUAL)
    update(tolka, name, "--check")


@pytest.mark.parametrize(("old", "new"), [("Hi {name}", "Hi {Name}"), ("Add 1 2", "Add 12")])
def test_the_spelling_of_a_placeholder_or_a_number_is_a_real_change(tolka, old, new):
    write("a.json", json.dumps({"a": old}))
    write("de/a.json", json.dumps({"a": f"Na {old}"}))
    update(tolka, "a.json")
    edit("a.json", old, new)
    assert "correction_replaced" in update(tolka, "a.json")


@pytest.mark.parametrize("name", ["a.json", "a.md", "a.xlf"])
def test_a_replaced_text_is_reported_until_a_person_edits_its_successor(tolka, name):
    corrected(tolka, name)
    edit(name, "Close", "Break")
    assert GERMAN in update(tolka, name)
    write(name, FILES[name]({0: NEW, 1: ONE, 2: "Paint the window.", 3: THREE}))
    assert GERMAN not in update(tolka, name)
    edit(f"de/{name}", ONE.upper(), "Klein.")
    assert GERMAN in reported(tolka, name)
    edit(f"de/{name}", "PAINT THE WINDOW.", "Streich das Fenster.")
    assert GERMAN not in reported(tolka, name) + read("tolka.lock")


def test_a_replaced_text_stays_with_its_own_of_two_equal_paragraphs(tolka):
    corrected(tolka, "a.md")
    edit("a.md", TWO, ONE)
    update(tolka, "a.md")
    [row] = json.loads(reported(tolka, "a.md"))
    assert row["where"] == "line 2"


def test_a_replaced_text_outlives_its_source_file(tolka):
    write("in/a.md", TWO)
    write("de/a.md", GERMAN)
    update(tolka, "in")
    write("in/a.md", ONE)
    update(tolka, "in")
    Path("in/a.md").unlink()
    assert "source_removed" in update(tolka, "in")
    assert GERMAN in read("tolka.lock")


@pytest.mark.parametrize("previous", ["", '#| msgid "Close the door."\n'])
def test_a_fuzzy_entry_that_tolka_did_not_write_is_translated_and_remembered(tolka, previous):
    write("a.po", f'msgid "{TWO}"\nmsgstr ""\n')
    write("de/a.po", f'#, fuzzy\n{previous}msgid "{TWO}"\nmsgstr "Mach die Tür zu."\n')
    assert f"1 fuzzy ({TWO})" in update(tolka, "a.po", "--check", status=1)
    assert "fuzzy_replaced" in update(tolka, "a.po")
    assert polib.pofile("de/a.po")[0].msgstr == TWO.upper()
    update(tolka, "a.po", "--check")
    assert "Mach die Tür zu." in reported(tolka, "a.po")


def test_a_flag_that_a_person_sets_is_not_tolkas(tolka):
    corrected(tolka, "a.po")
    update(tolka, "a.po", "--check")
    flagged = read("de/a.po")
    write("de/a.po", flagged.replace("#, fuzzy\n", ""))
    update(tolka, "a.po")
    write("de/a.po", flagged)
    assert "1 fuzzy" in update(tolka, "a.po", "--check", status=1)


@pytest.mark.parametrize("name", ["a.xlf", "a.xliff", "a.xcstrings"])
def test_a_persons_text_follows_a_key_that_changes_with_the_spelling_of_its_source(tolka, name):
    corrected(tolka, name)
    write(name, FILES[name]({1: ONE, 7: "Close the Window", 3: THREE}))
    assert "warning" not in update(tolka, name)
    text = read(f"de/{name}")
    assert (tolka.sentences, "key2" in text, TWO in text) == ([], False, False)
    assert text.index("key7") < text.index(GERMAN) < text.index("key3")
    update(tolka, name, "--check")


def test_a_key_on_the_line_of_a_brace_is_no_edit(tolka):
    write("a.json", '{\n  "a": "Red",\n  "b": "Blue"\n}')
    write("de/a.json", '{"a": "Rot"}')
    assert "edit_removed" not in update(tolka, "a.json")
