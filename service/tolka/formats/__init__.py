"""Markup and files: `read` gives a `Document`, and `write` puts translations into it.

document.py  `Document` and `Unit`, which are plain data
table.py     a row for each format, with its reader
template.py  what a reader builds: the source, with gaps for the translations
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import PurePath

from tolka.errors import TolkaError
from tolka.formats.document import Document, ReadOptions, Rendered, TagRules, Translations, Unit
from tolka.formats.encoding import decode
from tolka.formats.limits import MAX_SIZE, FileSize, check_size
from tolka.formats.markup import tagged_text
from tolka.formats.office.package import check_name
from tolka.formats.table import FORMATS, PACKAGE_FORMATS, Container, Format, Kind
from tolka.formats.template import Part, Template, fill, join, locate_units

_BY_NAME = {each.name: each for each in FORMATS}
_BY_EXTENSION = {extension: each for each in FORMATS for extension in each.extensions}
_PACKAGES = {each.name: each for each in PACKAGE_FORMATS}
_PACKAGE_NAMES = {extension: each.name for each in PACKAGE_FORMATS for extension in each.extensions}
_END_OF_PART = "\0"  # between the parts of a package; no XML has it
EXTENSIONS = (*_BY_EXTENSION, *_PACKAGE_NAMES)
MARKUP = sorted(each.name for each in FORMATS if each.sent_as_text)


def read(
    content: bytes,
    filename: str,
    target_lang: str = "",
    format: str = "text",
    known: frozenset[str] = frozenset(),
    *,
    in_blocks: bool | None = None,
    forms_apart: bool = False,
    bilingual: bool = False,
    max_size: int = MAX_SIZE,
) -> Document:
    """The file's name gives its format, unless `format` names a kind of markup."""
    name = file_format(filename, format)
    if bilingual and name != "pdf":
        raise TolkaError("Only a PDF can be made bilingual.", "invalid_request")
    options = ReadOptions(
        target_lang,
        is_file=True,
        known=known,
        in_blocks=in_blocks,
        forms_apart=forms_apart,
        bilingual=bilingual,
    )
    if is_package(name):
        return _parsed(Document(name, archive=content, options=options))
    found = _BY_NAME[name]
    check_size(len(content), max_size)
    text, encoding = decode(content, found.declared_charset(content))
    written = encoding if found.keeps_encoding else encoding.as_unicode()
    return _parsed(Document(name, text, written, options=options))


def read_markup(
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
    return _parsed(Document(format, text, options=ReadOptions(target_lang, tag_rules=rules)))


def read_tagged_text(text: str) -> Document | None:
    """None if no tags pair up, or if they are nested too deep. They then stay protected spans."""
    try:
        return _parsed(Document("text", text))
    except TolkaError:
        return None


def write(document: Document, translations: Translations) -> bytes:
    return encode(document, render(document, translations).text)


def render(document: Document, translations: Translations, with_kept: bool = False) -> Rendered:
    template = _template(document)
    template.warning_positions.clear()  # they were about other translations
    text = fill(template.body, translations)
    positions = dict(template.warning_positions)

    def kept(side: Translations) -> list[list[str]]:
        return [list(template.kept_texts(i, side)) for i in range(len(side))]

    sides = (kept(document.untranslated()), kept(translations)) if with_kept else ((), ())
    return Rendered(text, (*document.warnings, *positions), positions, *sides)


def encode(document: Document, text: str) -> bytes:
    """A rendered text as a file."""
    if not document.archive:  # only HTML stays in an encoding that may lack a character
        return document.encoding.encode(text, "xmlcharrefreplace")
    _template(document)
    package: Container = document.cache["package"]
    parts = zip(document.cache["part names"], text.split(_END_OF_PART)[:-1], strict=True)
    return package.write(dict(parts))


def extensions_of(kind: Kind) -> list[str]:
    return [extension for extension, each in _BY_EXTENSION.items() if each.kind == kind]


def format_row(name: str) -> Format:
    return _BY_NAME[name]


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
    """Whether its files are zip archives or PDFs, whose size says nothing of their text."""
    return format in _PACKAGES


def measure_file(content: bytes, format: str) -> FileSize:
    """Without parsing. A package is unpacked for this, and a PDF's pages are read."""
    if is_package(format):
        return _PACKAGES[format].open(content).measure()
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


def _parsed(document: Document) -> Document:
    template = _template(document)
    if document.archive:
        texts = ((each.where(0), each.text) for each in template.passages)
        units = [Unit(None, at, text, passages=(text,), is_open=True) for at, text in texts]
    elif template.units is None:
        units = locate_units(document.text, template.body)
    else:
        units = template.units
    return replace(
        document,
        options=template.options,
        title=template.title,
        units=list(_with_unique_keys(units)),
        passages=template.passages,
        warnings=tuple(template.warnings),
        messages=frozenset(template.messages),
        is_bilingual=template.is_bilingual,
        has_translations=template.has_translations,
        shares_forms=template.shares_forms,
    )


def _template(document: Document) -> Template:
    cache, name = document.cache, document.format

    def read_package(_: str, template: Template) -> Part:
        package = cache["package"] = _PACKAGES[name].open(document.archive)
        check_size(package.measure().characters, what="The document's text")
        parts = _PACKAGES[name].read(package, template)
        check_size(sum(len(each.text) for each in template.passages), what="The document's text")
        cache["part names"] = list(parts)
        return join(piece for part in parts.values() for piece in (part, _END_OF_PART))

    if "template" not in cache:
        reader = _BY_NAME[name].read if name in _BY_NAME else tagged_text.read
        reader = read_package if is_package(name) else reader
        cache["template"] = Template(reader, document.text, document.options)
    template: Template = cache["template"]
    return template


def _with_unique_keys(units: Iterable[Unit]) -> Iterator[Unit]:
    counts: Counter[str | None] = Counter()
    for unit in units:
        counts[unit.key] += 1
        is_repeated = unit.key is not None and counts[unit.key] > 1
        yield unit._replace(key=f"{unit.key} #{counts[unit.key]}") if is_repeated else unit


def _unsupported(message: str) -> TolkaError:
    return TolkaError(message, "unsupported_format")
