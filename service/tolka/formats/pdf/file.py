"""Opens a PDF within limits, and names the objects that the translation is drawn with."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any

import pikepdf

from tolka.errors import TolkaError
from tolka.formats.limits import (
    MAX_PACKAGE_SIZE,
    MAX_PDF_OBJECTS,
    MAX_PDF_OPERATORS,
    MAX_PDF_PAGES,
    MAX_PDF_STREAM_SIZE,
    check_size,
)
from tolka.formats.pdf.source_fonts import SourceFont

_HEADER_REACH = 1024

# It warns of what any viewer forgives, such as operands without an operator.
warnings.filterwarnings("ignore", module=r"pikepdf|tolka\.formats\.pdf")
pikepdf.settings.set_qpdf_limits(
    flate_max_memory=MAX_PDF_STREAM_SIZE,
    png_max_memory=MAX_PDF_STREAM_SIZE,
    run_length_max_memory=MAX_PDF_STREAM_SIZE,
    tiff_max_memory=MAX_PDF_STREAM_SIZE,
    parser_max_errors=0,  # past this number, it would drop the rest of a page
)


class PdfFile:
    """Only content streams and fonts are unpacked. No action is run, and nothing is fetched."""

    def __init__(self, content: bytes) -> None:
        check_size(len(content), MAX_PACKAGE_SIZE)
        if b"%PDF-" not in content[:_HEADER_REACH]:
            cause = "it does not begin like one" if content else "it is empty"
            raise TolkaError(f"The file is no PDF: {cause}.", "bad_document")
        with clear_errors():
            self.pdf = pdf = pikepdf.open(BytesIO(content))
            self.was_repaired = any("reconstruct" in each for each in pdf.get_warnings())
            if not (pdf.allow.extract and pdf.allow.modify_other):
                raise _encrypted("its author allows no copying or no changes")
            _check_count(len(pdf.pages), MAX_PDF_PAGES, "pages")
            _check_count(len(pdf.get_xref_table()), MAX_PDF_OBJECTS, "objects")
            layers = lookup(pdf.Root, "/OCProperties", "/D", "/OFF") or ()
            self._switched_off = {each.objgen for each in layers}
        self.resources: dict[str, tuple[str, Any]] = {}  # by name: the category and the object
        self._names: dict[bytes, str] = {}
        self._fonts: dict[str, SourceFont | None] = {}
        self._operators = 0

    def resource(self, category: str, value: Any) -> str:
        """A name for it, which is the same on every page."""
        key = value.unparse()
        if key not in self._names:
            self._names[key] = f"/Tolka{len(self._names)}"
            self.resources[self._names[key]] = category, value
        return self._names[key]

    def transparency(self, alpha: float) -> str:
        return (
            self.resource("/ExtGState", pikepdf.Dictionary(ca=alpha, CA=alpha)) if alpha < 1 else ""
        )

    def font(self, dictionary: Any) -> SourceFont | None:
        """None if it cannot be read."""
        name = self.resource("/Font", dictionary)
        if name not in self._fonts:
            try:
                self._fonts[name] = SourceFont(dictionary, name)
            except Exception:  # pdfminer has no one error for a broken font
                self._fonts[name] = None
        return self._fonts[name]

    def is_switched_off(self, layer: Any) -> bool:
        if layer is None:
            return False
        groups = layer.get("/OCGs", layer)
        listed = groups if isinstance(groups, pikepdf.Array) else [groups]
        return all(each.objgen in self._switched_off for each in listed)

    def count_operators(self, count: int) -> None:
        """Forms that draw each other many times make a small file take any time."""
        self._operators += count + 10
        _check_count(self._operators, MAX_PDF_OPERATORS, "drawing operations")


def lookup(value: Any, *keys: str) -> Any:
    """None if one of the dictionaries on the way is missing."""
    for key in keys:
        value = value.get(key) if isinstance(value, pikepdf.Dictionary) else None
    return value


def instructions_of(stream: Any) -> list[Any]:
    """Of a page or a form."""
    contents = stream.obj.get("/Contents") if isinstance(stream, pikepdf.Page) else stream
    size = 0
    for each in contents if isinstance(contents, pikepdf.Array) else [contents]:
        size += len(each.read_bytes()) if isinstance(each, pikepdf.Stream) else 0
        check_size(size, MAX_PDF_STREAM_SIZE, "A page's unpacked content")
    return pikepdf.parse_content_stream(stream)


@contextmanager
def clear_errors() -> Iterator[None]:
    try:
        yield
    except pikepdf.PasswordError:
        raise _encrypted("it opens only with a password") from None
    except (
        pikepdf.PdfError,
        pikepdf.DataDecodingError,
        TypeError,
        ValueError,
        AttributeError,
    ) as error:
        if "memory limit" in str(error):
            check_size(MAX_PDF_STREAM_SIZE + 1, MAX_PDF_STREAM_SIZE, "A page's unpacked content")
        message = "The PDF is damaged. Get a new copy, or print it to a new PDF from a viewer."
        raise TolkaError(message, "bad_document") from error


def _encrypted(cause: str) -> TolkaError:
    return TolkaError(f"The PDF is encrypted: {cause}. Send an unprotected copy.", "bad_document")


def _check_count(count: int, most: int, what: str) -> None:
    if count > most:
        raise TolkaError(
            f"The PDF has over {most:,} {what}. Split it into parts.", "too_large", 413
        )
