import random
import struct
import tracemalloc
from io import BytesIO
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZIP_STORED, ZipFile

import pytest

from tests.service.formats.office.archives import archive, parts_of
from tests.service.formats.office.word import docx, p, word_parts
from tests.service.formats.translators import file
from tolka import formats
from tolka.errors import TolkaError
from tolka.formats import measure_file
from tolka.formats.limits import MAX_MARKUP_SIZE, MAX_PARTS, MAX_UNPACKED_SIZE

PARTS = word_parts(p("The house"))
HOUSE = archive(PARTS)
MAIN = "word/document.xml"
COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504)


def refusal(content, name="a.docx"):
    with pytest.raises(TolkaError) as raised:
        formats.read(content, name, "de")
    return raised.value


def with_last_entry(content, offset, layout, value):
    """Changes a field of the last part, in the archive's list of parts."""
    changed = bytearray(content)
    struct.pack_into(layout, changed, content.rindex(b"PK\x01\x02") + offset, value)
    return bytes(changed)


def declaring(size, content):
    return with_last_entry(content, 24, "<I", size)


def test_other_parts_keep_their_bytes_order_dates_and_compression():
    with ZipFile(source := BytesIO(HOUSE), "a") as added:
        added.writestr("word/media/", b"")
        added.writestr("word/media/bïld.png", random.Random(0).randbytes(3_000_000), ZIP_STORED)
        added.writestr("customXml/item1.xml", "<a>Not  shown</a>".encode("utf-16"), ZIP_DEFLATED)
    result = file(source.getvalue(), "a.docx")
    assert result == file(source.getvalue(), "a.docx")
    before, after = ZipFile(source), ZipFile(BytesIO(result))
    for old, new in zip(before.infolist(), after.infolist(), strict=True):
        assert (new.filename, new.date_time) == (old.filename, old.date_time)
        assert new.compress_type == old.compress_type
        assert (before.read(old) == after.read(new)) == (old.filename != MAIN)


@pytest.mark.parametrize(("codec", "declared"), [("utf-8-sig", "UTF-8"), ("utf-16", "UTF-16")])
def test_a_part_keeps_its_encoding(codec, declared):
    source = word_parts(p("Café"))[MAIN].replace("UTF-8", declared)
    result = file(archive(PARTS | {MAIN: source.encode(codec)}), "a.docx")
    written = ZipFile(BytesIO(result)).read(MAIN)
    assert written.startswith("".encode(codec))
    assert "CAFÉ" in written.decode(codec)


def test_comments_and_cdata_in_the_xml_are_no_tags():
    body = "<!-- <w:p> -->" + p("<w:r><w:t><![CDATA[a </w:p> b]]></w:t></w:r>")
    assert "A &lt;/W:P&gt; B" in parts_of(file(docx(body), "a.docx"))[MAIN]


def compressed_with_bzip2():
    with ZipFile(output := BytesIO(), "w", ZIP_BZIP2) as written:
        written.writestr(MAIN, PARTS[MAIN])
    return output.getvalue()


ENTITY = '<!DOCTYPE d [<!ENTITY e SYSTEM "notes.txt">]><document>&e;</document>'
UNREADABLE = {
    "doc": ("a.doc", COMPOUND_FILE, "save it as .docx"),
    "renamed doc": ("a.docx", COMPOUND_FILE, "save it as .docx"),
    "renamed rtf": ("a.docx", b"{\\rtf1 Hello}", "save it as .docx"),
    "pdf": ("a.PDF", b"%PDF-1.7", "The PDF is damaged"),
    "macros": ("a.xlsm", b"PK", "save it as .xlsx"),
    "renamed pdf": ("a.pptx", b"%PDF-1.7", "ends in .pdf"),
    "password": ("a.docx", COMPOUND_FILE + "EncryptedPackage".encode("utf-16-le"), "password"),
    "zip password": ("a.docx", with_last_entry(HOUSE, 8, "<H", 1), "password"),
    "empty": ("a.docx", b"", "it is empty"),
    "text": ("a.docx", b"Hello", "no zip archive"),
    "cut off": ("a.docx", HOUSE[:-30], "cut off"),
    "checksum": ("a.docx", with_last_entry(HOUSE, 16, "<I", 0), f"{MAIN} cannot be unpacked"),
    "bzip2": ("a.docx", compressed_with_bzip2(), "compressed in a way"),
    "twice": ("a.docx", archive(PARTS | {MAIN.upper(): "<a/>"}), "the same name"),
    "other zip": ("a.docx", archive({"a.txt": "Hello"}), "no Word document"),
    "other format": ("a.pptx", HOUSE, "no PowerPoint presentation"),
    "broken XML": ("a.docx", docx("<w:p>"), f"{MAIN} is not well-formed"),
    "entity": ("a.docx", archive(PARTS | {MAIN: ENTITY}), "DOCTYPE"),
    "deep": ("a.docx", docx("<w:tbl>" * 200 + "</w:tbl>" * 200), "nested"),
}


@pytest.mark.parametrize("case", UNREADABLE)
def test_a_file_that_cannot_be_read_is_told_why(case):
    name, content, words = UNREADABLE[case]
    error = refusal(content, name)
    assert (error.status, words in error.message) == (400, True)


def test_any_damage_gives_a_translation_or_a_message():
    rng, refused = random.Random(0), 0
    for _ in range(1500):
        content = bytearray(HOUSE)
        for _ in range(rng.randrange(1, 4)):
            content[rng.randrange(len(content))] = rng.choice([0, 255, rng.randrange(256)])
        try:
            file(bytes(content), "a.docx")
        except TolkaError:
            refused += 1
    assert 0 < refused < 1500


def test_limits_are_checked_before_memory_is_spent():
    huge = archive(PARTS | {MAIN: b"<a>" + b" " * MAX_MARKUP_SIZE})
    many = archive(PARTS | {str(number): "" for number in range(MAX_PARTS)})
    cases = [
        (huge, "bytes of XML"),
        (declaring(5000, huge), "cannot be unpacked"),
        (declaring(MAX_UNPACKED_SIZE, HOUSE), "unpacks to more"),
        (many, "10,000 parts"),
    ]
    tracemalloc.start()
    try:
        for content, words in cases:
            assert words in refusal(content).message
        assert tracemalloc.get_traced_memory()[1] < MAX_MARKUP_SIZE / 20
    finally:
        tracemalloc.stop()


def test_the_cost_follows_the_text_and_not_the_archive():
    images = archive(PARTS | {"a.png": random.Random(0).randbytes(2_000_000)})
    assert measure_file(images, "docx") == (len("The house"), 1)
    assert measure_file(docx(p("word " * 1_000_000)), "docx").characters > 4_999_000
    assert measure_file(docx(p("a") * 1000 + "<w:p/>" * 44_000), "docx").elements == 2000
    assert refusal(docx(p("word " * 2_000_001))).code == "too_large"
