"""A dictionary's terms as TSV or CSV."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Literal

from tolka.errors import TolkaError
from tolka.store.glossaries import Pair, Terms, base_language

EntriesFormat = Literal["tsv", "csv"]

_CONTROL = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029]")  # a client would split a term at these


def parse_entries(text: str, format: EntriesFormat, pair: Pair) -> Terms:
    terms: dict[str, str] = {}
    for number, row in enumerate(_rows(text.removeprefix("\ufeff"), format), start=1):
        cells = [cell.strip() for cell in row]
        if not any(cells):
            continue
        if format == "csv" and len(cells) == 4:  # the row names its own pair
            *cells, source_lang, target_lang = cells
            row_pair = base_language(source_lang or pair[0]), base_language(target_lang or pair[1])
            if row_pair != pair:
                continue
        if len(cells) != 2 or not all(cells):
            raise _bad(f"Entry {number} must be a source term and a target term, as {format}.")
        source, target = cells
        if _CONTROL.search(source + target):
            raise _bad(f"Entry {number} has a control character or a line break in a term.")
        if source in terms:
            raise _bad(f"Entry {number} repeats the source term {source!r:.70}.")
        terms[source] = target
    if not terms:
        raise _bad(f"There are no entries for {pair[0]} to {pair[1]}.")
    return terms


def as_tsv(terms: Terms) -> str:
    return "\n".join(f"{source}\t{target}" for source, target in terms.items())


def _rows(text: str, format: EntriesFormat) -> Iterator[list[str]]:
    if format == "tsv":  # has no quoting
        yield from (line.split("\t") for line in io.StringIO(text, newline=None))
        return
    try:
        yield from csv.reader(io.StringIO(text, newline=""), skipinitialspace=True)
    except csv.Error as error:
        raise _bad(f"The entries are not CSV: {error}.") from None


def _bad(message: str) -> TolkaError:
    return TolkaError(message, "invalid_glossary")
