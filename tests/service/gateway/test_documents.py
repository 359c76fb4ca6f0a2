"""A zipped document is limited and charged by the text that it holds."""

import random
from io import BytesIO
from zipfile import ZipFile

from tests.service.formats.office.archives import archive
from tests.service.formats.office.word import docx, p, word_parts
from tests.service.gateway.calls import HAUS, refusal, upload

HOUSE = "The house is small."


def with_image(size):
    return archive(word_parts(p(HOUSE)) | {"a.png": b"\x89" + random.Random(0).randbytes(size)})


def test_images_may_exceed_the_limits_on_text_and_cost_no_quota(gateway):
    http = gateway(characters_per_minute=100, max_document_bytes=4_000_000)
    for _ in range(2):
        response = upload(http, "a.docx", with_image(3_000_000))
        assert response.status_code == 200
    assert HAUS.encode() in ZipFile(BytesIO(response.content)).read("word/document.xml")
    too_large = upload(http, "a.docx", with_image(4_000_000))
    assert refusal(too_large) == (413, "body_too_large")
    assert "TOLKA_MAX_DOCUMENT_BYTES" in too_large.text
    assert refusal(upload(http, "a.txt", b"a" * 3_000_000)) == (413, "file_too_large")


def test_a_small_archive_with_much_text_is_refused(gateway):
    http = gateway(max_elements=1000)
    assert refusal(upload(http, "a.docx", docx(p("word " * 400_001)))) == (413, "file_too_large")
    assert refusal(upload(http, "a.docx", docx(p("a") * 1001))) == (413, "too_many_elements")
    assert refusal(upload(http, "a.docx", b"Hello")) == (400, "bad_document")
    assert refusal(upload(http, "a.pdf", b"%PDF-1.7")) == (400, "bad_document")
