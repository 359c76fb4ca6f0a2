"""A zip archive, read within limits or refused, and written again. Nothing is unpacked to disk."""

import posixpath
import re
import zlib
from collections.abc import Iterator, Mapping
from io import BytesIO
from pathlib import PurePath
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from tolka.errors import TolkaError
from tolka.formats.encoding import Encoding, decode
from tolka.formats.limits import (
    MAX_MARKUP_SIZE,
    MAX_PACKAGE_SIZE,
    MAX_PARTS,
    MAX_UNPACKED_SIZE,
    FileSize,
    check_size,
)
from tolka.formats.markup.xml import declared_charset

_CHUNK = 1 << 20
_DIRECTORY_ENTRY = b"PK\x01\x02"
_ZIP_ERRORS = (BadZipFile, zlib.error, EOFError, NotImplementedError, OverflowError, ValueError)
_MARKUP_START = re.compile(rb"[\xef\xbb\xbf\xfe\xff\0\s]{0,1000}<")  # after a byte order mark
_TEXT_WITH_LETTER = re.compile(rb">[^<>A-Za-z\x80-\xff]*+[A-Za-z\x80-\xff][^<]*+")
_FORMULA = re.compile(rb"<f>([^<>A-Za-z]*+[A-Za-z][^<]*+)")  # costs parsing, but is not translated
_TAGS_PER_ELEMENT = 50  # most tags are only skipped, which costs far less than a text does
_COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"  # holds the old formats, and encrypted ones
_ENCRYPTED_STREAM = "EncryptedPackage".encode("utf-16-le")
_OLD_EXTENSIONS = (".doc", ".dot", ".ppt", ".pps", ".xls", ".rtf")
_SAVE_AS = {
    ".key": ".pptx",
    ".pages": ".docx",
    **dict.fromkeys((".numbers", ".ods", ".xlsb", ".xlsm"), ".xlsx"),
}


class Package:
    """Names are looked up without regard to case, as Office does.

    No part gives more bytes than it declares, so the declared sizes bound the memory. One that
    holds more fails its checksum.
    """

    def __init__(self, content: bytes) -> None:
        check_size(len(content), MAX_PACKAGE_SIZE)
        if not content.startswith(b"PK"):
            raise _not_a_zip(content)
        if content.count(_DIRECTORY_ENTRY) > MAX_PARTS:  # `ZipFile` makes an object of each
            raise _too_large(f"has more than {MAX_PARTS:,} parts")
        try:
            self._zip = ZipFile(BytesIO(content), metadata_encoding="utf-8")
        except _ZIP_ERRORS:
            raise _not_a_zip(content) from None
        entries = self._zip.infolist()
        self.names = [entry.filename for entry in entries]
        self._entries = {_normal(entry.filename): entry for entry in entries}
        self._encodings: dict[str, Encoding] = {}
        if len(self._entries) < len(entries):
            raise damaged("two of its parts have the same name")
        if any(entry.flag_bits & 1 for entry in entries):
            raise encrypted()
        if any(entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for entry in entries):
            raise damaged("it is compressed in a way that documents do not use")
        if sum(entry.file_size for entry in entries) > MAX_UNPACKED_SIZE:
            raise _too_large(f"unpacks to more than {MAX_UNPACKED_SIZE:,} bytes")
        self._markup = {entry for entry in entries if self._is_markup(entry)}
        if sum(entry.file_size for entry in self._markup) > MAX_MARKUP_SIZE:
            raise _too_large(f"unpacks to more than {MAX_MARKUP_SIZE:,} bytes of XML")

    def __contains__(self, name: str) -> bool:
        return _normal(name) in self._entries

    def resolve(self, folder: str, url: str) -> str:
        """The name that a relative URL leads to. That part may be missing."""
        path = posixpath.normpath(posixpath.join("/", folder, url)).lstrip("/")
        return path if path in self else unquote(path)

    def stored_name(self, name: str) -> str:
        return self._entries[_normal(name)].filename.replace("\\", "/")

    def text(self, name: str) -> str:
        """The source of a part in XML or HTML."""
        entry = self._entries.get(_normal(name))
        if entry is None:
            raise damaged(f"{name[-100:]} is missing")
        if entry.file_size and entry not in self._markup:
            raise damaged(f"{name[-100:]} is not XML")
        content = b"".join(self._chunks(entry))
        try:
            source, self._encodings[_normal(name)] = decode(content, declared_charset(content))
        except TolkaError:
            raise damaged(f"{name[-100:]} is not XML") from None
        return source

    def measure(self) -> FileSize:
        """Roughly, without parsing. It also finds a damaged part, before any work is done."""
        characters = texts = tags = 0
        for entry in self._entries.values():
            in_text = False
            for chunk in self._chunks(entry):
                if entry in self._markup:
                    chunk = b">" * in_text + chunk
                    found = _TEXT_WITH_LETTER.findall(chunk)
                    characters += sum(map(len, found)) - len(found)
                    characters -= sum(map(len, _FORMULA.findall(chunk)))
                    texts, tags = texts + len(found), tags + chunk.count(b"<")
                    in_text = chunk.rfind(b">") > chunk.rfind(b"<")
        return FileSize(characters, texts + tags // _TAGS_PER_ELEMENT)

    def write(self, sources: Mapping[str, str]) -> bytes:
        """The archive, with new sources for parts that `text` has read.

        Order, dates and compression stay, so the same input always gives the same bytes.
        """
        changed = {_normal(name): source for name, source in sources.items()}
        output = BytesIO()
        with ZipFile(output, "w") as archive:
            # ODT and EPUB are recognised by a first part `mimetype`, which is not compressed.
            for name, entry in sorted(self._entries.items(), key=lambda e: e[0] != "mimetype"):
                copy = ZipInfo(entry.filename, entry.date_time)
                copy.compress_type = ZIP_STORED if name == "mimetype" else entry.compress_type
                copy.create_system, copy.external_attr = entry.create_system, entry.external_attr
                with archive.open(copy, "w") as stream:
                    if name in changed:
                        encoding = self._encodings[name]
                        stream.write(encoding.encode(changed[name], "xmlcharrefreplace"))
                    else:
                        stream.writelines(self._chunks(entry))
        return output.getvalue()

    def _is_markup(self, entry: ZipInfo) -> bool:
        return bool(_MARKUP_START.match(next(self._chunks(entry, 1024), b"")))

    def _chunks(self, entry: ZipInfo, size: int = _CHUNK) -> Iterator[bytes]:
        """In chunks, since one `read()` inflates everything before it applies the declared size."""
        try:
            with self._zip.open(entry) as stream:
                while chunk := stream.read(size):
                    yield chunk
        except _ZIP_ERRORS:
            raise damaged(f"{entry.filename[-100:]} cannot be unpacked") from None


def _normal(name: str) -> str:
    return name.replace("\\", "/").lower()


def _too_large(fault: str) -> TolkaError:
    message = f"The document {fault}, which is the limit. Split it into smaller documents."
    return TolkaError(message, "too_large", 413)


def check_name(filename: str) -> None:
    suffix = PurePath(filename).suffix.lower()
    if suffix in _OLD_EXTENSIONS:
        raise _old_format()
    if suffix in _SAVE_AS:
        message = f"Cannot translate {suffix}. Open the file, and save it as {_SAVE_AS[suffix]}."
        raise TolkaError(message, "unsupported_format")


def _not_a_zip(content: bytes) -> TolkaError:
    """The error for what the content is, whatever the file's name."""
    if content.startswith(_COMPOUND_FILE):
        return encrypted() if _ENCRYPTED_STREAM in content else _old_format()
    if content.startswith(b"{\\rtf"):
        return _old_format()
    if b"%PDF-" in content[:1024]:
        return TolkaError("The file is a PDF. Give it a name that ends in .pdf.", "bad_document")
    if content.startswith(b"PK"):
        return damaged("it is cut off, or its list of parts is broken")
    return damaged("it is no zip archive" if content else "it is empty")


def damaged(cause: str) -> TolkaError:
    return TolkaError(
        f"The document is damaged, or is not what its name says: {cause}. Open it in the program "
        "that made it, and save a new copy.",
        "bad_document",
    )


def encrypted() -> TolkaError:
    return TolkaError(
        "The document is encrypted. Open it, remove its password or protection, and save a copy.",
        "bad_document",
    )


def _old_format() -> TolkaError:
    return TolkaError(
        "The document is in an old Office format. Open it, and save it as .docx, .pptx or .xlsx.",
        "unsupported_format",
    )
