import polib
import pytest

from tests.service.formats.translators import file, identity, render, saying, shout
from tolka import formats
from tolka.errors import TolkaError

TEMPLATE = r"""msgid ""
msgstr ""
"Language: \n"
"Content-Type: text/plain; charset=CHARSET\n"
"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\n"

#: a.c:1
#, c-format
msgctxt "menu"
msgid "one file"
msgid_plural "many files"
msgstr[0] ""
msgstr[1] ""
"""


def catalogue(body, language="de"):
    header = f"Language: {language}\\nPlural-Forms: nplurals=2; plural=n != 1;\\n"
    return f'msgid ""\nmsgstr "{header}"\n\n{body}'


@pytest.mark.parametrize(
    ("target", "locale", "forms"),
    [
        ("de", "de", ["ONE FILE", "MANY FILES"]),
        ("ro", "ro", ["ONE FILE", "MANY FILES", "MANY FILES"]),
        ("zh-hans", "zh_Hans", ["MANY FILES"]),
        ("AR", "ar", ["MANY FILES", "ONE FILE", *["MANY FILES"] * 4]),
        ("fr", "fr", ["ONE FILE", "MANY FILES"]),
        ("pt-br", "pt_BR", ["ONE FILE", "MANY FILES"]),
    ],
)
def test_a_template_gets_the_plural_forms_of_the_target(target, locale, forms):
    result = polib.pofile(file(TEMPLATE, "a.pot", target_lang=target))
    assert list(result[0].msgstr_plural.values()) == forms
    assert (result[0].msgctxt, result[0].flags) == ("menu", ["fuzzy", "c-format"])
    assert result.metadata["Language"] == locale
    assert result.metadata["Plural-Forms"].startswith(f"nplurals={len(forms)};")
    assert result.metadata["Content-Type"].endswith("UTF-8")


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('msgid "a"\nmsgstr ""\n"kept"\n', 'msgid "a"\nmsgstr ""\n"kept"\n'),
        (
            'msgid "\\033 a \\\\1"\nmsgstr ""',
            '#, fuzzy\nmsgid "\\033 a \\\\1"\nmsgstr "\\033 A \\\\1"',
        ),
        ('#~ msgid "a"\n#~ msgstr ""\n', '#~ msgid "a"\n#~ msgstr ""\n'),
        (
            '# c\n#| msgid "b"\nmsgid "a"\nmsgstr ""\n# end',
            '# c\n#, fuzzy\n#| msgid "b"\nmsgid "a"\nmsgstr "A"\n# end',
        ),
        (
            '#, fuzzy\nmsgid "a \\"b\\"\\n"\n"c\u2028d"\nmsgstr ""',
            '#, fuzzy\nmsgid "a \\"b\\"\\n"\n"c\u2028d"\nmsgstr ""\n"A \\"B\\"\\n"\n"C\u2028D"',
        ),
        (
            'msgid "a"\nmsgid_plural "b"\nmsgstr[0] "kept"\nmsgstr[1] ""\n',
            '#, fuzzy\nmsgid "a"\nmsgid_plural "b"\nmsgstr[0] "kept"\nmsgstr[1] "B"\n',
        ),
    ],
)
def test_only_empty_translations_are_filled_in(body, expected):
    assert file(catalogue(body), "a.po") == catalogue(expected)


@pytest.mark.parametrize(
    ("target", "singular", "plural", "expected"),
    [
        ("ru", "One file", "%d files", "%d file"),
        ("ru", "%s has a new message.", "%s has %d new messages.", "%s has %d new message."),
        ("ru", "An hour ago", "{count} hours ago", "{count} hour ago"),
        ("ru", "Every day", "Every %(n)s days", "Every %(n)s days"),
        ("ru", "File was deleted", "%d files deleted", "%d files deleted"),
        ("ru", "%s has one file", "%1$s has %2$d files", "%1$s has %2$d file"),
        ("ru", "%d file", "%d files", "%d file"),
        ("ru", "Delete the file", "Delete the files", "Delete the file"),
        ("ru", "%d rowId is used", "%d rowIds are used", "%d rowId is used"),
        ("ru", "This ref", "These %<PRIu64> refs", "These %<PRIu64> refs"),
        ("sl", "One file", "%d files", "%d file"),  # for 101
        ("fr", "One file", "%d files", "%d file"),  # for 0
        ("de", "One file", "%d files", "One file"),
        ("pl", "One file", "%d files", "One file"),
    ],
)
def test_a_singular_that_serves_other_counts_has_the_count(target, singular, plural, expected):
    source = TEMPLATE.replace("one file", singular).replace("many files", plural)
    first, *others = polib.pofile(file(source, "a.pot", identity, target))[0].msgstr_plural.values()
    assert (first, set(others)) == (expected, {plural})


def test_a_plural_rule_that_cannot_work_gives_way_to_the_usual_one():
    body = 'msgid "a"\nmsgid_plural "b"\nmsgstr[0] ""\n'
    result = polib.pofile(file(catalogue(body).replace("n != 1", "open(n)"), "a.po"))
    assert result.metadata["Plural-Forms"] == "nplurals=2; plural=(n != 1);"


def test_a_header_is_added_when_the_plural_forms_need_one():
    result = polib.pofile(file(TEMPLATE.partition("\n\n")[2], "a.po", target_lang="ro"))
    assert result.metadata["Plural-Forms"].startswith("nplurals=3")
    assert len(result[0].msgstr_plural) == 3


def test_a_catalogue_in_a_legacy_encoding_comes_back_as_utf_8():
    source = (
        'msgid ""\nmsgstr "Content-Type: text/plain; charset=%s\\n"\n\nmsgid "a"\nmsgstr "Łódź"\n'
    )
    assert file((source % "ISO-8859-2").encode("iso-8859-2"), "a.po") == (source % "UTF-8").encode()


def test_translations_into_another_language_are_pointed_out():
    document = formats.read(catalogue('msgid "a"\nmsgstr "b"\n', "fr").encode(), "a.po", "de")
    render(document, shout)
    assert [warning.code for warning in document.warnings] == ["language_mismatch"]


def test_json_values_are_translated_and_nothing_else_moves():
    source = '{ "a b" : "%s",\n\t"c": [1.50, true, "%s", {"d": ""}], "a b": "\\u0031" }'
    assert file(source % ('say \\"é\\"', "x"), "a.json") == source % ('SAY \\"É\\"', "X")


def test_tags_in_a_message_go_around_their_words():
    translate = saying("Bitte die@the <b> Regeln@terms \ufffc lesen@Read")
    result = file('["Read the <0>terms</0> <1/> now"]', "a.json", translate)
    assert result == '["Bitte die &lt;b> <0>Regeln</0> <1/> lesen"]'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '{\n "a": "b",, }', "line 2, column 11"),
        ("a.json", "[" * 100_000, "nested"),
        ("a.po", 'msgid "a"\nmsgstr "b\n', "line 2"),
        ("a.po", 'msgid "a"\nmsgid "b"\nmsgstr ""', "line 2"),
        ("a.po", 'msgid "a"\n', "no msgstr"),
        ("a.po", "pyproject.toml", "line 1"),
        ("a.po", '# c\n\n"a"\n', "line 3"),
        ("a.po", 'msgid "a\\\nb"\nmsgstr ""\nmsgstr ""', "line 4"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_file_is_refused(name, content, message):
    with pytest.raises(TolkaError, match=message):
        file(content, name)


@pytest.mark.parametrize(
    ("label", "asked", "answer", "expected"),
    [
        ("_Save", "Save", "Speichern", "_Speichern"),
        ("Save &As...", "Save As...", "Datei ablegen...", "Datei &ablegen..."),
        ("P&rint", "Print", "Drucken", "D&rucken"),
        ("E&xit…", "Exit…", "Beenden…", "Beenden (&X)…"),
        ("&Find", "Find", "Suchen & finden", "Suchen && &finden"),
        ("Max_size", "Max_size", "Max_size", "Max_size"),
        ("Set max_size", "Set max_size", "Setze max_size", "Setze max_size"),
        ("Our R&D", "Our R&D", "Unsere R&D", "Unsere R&D"),
    ],
)
def test_a_label_keeps_its_shortcut_key(label, asked, answer, expected):
    def translate(passage):
        assert passage.text == asked
        return saying(answer)(passage)

    assert f'msgstr "{expected}"' in file(f'msgid "{label}"\nmsgstr ""\n', "a.po", translate)


def test_an_underscore_inside_a_word_is_a_shortcut_where_other_labels_have_one():
    source = 'msgid "_Save"\nmsgstr ""\n\nmsgid "P_rint"\nmsgstr ""\n'
    assert 'msgstr "D_rucken"' in file(source, "a.po", saying("Speichern", "Drucken"))
