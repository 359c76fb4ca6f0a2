"""Markup and files. Each format is a module whose `read` turns its source into a `Template`."""

from pathlib import PurePath

from tolka.errors import TolkaError
from tolka.text.formats import txt
from tolka.text.formats.encoding import decode
from tolka.text.formats.limits import check_size
from tolka.text.formats.template import Template
from tolka.text.passage import Document

EXTENSIONS = (".txt",)


class FileDocument(Template):
    def __init__(self, content: bytes) -> None:
        source, self._encoding = decode(content)
        super().__init__(txt.read, source)

    def encode(self, rendered: str) -> bytes:
        return self._encoding.as_unicode().encode(rendered)


def parse_markup(text: str, format: str, *, ignore_tags: frozenset[str] = frozenset()) -> Document:
    raise TolkaError(f"The format {format} is not supported.", "unsupported_format")


def parse_file(content: bytes, filename: str, target_lang: str) -> FileDocument:
    check_size(len(content))
    if PurePath(filename).suffix.lower() not in EXTENSIONS:
        raise TolkaError(f"{filename} is not a supported type of file.", "unsupported_format")
    return FileDocument(content)
