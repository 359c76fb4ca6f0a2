"""Opens a PDF within limits, and names the objects that the translation is drawn with."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from io import BytesIO
from itertools import accumulate
from typing import Any

import pikepdf
from pdfminer.lzw import LZWDecoder

from tolka.errors import TolkaError
from tolka.formats.limits import (
    MAX_PACKAGE_SIZE,
    MAX_PDF_OBJECTS,
    MAX_PDF_OPERATORS,
    MAX_PDF_PAGE_TOKENS,
    MAX_PDF_PAGES,
    MAX_PDF_STREAM_SIZE,
    check_size,
)

_HEADER_REACH = 1024
# Each byte as a space, a delimiter or a part of a word.
_KINDS = bytes(32 if n <= 32 else 47 if n in b"()<>[]{}/" else 97 for n in range(256))
_STREAM = "The unpacked content of a page or a font"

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
            if not pdf.allow.extract:
                raise _encrypted("its author allows no copying of its text")
            check_count(len(pdf.get_xref_table()), MAX_PDF_OBJECTS, "objects")
            check_count(len(pdf.pages), MAX_PDF_PAGES, "pages")
            self.pages = list(pdf.pages)
            self._switched_off = _layers_off(lookup(pdf.Root, "/OCProperties"))
        self.resources: dict[str, tuple[str, Any]] = {}  # by name: the category and the object
        self.fonts: dict[str, Any] = {}  # by name, as they have been read
        self._names: dict[bytes, str] = {}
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

    def is_switched_off(self, layer: Any) -> bool:
        groups = lookup(layer, "/OCGs") or layer
        listed = members(groups) or [groups]
        return all(getattr(each, "objgen", None) in self._switched_off for each in listed)

    def count_operators(self, count: int) -> None:
        """Forms that draw each other many times make a small file take any time."""
        self._operators += count
        check_count(self._operators, MAX_PDF_OPERATORS, "drawing operations")


def _layers_off(properties: Any) -> set[tuple[int, int]]:
    def listed(*keys: str) -> set[tuple[int, int]]:
        found = members(lookup(properties, *keys))
        return {each.objgen for each in found if isinstance(each, pikepdf.Dictionary)}

    is_off = lookup(properties, "/D", "/BaseState") == "/OFF"
    return listed("/OCGs") - listed("/D", "/ON") if is_off else listed("/D", "/OFF")


def lookup(value: Any, *keys: str) -> Any:
    """None if one of the dictionaries on the way is missing."""
    for key in keys:
        value = value.get(key) if isinstance(value, pikepdf.Dictionary) else None
    return value


def members(value: Any) -> list[Any]:
    """Of an array. Anything else has none."""
    return list(value) if isinstance(value, pikepdf.Array) else []


def numbers_of(value: Any) -> list[float]:
    return [float(each) for each in members(value) if isinstance(each, int | Decimal)]


def string_of(value: Any) -> str:
    """Empty for what is no text."""
    try:
        return str(value) if isinstance(value, pikepdf.String) else ""
    except UnicodeDecodeError:
        return ""


def unpacked(stream: Any) -> bytes:
    """qpdf has a limit for each filter but LZW, so that one's output is counted first."""
    filters = members(stream.get("/Filter")) or [stream.get("/Filter")]
    for number in (n for n, each in enumerate(filters) if each in ("/LZWDecode", "/LZW")):
        with pikepdf.new() as scratch:
            earlier = [pikepdf.Name(str(each)) for each in filters[:number]]
            packed = scratch.make_stream(stream.read_raw_bytes(), Filter=earlier).read_bytes()
        for size in accumulate(map(len, LZWDecoder(BytesIO(packed)).run())):
            check_size(size, MAX_PDF_STREAM_SIZE, _STREAM)
    return bytes(stream.read_bytes())


def content_size(stream: Any) -> int:
    """Of a page or a form, unpacked. Ask before it is parsed."""
    contents = stream.obj.get("/Contents") if isinstance(stream, pikepdf.Page) else stream
    size = tokens = 0
    for each in members(contents) or [contents]:
        data = unpacked(each) if isinstance(each, pikepdf.Stream) else b""
        kinds = data.translate(_KINDS)
        size, tokens = size + len(data), tokens + kinds.count(b" a") + kinds.count(b"/")
        check_size(size, MAX_PDF_STREAM_SIZE, _STREAM)
        check_count(tokens, MAX_PDF_PAGE_TOKENS, "numbers and operators on one page")
    return size


@contextmanager
def clear_errors() -> Iterator[None]:
    """Only around work on the file's objects: pikepdf has no error of its own for a wrong type."""
    try:
        yield
    except pikepdf.PasswordError:
        raise _encrypted("it opens only with a password") from None
    except (
        pikepdf.PdfError,
        pikepdf.DataDecodingError,
        pikepdf.QpdfRuntimeError,
        TypeError,
        ValueError,
        AttributeError,
    ) as error:
        if "memory limit" in str(error):
            check_size(MAX_PDF_STREAM_SIZE + 1, MAX_PDF_STREAM_SIZE, _STREAM)
        message = "The PDF is damaged. Get a new copy, or print it to a new PDF from a viewer."
        raise TolkaError(message, "bad_document") from error


def _encrypted(cause: str) -> TolkaError:
    return TolkaError(f"The PDF is encrypted: {cause}. Send an unprotected copy.", "bad_document")


def check_count(count: int, most: int, what: str) -> None:
    if count > most:
        raise TolkaError(
            f"The PDF has over {most:,} {what}. Split it into parts.", "too_large", 413
        )
