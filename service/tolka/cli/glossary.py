"""The file of `--glossary`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tolka.cli.files import read_input
from tolka.cli.warnings import print_warnings
from tolka.errors import TolkaError
from tolka.formats.delimited import Pair
from tolka.formats.glossary import read_glossary_file
from tolka.results import TranslationWarning
from tolka.text.glossary import Glossary
from tolka_model.checkpoints.tags import standard_tag

_UNUSED = "unused_term"


def read_glossary(
    file: Path, source_lang: str, target_lang: str, passages: Iterable[str]
) -> dict[str, str]:
    """Warns of the rows that will not do in `passages` what their writer may expect."""
    content = read_input(file)
    try:
        found = read_glossary_file(content, file.name, source_lang, target_lang)
    except TolkaError as error:
        raise TolkaError(f"{file}: {error}", "bad_glossary") from None
    faults = [(pair, "The row has an empty side.") for pair in found.incomplete]
    faults += _missed_by_capitals(found.entries, passages, standard_tag(source_lang) or "und")
    print_warnings(
        TranslationWarning(_UNUSED, message, where=f"{file.name} line {pair.line}")
        for pair, message in faults
    )
    return found.terms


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
