"""Makes PDFs with ReportLab, and reads them back with PDFium, which Tolka does not use."""

import re
import subprocess
import zlib
from io import BytesIO
from typing import NamedTuple

import numpy as np
import pypdfium2 as pdfium
from reportlab.pdfgen.canvas import Canvas

from tests.fixtures.programs import require_program
from tests.service.formats.translators import assemble, tokens
from tolka import formats

PROSE = (
    "The committee met in the old library on a rainy morning, and it talked about the new garden. "
    "Several members wanted more trees along the river, while others preferred an open meadow. "
)


def made(*pages, **options):
    """Each page is a function that draws on a canvas of 400 by 300 points."""
    canvas = Canvas(file := BytesIO(), pagesize=(400, 300), **options)
    for draw in pages:
        canvas.setFont("Helvetica", 10)
        draw(canvas)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def lines(*texts, x=40, y=250, leading=12):
    def draw(canvas):
        for number, text in enumerate(texts):
            canvas.drawString(x, y - number * leading, text)

    return draw


def runs(*parts, x=40, y=250):
    """One line of (font, text)."""

    def draw(canvas):
        line = canvas.beginText(x, y)
        for font, text in parts:
            line.setFont(font, 10)
            line.textOut(text)
        canvas.drawText(line)

    return draw


def together(*drawings):
    return lambda canvas: [draw(canvas) for draw in drawings]


def passages(content):
    return [each.text for each in formats.read(content, "a.pdf", "de").passages]


def translated(content, translate, language="de", **options):
    """The file, and its warnings."""
    document = formats.read(content, "a.pdf", language, **options)
    rendered = formats.render(document, [translate(each) for each in document.passages])
    return formats.encode(document, rendered.text), rendered.warnings


def longer(passage):
    """By 40%."""
    pieces, owed = [], 0
    for text, span in tokens(passage):
        owed += 0.4 * len(text)
        more = min(int(owed), 2 * len(text)) if text.isalpha() else 0
        pieces.append((text + (text.lower() * 2)[:more], span))
        owed -= more
    return assemble(passage, pieces)


def chinese(passage):
    def ideographs(word):
        start = zlib.crc32(word.encode())
        return "".join(chr(0x4E00 + (start + 97 * n) % 3000) for n in range(len(word) // 3 + 1))

    words = [(ideographs(t) if t.isalpha() else t, span) for t, span in tokens(passage) if t != " "]
    return assemble(passage, words)


def text_of(content, page=0):
    return " ".join(pdfium.PdfDocument(content)[page].get_textpage().get_text_range().split())


class Character(NamedTuple):
    text: str
    box: tuple  # of its ink
    font: str
    size: float


def characters(content, page=0):
    text = pdfium.PdfDocument(content)[page].get_textpage()
    found = []
    for index in range(text.count_chars()):
        if (each := text.get_text_range(index, 1)).strip() and (shown := text.get_textobj(index)):
            size = shown.get_font_size() * abs(shown.get_matrix().a or shown.get_matrix().b)
            font = shown.get_font().get_base_name()
            found.append(Character(each, text.get_charbox(index), font, round(size, 2)))
    return found


def word(content, wanted, page=0):
    found = characters(content, page)
    return found[slice(*re.search(wanted, "".join(each.text for each in found)).span())]


def overlaps(content, page=0):
    """The pairs of letters whose ink shares over a third of the smaller one's box."""
    found = [each for each in characters(content, page) if each.text.isalnum()]
    boxes = np.array([each.box for each in found]).reshape(-1, 4)
    areas = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1)
    pairs = []
    for n, box in enumerate(boxes):
        sides = np.minimum(box[2:], boxes[n + 3 :, 2:]) - np.maximum(box[:2], boxes[n + 3 :, :2])
        shared = np.prod(sides.clip(0), axis=1)
        hit = np.flatnonzero(shared > np.minimum(areas[n], areas[n + 3 :]) / 3)
        pairs += [(found[n], found[n + 3 + m]) for m in hit]
    return pairs


def pixels(content, page=0):
    return pdfium.PdfDocument(content)[page].render().to_numpy().copy()


def check(content, folder):
    (path := folder / "checked.pdf").write_bytes(content)
    run = subprocess.run([require_program("qpdf"), "--check", path], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
