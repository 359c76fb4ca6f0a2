"""CSV and TSV with a text and its translation in each row, as people keep them in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import langcodes

from tolka.errors import TolkaError
from tolka.formats.encoding import decode
from tolka.formats.limits import MAX_SIZE, check_size
from tolka_model.checkpoints.tags import english_name, standard_tag, without_region

_SEPARATORS = "\t;,|"  # the earlier one wins a tie, since the later is more often a part of a text
_HINT = re.compile(r'"?sep=(.)"?(?=[\r\n])', re.IGNORECASE)  # a first line that Excel obeys
_SAMPLE_ROWS = 200
_CODE = re.compile(r"[a-z]{2}(?:[-_][a-z\d]{2,4})?", re.IGNORECASE)

_SOURCE = "source src msgid original quelle origen"
_TARGET = """target tgt msgstr translation translations translated
    ziel übersetzung cible traduction destino traducción"""
_ROLES = dict.fromkeys(_SOURCE.split(), "source") | dict.fromkeys(_TARGET.split(), "target")
_NOUNS = {"term", "terms", "text", "word", "begriff", "terme"}  # alone, one names the source
_OTHER_COLUMNS = {"id", "no", "nr"}  # which are also the codes of languages
_LONGEST = 60  # characters
_FEWEST_SPEAKERS = 300_000  # many short words are the name or the code of a rare language

_HEADER_ROWS = 10  # the header is among the first so many; above it is a title
_TITLE_ROWS = 2  # so many rows of one cell are no sign of a list with one column


@dataclass(frozen=True)
class Row:
    line: int  # where it starts
    cells: tuple[str, ...]  # without the white space around them

    @property
    def width(self) -> int:
        """How many cells are filled."""
        return sum(map(bool, self.cells))

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def read_rows(content: bytes, separator: str | None) -> list[Row]:
    """Every row that is not empty. Without a `separator`, the likeliest is taken."""
    if content.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise bad_table("The file is a workbook. Save its sheet as CSV.")
    text = decode(content)[0]
    if hint := _HINT.match(text):
        separator, text = hint[1], text[hint.end() :]
    elif separator is None:  # `csv.Sniffer` fails on a title, and on commas in the cells
        separator = max(_SEPARATORS, key=lambda each: _count_split_rows(text, each))
    return _read_tsv(text) if separator == "\t" else list(_parse(text, separator, strict=True))


def bad_table(message: str) -> TolkaError:
    return TolkaError(message, "bad_table")


def _read_tsv(text: str) -> list[Row]:
    """Quotes are text in a TSV, unless a spreadsheet wrote it."""
    try:
        quoted = list(_parse(text, "\t", strict=True))
    except TolkaError:
        return list(_parse(text, "\t", quoted=False))
    # A quotation that opens in one row and closes in another would join the rows between.
    if any("\t" in cell and "\n" in cell for row in quoted for cell in row.cells):
        plain = list(_parse(text, "\t", quoted=False))
        if len({len(row.cells) for row in plain}) == 1:
            return plain
    return quoted


def _count_split_rows(text: str, separator: str) -> int:
    count = 0
    with suppress(TolkaError):
        for row in islice(_parse(text, separator), _SAMPLE_ROWS):
            count += row.width > 1
    return count


def _parse(text: str, separator: str, strict: bool = False, quoted: bool = True) -> Iterator[Row]:
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=separator,
        skipinitialspace=separator != " ",
        strict=strict,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
    )
    line = 1
    try:
        for cells in reader:
            row, line = Row(line, tuple(map(str.strip, cells))), reader.line_num + 1
            if row.width:
                yield row
    except csv.Error as error:
        raise bad_table(
            f"Line {line} cannot be read: {error}. A cell that starts with a double quote must "
            "end with one, and have those inside it doubled."
        ) from None


@dataclass(frozen=True)
class _Column:
    index: int
    role: str | None
    language: str | None


def is_header(row: Row, target_lang: str, is_first: bool) -> bool:
    """`English,Englisch` names only one language, so it is an ordinary row.

    Short words are often codes too (`to,be`), so any row but the first must name the target.
    """
    columns = _columns(row, (target_lang,))
    kinds = {(column.role, column.language) for column in columns}
    return len(kinds) > 1 and (is_first or bool(_best(columns, "target", target_lang)))


def find_columns(header: Row, source_lang: str, target_lang: str) -> tuple[int, int]:
    columns = _columns(header, (source_lang, target_lang))
    target = _only(header, _best(columns, "target", target_lang), target_lang)
    others = [column for column in columns if column.index != target]
    return _only(header, _best(others, "source", source_lang), source_lang), target


def _best(columns: list[_Column], role: str, language: str) -> list[_Column]:
    """The columns of this language, or else of its variants, or else of this role."""
    by_role = [column for column in columns if column.role == role]
    tag = standard_tag(language)
    if tag is None:
        return by_role or [column for column in columns if column.role is None]
    general = without_region(tag)
    return (
        [column for column in columns if column.language == tag]
        or [column for column in columns if column.language == general]
        or [c for c in columns if c.language and without_region(c.language) == general]
        or [column for column in by_role if column.language is None]
    )


def _only(header: Row, found: list[_Column], language: str) -> int:
    if len(found) == 1:
        return found[0].index
    tag = standard_tag(language)
    name, start = english_name(tag) if tag else "the source", f"The header in line {header.line}"
    if not found:
        raise bad_table(f"{start} has no column for {name}.")
    cells = ", ".join(repr(header.cells[column.index]) for column in found[:5])
    remedy = "Keep one of them." if tag else "Give the source language."
    raise bad_table(f"{start} has several columns for {name}: {cells}. {remedy}")


def _columns(row: Row, wanted: tuple[str, ...]) -> list[_Column]:
    columns, wanted = [], tuple(filter(None, map(standard_tag, wanted)))
    for index, cell in enumerate(row.cells):
        name = cell.lower()
        if len(name) > _LONGEST or (name in _OTHER_COLUMNS and name not in wanted):
            continue
        words = re.findall(r"[^\s_\-():#]+", name)
        role = next((_ROLES[word] for word in words if word in _ROLES), None)
        rest = [word for word in words if word not in _ROLES and word not in _NOUNS]
        language = _language(rest, wanted) if rest else None
        if language or (words and not rest):
            columns.append(_Column(index, role or (None if language else "source"), language))
    return columns


def _language(words: list[str], wanted: tuple[str, ...]) -> str | None:
    """What follows the first word must be a region or a script: `English (US)`."""
    named = _code_of(words[0]) if len(words[0]) > 2 else None  # a language is called En
    code = "-".join([named or words[0], *words[1:]])
    tag = standard_tag(code)
    if not tag or not langcodes.tag_is_valid(code):
        return None
    language = tag.partition("-")[0]
    if language in ("en", *(each.partition("-")[0] for each in wanted)):
        return tag
    is_common = langcodes.Language.get(language).speaking_population() >= _FEWEST_SPEAKERS
    return tag if is_common and (named or len(words[0]) == 2) else None


def _code_of(name: str) -> str | None:
    """By a language's own name, or its name in one of a few widely used languages."""
    try:
        found = langcodes.find(name)
    except LookupError:
        return None
    names = found.autonym(), *map(found.display_name, ("en", "de", "es", "fr"))
    return str(found) if name in map(str.lower, names) else None


@dataclass(frozen=True)
class Pair:
    line: int
    source: str  # one of the two may be empty
    target: str


@dataclass(frozen=True)
class Table:
    pairs: list[Pair]
    rows_above_header: int  # with several cells only: they may be data, and not a title


def read_table(
    content: bytes, source_lang: str, target_lang: str, max_size: int = MAX_SIZE, name: str = ""
) -> Table:
    """The header says which columns to read. Without one, there must be just two, or two more
    with each row's languages.

    `source_lang` may be `auto`. If the file's `name` ends in .tsv, only tabs separate its cells,
    unless it has none and a header shows another separator.
    """
    check_size(len(content), max_size, "The table")
    is_tsv = name.lower().endswith(".tsv")
    has_tabs = is_tsv and b"\t" in content
    rows = read_rows(content, "\t" if has_tabs else None)
    table = [row for row in rows if row.width > 1]
    if (listed := _pairs_with_languages(table, source_lang, target_lang)) is not None:
        return Table(listed, 0)
    header = next(
        (row for row in table[:_HEADER_ROWS] if is_header(row, target_lang, row is table[0])), None
    )
    if not table or (is_tsv and not has_tabs and not header):
        separators = "tabs, or name the file .csv" if is_tsv else "commas, semicolons or tabs"
        raise bad_table(f"No row has two columns. Separate them with {separators}.")
    if header:
        source, target = find_columns(header, source_lang, target_lang)
        body = [row for row in rows if row.line > header.line and row.cells != header.cells]
        for row in body:
            if any(row.cells[len(header.cells) :]):
                raise _too_wide(row, "has more columns than the header")
    else:
        single = sum(len(row.cells) == 1 for row in rows)
        if not is_tsv and single > max(len(table), _TITLE_ROWS):
            raise bad_table(
                f"Most rows have one column, so line {table[0].line} may be one text too. If it "
                "is a text and its translation, begin the file with a header row, such as `en,de`."
            )
        body = [row for row in rows if row.line >= table[0].line]
        source, target, *_ = (index for index, cell in enumerate(table[0].cells) if cell)
        for row in body:
            if row.width > bool(row.cell(source)) + bool(row.cell(target)):
                raise _too_wide(row, "has a third column, and no header names the languages")
    pairs = (Pair(row.line, row.cell(source), row.cell(target)) for row in body)
    above = table.index(header) if header else 0
    return Table([pair for pair in pairs if pair.source or pair.target], above)


def _pairs_with_languages(rows: list[Row], source_lang: str, target_lang: str) -> list[Pair] | None:
    """None unless each row ends in the codes of its two languages, as DeepL's glossaries do."""
    if rows and rows[0].cell(2).lower().startswith("source"):  # a header
        rows = rows[1:]
    if not rows or not all(
        _CODE.fullmatch(row.cell(2)) and _CODE.fullmatch(row.cell(3)) and not any(row.cells[4:])
        for row in rows
    ):
        return None
    tags = {code: standard_tag(code) for code in {code for row in rows for code in row.cells[2:4]}}
    if not all(tags.values()):
        return None
    for column, role, language in (3, "target", target_lang), (2, "source", source_lang):
        if standard_tag(language):
            stated = [_Column(n, None, tags[row.cells[column]]) for n, row in enumerate(rows)]
            rows = [rows[each.index] for each in _best(stated, role, language)]
    if not rows:
        raise bad_table(f"No row is for {source_lang} to {target_lang}, by its last two columns.")
    return [Pair(row.line, row.cell(0), row.cell(1)) for row in rows]


def _too_wide(row: Row, fault: str) -> TolkaError:
    return bad_table(
        f"Line {row.line} {fault}. Name each column in a header row, such as `en,de,notes`, "
        "and put a cell that has the separator in double quotes."
    )
