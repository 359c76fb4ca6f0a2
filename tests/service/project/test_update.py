import json
import re
from pathlib import Path

import polib
import pytest
import yaml

from tests.service.project.conftest import edit, read, snapshot, write
from tests.service.project.test_documents import DOCUMENTS
from tolka.formats import EXTENSIONS, file_format

ONE, TWO, THREE, NEW = "The house is small.", "Close the window.", "Open the door.", "Read a book."


def cues(texts, comma):
    times = (f"00:00:0{n}{comma}000 --> 00:00:0{n}{comma}900" for n in range(len(texts)))
    return "".join(f"{n + 1}\n{time}\n{texts[n]}\n\n" for n, time in enumerate(times))


def keyed(form, head="", tail=""):
    return lambda texts: head + "".join(form.format(f"key{k}", t) for k, t in texts.items()) + tail


XLIFF_1 = keyed(
    '<trans-unit id="{0}"><source>{1}</source></trans-unit>\n',
    '<xliff version="1.2"><file source-language="en"><body>\n',
    "</body></file></xliff>",
)
# Each writes a file of texts by their keys. A document has only their order.
FILES = {
    "a.json": lambda texts: json.dumps({f"key{k}": t for k, t in texts.items()}, indent=2),
    "a.md": keyed("- {1}\n"),
    "a.html": keyed("<p>{1}</p>\n", '<html lang="en"><body>\n', "</body></html>"),
    "a.txt": keyed("{1}\n\n"),
    "a.srt": lambda texts: cues(list(texts.values()), ","),
    "a.vtt": lambda texts: "WEBVTT\n\n" + cues(list(texts.values()), "."),
    "a.ass": keyed("Dialogue: 0,0:00:01.00,0:00:02.00,Default,,0,0,0,,{1}\n", "[Events]\n"),
    "a.mdx": keyed("<Note>\n\n{1}\n\n</Note>\n\n", "---\nid: a\n---\n\n"),
    "a.xml": keyed("  <para>{1}</para>\n", "<book>\n", "</book>"),
    "a.arb": keyed(',\n"{0}": "{1}", "@{0}": {{}}', '{"@@locale": "en"', "}"),
    "a.yml": keyed("  {0}: {1}\n", "en:\n"),
    "a.properties": keyed("{0} = {1}\n"),
    "a.strings": keyed('/* A label */\n"{0}" = "{1}";\n'),
    "strings.xml": keyed('  <string name="{0}">{1}</string>\n', "<resources>\n", "</resources>"),
    "a.stringsdict": keyed(
        "<key>{0}</key><string>{1}</string>\n", "<plist><dict>", "</dict></plist>"
    ),
    "a.xlf": XLIFF_1,
    "xliff.xml": XLIFF_1,
    "a.xliff": keyed(
        '<unit id="{0}"><segment><source>{1}</source></segment></unit>\n',
        '<xliff version="2.0" srcLang="en"><file id="f">\n',
        "</file></xliff>",
    ),
    "a.xcstrings": lambda texts: json.dumps(
        {
            "sourceLanguage": "en",
            "strings": {
                f"key{k}": {"localizations": {"en": {"stringUnit": {"value": text}}}}
                for k, text in texts.items()
            },
        },
        indent=2,
    ),
    "a.po": keyed('msgctxt "{0}"\nmsgid "{1}"\nmsgstr ""\n\n'),
}


def update(tolka, name, *flags, **options):
    return tolka(name, "-o", "{lang}/{path}", *(flags or ["--update"]), **options)


def in_use(name):
    """Without gettext's obsolete entries."""
    return re.sub(r"\r?\n(#, fuzzy\r?\n)?(#~.*\n)+", "", read(name))


def test_every_format_is_tried_here_or_as_a_zipped_document():
    assert {file_format(name) for name in (*FILES, *DOCUMENTS)} == set(
        map(file_format, (f"a{e}" for e in EXTENSIONS))
    )


@pytest.mark.parametrize(
    ("name", "newline"),
    [*((name, "\n") for name in FILES), *((name, "\r\n") for name in ("a.md", "a.po", "a.yml"))],
)
def test_only_changes_are_translated_and_corrections_stay(tolka, name, newline):
    def save(texts):
        write(name, FILES[name](texts).replace("\n", newline))

    output = f"de/{name}"
    save({1: ONE, 2: TWO, 3: THREE})
    assert "the file is missing" in update(tolka, name, "--check", status=1)
    assert list(snapshot()) == [name]
    update(tolka, name)
    edit(output, TWO.upper(), "Mach das Fenster zu.")
    update(tolka, name)
    before = snapshot()
    update(tolka, name)
    update(tolka, name, "--check")
    assert (snapshot(), tolka.loads) == (before, 1)

    save({0: NEW, 1: ONE, 2: TWO})
    assert "1 missing" in update(tolka, name, "--check", status=1).replace("stale", "missing")
    update(tolka, name)
    assert tolka.sentences == [NEW]
    text = in_use(output)
    assert text.index(NEW.upper()) < text.index(ONE.upper()) < text.index("Mach das Fenster zu.")
    assert THREE.upper() not in text

    save({0: NEW, 1: ONE, 2: "Break the window."})
    said = update(tolka, name, "--update", "--report", "review.html")
    assert tolka.sentences == ["Break the window."]
    assert "Fenster" not in in_use(output)
    assert "Mach das Fenster zu." in said
    assert "Mach das Fenster zu." in read("review.html")
    update(tolka, name, "--check", "--report", "review.json")
    assert "Mach das Fenster zu." in read("review.json")

    save({1: ONE, 2: "Break the window."})
    update(tolka, name)
    assert tolka.sentences == []
    updated = in_use(output)
    Path(output).unlink()
    update(tolka, name)
    assert updated + newline * (name == "a.po") == read(output)  # its template ends so


@pytest.mark.parametrize("name", FILES)
def test_on_a_first_run_existing_translations_are_a_persons(tolka, name):
    write(name, FILES[name]({1: ONE, 2: TWO}))
    tolka(name, "-o", "{lang}/{path}")
    edit(f"de/{name}", ONE.upper(), "Das Haus ist klein.")
    edit(f"de/{name}", TWO.upper(), "Mach das Fenster zu.")
    write(f"de/{name}", read(f"de/{name}").replace("#, fuzzy\n", ""))
    long = "This is a much longer text, which nobody has translated so far."
    write(name, FILES[name]({1: ONE, 2: TWO, 3: long}))
    update(tolka, name)
    assert tolka.sentences == [long]
    assert 0 <= read(f"de/{name}").find("Das Haus") < read(f"de/{name}").find("Mach das")


PLURALS = {
    "a.json": (keyed('"n_{0}": "{1}",\n', "{", '"x": 1}'), "{{count}}"),
    "a.yml": (keyed("    {0}: A {1}\n", "en:\n  n:\n"), "%{count}"),
    "a.xml": (
        keyed(
            '<item quantity="{0}">{1}</item>\n',
            '<resources><plurals name="n">\n',
            "</plurals></resources>",
        ),
        "%d",
    ),
}


@pytest.mark.parametrize("name", PLURALS)
def test_a_translation_keeps_plural_forms_that_its_source_lacks(tolka, name):
    form, count = PLURALS[name]

    def save(path, **texts):
        write(path, form({k: f"{count} {text}" for k, text in texts.items()}).replace("key", ""))

    save(name, one="file", other="files")
    save(f"ro/{name}", one="dosar", few="dosare", other="de dosare")
    update(tolka, name, to="ro")
    assert tolka.loads == 0
    save(name, one="single file", other="files")
    update(tolka, name, to="ro")
    forms = f"(?s)one.*SINGLE FILE.*few.*{re.escape(count)} dosare.*other.*de dosare"
    assert re.search(forms, read(f"ro/{name}"))
    assert len(tolka.sentences) == 1
    save(name, one="single file", other="small files")
    said = update(tolka, name, to="ro")
    assert (said.count("correction_replaced"), read(f"ro/{name}").count("SMALL FILES")) == (2, 2)


def test_cues_that_share_a_sentence_are_translated_again_together(tolka):
    write("a.srt", cues(["The old house", "is very small.", TWO], ","))
    update(tolka, "a.srt")
    edit("a.srt", "very small", "much smaller than we had all thought")
    assert "2 stale (cue 1, cue 2)" in update(tolka, "a.srt", "--check", status=1)
    update(tolka, "a.srt")
    assert tolka.sentences == ["The old house is much smaller than we had all thought."]


def test_wrapped_text_is_followed_however_its_translation_is_wrapped(tolka):
    wrapped = "The old house at the end of the street is\nmuch smaller than we had thought.\n\n"
    write("a.txt", f"{wrapped}{TWO}\n")
    update(tolka, "a.txt")
    write("de/a.txt", f"Das alte\nHaus ist\nklein.\n\n{TWO.upper()}\n")
    edit("a.txt", TWO, THREE)
    update(tolka, "a.txt")
    assert read("de/a.txt") == f"Das alte\nHaus ist\nklein.\n\n{THREE.upper()}\n"
    edit("a.txt", "old", "new")
    update(tolka, "a.txt")
    assert "Haus" not in read("de/a.txt")


def test_a_kept_block_of_yaml_is_indented_for_its_new_place(tolka):
    write("a.yml", f"en:\n    a: |\n        {ONE}\n        {TWO}\n    b: {THREE}\n")
    write("de/a.yml", "de:\n a: |\n  Eins.\n  Zwei.\n")
    update(tolka, "a.yml")
    assert yaml.safe_load(read("de/a.yml")) == {"de": {"a": "Eins.\nZwei.\n", "b": THREE.upper()}}


def test_a_complete_file_keeps_its_own_layout_and_an_empty_string_is_missing(tolka):
    write("en.json", json.dumps({"a": ONE, "b": TWO, "c": ""}, indent=2))
    write("de/en.json", theirs := '\ufeff{"b":"Zu!","c":"","a":"Klein."}')
    update(tolka, "en.json")
    assert (read("de/en.json"), tolka.loads) == (theirs, 0)
    edit("de/en.json", "Zu!", "")
    assert "1 missing (b)" in update(tolka, "en.json", "--check", status=1)
    update(tolka, "en.json")
    assert json.loads(read("de/en.json")) == {"a": "Klein.", "b": TWO.upper(), "c": ""}


def test_a_translation_follows_its_string_to_another_key(tolka):
    write("en.json", json.dumps({"old": ONE, "list": [TWO, THREE], "same": TWO}))
    write("de/en.json", json.dumps({"old": "Eins", "list": ["Zwei", "Drei"], "same": "Zwo"}))
    update(tolka, "en.json")
    write("en.json", json.dumps({"new": ONE, "list": [NEW, TWO, THREE], "same": TWO}))
    update(tolka, "en.json")
    expected = {"new": "Eins", "list": [NEW.upper(), "Zwei", "Drei"], "same": "Zwo"}
    assert json.loads(read("de/en.json")) == expected


def test_a_document_keeps_a_persons_markup_and_paragraphs_and_follows_its_source(tolka):
    write("a.md", f"# The title\n\n> {ONE}\n\n```\nls\n```\n\n{TWO}\n\n{THREE}\n")
    update(tolka, "a.md")
    edit("de/a.md", ONE.upper(), "Das [Haus](/de) ist\n> *klein*.")
    edit("de/a.md", TWO.upper(), "## Anmerkung 1\n\nMach das Fenster zu.")
    edit("de/a.md", "# THE TITLE", "Von Anna übersetzt, im Mai 2020.\n\n# THE TITLE")
    corrected = read("de/a.md")
    edit("a.md", "ls\n", "ls -l\n")
    assert "around its texts" in update(tolka, "a.md", "--check", status=1)
    update(tolka, "a.md")
    assert (read("de/a.md"), tolka.loads) == (corrected.replace("ls\n", "ls -l\n"), 1)
    edit("a.md", f"\n\n{THREE}", "")
    edit("a.md", "# The title", f"# The title\n\n{THREE}\n\n{NEW}")
    update(tolka, "a.md")
    assert tolka.sentences == [NEW]
    assert read("de/a.md") == (
        f"Von Anna übersetzt, im Mai 2020.\n\n# THE TITLE\n\n{THREE.upper()}\n\n{NEW.upper()}\n\n"
        "> Das [Haus](/de) ist\n> *klein*.\n\n```\nls -l\n```\n\n## Anmerkung 1\n\n"
        "Mach das Fenster zu.\n"
    )


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_edited_code_stays_until_the_source_changes_there_and_then_is_quoted(tolka, newline):
    blocks = "```\nls  # list\n```", ONE, "```\npwd  # where\n```", TWO, THREE, "<!-- end -->\n"
    write("a.md", "\n\n".join(blocks).replace("\n", newline))
    update(tolka, "a.md")
    for old, new in ("list", "auflisten"), ("where", "wo"), ("end", "Ende"):
        edit("de/a.md", old, new)
    corrected = read("de/a.md")
    edit("a.md", TWO, f"{TWO}{newline * 2}{NEW}")
    assert "warning" not in update(tolka, "a.md")
    assert read("de/a.md").replace(f"{newline * 2}{NEW.upper()}", "") == corrected
    edit("a.md", "pwd", "pwd -P")
    said = update(tolka, "a.md")
    assert ("“pwd  # wo”. [edit_removed]" in said, said.count("warning")) == (True, 1)
    assert "pwd -P  # where" in read("de/a.md")
    update(tolka, "a.md", "--check", "--report", "review.json")
    assert "pwd  # wo" in read("review.json")
    edit("a.md", "pwd -P", "cd")
    assert "warning" not in update(tolka, "a.md")


@pytest.mark.parametrize(
    ("name", "before", "note"),
    [
        ("a.yml", "  key2", "# Asked Anna"),
        ("a.properties", "key2", "# Asked Anna"),
        ("strings.xml", "</resources>", '<string name="url" translatable="false">de</string>'),
    ],
)
def test_what_a_person_wrote_between_strings_is_quoted_when_it_goes(tolka, name, before, note):
    write(name, FILES[name]({1: ONE, 2: TWO}))
    update(tolka, name)
    edit(f"de/{name}", before, f"{note}\n\n{before}")
    write(name, FILES[name]({1: ONE, 2: TWO, 3: THREE}))
    assert f"{note}”. [edit_removed]" in update(tolka, name)


def test_a_translation_without_any_entry_is_quoted_too(tolka):
    write("a.yml", f"en:\n  a: {ONE}\n")
    write("de/a.yml", "# Ask Anna\nde:\n")
    assert "“# Ask Anna”. [edit_removed]" in update(tolka, "a.yml")


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_nobody_edited_is_updated_without_a_warning(tolka, name):
    for texts in {1: ONE, 2: TWO, 3: THREE}, {0: NEW, 4: TWO, 3: ONE}, {4: TWO}:
        write(name, FILES[name](texts))
        assert "warning" not in update(tolka, name)


@pytest.mark.parametrize("head", ["", "---\nweight: 1\n---\n\n"])
def test_a_kept_heading_keeps_its_anchor(tolka, head):
    tolka.answer = lambda text, request: text.upper().replace("THE", "DAS")
    write("a.md", f"{head}# The title\n\n{ONE}\n\n## The end\n\n{TWO}\n")
    update(tolka, "a.md")
    expected = read("de/a.md").replace("DAS HOUSE IS SMALL.", NEW.upper())
    edit("a.md", ONE, NEW)
    assert "warning" not in update(tolka, "a.md")
    assert (read("de/a.md"), expected.count("the-")) == (expected, 2)


def test_a_paragraph_that_a_person_added_to_both_files_is_its_translation(tolka):
    write("a.md", f"{ONE}\n\n{TWO}\n")
    update(tolka, "a.md")
    edit("a.md", TWO, f"{NEW}\n\n{TWO}")
    edit("de/a.md", TWO.upper(), f"Lies ein Buch.\n\n{TWO.upper()}")
    before = read("de/a.md")
    update(tolka, "a.md")
    assert (read("de/a.md"), tolka.loads) == (before, 1)


def test_a_catalogue_keeps_its_header_notes_and_plural_forms(tolka):
    plural = 'msgid "One file"\nmsgid_plural "Many files"\n'
    write("a.pot", f'#: new.c:9\n{plural}msgstr[0] ""\nmsgstr[1] ""\n\nmsgid "{ONE}"\nmsgstr ""\n')
    rule = "nplurals=3; plural=(n==1 ? 0 : n<20 ? 1 : 2);"
    write(
        "ro.po",
        f'msgid ""\nmsgstr "Language: ro\\nLast-Translator: Ana\\nPlural-Forms: {rule}\\n"\n\n'
        f'#, fuzzy\n#| msgid "The house is large."\nmsgid "{ONE}"\nmsgstr "Casa e mare."\n\n'
        f'# Asked Ion.\n#: old.c:1\n{plural}msgstr[0] "Unu"\nmsgstr[1] "Doi"\nmsgstr[2] ""\n',
    )
    tolka("a.pot", "-o", "{lang}.po", "--update", to="ro")
    files, house = catalogue = polib.pofile("ro.po")
    assert catalogue.metadata["Last-Translator"] == "Ana"
    assert files.msgstr_plural == {0: "Unu", 1: "Doi", 2: "MANY FILES"}
    assert (files.tcomment, files.occurrences) == ("Asked Ion.", [("new.c", "9")])
    assert (house.msgstr, house.fuzzy) == (ONE.upper(), True)
    tolka("a.pot", "-o", "{lang}.po", "--check", to="ro")


def test_a_guess_of_msgmerge_in_the_source_is_translated_anew(tolka):
    write("a.po", f'#, fuzzy\n#| msgid "It is large."\nmsgid "{ONE}"\nmsgstr "Es ist groß."\n')
    assert "stale_translation" in tolka("a.po", "-o", "{lang}.po")
    assert read("de.po") == read("a.po")
    assert "stale_translation" not in update(tolka, "a.po")
    assert read("de/a.po") == f'#, fuzzy\nmsgid "{ONE}"\nmsgstr "{ONE.upper()}"\n'


def test_the_translation_of_a_deleted_file_goes_too_unless_it_was_corrected(tolka):
    for name in "abc":
        write(f"docs/{name}.md", ONE)
    update(tolka, "docs")
    write("de/b.md", "Das Haus ist klein.")
    Path("docs/a.md").unlink()
    Path("docs/b.md").unlink()
    assert "docs/a.md is gone" in update(tolka, "docs", "--check", status=1)
    assert "source_removed" in update(tolka, "docs")
    assert sorted(path.name for path in Path("de").iterdir()) == ["b.md", "c.md"]
    assert "a.md" not in read("tolka.lock")


def test_corrections_are_not_overwritten_by_a_plain_run_or_for_being_unreadable(tolka):
    write("a.json", json.dumps({"a": ONE}))
    update(tolka, "a.json")
    tolka("a.json", "-o", "{lang}/{path}")
    edit("de/a.json", ONE.upper(), "Klein.")
    assert "Add --update" in tolka("a.json", "-o", "{lang}/{path}", status=1)
    edit("de/a.json", "}", ",}")
    assert "de/a.json is left as it is" in update(tolka, "a.json", status=1)
    assert read("de/a.json") == '{"a": "Klein.",}'


def test_a_file_that_is_edited_during_the_run_is_left_alone(tolka):
    write("a.md", ONE)
    tolka.answer = lambda text, request: write("de/a.md", "Klein.") or text.upper()
    assert "changed during the run" in update(tolka, "a.md", status=1)
    assert read("de/a.md") == "Klein."
