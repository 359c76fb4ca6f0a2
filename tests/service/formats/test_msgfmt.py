"""What the real `msgfmt` accepts, we accept, and it accepts what we write."""

import gettext
import io
import subprocess

import pytest

from tests.fixtures.programs import require_program
from tests.service.formats.translators import file, identity
from tolka import formats

HEADER = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n\n'
PLURAL = 'msgid "a"\nmsgid_plural "b"\n'
A, AB = {"a": "A"}, {("a", 0): "A", ("a", 1): "B"}

CASES = {
    "comments without a space": (
        '#TODO\n#---\n#msgid "b"\n#.c\n#,fuzzy\n#=d\nmsgid "a"\nmsgstr ""',
        A,
    ),
    "empty comments": ('#\n#.\n#:\n#,\n#|\n#~\nmsgid "a"\n#~\nmsgstr ""\n', A),
    "a comment after a string": ('msgid "a"\nmsgstr "" # "b"\n', A),
    "flags after #!": ('#! c-format\nmsgid "a"\nmsgstr ""\n', A),
    "two lines of flags": ('#, fuzzy\n#, c-format\nmsgid "a"\nmsgstr ""\n', A),
    "one line": ('msgid"a"msgstr""msgid "b" "c" msgstr ""', {"a": "A", "bc": "BC"}),
    "keywords alone": ('msgctxt\n"c"\nmsgid\n\n"a"\nmsgstr\n""\n', {"c\x04a": "A"}),
    "other white space": ('\f\n\v\t msgid\f"a"\r\n  msgstr\t""\r', A),
    "spaced indices": (PLURAL + 'msgstr [ 0 ] ""\nmsgstr\n[01]""\n', AB),
    "many indices": (
        PLURAL + 'msgstr[0] ""\n' + "".join(f'msgstr[{n}] "{n}"\n' for n in range(1, 12)),
        {("a", 0): "A"} | {("a", n): str(n) for n in range(1, 12)},
    ),
    "joined lines": (
        '# c\\\nd\n#\\\n, e\nmsg\\\nid "a\\\nb"\\\nmsgstr "\\\n"\\\n\nmsgid "c" msgstr ""',
        {"ab": "AB", "c": "C"},
    ),
    "a domain": ('domain "d"\nmsgid "a"\nmsgstr ""\n', A),
    "previous strings": ('#|msgid"b"\n#|"c"\nmsgid "a"\nmsgstr ""\n', A),
    "obsolete entries": (
        '#, fuzzy\n#~|msgid "c"\n#~msgid "b" msgstr\n#~"d"\nmsgid "a"\nmsgstr ""\n',
        A,
    ),
    "escapes": (
        r'msgid "a\a b\303" "\251 \x0063 \"d\" \1" "1" msgstr ""',
        {'a\a bé c "d" \x011': 'A\a BÉ C "D" \x011'},
    ),
    "a carriage return in a string": ('msgid "a\rb"\nmsgstr ""\n', {"a\rb": "A\rB"}),
    "a long entry": ("#: a.c:1\n" * 6000 + 'msgid "a"\n' + '""\n' * 6000 + 'msgstr ""', A),
    "no message": ("# c", {}),
}


def compiled(content, *flags):
    """The messages that a program would get, without the header."""
    command = [require_program("msgfmt"), *flags, "--output-file=-", "-"]
    done = subprocess.run(command, input=content, capture_output=True)
    assert done.returncode == 0, done.stderr
    catalogue = gettext.GNUTranslations(io.BytesIO(done.stdout))._catalog if done.stdout else {}
    return {key: text for key, text in catalogue.items() if key}


@pytest.mark.parametrize("case", CASES)
def test_a_catalogue_that_msgfmt_accepts_is_translated(case):
    body, expected = CASES[case]
    source = (HEADER + body).encode()
    assert compiled(source) == {}
    result = file(source, "a.po")
    assert compiled(result, "--use-fuzzy") == expected
    assert compiled(result) == {}  # each new translation is fuzzy
    assert file(result, "a.po") == result


def test_comments_of_any_form_are_kept():
    source = f'#TODO a\n#----\n#msgid "b"\n{HEADER}#.c\n#,fuzzy\n#= d\n  msgid "a"\nmsgstr "%s" #e'
    assert file(source % "", "a.po") == source % "A"


def test_the_charset_is_the_headers_whatever_the_comments_say():
    comments = "# Not in charset=KOI8-R.\n" * 1000
    source = comments + HEADER.replace("UTF-8", "ISO-8859-2") + 'msgid "a"\nmsgstr "Łódź"\n'
    content = source.encode("iso-8859-2")
    assert compiled(file(content, "a.po")) == compiled(content) == {"a": "Łódź"}


def test_the_russian_form_for_21_shows_the_count():
    source = HEADER + '#, c-format\nmsgid "One file"\nmsgid_plural "%d files"\nmsgstr[0] ""\n'
    result = file(source.encode(), "a.po", identity, "ru")
    assert compiled(result, "--use-fuzzy", "--check-format")["One file", 0] == "%d file"


@pytest.mark.parametrize("flags", ["", "#, c-format\n", "#, no-wrap\n"])
@pytest.mark.parametrize(
    "tail",
    [
        'say \\"yes\\" or \\"no\\"\\tto a well-known and/or C:\\\\ folder',
        "%-5s of %% and %s \\n",
        "one line\\nand the next",
        "größer als 日本語の文章です。次の文（かっこ）も",
    ],
)
def test_msgcat_leaves_what_we_write_as_it_is(flags, tail):
    def msgcat(content):
        command = [require_program("msgcat"), "-"]
        return subprocess.run(command, input=content, capture_output=True, check=True).stdout

    entries = (f'{flags}msgid "{"a" * n} {tail}"\nmsgstr ""\n\n' for n in range(20, 80))
    document = formats.read(msgcat((HEADER + "".join(entries)).encode()), "a.po", "de")
    written = formats.write(document, document.untranslated())
    assert written.decode() == msgcat(written).decode()
