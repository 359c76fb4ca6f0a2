"""Markup and files. Each format has a reader, which turns its source into a `Template`."""

from collections.abc import Iterable
from pathlib import PurePath

from tolka.errors import TolkaError
from tolka.formats.document import Document
from tolka.formats.encoding import Encoding, decode
from tolka.formats.limits import FileSize, check_size
from tolka.formats.office.document import PackageDocument
from tolka.formats.office.package import Package
from tolka.formats.office.refusals import check_name
from tolka.formats.table import FORMATS, PACKAGE_FORMATS
from tolka.formats.template import IsKnown, Reader, TagRules, Template

_BY_NAME = {each.name: each for each in FORMATS}
_BY_EXTENSION = {extension: each for each in FORMATS for extension in each.extensions}
_PACKAGES = {each.name: each for each in PACKAGE_FORMATS}
_PACKAGE_NAMES = {extension: each.name for each in PACKAGE_FORMATS for extension in each.extensions}
EXTENSIONS = (*_BY_EXTENSION, *_PACKAGE_NAMES)
KEYED_EXTENSIONS = tuple(name for name, each in _BY_EXTENSION.items() if each.keyed)
MARKUP = sorted(each.name for each in FORMATS if each.sent_as_text)


def file_format(filename: str, format: str = "text") -> str:
    """The format's name: `format` if that is a kind of markup, or else by the extension."""
    if format != "text":
        if format not in MARKUP:
            raise _unsupported(
                f"A file cannot be read as {format}. Send its content as text with that format."
            )
        return _BY_EXTENSION[f".{format}"].name
    suffix = PurePath(filename).suffix.lower()
    if suffix in EXTENSIONS:
        return _PACKAGE_NAMES.get(suffix) or _BY_EXTENSION[suffix].name
    check_name(filename)
    raise _unsupported(
        f"Cannot translate {filename[-100:]!r}. Its name must end in one of "
        f"{', '.join(EXTENSIONS)}."
    )


def is_package(format: str) -> bool:
    """Whether its files are zip archives, whose size says nothing of how much text they hold."""
    return format in _PACKAGES


def measure_file(content: bytes, format: str) -> FileSize:
    """Without parsing. A package is unpacked for this, which may take a second."""
    if is_package(format):
        return Package(content).measure()
    return FileSize(len(content), count_elements(content, format))


def count_elements(source: str | bytes, format: str) -> int:
    """Roughly how many lines, tags, cells and the like there are, without parsing.

    The time and the memory that parsing takes follow this count, and not the length.
    """
    if format not in _BY_NAME:  # plain text is not parsed
        return 0
    text = source if isinstance(source, str) else source.decode("latin-1")
    lines = max(text.count("\n"), text.count("\r"))
    return lines + sum(map(text.count, _BY_NAME[format].markup_signs))


class FileDocument(Template):
    is_file = True

    def __init__(
        self,
        read: Reader,
        source: str,
        target_lang: str,
        encoding: Encoding,
        is_known: IsKnown | None,
    ) -> None:
        super().__init__(read, source, target_lang=target_lang, is_known=is_known)
        self._encoding = encoding

    def encode(self, rendered: str) -> bytes:
        # Only HTML stays in an encoding that may lack a character.
        return self._encoding.encode(rendered, "xmlcharrefreplace")


def parse_markup(
    text: str,
    format: str,
    *,
    target_lang: str = "",
    ignore_tags: Iterable[str] = (),
    splitting_tags: Iterable[str] = (),
    non_splitting_tags: Iterable[str] = (),
) -> Document:
    if format not in MARKUP:
        raise _unsupported(f"Unknown format {format!r}. Use {', '.join(MARKUP)}.")
    check_size(len(text))
    given = ignore_tags, splitting_tags, non_splitting_tags
    rules = TagRules(*(frozenset(map(str.lower, names)) for names in given))
    return Template(_BY_NAME[format].read, text, rules, target_lang)


def parse_file(
    content: bytes,
    filename: str,
    target_lang: str,
    format: str = "text",
    is_known: IsKnown | None = None,
) -> FileDocument | PackageDocument:
    """The file's name gives its format, unless `format` names a kind of markup."""
    name = file_format(filename, format)
    if is_package(name):
        return PackageDocument(_PACKAGES[name].read, content, target_lang)
    found = _BY_NAME[name]
    check_size(len(content))
    source, encoding = decode(content, found.declared_charset(content))
    written = encoding if found.keeps_encoding else encoding.as_unicode()
    return FileDocument(found.read, source, target_lang, written, is_known)


def read_strings(content: bytes, filename: str) -> dict[str, str]:
    """The texts of a string file by their keys, with the plural forms that it has."""
    found = _BY_NAME[file_format(filename)]
    source = decode(content, found.declared_charset(content))[0]
    return Template(found.read, source).strings


def _unsupported(message: str) -> TolkaError:
    return TolkaError(message, "unsupported_format")
