"""The file of `--glossary`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tolka.cli.files import read_input
from tolka.cli.warnings import print_warnings
from tolka.errors import TolkaError
from tolka.formats.delimited import Pair, read_table
from tolka.results import TranslationWarning
from tolka.text.glossary import Glossary
from tolka_model.checkpoints.tags import standard_tag

_UNUSED = "unused_term"
# A spreadsheet saves a formula that failed as its error.
_EMPTY_CELLS = {"", "#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#ERROR!"}


def read_glossary(
    file: Path, source_lang: str, target_lang: str, passages: Iterable[str]
) -> dict[str, str]:
    """Warns of the rows that will not do in `passages` what their writer may expect."""
    content = read_input(file)
    try:
        pairs = read_table(content, source_lang, target_lang, name=file.name).pairs
        entries = _entries(pairs)
    except TolkaError as error:
        raise TolkaError(f"{file}: {error}", "bad_glossary") from None
    faults = [(pair, "The row has an empty side.") for pair in pairs if not _is_whole(pair)]
    faults += _missed_by_capitals(entries, passages, standard_tag(source_lang) or "und")
    print_warnings(
        TranslationWarning(_UNUSED, message, where=f"{file.name} line {pair.line}")
        for pair, message in faults
    )
    return {source: pair.target for source, pair in entries.items()}


def _is_whole(pair: Pair) -> bool:
    return _EMPTY_CELLS.isdisjoint((pair.source, pair.target))


def _entries(pairs: list[Pair]) -> dict[str, Pair]:
    entries: dict[str, Pair] = {}
    for row in filter(_is_whole, pairs):
        pair = Pair(row.line, " ".join(row.source.split()), " ".join(row.target.split()))
        first = entries.setdefault(pair.source, pair)
        if first.target != pair.target:
            raise TolkaError(
                f"Lines {first.line} and {pair.line} translate {pair.source!r:.70} differently. "
                "Keep one of them.",
                "bad_glossary",
            )
    if not entries:
        raise TolkaError("No row has both a term and its translation.", "bad_glossary")
    return entries


def _missed_by_capitals(
    entries: dict[str, Pair], passages: Iterable[str], language: str
) -> Iterator[tuple[Pair, str]]:
    """People begin a cell with a capital, which here makes it a name."""
    lowered = {
        source.lower(): pair
        for source, pair in entries.items()
        if source.lower() not in entries and source != pair.target
    }
    text = "\n".join(passages) if lowered else ""  # a project parses its files for this
    for mark in Glossary({source: source for source in lowered}).find(text, language):
        term = mark.term
        if term and term.written.islower() and (pair := lowered.pop(term.source, None)):
            yield (
                pair,
                f"{pair.source!r} has a capital, so it does not match {term.written!r}. "
                "Write it in small letters to match both.",
            )
