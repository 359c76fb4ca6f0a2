"""`--check` looks at what each translation says."""

import json

import pytest

from tests.service.project.conftest import edit, read, write
from tests.service.project.test_update import FILES, ONE, TWO, update

FILES_IN_ICU = "{n, plural, one {# file} other {# files}}"


def check(tolka, key, source, translation, status):
    write("a.json", json.dumps({key: source}))
    write("de/a.json", json.dumps({key: translation}))
    return update(tolka, "a.json", "--check", status=status)


@pytest.mark.parametrize(
    ("source", "translation", "fault"),
    [
        ("Hello {name}", "Hallo {Name}", "lacks {name}, and adds {Name}"),
        ("Hello {{name}}", "Hallo {{name}", "lacks {{name}}"),
        ("Hello %{name}", "Hallo", "lacks %{name}"),
        ("Hello :name", "Hallo :vorname", "lacks :name"),
        ("From %s to %s", "Von %s", "lacks %s"),
        ("Hello", "Hallo %(name)s", "adds %(name)s"),
        (FILES_IN_ICU, "{n, plural, one {# Datei} other {# Dateien}", "has a brace without"),
        (FILES_IN_ICU, "{z, plural, other {# Dateien}}", "lacks {n}"),
    ],
)
def test_a_broken_placeholder_fails_a_check_and_an_update_leaves_it(
    tolka, source, translation, fault
):
    said = check(tolka, "a", source, translation, 1)
    assert ("1 with broken placeholders (a)" in said, fault in said) == (True, True)
    assert "broken_placeholder" in update(tolka, "a.json")
    assert json.loads(read("de/a.json")) == {"a": translation}
    update(tolka, "a.json", "--check", "--skip-key", "a")


@pytest.mark.parametrize(
    ("key", "source", "translation"),
    [
        ("a", "From %s to %d", "Bis %2$d von %1$-12s"),
        ("a", "Hello {{name}}", "{{ name }}, hallo {{name}}"),
        ("a", "All of it", "100% davon, 5 % der Zeit"),
        ("a", "`%s' is no `%s' in <%s>", "»%s« ist kein »%s« in »%s«"),
        ("a", "Give {file|folder}", "Nenne {Datei|Ordner}"),
        ("a", "Check the :attribute :smile:", ":Attribute prüfen :bitte"),
        ("a", "%b %d", "%e. %B"),
        ("n_one", "{{count}} file", "Eine Datei"),
        ("a", FILES_IN_ICU, "{n, plural, one {Datei} other {Dateien}}"),
    ],
)
def test_a_translation_may_spell_its_placeholders_in_its_own_way(tolka, key, source, translation):
    assert "warning" not in check(tolka, key, source, translation, 0)


@pytest.mark.parametrize("name", ["a.po", "a.xlf", "a.xcstrings", "strings.xml", "a.yml"])
def test_placeholders_are_checked_in_each_kind_of_string_file(tolka, name):
    write(name, FILES[name]({1: "Open %s today."}))
    update(tolka, name)
    update(tolka, name, "--check")
    edit(f"de/{name}", "OPEN %s", "Öffne %d")
    assert "lacks %s, and adds %d" in update(tolka, name, "--check", status=1)


@pytest.mark.parametrize("name", ["a.md", "a.txt", "a.properties", "a.html"])
def test_a_file_with_conflict_marks_is_refused(tolka, name):
    write(name, FILES[name]({1: ONE, 2: TWO}))
    update(tolka, name)
    marked = f"<<<<<<< HEAD\n{read(f'de/{name}')}\n=======\nKlein.\n>>>>>>> side\n"
    write(f"de/{name}", marked)
    for flag in "--check", "--update":
        assert "conflict mark at line 1" in update(tolka, name, flag, status=1)
    assert read(f"de/{name}") == marked


def test_conflict_marks_that_the_source_quotes_are_text(tolka):
    write("a.md", f"{ONE}\n\n```\n<<<<<<< HEAD\n=======\n>>>>>>> side\n```\n")
    update(tolka, "a.md")
    assert "1 up to date" in update(tolka, "a.md", "--check")


def test_tolkas_own_fuzzy_entries_are_counted_and_pass(tolka):
    write("a.po", FILES["a.po"]({1: ONE, 2: TWO}))
    update(tolka, "a.po")
    assert "wait for review: 2." in update(tolka, "a.po", "--check")


def test_an_obsolete_entry_that_is_needed_again_is_named(tolka):
    write("a.pot", f'msgid "{ONE}"\nmsgstr ""\n')
    write("de.po", f'#~ msgid "{ONE}"\n#~ msgstr "Klein."\n')
    said = tolka("a.pot", "-o", "{lang}.po", "--check", status=1)
    assert f"1 obsolete but needed again ({ONE})" in said
