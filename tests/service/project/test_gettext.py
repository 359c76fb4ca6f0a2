"""An update treats a catalogue as the real `msgmerge` and `msgcat` would."""

import json
import subprocess
from pathlib import Path

import polib
import pytest

from tests.fixtures.programs import require_program
from tests.service.project.conftest import edit, read, snapshot, write

HEADER = """msgid ""
msgstr ""
"Language: de\\n"
"Content-Type: text/plain; charset=UTF-8\\n"
"Plural-Forms: nplurals=2; plural=(n != 1);\\n"
"""
LONG = "Close all the windows of the house before you leave it, and then lock the door with a key."
GERMAN = "Schließ alle Fenster des Hauses, bevor du es verlässt, und sperr dann die Tür gut zu."
DOOR = '\n#: a.c:1\nmsgid "Open the door."\nmsgstr "{}"\n'
WINDOWS = f'\n#. A hint\n#: a.c:2\nmsgctxt "house"\nmsgid "{LONG}"\nmsgstr "{{}}"\n'
FILES = """
#, c-format
msgid "%d file"
msgid_plural "%d files"
msgstr[0] "{}"
msgstr[1] "{}"
"""
OLD = '\n# Asked Anna\n#, fuzzy\n#~| msgid "Older"\n#~ msgid "Old"\n#~ msgstr "Älter"\n'
TEMPLATE = DOOR.format("") + WINDOWS.format("") + FILES.format("", "")
TRANSLATED = (
    DOOR.format("Tür auf.")
    + "\n# Checked"
    + WINDOWS.format(GERMAN)
    + FILES.format("%d Datei", "%d Dateien")
)


def gettext(program, *arguments):
    done = subprocess.run([require_program(program), *arguments], capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode()


def save(name, entries, *flags):
    write(name, HEADER + entries)
    write(name, gettext("msgcat", "--force-po", name, *flags))


def update(tolka):
    said, sentences = tolka("a.pot", "-o", "{lang}.po", "--update"), list(tolka.sentences)
    before = snapshot()
    tolka("a.pot", "-o", "{lang}.po", "--update")
    tolka("a.pot", "-o", "{lang}.po", "--check")
    assert snapshot() == before
    gettext("msgfmt", "-c", "-o", "/dev/null", "de.po")
    return said, sentences


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("flags", [[], ["--no-wrap"]])
def test_entries_become_obsolete_and_return_as_with_msgmerge(tolka, flags, newline):
    def lines(name):
        write(name, read(name).replace("\n", newline))

    save("de.po", TRANSLATED + '\nmsgid "Empty"\nmsgstr ""\n' + OLD, *flags)
    lines("de.po")
    for template in DOOR.format(""), TEMPLATE:
        save("a.pot", template, *flags)
        expected = gettext("msgmerge", "-q", "-N", "--previous", *flags, "de.po", "a.pot")
        lines("a.pot")
        assert update(tolka)[1] == []
        assert read("de.po") == expected.replace("\r", "").replace("\n", newline)
    assert GERMAN not in read("tolka.lock")


def test_obsolete_entries_stay_byte_for_byte_even_if_they_are_broken(tolka):
    odd = f'\n#~msgid   "Odd" "ly"\n#~ msgstr "{GERMAN}"\n#~ msgid "B"\n#~ msgstr "C"\n'
    write("de.po", HEADER + OLD + DOOR.format("Tür auf.") + odd + '\n#~ msgstr "Half"\n')
    save("a.pot", TEMPLATE + '\n#~ msgid "Theirs"\n#~ msgstr "Theirs"\n')
    assert "removed" not in tolka("a.pot", "-o", "{lang}.po", "--update").split("Files:")[0]
    text = read("de.po")
    assert all(
        each.strip() in text for each in (OLD, *odd.split('"\n#~ msgid'), '#~ msgstr "Half"')
    )
    assert "Theirs" not in text


def test_a_draft_and_its_correction_return_as_what_they_were_and_a_guess_is_replaced(tolka):
    save("a.pot", TEMPLATE)
    write("de.po", HEADER + OLD)
    update(tolka)
    edit("de.po", "OPEN THE DOOR.", "Tür auf.")
    update(tolka)
    whole = read("de.po")
    save("a.pot", FILES.format("", ""))
    update(tolka)
    save("a.pot", TEMPLATE)
    said, sentences = update(tolka)
    assert ("warning" in said, sentences, read("de.po")) == (False, [], whole)

    save("a.pot", TEMPLATE + '\nmsgid "Old"\nmsgstr ""\n')
    said, sentences = update(tolka)
    assert ("“Älter”. [fuzzy_replaced]" in said, sentences) == (True, ["Old"])


def test_a_file_whose_only_work_of_a_person_is_obsolete_is_not_written_over(tolka):
    save("a.pot", DOOR.format(""))
    write("de.po", HEADER + OLD)
    update(tolka)
    assert "a person's work" in tolka("a.pot", "-o", "{lang}.po", status=1)


@pytest.mark.parametrize("template_flags", [[], ["--no-wrap"]])
@pytest.mark.parametrize("flags", [[], ["--no-wrap"]])
def test_new_entries_are_wrapped_as_the_translation_is(tolka, flags, template_flags):
    save("de.po", TRANSLATED, *flags)
    before = read("de.po")
    save("a.pot", TEMPLATE + f'\nmsgid "Please. {LONG}"\nmsgstr ""\n', *template_flags)
    update(tolka)
    assert read("de.po").startswith(before)
    assert read("de.po") == gettext("msgcat", *flags, "de.po")


@pytest.mark.parametrize(
    ("old", "new", "target"),
    [("Open it", "Open It…", "Auf"), ("Open it", "Open it\\n", "Auf\n")],
)
def test_a_restyled_message_keeps_its_translation_and_comment(tolka, old, new, target):
    save("de.po", f'\n# Checked\n#: a.c:1\nmsgid "{old}"\nmsgstr "Auf"\n')
    save("a.pot", f'\n#: a.c:2\n#, c-format\nmsgid "{new}"\nmsgstr ""\n')
    said, sentences = update(tolka)
    [entry] = polib.pofile("de.po")
    assert ("warning" in said, sentences) == (False, [])
    assert (entry.msgstr, entry.tcomment, entry.flags) == (target, "Checked", ["c-format"])
    assert (entry.msgid, entry.occurrences) == (json.loads(f'"{new}"'), [("a.c", "2")])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('#, fuzzy\nmsgid "Open it"', 'msgid "Open it!"'),
        ('msgctxt "file"\nmsgid "Open it"', 'msgctxt "door"\nmsgid "Open it!"'),
    ],
)
def test_a_guess_or_another_context_lends_no_translation(tolka, old, new):
    save("de.po", f'\n{old}\nmsgstr "Auf"\n')
    save("a.pot", f'\n{new}\nmsgstr ""\n')
    assert update(tolka)[1] == ["Open it!"]


def test_a_file_of_drafts_stays_tolkas_own_when_an_entry_leaves_and_returns(tolka):
    for template in TEMPLATE, DOOR.format(""), TEMPLATE:
        save("a.pot", template)
        update(tolka)
    tolka("a.pot", "-o", "{lang}.po")


def test_an_obsolete_entry_in_a_legacy_encoding_keeps_its_letters(tolka):
    text = HEADER.replace("UTF-8", "ISO-8859-1") + DOOR.format("Tür auf.") + OLD
    Path("de.po").write_bytes(text.encode("latin-1"))
    save("a.pot", '\nmsgid "OLD!"\nmsgstr "Alt!"\n')
    update(tolka)
    assert [each.msgstr for each in polib.pofile("de.po")] == ["Alt!", "Tür auf.", "Älter"]
