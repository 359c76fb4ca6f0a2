"""Files as people save them, and the limits."""

from typing import get_args

import pytest

from tests.service.formats.translators import file, identity
from tolka import formats
from tolka.errors import TolkaError
from tolka.formats import EXTENSIONS, MARKUP, file_format, is_package, read_markup
from tolka.formats.limits import MAX_SIZE
from tolka.pipeline.options import Format

SAMPLES = {
    "txt": "{0}\n\n  {0}\n",
    "md": "# {0}\n\n- *{0}*\n",
    "html": "<p>{0}</p>\n<p>{0}</p>\n",
    "srt": "1\n00:00:01,000 --> 00:00:02,000\n{0}\n\n",
    "vtt": "WEBVTT\n\n00:01.000 --> 00:02.000\n{0}\n",
    "ass": "[Events]\nFormat: Start, End, Text\nDialogue: 0:00:01.00,0:00:02.00,{0}\n",
    "mdx": "<Tab>\n    {0}\n</Tab>\n",
    "json": '{{\n"key": "{0}"\n}}\n',
    "po": '#, fuzzy\nmsgid "a “café”"\nmsgstr "{1}"\n',
    "arb": '{{\n"key": "{0}"\n}}\n',
    "yml": "# é\na: {0}\nb: |\n  {0}\n\n  {0}\nc: >-\n  {0}\nd: '{0}'\n",
    "properties": "# é\na = {0}\nb: {0}\n",
    "strings": '// é\n"a" = "{0}";\n',
    "stringsdict": "<plist>\n<dict><key>a</key>\n<string>{0}</string></dict></plist>\n",
    "xml": '<resources>\n<string name="a">{0}</string>\n</resources>\n',
    "xlf": '<xliff><file target-language="de">\n<trans-unit><source>a “café”</source>\n'
    '<target state="needs-review-translation">{1}</target></trans-unit></file></xliff>\n',
}
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("extension", SAMPLES)
def test_every_way_of_saving_gives_the_same_text(extension, newline):
    sample = SAMPLES[extension].replace("\n", newline)
    source, expected = sample.format("a “café”", ""), sample.format("A “CAFÉ”", "A “CAFÉ”")
    for encoding in ENCODINGS:
        written = "utf-8" if encoding == "cp1252" and extension != "html" else encoding
        assert file(source.encode(encoding), f"A.{extension.upper()}") == expected.encode(written)


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_every_listed_extension_is_read(extension):
    catalogue = b'{"sourceLanguage": "en", "strings": {}}'
    least = {".json": b"{}", ".arb": b"{}", ".xcstrings": catalogue, ".vtt": b"WEBVTT"}
    empty = least.get(extension, b"")
    if is_package(file_format("a" + extension)):  # no zip archive is empty
        with pytest.raises(TolkaError, match="it is empty"):
            file(empty, "a" + extension, identity)
    else:
        assert file(empty, "a" + extension, identity) == empty


@pytest.mark.parametrize(
    ("content", "name", "code"),
    [
        (b"%PDF", "a.ps", "unsupported_format"),
        (b"text", "README", "unsupported_format"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\r", "a.txt", "bad_encoding"),
        ("café".encode() + "café".encode("cp1252"), "a.txt", "bad_encoding"),
        (b"\xff\xfea", "a.txt", "bad_encoding"),
    ],
)
def test_what_cannot_be_read_is_refused(content, name, code):
    with pytest.raises(TolkaError) as error:
        formats.read(content, name, "de")
    assert error.value.code == code


def test_the_size_limit():
    with pytest.raises(TolkaError, match="limit") as error:
        formats.read(b"a" * (MAX_SIZE + 1), "a.txt", "de")
    assert error.value.status == 413
    with pytest.raises(TolkaError, match="limit"):
        read_markup("a" * (MAX_SIZE + 1), "html")


def test_a_stated_format_overrules_the_extension():
    document = formats.read(b"<p>One</p><script>two</script>", "page.txt", "de", "html")
    assert [passage.text for passage in document.passages] == ["One"]
    assert formats.read(b"<p>One</p>", "page.txt", "de", "xml").passages[0].text == "One"
    with pytest.raises(TolkaError, match="cannot be read as po"):
        formats.read(b"<p>One</p>", "page.txt", "de", "po")


def test_a_request_can_name_exactly_the_formats_that_are_sent_as_text():
    assert set(get_args(Format)) == {"text", *MARKUP}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_file_with_only_a_byte_order_mark_comes_back_quietly(encoding, caplog):
    content = "\ufeff".encode(encoding)
    assert file(content, "a.txt") == content
    assert not caplog.records


@pytest.mark.parametrize("word", ["é", "în", "€5", "Größe"])
def test_a_very_short_file_is_not_taken_for_another_encoding(word):
    for encoding in ("utf-8", "cp1252"):
        assert file(word.encode(encoding), "a.txt", identity) == word.encode()


@pytest.mark.parametrize(
    "content",
    [
        "这是一个很好的例子，丂".encode("gbk"),
        b"\xef\xbb\xbfcaf\xe9",  # not what its mark says
        b'<?xml encoding="cp437"?>\x81',
    ],
)
def test_no_encoding_is_guessed(content):
    with pytest.raises(TolkaError, match="is not text in UTF-8"):
        formats.read(content, "a.txt", "de")
