"""Goes through a PDF's pages, for their blocks of text and for what the user should be told."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from tolka.errors import TolkaError
from tolka.formats.limits import MAX_SIZE, check_size
from tolka.formats.pdf import scripts
from tolka.formats.pdf.content import read_page
from tolka.formats.pdf.file import PdfFile, clear_errors, lookup, members, string_of
from tolka.formats.pdf.page import Page
from tolka.formats.pdf.text_blocks import TextBlock, text_blocks
from tolka.text.words import has_letters

_NO_TEXT = (
    "The PDF has no text that can be read. If it is a scan, run OCR on it first, as with "
    "`ocrmypdf --force-ocr`."
)
_PICTURE = (
    "scanned_page",
    "The page is a picture. To have any text in it translated, run OCR first.",
)
_SCAN = "scanned_page", "The page is a scan, so its translation is put over the picture."
_REPAIRED = "repaired", "The PDF was damaged, and has been repaired. Check that no page is missing."
_SIGNED = "signature_void", "A signature on the PDF does not hold for its translation."
_SCRIPT = "untranslated", "Text in a script that Tolka cannot read from a PDF is left as it is."
_FONT = "untranslated", "Some text is left as it is, since its font does not name its letters."
_HIDDEN = "untranslated", "Text that is covered or invisible is left as it is, and stays hidden."
_SLANTED = "untranslated", "Slanted or vertical text is left as it is."
_NOTES = "untranslated", "Comments, and the captions and choices of fields, are left as they are."
_XFA = "untranslated", "The PDF is an XFA form, which Acrobat draws itself. It is left as it is."


class Reading(NamedTuple):
    blocks: list[TextBlock]
    characters: int
    warnings: list[tuple[str | None, tuple[str, str]]]  # a place, with a code and a message


def read_pages(file: PdfFile) -> Reading:
    blocks: list[TextBlock] = []
    warnings: list[tuple[str | None, tuple[str, str]]] = []
    characters, reordered, has_pictures, has_text = 0, Counter[str](), False, False
    for number, source in enumerate(file.pages, start=1):
        with clear_errors():
            page = read_page(file, number)
            found = [_NOTES] * any(map(_has_words, members(source.obj.get("/Annots"))))
        for block in text_blocks(page):
            words = [word for line in block.lines for word in line]
            text = "".join(" " * word.after_space + word.text for word in words)
            characters += len(text)
            if letters := scripts.reordered_scripts(text):
                reordered += letters
                found.append(_SCRIPT)
            else:
                blocks.append(block)
        check_size(characters, MAX_SIZE, "The document's text")
        has_pictures |= bool(page.drawings)
        has_text |= bool(page.pieces) and not page.has_unreadable_text
        warnings += ((f"page {number}", each) for each in (*_page_warnings(page), *found))
    if reordered.total() > characters / 2:
        raise scripts.unreadable(reordered.most_common(1)[0][0])
    if not (characters or has_text) and (has_pictures or warnings):
        raise TolkaError(_NO_TEXT, "no_text")
    with clear_errors():
        warnings += ((None, each) for each in _file_warnings(file))
    return Reading(blocks, characters, warnings)


def _page_warnings(page: Page) -> Iterator[tuple[str, str]]:
    if page.is_scan:
        yield _SCAN if page.pieces else _PICTURE
    if page.has_unreadable_text:
        yield _FONT
    if page.has_hidden_text:
        yield _HIDDEN
    if sum(each.turn is None and each.text.isalpha() for each in page.pieces) > 2:
        yield _SLANTED


def _file_warnings(file: PdfFile) -> Iterator[tuple[str, str]]:
    if file.was_repaired:
        yield _REPAIRED
    if lookup(file.pdf.Root, "/AcroForm", "/SigFlags") in (1, 3):
        yield _SIGNED
    if lookup(file.pdf.Root, "/NeedsRendering") is True:
        yield _XFA


def _has_words(annotation: Any) -> bool:
    kind = lookup(annotation, "/Subtype")
    if kind == "/Widget":
        choices = lookup(annotation, "/Opt") or lookup(annotation, "/Parent", "/Opt")
        caption = string_of(lookup(annotation, "/MK", "/CA"))
        return len(caption) > 1 or bool(choices) or "/TU" in annotation
    return kind != "/Link" and has_letters(string_of(lookup(annotation, "/Contents")))
