"""PDF: the same pages, with each paragraph taken out and its translation set in its place.

content.py      finds the glyphs and drawings of a page
lines.py        joins glyphs into lines, and blocks.py those into blocks
words.py        tells words from formulas and code
frames.py       finds the room that each block has
text_blocks.py  takes a page through those four
paragraphs.py   follows a paragraph across columns and pages
typesetting.py  fits a translation into that room
rewriting.py    changes a page, and document.py writes the file
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import orjson
import pikepdf

from tolka.errors import TolkaError
from tolka.formats.document import Passage
from tolka.formats.inline.run import Run, Style
from tolka.formats.limits import MAX_SIZE, check_size
from tolka.formats.pdf import scripts
from tolka.formats.pdf.content import read_page
from tolka.formats.pdf.document import Pdf, outline_items
from tolka.formats.pdf.file import PdfFile, clear_errors, lookup
from tolka.formats.pdf.page import Page
from tolka.formats.pdf.paragraphs import (
    nodes_of,
    paragraphs_of,
    vocabulary_of,
)
from tolka.formats.pdf.text_blocks import TextBlock, text_blocks
from tolka.formats.pdf.typesetting import SMALLEST_SCALE, Typesetter
from tolka.formats.template import Part, Template, Translations
from tolka.text.words import has_letters

_AS_IT_IS = Style(str)


def read(document: Pdf, template: Template) -> dict[str, Part]:
    if template.target_lang:
        scripts.check_target(template.target_lang)
    with clear_errors():
        document.blocks = blocks = _read_blocks(document.file, template)
        titles = [str(item.get("/Title", "")) for item in outline_items(document.file.pdf)]
    vocabulary, numbers = vocabulary_of(blocks), {block: n for n, block in enumerate(blocks)}
    paragraphs = []
    for paragraph in paragraphs_of(blocks):
        nodes, base = nodes_of(paragraph, vocabulary)
        paragraphs.append((paragraph, base, len(template.passages), Run(nodes, template)))
    template.place = "outline"
    with template.reading_section():
        outline = [
            template.add(Passage(title)) if has_letters(title) else title for title in titles
        ]

    def render(translations: Translations) -> str:
        typesetter = Typesetter(template.target_lang)
        for paragraph, base, index, run in paragraphs:
            if not (nodes := run.translated_nodes(translations, _AS_IT_IS)):
                continue
            start = template.passages[index].text[:40].replace("\ufffc", "…")
            for block in typesetter.set(paragraph, nodes, base):
                message = (
                    f"The translation of “{start}…” does not fit on page {block.page}, even at "
                    f"{SMALLEST_SCALE:.0%} of its size. It may run over other text."
                )
                template.warn_at(index, 0, "text_overflow", message)
            if missing := "".join(sorted(typesetter.missing)):
                message = (
                    f"No font on this machine has {missing[:20]}, so there is a gap in its place."
                )
                template.warn_at(index, 0, "missing_font", message)
            for block in paragraph:
                typesetter.canvases[block.page].replaced.append(numbers[block])
        changes = {
            "pages": typesetter.canvases,
            "outline": [
                each if isinstance(each, str) else translations[each].text for each in outline
            ],
            "language": template.target_lang.replace("_", "-"),
            "bilingual": template.options.bilingual,
        }
        return orjson.dumps(
            changes, option=orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY
        ).decode()

    return {"changes": render}


def _read_blocks(file: PdfFile, template: Template) -> list[TextBlock]:
    blocks: list[TextBlock] = []
    characters, reordered, has_pictures, has_text = 0, Counter[str](), False, False
    for number in range(1, len(file.pdf.pages) + 1):
        page = read_page(file, number)
        template.place = f"page {number}"
        for block in text_blocks(page):
            text = "".join(word.text for line in block.lines for word in line)
            characters, letters = characters + len(text), scripts.reordered_scripts(text)
            reordered += letters
            if letters:
                template.warn(
                    "untranslated",
                    "Text in a script that Tolka cannot read from a PDF is left as it is.",
                )
            else:
                blocks.append(block)
        check_size(characters, MAX_SIZE, "The document's text")
        has_pictures |= bool(page.drawings)
        has_text |= bool(page.pieces) and not page.has_unreadable_text
        for code, message in _page_warnings(page, file.pdf.pages[number - 1].obj):
            template.warn(code, message)
    if reordered.total() > characters / 2:
        raise scripts.unreadable(reordered.most_common(1)[0][0])
    if not (characters or has_text) and (has_pictures or template.warnings):
        message = (
            "The PDF has no text that can be read. If it is a scan, run OCR on it first, as with "
            "`ocrmypdf --force-ocr`."
        )
        raise TolkaError(message, "no_text")
    template.place = None
    if file.was_repaired:
        template.warn(
            "repaired", "The PDF was damaged, and has been repaired. Check that no page is missing."
        )
    if int(lookup(file.pdf.Root, "/AcroForm", "/SigFlags") or 0) & 1:
        template.warn("signature_void", "A signature on the PDF does not hold for its translation.")
    return blocks


def _page_warnings(page: Page, source: Any) -> Iterator[tuple[str, str]]:
    if page.is_scan and not page.pieces:
        yield (
            "scanned_page",
            "The page is a picture. To have any text in it translated, run OCR first.",
        )
    elif page.is_scan:
        yield "scanned_page", "The page is a scan, so its translation is put over the picture."
    if page.has_unreadable_text:
        yield (
            "untranslated",
            "Some text is left as it is, since its font does not say what letters it has.",
        )
    if page.has_hidden_text:
        yield "untranslated", "Text that is covered or cut off is left as it is, and stays hidden."
    if sum(each.turn is None and each.text.isalpha() for each in page.pieces) > 2:
        yield "untranslated", "Slanted or vertical text is left as it is."
    annotations = [
        each for each in source.get("/Annots") or () if isinstance(each, pikepdf.Dictionary)
    ]
    if any(map(_has_words, annotations)):
        yield (
            "untranslated",
            "Comments, and the captions and choices of form fields, are left as they are.",
        )


def _has_words(annotation: Any) -> bool:
    if annotation.get("/Subtype") == "/Widget":
        field = annotation.get("/Parent", annotation)
        caption = str(lookup(annotation, "/MK", "/CA") or "")
        return len(caption) > 1 or "/Opt" in annotation or "/Opt" in field or "/TU" in annotation
    return annotation.get("/Subtype") != "/Link" and has_letters(
        str(annotation.get("/Contents", ""))
    )
