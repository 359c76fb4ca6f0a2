"""What a document may not exceed. Within these limits, parsing takes linear time."""

from typing import NamedTuple

from tolka.errors import TolkaError

MAX_SIZE = 10_000_000  # bytes of a file, or characters of markup
MAX_DEPTH = 100

# Of a zipped document. Most of its bytes may be images, so `MAX_SIZE` limits only its text.
MAX_PACKAGE_SIZE = 200_000_000
MAX_UNPACKED_SIZE = 500_000_000
MAX_MARKUP_SIZE = 100_000_000  # bytes of all its XML, unpacked
MAX_BOOK_SIZE = 20_000_000  # characters of an EPUB's pages, whose every tag is held in memory
MAX_PARTS = 10_000
MAX_PARAGRAPH_TOKENS = 500_000  # tags and texts

MAX_PDF_PAGES = 2000
MAX_PDF_OBJECTS = 500_000
MAX_PDF_STREAM_SIZE = 20_000_000  # bytes of one page's content or of one font, unpacked
MAX_PDF_OPERATORS = 10_000_000
MAX_PDF_PAGE_TOKENS = 3_000_000  # each is an object while its page is parsed
MAX_PDF_PAGE_PIECES = 100_000  # words, or glyphs that are placed one by one


class FileSize(NamedTuple):
    """What a file will cost, roughly."""

    characters: int
    elements: int


def check_size(size: int, limit: int = MAX_SIZE, what: str = "The document") -> None:
    if size > limit:
        raise TolkaError(
            f"{what} is longer than the limit of {limit:,}. Split it into parts.", "too_large", 413
        )


def check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise TolkaError(
            f"The document is nested more than {MAX_DEPTH} levels deep. Flatten it, or close "
            "what is left open.",
            "too_deep",
        )
