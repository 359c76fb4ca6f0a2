"""No command loses what a person wrote: it refuses, or first keeps a copy."""

import json
import os
import time
from pathlib import Path

import pytest

from tests.service.project.conftest import edit, read, snapshot, write
from tests.service.project.test_update import FILES, ONE, THREE, TWO
from tolka.errors import TolkaError

UPDATE = "in", "-o", "{lang}/{path}", "--update"
BY_PEOPLE = f'msgid "{ONE}"\nmsgstr "Das Haus ist klein."\n'
PAGE = f"{ONE}\n\n```py\nif x:\n    go()\n```\n\n{TWO}\n"
# A file, and a change to its translation that leaves every text as it is.
EDITS = {
    "a retimed cue": ("a.srt", "00:00:01,900", "00:00:01,950"),
    "code": ("page.md", "go()", "los()"),
    "the indentation of code": ("page.md", "    go()", "  go()"),
    "a comment": ("a.yml", "  key2", "  # Asked Anna\n  key2"),
    "a comment at the end": ("a.html", "</body>", "<!-- Asked Anna --></body>"),
    "a translator's comment": ("a.po", 'msgctxt "key2"', '# Asked Anna\nmsgctxt "key2"'),
    "a note": ("a.xlf", "</target>", "</target><note>Asked Anna</note>"),
    "a deleted paragraph": ("a.md", f"- {TWO.upper()}\n", ""),
    "a wrapped line": ("page.md", "HOUSE IS", "HOUSE\nIS"),
}


def save(name):
    write(f"in/{name}", PAGE if name == "page.md" else FILES[name]({1: ONE, 2: TWO}))


def copies(state_folder):
    return {path.name: path.read_text() for path in state_folder.rglob("*") if path.is_file()}


@pytest.fixture
def corrected(tolka):
    write("app/en.json", json.dumps({"a": ONE}))
    tolka("app/en.json", "-o", "app/de.json", "--update")
    edit("app/de.json", ONE.upper(), "Klein.")
    Path("link.json").symlink_to("app/de.json")
    Path("linked").symlink_to("app")


@pytest.mark.parametrize("flag", ["-o", "--report"])
@pytest.mark.parametrize(
    ("folder", "output"),
    [(".", "app/de.json"), ("app", "de.json"), (".", "link.json"), (".", "linked/de.json")],
)
def test_a_tracked_correction_is_not_written_over(
    tolka, corrected, monkeypatch, flag, folder, output
):
    source = Path("app/en.json").absolute()
    monkeypatch.chdir(folder)
    before = snapshot()
    with pytest.raises(TolkaError, match=r"tolka\.lock"):
        tolka(source, flag, output)
    with pytest.raises(TolkaError, match=r"tolka\.lock"):
        tolka(flag, output)  # from standard input
    if flag == "-o":
        assert "Add --update" in tolka(
            source, "-o", output.replace("de.", "{lang}."), "--exclude", "x", status=1
        )
    else:
        with pytest.raises(TolkaError, match="Give --report another name"):
            tolka(source, "-o", "{lang}.json", "--report", output, to="fr")
    assert snapshot() == before


def test_the_lock_is_found_from_outside_its_project(
    tolka, corrected, monkeypatch, tmp_path, tmp_path_factory
):
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    Path("de.json").symlink_to(tmp_path / "app/de.json")
    for output in "de.json", tmp_path / "app/de.json":
        with pytest.raises(TolkaError, match="Add --update"):
            tolka(tmp_path / "app/en.json", "-o", output)
    assert "Klein." in read("de.json")


def test_a_tracked_file_that_nobody_edited_is_replaced_and_stays_tolkas(tolka, monkeypatch):
    write("app/en.json", json.dumps({"a": ONE}))
    tolka("app/en.json", "-o", "app/de.json", "--update")
    monkeypatch.chdir("app")
    for text in TWO, THREE:
        write("en.json", json.dumps({"a": text}))
        tolka("en.json", "-o", "de.json")
        assert json.loads(read("de.json")) == {"a": text.upper()}
    tolka("en.json", "-o", "de.json", "--check", "--lock", "../tolka.lock")


@pytest.mark.parametrize("output", ["de.po", "{lang}.po"])
def test_a_replaced_file_is_kept_for_its_owner_alone(tolka, state_folder, output):
    write("app.pot", f'msgid "{ONE}"\nmsgstr ""\n')
    write("de.po", BY_PEOPLE)
    [line] = (line for line in tolka("app.pot", "-o", output).splitlines() if "30 days" in line)
    copy = Path(line.partition(": ")[2])
    assert (copy.read_text(), ONE.upper() in read("de.po")) == (BY_PEOPLE, True)
    assert (
        copy.stat().st_mode & 0o077 == (state_folder / "tolka/replaced").stat().st_mode & 0o077 == 0
    )
    assert "30 days" not in tolka("app.pot", "-o", output)  # the same again
    assert len(list((state_folder / "tolka/replaced").iterdir())) == 1


@pytest.mark.parametrize("output", ["de.md", "{lang}.md"])
def test_a_report_and_the_files_of_a_run_are_kept_together(tolka, state_folder, output):
    write("a.md", ONE)
    write("de.md", "Klein.")
    write("notes.html", "My notes")
    said = tolka("a.md", "-o", output, "--report", "notes.html")
    assert said.count("30 days") == said.count(str(state_folder)) == 1
    assert copies(state_folder) == {"de.md": "Klein.", "notes.html": "My notes"}


def test_an_update_keeps_a_copy_only_of_a_file_that_a_person_touched(tolka, state_folder):
    for name in "a.srt", "a.md":
        save(name)
    tolka(*UPDATE)
    edit("de/a.srt", *EDITS["a retimed cue"][1:])
    retimed = read("de/a.srt")
    for name in "a.srt", "a.md":
        edit(f"in/{name}", TWO, THREE)
    assert "2 written" in tolka(*UPDATE)
    assert copies(state_folder) == {"a.srt": retimed}


def test_a_file_that_cannot_be_kept_is_not_replaced(tolka, state_folder):
    (state_folder / "tolka").write_text("not a folder")
    write("a.md", ONE)
    write("de.md", "Klein.")
    with pytest.raises(TolkaError, match="XDG_STATE_HOME"):
        tolka("a.md", "-o", "de.md")
    assert read("de.md") == "Klein."
    tolka("a.md", "-o", "new.md")


def test_copies_go_after_30_days_and_the_oldest_beyond_a_gigabyte(tolka, state_folder):
    def replace(name, days_ago=0, size=None):
        write(name, "Klein.")
        copy = Path(tolka("a.md", "-o", name).strip().partition(": ")[2])
        if size:
            os.truncate(copy, size)  # sparse
        run = next(each for each in copy.parents if each.parent.name == "replaced")
        os.utime(run, (time.time() - days_ago * 86_400,) * 2)

    def names():
        return sorted(path.name for path in state_folder.rglob("*.md"))

    write("a.md", ONE)
    replace("1.md", days_ago=29, size=600_000_000)
    replace("2.md", days_ago=31)
    tolka("a.md")
    assert names() == ["1.md"]
    replace("3.md", days_ago=1, size=600_000_000)
    replace("4.md")
    assert names() == ["3.md", "4.md"]


@pytest.mark.parametrize(("name", "old", "new"), EDITS.values(), ids=EDITS)
def test_any_edit_outlives_a_plain_run_and_the_renaming_of_its_source(tolka, name, old, new):
    save(name)
    tolka(*UPDATE)
    edit(f"de/{name}", old, new)
    edited = read(f"de/{name}")
    Path(f"in/{name}").rename(f"in/new-{name}")
    assert "source_removed" in tolka(*UPDATE)
    assert read(f"de/{name}") == edited

    Path(f"in/new-{name}").rename(f"in/{name}")
    assert "Add --update" in tolka(*UPDATE[:-1], status=1)
    with pytest.raises(TolkaError, match="Add --update"):
        tolka(f"in/{name}", "-o", f"de/{name}")
    assert read(f"de/{name}") == edited


@pytest.mark.parametrize("kind", ["code", "a translator's comment"])
def test_an_edit_that_an_update_carried_along_is_still_a_persons(tolka, kind):
    name, old, new = EDITS[kind]
    save(name)
    tolka(*UPDATE)
    edit(f"de/{name}", old, new)
    more = f"{THREE}\n\n{PAGE}" if name == "page.md" else FILES[name]({0: THREE, 1: ONE, 2: TWO})
    write(f"in/{name}", more)
    assert "1 written" in tolka(*UPDATE)
    Path(f"in/{name}").unlink()
    assert "source_removed" in tolka(*UPDATE)
    assert new in read(f"de/{name}")


def test_untouched_translations_of_every_format_go_with_their_sources(tolka):
    for texts in {1: ONE, 2: TWO}, {0: THREE, 2: TWO, 1: ONE}:
        for name, form in FILES.items():
            write(f"in/{name}", form(texts))
        tolka(*UPDATE)
    for name in FILES:
        write(f"de/{name}", read(f"de/{name}").replace("\n", "\r\n"))  # as git may
        Path(f"in/{name}").unlink()
    assert f"Files: {len(FILES)} deleted." in tolka(*UPDATE)
    assert list(Path("de").iterdir()) == []


def test_a_released_lock_opens_whole_and_nothing_that_it_cannot_vouch_for_is_deleted(tolka):
    released = (
        '{"version": 1}\n\n{"file": "de/a.json", "source": "in/a.json"}\n\n'
        '{"cause": "removed", "where": "close", "text": "Zumachen"}\n\n'
        '["open", "78c5979d8e6b", "f7c1fcfc6915", "386356", "tolka"]\n\n'
    )
    write("tolka.lock", released)
    write("in/a.json", '{"open": "Open a file"}')
    write("de/a.json", '{"open": "OPEN A FILE"}')
    tolka(*UPDATE, "--report", "review.json")
    assert (read("tolka.lock"), tolka.loads, "Zumachen" in read("review.json")) == (
        released,
        0,
        True,
    )

    Path("in/a.json").rename("in/b.json")
    assert "source_removed" in tolka(*UPDATE)
    assert Path("de/a.json").exists()
    assert released.partition("\n")[2] in read("tolka.lock")

    write("in/a.json", '{"open": "Open a door"}')
    assert "correction" not in tolka(*UPDATE)
    assert "DOOR" in read("de/a.json")
