"""Word and PowerPoint over HTTP, with t5-small, and opened in LibreOffice."""

import random
import re
import subprocess
from io import BytesIO

import docx as python_docx

from tests.fixtures.programs import require_program
from tests.service.formats.office.test_docx import random_document
from tests.service.formats.office.test_pptx import deck
from tests.service.formats.office.word import BOLD, docx, field, p, r
from tests.service.formats.translators import file, scrambler
from tolka.client import Client

GARDEN = docx(
    p("The gar", "den is ", r("large", BOLD), " and quiet.")
    + '<w:sectPr><w:footerReference w:type="default" r:id="footer"/></w:sectPr>',
    footer=p("This is page ", field("PAGE", "1")),
)


def test_translations_open_in_libreoffice(app_url, tmp_path):
    with Client(app_url) as client:
        garden = client.translate_file(GARDEN, "a.docx", "de", sentences=True)
        slides = client.translate_file(deck(), "a.pptx", "de", source_lang="en")
    [paragraph] = python_docx.Document(BytesIO(garden.content)).paragraphs
    assert [run.text for run in paragraph.runs if run.bold] == ["groß"]
    assert [(each.where, each.source) for each in garden.sentences] == [
        ("paragraph 1", "The garden is large and quiet."),
        ("footer 1", "This is page […]"),
    ]

    words = {"garden.docx": garden.content}
    for seed in range(3):
        words[f"{seed}.docx"] = file(
            random_document(seed), "a.docx", scrambler(random.Random(seed))
        )
    decks = {"slides.pptx": slides.content}
    decks["scrambled.pptx"] = file(deck(), "a.pptx", scrambler(random.Random(0)))
    profile = f"-env:UserInstallation={tmp_path.as_uri()}/profile"
    for flat, files in ("fodt", words), ("fodp", decks):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content)
        command = [require_program("soffice"), profile, "--convert-to", flat, *files]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=200)
        assert len(list(tmp_path.glob(f"*.{flat}"))) == len(files)

    text = (tmp_path / "garden.fodt").read_text()
    assert "Der Garten ist groß und ruhig." in re.sub("<[^>]*>", "", text)
    assert re.search("Seite .*<text:page-number", text)
    assert 'fo:language="de"' in text
    assert "Preis" in (tmp_path / "slides.fodp").read_text()
