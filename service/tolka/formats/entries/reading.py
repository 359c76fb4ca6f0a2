"""A file of any format as its text and its entries."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from tolka.formats import file_format, parse_file
from tolka.formats.document import TranslatedPassage
from tolka.formats.encoding import Encoding, decode
from tolka.formats.entries import text_entries
from tolka.formats.entries.entry import Catalogue, Entry
from tolka.formats.entries.marking import find_entries
from tolka.formats.limits import check_size
from tolka.formats.table import FORMATS, Format


@dataclass(frozen=True)
class EntryFile:
    text: str
    entries: list[Entry]
    encoding: Encoding
    catalogue: Catalogue | None = None
    in_blocks: bool = False  # plain text, whose entries are otherwise its lines

    def raw(self, entry: Entry) -> str:
        return self.text[slice(*entry.span)]

    def encode(self, text: str) -> bytes:
        return self.encoding.encode(text, "xmlcharrefreplace")  # as a `FileDocument` does


def read_entries(
    content: bytes, filename: str, target_lang: str, in_blocks: bool | None = None
) -> EntryFile:
    """For a translation, give the `in_blocks` of its source."""
    found = _format(filename)
    check_size(len(content))
    text, encoding = decode(content, found.declared_charset(content))
    written = encoding if found.keeps_encoding else encoding.as_unicode()
    if found.name == "txt":
        in_blocks = text_entries.is_wrapped(text) if in_blocks is None else in_blocks
        split = text_entries.blocks if in_blocks else text_entries.lines
        return EntryFile(text, split(text), written, in_blocks=in_blocks)
    catalogue = found.catalogue if found.catalogue and found.catalogue.holds(text) else None
    entries = catalogue.entries(text, target_lang) if catalogue else find_entries(found.read, text)
    return EntryFile(text, list(_with_unique_keys(entries)), written, catalogue)


def read_draft(content: bytes, filename: str, target_lang: str) -> EntryFile:
    """A source in the shape of its translation, such as its plural forms, but untranslated."""
    file = read_entries(content, filename, target_lang)
    if file.catalogue or all(entry.key is None for entry in file.entries):
        return file
    return read_entries(untranslated(content, filename, target_lang), filename, target_lang)


def untranslated(content: bytes, filename: str, target_lang: str) -> bytes:
    """What Tolka writes if each text is its own translation."""
    document = parse_file(content, filename, target_lang)
    same = [TranslatedPassage(each.text, each.kept) for each in document.passages]
    return document.encode(document.render(same))


def _format(filename: str) -> Format:
    name = file_format(filename)
    return next(each for each in FORMATS if each.name == name)


def _with_unique_keys(entries: Iterable[Entry]) -> Iterator[Entry]:
    counts: Counter[str | None] = Counter()
    for entry in entries:
        counts[entry.key] += 1
        is_repeated = entry.key is not None and counts[entry.key] > 1
        yield replace(entry, key=f"{entry.key} #{counts[entry.key]}") if is_repeated else entry
