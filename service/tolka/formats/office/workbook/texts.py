"""One translation for each text in a workbook's cells.

Tables, charts and the results of formulas hold copies of those texts. They get their translations
from here, so that they agree with the cells.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from tolka.formats.office.code import warn_of_code
from tolka.formats.office.workbook.dependencies import Site, Table
from tolka.formats.office.workbook.formulas import rename_columns
from tolka.formats.office.workbook.strings import String, Wording, unless_same, within_limit
from tolka.formats.template import Part, Template, Translations, fill
from tolka.text.words import has_letters

_MAX_CELL, _MAX_HEADER = 32_767, 255  # characters
_WARNINGS_PER_COLUMN = 10
_FORMULA_SIGNS = re.compile(r"\s*+[=+@-][\s=+@-]*+")
_VALUE = re.compile(r"(?s)=.*|TRUE|FALSE|#[A-Z/0]+[!?A]|[-+]?[\d.,]+[eE][-+]?\d+")  # held as text


class CellTexts:
    """Add the strings of all cells, and then call `add_passages`."""

    def __init__(self, template: Template) -> None:
        self._template = template
        self._places: dict[str, str] = {}  # by text: the first cell that shows it
        self._strings: dict[str, tuple[String, str]] = {}  # by their source, with their first cell
        self._code: set[str] = set()  # texts that some cell shows as code
        self._code_columns: set[str] = set()  # that have had their warning
        self._wordings: dict[str, Wording] = {}  # by text
        self._runs: dict[str, tuple[Wording, Part]] = {}  # by source
        self._columns: dict[tuple[str, str], str] = {}  # by case-folded table and column
        self._tables: dict[str, set[int]] = defaultdict(set)  # by header: the tables that have it
        self._headers: tuple[Translations | None, dict[str, str]] = None, {}

    def add(self, string: String, where: str) -> Part:
        self.add_copy(string.text, where)
        self._strings.setdefault(string.source, (string, where))
        return lambda translations: self._write(string, translations)

    def add_copy(self, text: str, where: str) -> None:
        self._places.setdefault(text, where)

    def add_code(self, text: str, where: str, is_certain: bool) -> None:
        self._code.add(text)
        if not is_certain and (column := where.rstrip("0123456789")) not in self._code_columns:
            self._code_columns.add(column)
            self._template.place = where
            warn_of_code(text, self._template)

    def add_passages(self, used: Mapping[str, Site], tables: Iterable[Table]) -> None:
        for number, table in enumerate(tables):
            for name in table.columns:
                self._tables[name].add(number)
                for key in (table.name.casefold(), ""):
                    self._columns.setdefault((key, name.casefold()), name)
        for string, where in self._strings.values():
            text = string.text
            is_new = string.runs or text not in self._wordings
            if (
                is_new
                and _is_prose(text)
                and text not in self._code
                and text.casefold() not in used
            ):
                self._template.place = where
                with self._template.reading_cell(where.rstrip("0123456789")):
                    wording, runs = string.translate(self._template)
                if runs:
                    self._runs[string.source] = wording, runs
                limit = _MAX_HEADER - 6 if text in self._tables else _MAX_CELL  # room for " 16384"
                self._wordings.setdefault(text, within_limit(wording, text, limit, self._template))
        self._warn(used)

    def new_text(self, text: str, translations: Translations) -> str:
        """The translation of a cell with this text."""
        if text not in self._tables:
            return self._translation(text, translations)
        if self._headers[0] is not translations:
            self._headers = translations, self._unique_headers(translations)
        return self._headers[1][text]

    def wording(self, text: str) -> Wording:
        return lambda translations: self.new_text(text, translations)

    def copy(self, text: str, source: str) -> Part:
        """For an element that holds a copy of a cell's text, and spells it as `source`."""
        return unless_same(self.wording(text), text, source)

    def formula(self, formula: str, source: str) -> Part:
        """With the new names of tables' columns, as Excel writes it when a header is edited."""

        def wording(translations: Translations) -> str:
            def rename(table: str, column: str) -> str:
                old = self._columns.get((table.casefold(), column.casefold()))
                new = old and self.new_text(old, translations)
                return new if new and new != old else column

            return rename_columns(formula, rename)

        return unless_same(wording, formula, source)

    def _translation(self, text: str, translations: Translations) -> str:
        if text not in self._wordings:
            return text
        new = self._wordings[text](translations)
        # Excel would take it for a formula once the cell is edited, or saved as CSV.
        if (signs := _FORMULA_SIGNS.match(new)) and signs[0].strip() != text.lstrip()[0]:
            return new[signs.end() :] if new != text and new[signs.end() :] else text
        return new

    def _unique_headers(self, translations: Translations) -> dict[str, str]:
        """No two columns of a table may have the same name. The later one gets a number."""
        wanted = {
            text: self._translation(text, translations).strip() or text for text in self._tables
        }
        taken: dict[str, set[int]] = defaultdict(set)  # by case-folded name: in these tables
        numbers: Counter[str] = Counter()
        names = {}
        unchanged_first = sorted(wanted, key=lambda text: wanted[text] != text.strip())
        for text in unchanged_first:
            name = text if wanted[text] == text.strip() else wanted[text]
            while name != text and taken[name.casefold()] & self._tables[text]:
                numbers[wanted[text]] += 1
                name = f"{wanted[text]} {numbers[wanted[text]] + 1}"
            taken[name.casefold()] |= self._tables[text]
            names[text] = name
        return names

    def _write(self, string: String, translations: Translations) -> str:
        new = self.new_text(string.text, translations)
        if new != string.text and string.source in self._runs:
            wording, runs = self._runs[string.source]
            if wording(translations) == new:
                return fill(runs, translations)
        return string.written(new)

    def _warn(self, used: Mapping[str, Site]) -> None:
        left = [
            (text, where, where.rstrip("0123456789"))
            for text, where in self._places.items()
            if text.casefold() in used and _is_prose(text)
        ]
        totals = Counter(column for _, _, column in left)
        seen: Counter[str] = Counter()
        for text, where, column in left:
            self._template.place = where
            seen[column] += 1
            if seen[column] <= _WARNINGS_PER_COLUMN:
                cause = used[text.casefold()]
                more = totals[column] - seen[column] if seen[column] == _WARNINGS_PER_COLUMN else 0
                message = (
                    f"“{text[:60]}” was left in every cell, since {cause.what} {cause.where} "
                    "depends on its wording."
                )
                if more:
                    message += f" So were {more:,} more texts in this column."
                self._template.warn("untranslated", message)


def _is_prose(text: str) -> bool:
    return has_letters(text) and not _VALUE.fullmatch(text)
