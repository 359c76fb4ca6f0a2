"""Bytes to text and back."""

import codecs
import re
from dataclasses import dataclass
from json import detect_encoding

from bs4 import UnicodeDammit

from tolka.errors import TolkaError

_UTF_8_LETTER = re.compile(rb"\xc3[\xa0-\xbf]|\xe2\x80[\x80-\xbf]")  # é or ’, as Ã© or â€™


@dataclass(frozen=True)
class Encoding:
    name: str = "utf-8"
    marked: bool = False  # by a byte order mark

    def encode(self, text: str, errors: str = "strict") -> bytes:
        return ("\ufeff" * self.marked + text).encode(self.name, errors)

    def as_unicode(self) -> "Encoding":
        """An encoding that can write any language: this one if it can, else UTF-8."""
        return self if self.name.startswith("utf") else Encoding()


_MARKED = [Encoding(f"utf-{form}", True) for form in ("8", "16le", "16be", "32le", "32be")]
_EMPTY_FILES = {encoding.encode(""): encoding for encoding in (Encoding(), *_MARKED)}


def decode(content: bytes, declared: str | None = None) -> tuple[str, Encoding]:
    """Trust a byte order mark, then valid UTF-8, then what the file declares, then Windows-1252."""
    if content in _EMPTY_FILES:  # which the library would log as unreadable
        return "", _EMPTY_FILES[content]
    allowed = _allowed_encodings(content, declared)
    # Latin-1 reads any bytes, so the library stops there and never guesses a code page.
    found = UnicodeDammit(content, user_encodings=[*allowed, "latin-1"])
    text, name = found.unicode_markup, found.original_encoding
    mark = found.detector.sniffed_encoding
    if text is None or name is None or name not in ([mark] if mark else allowed):
        raise _refusal("The file is not text in UTF-8, UTF-16 or Windows-1252.")
    if (offset := text.find("\0")) >= 0:
        line = text.count("\n", 0, offset) + 1
        raise _refusal(f"The file is not plain text: line {line} has a NUL character.")
    if name == "cp1252" and (mixed := _UTF_8_LETTER.search(content)):
        line = content.count(b"\n", 0, mixed.start()) + 1
        raise _refusal(f"Line {line} is in UTF-8, but another part of the file is not.")
    return text, Encoding(name, marked=bool(mark))


def _refusal(cause: str) -> TolkaError:
    return TolkaError(f"{cause} Save it as text in UTF-8.", "bad_encoding")


def _allowed_encodings(content: bytes, declared: str | None) -> list[str]:
    if (unicode := detect_encoding(content)) != "utf-8":  # also finds UTF-16 that has no mark
        return [unicode]
    legacy = _legacy_codec(declared)
    # A page in ASCII is written back in the charset that it declares.
    return [legacy, "utf-8"] if legacy and content.isascii() else ["utf-8", legacy or "cp1252"]


def _legacy_codec(declared: str | None) -> str | None:
    try:
        name = codecs.lookup(declared or "utf-8").name
    except LookupError:
        return None
    if name in ("ascii", "iso8859-1"):  # as browsers and editors read them
        return "cp1252"
    families = ("cp", "iso8859", "koi8", "mac", "gb", "big5", "euc", "shift_jis")
    return name if name.startswith(families) else None
