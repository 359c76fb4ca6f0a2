import json
import struct
import subprocess

import polib
import pytest

from tests.fixtures.programs import require_program
from tolka.errors import TolkaError
from tolka.memory.reading import read_parallel_file, read_parallel_text

PAIRS = [("Open the file", "Datei öffnen"), ("Yes, please", "Ja, bitte")]
PO = """msgid ""
msgstr ""
"Language: de_DE\\n"
"Content-Type: text/plain; charset=UTF-8\\n"
"Plural-Forms: nplurals=2; plural=(n != 1);\\n"

msgctxt "menu"
msgid "Open"
msgstr "Öffnen"

#, fuzzy, c-format
msgid "Close"
msgstr "Öffnen"

msgid "Print"
msgstr ""

msgid "One file"
msgid_plural "%d files"
msgstr[0] "Eine Datei"
msgstr[1] "%d Dateien"

#~ msgid "Old"
#~ msgstr "Alt"
"""
PO_PAIRS = [("Open", "Öffnen"), ("One file", "Eine Datei"), ("%d files", "%d Dateien")]


def tmx(*units, prolog=""):
    body = "".join(
        "<tu>"
        + "".join(f'<tuv xml:lang="{code}"><seg>{text}</seg></tuv>' for code, text in unit.items())
        + "</tu>"
        for unit in units
    )
    return f'{prolog}<tmx version="1.4"><header srclang="EN-US"/><body>{body}</body></tmx>'


def read(content, name, source="en", target="de"):
    content = content.encode() if isinstance(content, str) else content
    return read_parallel_file(content, name, source, target, most_entries=1000)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "iso-8859-1"])
@pytest.mark.parametrize("source", ["en", "auto"])
def test_tmx_as_tools_save_it(encoding, source):
    declared = encoding.removesuffix("-sig")
    prolog = f'<?xml version="1.0" encoding="{declared}"?>\r\n<!DOCTYPE tmx SYSTEM "tmx14.dtd">'
    units = [{"fr": "Oui", "DE-de": target, "EN-US": source} for source, target in PAIRS]
    content = tmx(*units, {"EN-US": "Alone"}, {"en": "No", "de": " "}, prolog=prolog)
    text = read(content.encode(encoding), "A.TMX", source)
    assert text.pairs == PAIRS
    assert text.summary() == "Used 2 translations, and skipped 1 in other languages and 1 empty."


def test_the_wanted_region_is_preferred():
    content = tmx({"en": "Street", "de-DE": "Straße", "de-CH": "Strasse"})
    assert read(content, "a.tmx", target="de-CH").pairs == [("Street", "Strasse")]


@pytest.mark.parametrize(
    ("segment", "text"),
    [
        ('Go <bpt i="1">&lt;b></bpt>on<ept i="1">&lt;/b></ept>', "Go <b>on</b>"),
        ('Go <bpt i="1">&lt;cf bold="on"></bpt>on<ept i="1">&lt;/cf></ept>', "Go on"),
        ('Go <bpt i="1" type="bold"/><hi>on</hi><ept i="1"/>', "Go on"),
        ("Go to <ph>%s</ph>", "Go to %s"),
        ('Go to <ph x="2"/>', "Go to {2}"),
        ("Go <!-- <tu> --><![CDATA[<on>]]>\r\n&amp;&#13;", "Go <on>\n&\r"),
        ('Go <x equiv-text="{{a |\r\n\tb}}"/>', "Go {{a |  b}}"),
    ],
)
def test_inline_tags_become_what_they_stood_for(segment, text):
    assert read(tmx({"en": segment, "de": "Los"}), "a.tmx").pairs == [(text, "Los")]


def test_xliff_1():
    content = """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
    <file source-language="en-US" target-language="de"><body><group>
    <trans-unit><source>Hi <g id="1"><x id="N" equiv-text="{{name}}"/></g></source>
    <target><mrk mtype="seg">Hallo <x id="N" equiv-text="{{name}}"/></mrk></target>
    <alt-trans><target>Servus</target></alt-trans></trans-unit>
    <trans-unit restype="x-gettext-domain-header"><source>A: b</source><target>A: b</target>
    </trans-unit><trans-unit><source>Later</source><target state="new">Later</target></trans-unit>
    <trans-unit><source>So</source><target state="needs-review-translation">Da</target></trans-unit>
    <trans-unit><source>None</source></trans-unit></group></body></file>
    <file source-language="en" target-language="fr"><body>
    <trans-unit><source>Hi</source><target>Salut</target></trans-unit></body></file></xliff>"""
    text = read(content, "a.xlf")
    assert text.pairs == [("Hi {{name}}", "Hallo {{name}}")]
    assert text.skipped == {"not translated": 1, "fuzzy": 1, "empty": 1, "in other languages": 1}
    assert read(content, "a.xlf", "fr", "en").pairs == [("Salut", "Hi")]


def test_xliff_2():
    content = """<xliff xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en" trgLang="de">
    <file><unit><originalData><data id="d">%s</data></originalData>
    <segment><source>Hi <ph id="1" dataRef="d"/>.</source>
    <target>Hallo <ph id="1" dataRef="d"/>.</target></segment>
    <ignorable><source> </source></ignorable>
    <segment><source><pc id="2">Bye</pc></source><target><pc id="2">Tschüs</pc></target></segment>
    </unit></file></xliff>"""
    assert read(content, "a.xliff").pairs == [("Hi %s.", "Hallo %s."), ("Bye", "Tschüs")]


def test_po_skips_fuzzy_and_empty_entries():
    text = read(PO, "de.po")
    assert (text.pairs, text.skipped) == (PO_PAIRS, {"fuzzy": 1, "empty": 1})


def test_mo_has_what_its_po_has():
    assert sorted(read(polib.pofile(PO).to_binary(), "a.mo").pairs) == sorted(PO_PAIRS)


def test_a_catalogue_also_serves_into_english():
    assert read(PO, "de.po", "de", "en").pairs == [pair[::-1] for pair in PO_PAIRS]


def test_a_language_without_plurals_pairs_only_the_plural():
    chinese = PO.replace("de_DE", "zh_CN").replace("2; plural=(n != 1)", "1; plural=0")
    chinese = chinese.replace('"Eine Datei"\nmsgstr[1] "%d Dateien"', '"%d 个文件"')
    assert read(chinese, "a.po", target="zh").pairs[1:] == [("%d files", "%d 个文件")]


def test_a_singular_whose_translation_has_the_count_gets_it_too():
    text = read(PO.replace("Eine Datei", "%d Datei"), "a.po")
    assert text.pairs[1:] == [("%d file", "%d Datei"), ("%d files", "%d Dateien")]


@pytest.mark.parametrize(("target", "translation"), [("en", "Pick a colour"), ("de", "Farbe?")])
def test_english_msgids_are_not_taken_for_another_source_language(target, translation):
    content = catalogue(translation, target)
    french = content.replace("Save", "Choisissez une couleur pour la fenêtre")
    assert len(read(french, "a.po", "fr", target).pairs) == 1
    with pytest.raises(TolkaError, match=r"no translation from French.*The data has .*en"):
        read(content.replace("Save", "Pick a color for the window"), "a.po", "fr", target)


def test_the_messages_that_an_mo_file_keeps_apart_are_counted():
    days = '\n#, c-format\nmsgid "%<PRIu64> days"\nmsgstr "%<PRIu64> Tage"\n'
    command = [require_program("msgfmt"), "-", "-o", "-"]
    compiled = subprocess.run(command, input=(PO + days).encode(), capture_output=True, check=True)
    summary = read(compiled.stdout, "a.mo").summary()
    assert summary == "Used 3 translations, and skipped 1 with formats such as PRIu64."


def test_every_row_is_used_or_counted():
    text = read("Go,Los\nen,de\nMay,Mai\nYes,Ja\nYes,Ja\nMay,Darf", "a.csv")
    assert text.pairs == [("Yes", "Ja"), ("May", "Darf")]
    reasons = "above the header", "repeated", "replaced by a later translation"
    assert text.skipped == dict.fromkeys(reasons, 1)


def test_a_table_with_a_title_and_semicolons():
    content = "Our strings\r\n\r\nDE;EN-US\r\nDatei öffnen;Open the file\r\nJa, bitte;Yes, please"
    assert read(content.encode("utf-16"), "a.csv").pairs == PAIRS


def test_a_folder_gives_the_wanted_language_once(tmp_path):
    for name, content in {"de/a.po": PO, "fr/a.po": PO.replace("de_DE", "fr")}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(content)
    polib.pofile(PO).save_as_mofile(tmp_path / "de/a.mo")
    (tmp_path / "notes.txt").write_text("Hello")
    text = read_parallel_text([str(tmp_path)], "en", "de")
    assert text.pairs == PO_PAIRS
    assert text.summary().endswith("1 empty. Left out for the language in its name: fr/a.po.")


def catalogue(translation, language=""):
    return f'msgid ""\nmsgstr "Language: {language}\\n"\n\nmsgid "Save"\nmsgstr "{translation}"'


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("de", "Sichern"),
        ("fr", "Enregistrer"),
        ("pt-BR", "Salvar"),
        ("pt-PT", "Guardar"),
        ("sr", "Сачувај"),
        ("sr-Latn", "Sačuvaj"),
        ("ca", "Desa"),
        ("nl", "Opslaan"),
    ],
)
def test_a_folder_gives_the_closest_variant_also_by_the_names_of_its_files(
    tmp_path, language, expected
):
    for name, content in {
        "de.po": catalogue("Sichern"),
        "messages.fr.csv": "Save,Enregistrer",
        "pt_BR.po": catalogue("Salvar", "pt_BR"),
        "pt_PT.po": catalogue("Guardar", "pt"),
        "sr.po": catalogue("Сачувај", "sr"),
        "sr@latin.po": catalogue("Sačuvaj", "sr@latin"),
        "ca.po": catalogue("Desa", "ca"),
        "ca@valencia.po": catalogue("Guarda", "ca@valencia"),
        "nl.po": catalogue("Bewaren"),
        "team.po": catalogue("Opslaan", "nl"),
    }.items():
        (tmp_path / name).write_text(content)
    assert read_parallel_text([str(tmp_path)], "en", language).pairs == [("Save", expected)]


def test_names_are_no_languages_in_a_folder_where_none_is_the_wanted_one(tmp_path):
    (tmp_path / "my.po").write_text(catalogue("Sichern"))
    assert read_parallel_text([str(tmp_path)], "en", "de").summary() == "Used 1 translation."


def read_two(folder, suffix, source, target):
    paths = folder / f"a=en{suffix}", folder / f"de{suffix}"
    for path, content in zip(paths, (source, target), strict=True):
        path.write_bytes(content.encode())
    return read_parallel_text(["=".join(map(str, paths))], "en", "de")


def test_text_files_are_paired_by_line(tmp_path):
    text = read_two(tmp_path, ".txt", "One\u2028two\r\n\r\nThree\r\n\r\n", "Eins zwei\n\nDrei")
    assert text.pairs == [("One\u2028two", "Eins zwei"), ("Three", "Drei")]
    with pytest.raises(TolkaError, match=r"en\.txt has 3 lines and .*de\.txt has 2\."):
        read_two(tmp_path, ".txt", "One\nTwo\nThree", "Eins\nZwei\n")


def test_locale_files_are_paired_by_key(tmp_path):
    source = {"a": {"x": "Open", "y": ["Yes"]}, "b": "New", "c": "Not done yet", "d": "Print"}
    target = {"c": "Not done yet", "a": {"y": ["Ja"], "x": "Öffnen"}, "d": ""}
    text = read_two(tmp_path, ".json", json.dumps(source), json.dumps(target))
    assert text.pairs == [("Open", "Öffnen"), ("Yes", "Ja")]
    assert text.skipped == {"in only one of two files": 1, "not translated": 1, "empty": 1}


ENTITIES = '<!DOCTYPE tmx [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]>'
OVERLAPPING = struct.pack("<5I", 0x950412DE, 0, 100, 20, 20) + struct.pack("<2I", 800, 0) * 100


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (tmx({"en": "&b;", "de": "b"}, prolog=ENTITIES), "a.tmx", "declares XML entities"),
        (tmx({"en": "&b;"}, prolog='<!DOCTYPE tmx SYSTEM "a">'), "a.tmx", "undefined entity"),
        (tmx({"en": "<hi>" * 200 + "</hi>" * 200}), "a.tmx", "100 levels"),
        (tmx({"en": "a"})[:-4], "a.tmx", "a.tmx: The XML is not well-formed at line 1"),
        (tmx({"en": "Yes", "fr-FR": "Oui"}), "a.tmx", "into German.* The data has en, fr-FR"),
        (tmx({"en": "a"}), "a.xlf", "not XLIFF"),
        (PO.replace("de_DE", "fr"), "a.po", "The data has fr"),
        (PO, "a.mo", "no MO file"),
        (OVERLAPPING, "a.mo", "damaged"),
        ("", "a.po", "Found no translation from English into German"),
        ("{}", "de.json", "en.json=de.json"),
    ],
)
def test_bad_data_gets_its_cause(content, name, message):
    with pytest.raises(TolkaError, match=message):
        read(content, name)


def test_a_missing_file_is_named(tmp_path):
    for item in ("gone.tmx", "gone.tmx=de.txt"):
        with pytest.raises(TolkaError, match=r"gone\.tmx"):
            read_parallel_text([f"{tmp_path}/{item}"], "en", "de")


@pytest.mark.parametrize("content", [b"Yes, please\nNo, thanks\n", b"Stop; wait\n", b"a|b\nc|d\n"])
def test_a_tsv_with_one_column_is_not_split_at_other_signs(content):
    with pytest.raises(TolkaError, match=r"No row has two columns\. Separate them with tabs"):
        read_parallel_file(content, "a.TSV", "en", "de", 100)


def test_a_tsv_with_more_commas_than_tabs_is_split_at_its_tabs(tmp_path):
    (tmp_path / "a.tsv").write_text("Yes, please\tJa, bitte\nNo, thanks\nWell, maybe\n")
    found = read_parallel_text([str(tmp_path / "a.tsv")], "en", "de")
    assert list(found.pairs) == [("Yes, please", "Ja, bitte")]


def test_a_header_shows_that_a_tsv_has_another_separator():
    found = read_parallel_file(b"en;de\nYes, please;Ja, bitte\n", "a.tsv", "en", "de", 100)
    assert list(found.pairs) == [("Yes, please", "Ja, bitte")]
