import json
import queue
import shutil
import subprocess
import threading

import pytest

from tests.service.project.conftest import edit, read, snapshot, write
from tolka.errors import TolkaError
from tolka.project import files
from tolka.project.lock import exclusively

UPDATE = "in", "-o", "{lang}/{path}", "--update"
STRINGS = {"a": "Red door", "b": "Green door", "c": "Blue door", "d": "Black door"}


def git(*arguments):
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.com"
    return subprocess.run(["git", *identity, *arguments], capture_output=True).returncode


def test_a_lock_is_written_and_read(tolka):
    write("in/a.json", '{"open": "Open a file"}')
    tolka(*UPDATE)
    assert read("tolka.lock") == (
        '{"version": 2}\n\n{"file": "de/a.json", "source": "in/a.json"}\n\n'
        '["open", "78c5979d8e6b", "f7c1fcfc6915", "386356", "tolka", "c8bdc585"]\n\n'
    )
    write("tolka.lock", "\ufeff" + read("tolka.lock").replace("\n", "\r\n"))
    edit("in/a.json", "a file", "a door")
    assert "correction" not in tolka(*UPDATE)
    assert "DOOR" in read("de/a.json")
    edit("tolka.lock", '"version": 2', '"version": 3')
    with pytest.raises(TolkaError, match="has version 3"):
        tolka(*UPDATE)


def test_paths_are_relative_to_the_lock(tolka, monkeypatch):
    write("in/a.md", "Red door")
    tolka(*UPDATE, "--lock", "other.lock")
    edit("in/a.md", "Red", "Green")
    monkeypatch.chdir("in")
    flags = "--check", "--lock", "../other.lock"
    assert "1 stale" in tolka(".", "-o", "../{lang}/{path}", *flags, status=1)


@pytest.mark.parametrize("name", ["a.json", "a.md"])
def test_a_source_and_its_translations_are_followed_to_a_new_name(tolka, name):
    write(f"in/{name}", json.dumps(STRINGS) if name == "a.json" else "\n\n".join(STRINGS.values()))
    tolka(*UPDATE)
    for folder in "in", "de":
        shutil.move(f"{folder}/{name}", f"{folder}/new-{name}")
    edit(f"in/new-{name}", "Red door", "Red house")
    before = snapshot()
    assert "1 stale" in tolka(*UPDATE[:-1], "--check", status=1)
    assert snapshot() == before
    assert "Files: 1 written." in tolka(*UPDATE)
    assert "RED HOUSE" in read(f"de/new-{name}")
    assert "person" not in read("tolka.lock")
    assert f"/{name}" not in read("tolka.lock")


def test_conflict_marks_fail_a_check_and_an_update_takes_them_out(tolka):
    write("in/a.json", json.dumps(STRINGS))
    tolka(*UPDATE)
    clean = read("tolka.lock")
    last = clean.splitlines()[-2]
    edit("tolka.lock", last, f"<<<<<<< HEAD\n{last}\n=======\n{last}\n>>>>>>> side")
    assert "tolka.lock: it has conflict marks" in tolka(*UPDATE[:-1], "--check", status=1)
    assert "<<<" in read("tolka.lock")
    tolka(*UPDATE)
    assert read("tolka.lock") == clean


def test_a_second_run_waits_for_the_first(tmp_path):
    events, path = queue.SimpleQueue(), tmp_path / "tolka.lock"

    def second():
        with exclusively(path, lambda: events.put("waits")):
            events.put("runs")

    with exclusively(path, pytest.fail):
        threading.Thread(target=second).start()
        assert events.get() == "waits"
        events.put("first ends")
    assert [events.get(), events.get()] == ["first ends", "runs"]


@pytest.mark.parametrize(("keys", "conflicts"), [("bc", False), (["b1", "b2"], True)])
def test_branches_merge_and_a_conflict_needs_no_resolving(tolka, keys, conflicts):
    def commit(strings):
        write("in/a.json", json.dumps(strings))
        tolka(*UPDATE)
        assert git("add", "tolka.lock") == git("commit", "-m", "Strings") == 0
        return json.loads(read("de/a.json"))

    git("init", "-b", "main")
    commit(STRINGS)
    translated, merged = read("de/a.json"), STRINGS | {key: f"Small {key} house" for key in keys}
    git("checkout", "-b", "side")
    theirs = commit(STRINGS | {keys[0]: merged[keys[0]]})
    git("checkout", "main")
    write("de/a.json", translated)
    ours = commit(STRINGS | {keys[1]: merged[keys[1]]})
    assert bool(git("merge", "side", "-m", "Merge")) == conflicts
    write("in/a.json", json.dumps(merged))
    write("de/a.json", json.dumps(ours | {keys[0]: theirs[keys[0]]}))
    tolka(*UPDATE)
    assert tolka.sentences == []
    assert "<<<" not in read("tolka.lock")
    assert "person" not in read("tolka.lock")


@pytest.mark.parametrize("name", ["a.json", "a.md"])
def test_a_kill_at_any_write_loses_no_correction(tolka, monkeypatch, name):
    def save(strings):
        text = json.dumps(strings) if name == "a.json" else "\n\n".join(strings.values())
        write(f"in/{name}", text)

    save(STRINGS)
    tolka(*UPDATE)
    edit(f"de/{name}", "RED DOOR", "Rote Tür")
    edit(f"de/{name}", "BLUE DOOR", "Blaue Tür")
    tolka(*UPDATE)
    edit(f"de/{name}", "BLACK DOOR", "Schwarzes Haus")
    save(STRINGS | {"a": "Red house", "b": "Green house", "d": "Black house"})
    start = snapshot()
    tolka(*UPDATE)
    expected = read(f"de/{name}"), read("tolka.lock")
    assert "Blaue Tür" in expected[0]
    assert "Schwarzes Haus" in expected[0]
    assert "Rote Tür" in expected[1]

    def restore(state):
        shutil.rmtree("de")
        for path, (content, _) in state.items():
            write(path, content.decode())

    # What is on disk before each file is replaced, and with any part of what was appended.
    states, replace = [], files._replace
    restore(start)
    with monkeypatch.context() as patch:
        patch.setattr(
            files, "_replace", lambda *given: states.append(snapshot()) or replace(*given)
        )
        tolka(*UPDATE)
    _, announced, _ = states
    journal = announced["tolka.lock"][0]
    ends = range(len(start["tolka.lock"][0]), len(journal), 89)
    cuts = (journal[:end].decode(errors="ignore").encode() for end in ends)
    for state in [*states, *(announced | {"tolka.lock": (cut, 0)} for cut in cuts)]:
        restore(state)
        said = tolka(*UPDATE)
        assert (read(f"de/{name}"), read("tolka.lock")) == expected
        assert "Rote Tür" in said
