"""A glossary as people keep it in a spreadsheet."""

from dataclasses import dataclass

from tolka.formats.delimited import Pair, bad_table, read_table

# A spreadsheet saves a formula that failed as its error.
_EMPTY_CELLS = {"", "#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#ERROR!"}


@dataclass(frozen=True)
class GlossaryFile:
    entries: dict[str, Pair]  # by source term
    incomplete: list[Pair]  # the rows with an empty side
    rows_above_header: int

    @property
    def terms(self) -> dict[str, str]:
        return {source: pair.target for source, pair in self.entries.items()}


def read_glossary_file(
    content: bytes, name: str, source_lang: str, target_lang: str
) -> GlossaryFile:
    table = read_table(content, source_lang, target_lang, name=name)
    found = GlossaryFile({}, [], table.rows_above_header)
    for row in table.pairs:
        if not _EMPTY_CELLS.isdisjoint((row.source, row.target)):
            found.incomplete.append(row)
            continue
        pair = Pair(row.line, " ".join(row.source.split()), " ".join(row.target.split()))
        first = found.entries.setdefault(pair.source, pair)
        if first.target != pair.target:
            raise bad_table(
                f"Lines {first.line} and {pair.line} translate {pair.source!r:.70} differently. "
                "Keep one of them."
            )
    if not found.entries:
        raise bad_table("No row has both a term and its translation.")
    return found
