"""Bytes to text and back."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass

from tolka.errors import TolkaError

# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_UNICODE = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")
_UTF_8_LETTER = re.compile(rb"\xc3[\xa0-\xbf]|\xe2\x80[\x80-\xbf]")  # é or ’, as Ã© or â€™
_MARK = "\ufeff"


@dataclass(frozen=True)
class Encoding:
    name: str = "utf-8"
    marked: bool = False  # by a byte order mark

    def encode(self, text: str, errors: str = "strict") -> bytes:
        return (_MARK * self.marked + text).encode(self.name, errors)

    def as_unicode(self) -> "Encoding":
        """An encoding that can write any language: this one if it can, else UTF-8."""
        return self if self.name in _UNICODE else Encoding()


def decode(content: bytes, declared: str | None = None) -> tuple[str, Encoding]:
    """Trust a byte order mark, then valid UTF-8, then what the file declares, then Windows-1252."""
    for encoding in _candidates(content, declared):
        with suppress(UnicodeError, LookupError):
            text = content.decode(encoding.name)
            break
    else:
        raise _refusal("The file is not text in UTF-8, UTF-16 or Windows-1252.")
    if (offset := text.find("\0")) >= 0:
        line = text.count("\n", 0, offset) + 1
        raise _refusal(f"The file is not plain text: line {line} has a NUL character.")
    if encoding.name == "cp1252" and (mixed := _UTF_8_LETTER.search(content)):
        line = content.count(b"\n", 0, mixed.start()) + 1
        raise _refusal(f"Line {line} is in UTF-8, but another part of the file is not.")
    return text.removeprefix(_MARK), encoding


def _refusal(cause: str) -> TolkaError:
    return TolkaError(f"{cause} Save it as text in UTF-8.", "bad_encoding")


def _candidates(content: bytes, declared: str | None) -> list[Encoding]:
    for name in _UNICODE:
        if content.startswith(_MARK.encode(name)):
            return [Encoding(name, marked=True)]
    if content[:2].count(0) == 1:  # an ASCII character in UTF-16
        return [Encoding("utf-16-le" if content[0] else "utf-16-be")]
    legacy = _legacy_codec(declared)
    if legacy and content.isascii():
        return [Encoding(legacy), Encoding()]
    return [Encoding(), Encoding(legacy or "cp1252")]


def _legacy_codec(declared: str | None) -> str | None:
    try:
        name = codecs.lookup(declared or "utf-8").name
    except LookupError:
        return None
    if name in ("ascii", "iso8859-1"):  # as browsers and editors read them
        return "cp1252"
    families = ("cp", "iso8859", "koi8", "mac", "gb", "big5", "euc", "shift_jis")
    return name if name.startswith(families) else None
