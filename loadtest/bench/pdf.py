"""What a PDF costs apart from the model, and how that grows with its pages.

    python -m loadtest.bench.pdf BOOK.pdf [--pages 300]

The book's pages are repeated to make up the number. Each size runs in a new process, which reads
the file, sets every paragraph again 40% longer, and writes it. The exit status is 1 if a target is
missed.
"""

import multiprocessing
import resource
import time
import warnings
from io import BytesIO
from itertools import cycle, islice
from pathlib import Path

import pikepdf
import typer

from tests.service.formats.pdf.pages import longer
from tolka import formats

MAX_SECONDS = 0.3  # of CPU for a page
MAX_MB = 500
MAX_GROWTH = 12  # for ten times the pages


def first_pages(book: Path, count: int, step: int) -> bytes:
    """Every `step`-th of them, so that the small file is a sample of the large one."""
    warnings.simplefilter("ignore")  # that links between pages are lost
    with pikepdf.open(book) as source, pikepdf.new() as copy:
        copy.pages.extend(islice(cycle(source.pages), 0, count, step))
        copy.save(file := BytesIO())
    return file.getvalue()


def cost(content: bytes) -> tuple[float, float]:
    """CPU seconds, and the process's peak MB."""
    start = time.process_time()
    document = formats.read(content, "book.pdf", "de")
    reading = time.process_time() - start
    translations = [longer(passage) for passage in document.passages]
    start = time.process_time()
    formats.write(document, translations)
    seconds = reading + time.process_time() - start
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main(book: Path, pages: int = 300) -> None:
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        small, _ = pool.apply(cost, [first_pages(book, pages, step=10)])
        seconds, mb = pool.apply(cost, [first_pages(book, pages, step=1)])
    print(f"A page: {seconds / pages:.3f} CPU seconds (target: under {MAX_SECONDS})")
    print(f"{pages} pages: {mb:.0f} MB (target: under {MAX_MB})")
    print(f"Ten times the pages: {seconds / small:.1f} times as long (target: about 10)")
    raise typer.Exit(seconds / pages > MAX_SECONDS or mb > MAX_MB or seconds > MAX_GROWTH * small)


if __name__ == "__main__":
    typer.run(main)
