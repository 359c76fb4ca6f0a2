import json

import pytest
import yaml

from tests.service.project.conftest import edit, read, snapshot, write
from tests.service.project.test_update import FILES, NEW, ONE, THREE, TWO, update

NAMES = "a.json a.arb a.yml a.properties a.strings strings.xml a.xlf a.xliff a.po"


@pytest.mark.parametrize("key", ["key1", "key2", "key3", "key"])
@pytest.mark.parametrize("name", NAMES.split())
def test_an_omitted_key_is_neither_written_nor_demanded(tolka, name, key):
    texts, flags = {1: ONE, 2: TWO, 3: THREE}, ("--omit-key", f"{key}*")
    write(name, FILES[name](texts))
    update(tolka, name, "--update", *flags)
    wanted = [text for number, text in texts.items() if key not in f"key{number}"]
    assert sorted(tolka.sentences) == sorted(wanted)
    assert key not in read(f"de/{name}")
    write(name, FILES[name](texts | {f"{key[3:]}0": NEW}))
    update(tolka, name, "--check", *flags)
    update(tolka, name)
    assert all(text.upper() in read(f"de/{name}") for text in (*texts.values(), NEW))


@pytest.mark.parametrize("name", ["a.json", "a.yml", "strings.xml"])
def test_a_persons_text_stays_and_is_stale_once_its_key_is_wanted(tolka, name):
    flags = "--omit-key", "key1", "--omit-key", "key2"
    write(name, FILES[name]({1: ONE, 2: TWO, 3: THREE}))
    update(tolka, name)
    edit(f"de/{name}", ONE.upper(), "Klein.")
    update(tolka, name, "--update", *flags)
    assert "key2" not in read(f"de/{name}")
    edit(name, ONE, NEW)
    update(tolka, name, "--check", *flags)
    edit(name, THREE, TWO)
    update(tolka, name, "--update", *flags)
    assert "Klein." in read(f"de/{name}")
    assert "1 stale (key1)" in update(tolka, name, "--check", status=1)


@pytest.mark.parametrize(("name", "dump"), [("a.json", json.dumps), ("a.yml", yaml.dump)])
def test_a_key_takes_all_below_it_and_a_list_keeps_its_indexes(tolka, name, dump):
    source = {"admin": {"a": ONE, "b": [TWO]}, "steps": [ONE, TWO], "user": {"a": NEW, "x": ONE}}
    write(name, dump(source))
    keys = '["admin", "steps[0]", "*.x"]'
    write("tolka.toml", f'version = 1\npaths = "{name}"\noutput = "de/{name}"\nomit-key = {keys}')
    tolka("--update")
    expected = {"steps": [ONE, TWO.upper()], "user": {"a": NEW.upper()}}
    assert yaml.safe_load(read(f"de/{name}")) == expected
    tolka("--check")


def test_yaml_keeps_what_an_alias_needs(tolka):
    write("a.yml", f"en:\n  a: &x {ONE}\n  b: [{TWO}, {NEW}]\n  c: *x\n  d: {{e: {ONE}, f: Go}}\n")
    update(tolka, "a.yml", "--omit-key", "a", "--omit-key", "b", "--omit-key", "d.e")
    assert yaml.safe_load(read("de/a.yml")) == {"de": {"a": ONE, "c": ONE, "d": {"f": "GO"}}}


def test_an_entry_that_msgmerge_added_may_stay_empty(tolka):
    write("a.po", FILES["a.po"]({1: ONE, 2: TWO}))
    write("de/a.po", read("a.po").replace('msgstr ""', 'msgstr "Klein."', 1))
    before = snapshot()["de/a.po"]
    update(tolka, "a.po", "--check", "--omit-key", "key2|*")
    update(tolka, "a.po", "--update", "--omit-key", "key2|*")
    assert snapshot()["de/a.po"] == before


@pytest.mark.parametrize("name", ["a.stringsdict", "a.xcstrings"])
def test_a_string_that_cannot_be_left_out_is_not_translated(tolka, name):
    write(name, FILES[name]({1: ONE, 2: TWO}))
    update(tolka, name, "--update", "--omit-key", "key1")
    assert tolka.sentences == [TWO]
    update(tolka, name, "--check", "--omit-key", "key1")


def test_the_forms_of_a_plural_go_or_stay_together(tolka):
    forms = {"one": "{{count}} file", "other": "{{count}} files"}
    write("a.json", json.dumps({f"{k}_{form}": text for k in "ab" for form, text in forms.items()}))
    write("ro/a.json", json.dumps({"a_few": "{{count}} fișiere"}))
    for mode in "--update", "--check":
        update(tolka, "a.json", mode, "--omit-key", "*", to="ro")
    strings = json.loads(read("ro/a.json"))
    assert (set(strings), strings["a_few"]) == ({"a_one", "a_few", "a_other"}, "{{count}} fișiere")
