"""Prints the CPU time of a Word document at three lengths, and can save the one of 300 pages.

    python -m tests.service.formats.office.scaling [FILE]

A page has 500 words, in runs of four with Word's usual properties. Upper-casing stands in for the
model.
"""

import random
import sys
import time
from pathlib import Path

from tests.service.formats.office.word import BOLD, docx, p, r
from tests.service.formats.scaling import PROSE, translate
from tolka import formats

PROPERTIES = (
    '<w:rFonts w:ascii="Arial" w:hAnsi="Arial" w:cs="Arial"/>{}<w:color w:val="222222"/>'
    '<w:sz w:val="22"/><w:szCs w:val="22"/><w:lang w:val="en-US"/>'
)


def document(pages):
    """No two sentences are the same, so that no cache helps."""
    rng, words = random.Random(0), PROSE.replace(".", "").lower().split()

    def paragraph():
        text = " ".join(f"The {' '.join(rng.choices(words, k=18))} “library”." for _ in range(5))
        pieces = [" ".join(text.split()[start : start + 4]) + " " for start in range(0, 100, 4)]
        return p(*(r(each, PROPERTIES.format(BOLD * (rng.random() < 0.1))) for each in pieces))

    return docx("".join(paragraph() for _ in range(5 * pages)))


if __name__ == "__main__":
    for pages in (30, 300, 900):
        content, began = document(pages), time.process_time()
        read = formats.read(content, "a.docx", "de")
        formats.write(read, [translate(passage) for passage in read.passages])
        print(f"{pages} pages: {time.process_time() - began:.1f} s", flush=True)
    for name in sys.argv[1:]:
        Path(name).write_bytes(document(300))
