"""A zipped document is updated as a whole, and a person's corrections are never written over."""

import json
from pathlib import Path

import pytest

from tests.service.formats.office import test_epub, test_opendocument, test_pptx, test_xlsx
from tests.service.formats.office.archives import archive, parts_of
from tests.service.formats.office.word import docx, outline, p
from tests.service.formats.pdf import pages
from tests.service.project.conftest import read, snapshot
from tolka import formats

FLAGS = "docs", "-o", "{lang}/{path}"
SOURCE, OUTPUT = Path("docs/a.docx"), Path("de/a.docx")
DOCUMENTS = {
    "a.docx": lambda: docx(p("The house is small.")),
    "a.pptx": test_pptx.deck,
    "a.xlsx": test_xlsx.workbook,
    "a.odt": lambda: test_opendocument.document(test_opendocument.p("The house is small.")),
    "a.epub": lambda: archive(test_epub.PARTS),
    "a.pdf": lambda: pages.made(pages.lines("The house is small.")),
}


def save(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(docx(p(text)))


def text_of(path):
    return outline(parts_of(path.read_bytes())["word/document.xml"])


@pytest.fixture
def translated(tolka):
    save(SOURCE, "The house is small.")
    assert "missing" in tolka(*FLAGS, "--check", status=1)
    tolka(*FLAGS, "--update")


def test_a_folder_is_translated_without_words_lock_files(tolka):
    save(SOURCE, "The house is small.")
    Path("docs/~$a.docx").write_bytes(b"\x03Ada")
    said = tolka("docs/~$a.docx", *FLAGS, "--report", "r.json", "--skip-key", "brand.*")
    assert (said, text_of(OUTPUT)) == ("Files: 1 written.\n", "THE HOUSE IS SMALL.")
    assert [row["where"] for row in json.loads(read("r.json"))] == ["paragraph 1"]


@pytest.mark.parametrize("name", DOCUMENTS)
def test_each_format_is_translated_once(tolka, name):
    Path(name).write_bytes(DOCUMENTS[name]())
    flags = name, "-o", "{lang}/{path}"
    tolka(*flags, "--check", status=1)
    tolka(*flags, "--update")
    written = formats.read(Path("de", name).read_bytes(), name, "de")
    assert tolka.sentences
    assert any(each.text.isupper() for each in written.passages)
    assert "1 up to date" in tolka(*flags, "--update")


def test_bilingual_is_for_the_pdfs_of_a_folder(tolka):
    save(SOURCE, "The house is small.")
    Path("docs/b.pdf").write_bytes(DOCUMENTS["a.pdf"]())
    tolka(*FLAGS, "--bilingual")
    assert text_of(OUTPUT) == "THE HOUSE IS SMALL."
    both = pages.text_of(Path("de/b.pdf").read_bytes())
    assert both == "The house is small. THE HOUSE IS SMALL."


def test_only_a_changed_source_is_translated_again(tolka, translated):
    before = snapshot()
    tolka(*FLAGS, "--check")
    tolka(*FLAGS, "--update")
    assert (snapshot(), tolka.loads) == (before, 1)
    save(SOURCE, "The house is large.")
    assert "the source has changed" in tolka(*FLAGS, "--check", status=1)
    tolka(*FLAGS, "--update")
    assert text_of(OUTPUT) == "THE HOUSE IS LARGE."
    tolka(*FLAGS, "--check")


@pytest.mark.parametrize("between", ["nothing", "an update", "a lost lock"])
def test_corrections_are_never_written_over(tolka, translated, between):
    save(OUTPUT, "Das Häuschen.")
    assert "Add --update" in tolka(*FLAGS, status=1)
    if between == "a lost lock":
        Path("tolka.lock").unlink()
    if between != "nothing":
        assert "1 up to date" in tolka(*FLAGS, "--update")
    save(SOURCE, "The house is large.")
    for flags in ["--update"], ["--update"], []:
        assert "a person has edited de/a.docx" in tolka(*FLAGS, *flags, status=1)
    tolka(*FLAGS, "--check", status=1)
    assert text_of(OUTPUT) == "Das Häuschen."
    OUTPUT.rename("corrected.docx")
    tolka(*FLAGS, "--update")
    assert text_of(OUTPUT) == "THE HOUSE IS LARGE."


@pytest.mark.parametrize("is_corrected", [False, True])
def test_a_translation_goes_with_its_source_unless_it_was_corrected(
    tolka, translated, is_corrected
):
    if is_corrected:
        save(OUTPUT, "Das Häuschen.")
    SOURCE.unlink()
    assert ("source_removed" in tolka(*FLAGS, "--update")) == is_corrected
    assert OUTPUT.exists() == is_corrected


def test_a_correction_that_is_saved_during_the_run_stays(tolka, translated):
    save(SOURCE, "The house is large.")
    tolka.answer = lambda text, request: save(OUTPUT, "Das Häuschen.") or text
    assert "changed during the run" in tolka(*FLAGS, "--update", status=1)
    assert text_of(OUTPUT) == "Das Häuschen."


def test_a_corrected_document_can_be_accepted_for_a_changed_source(tolka, translated):
    save(OUTPUT, "Das Häuschen.")
    save(SOURCE, "The house is large.")
    assert "--accept" in tolka(*FLAGS, "--update", status=1)
    for mode in "--accept", "--check", "--update":
        tolka(*FLAGS, mode)
    assert text_of(OUTPUT) == "Das Häuschen."
