"""Formulas and their references: which operands a formula computes with, and which it only shows.

In `IF(A1="Open", B1, SUM(C:C))` the result depends on the wording of A1, so that is *used*. B1 is
*shown*: its text may become the result, whatever it says. The texts in column C do not matter.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from tolka.formats.markup.tags import name_set

LAST_ROW, LAST_COLUMN = 1_048_576, 16_384

_CORNER = re.compile(r"(?:(\$?)([A-Za-z]{1,3}))?(\$?)([0-9]{1,7})?")
_CELL = r"\$?[A-Za-z]{1,3}\$?[0-9]{1,7}"
_NAME = r"[\w\\][\w.\\?]*+"
_COLUMN = r"(?:'.|[^\[\]'])*+"  # an apostrophe escapes the next character
# A bracket or quote that never closes runs to the end, so no text is scanned twice.
_TOKEN = re.compile(
    rf"""
      "(?P<literal>(?:[^"]|"")*+)"?
    | (?:(?P<sheet>'(?:[^']|'')*+'|(?:\[\w*+\])?[\w.]*+(?::[\w.]++)?)!)?
      (?: (?P<function>{_NAME})\(
        | (?P<table>(?:{_NAME})?\[{_COLUMN}(?:\[{_COLUMN}\]?{_COLUMN})*+\]?)
        | (?P<cells>{_CELL}(?::{_CELL})?|\$?[A-Za-z]{{1,3}}:\$?[A-Za-z]{{1,3}}|\$?\d++:\$?\d++)
          (?![\w.])
        | (?P<number>[0-9.]++(?:[eE][-+]?[0-9]++)?[\w.]*+)
        | (?P<name>{_NAME})
      )
    | (?P<sign>[-+*/^&=<>%:,;(){{}}]|'(?:[^']|'')*+'?)
    """,
    re.VERBOSE | re.DOTALL,
)
_SPECIFIER = re.compile(rf"\[(@?)({_COLUMN})(\]?)", re.DOTALL)
_WORDLESS_CRITERION = re.compile(r'"?[-+<>=*0-9. ]*"?')  # ">5", "<>" or "*"

# For each argument: u is used, s is shown, and - does not matter. The last letter goes on for
# further arguments. Any other function uses all of its arguments.
_ROLES = {
    **dict.fromkeys(
        name_set("""
        AGGREGATE AREAS AVERAGE AVERAGEA COLUMN COLUMNS CORREL COUNT COUNTA COUNTBLANK IRR ISBLANK
        ISERR ISERROR ISFORMULA ISLOGICAL ISNA ISNONTEXT ISNUMBER ISREF ISTEXT LARGE MAX MEDIAN
        MIN MODE N NPV PERCENTILE PRODUCT QUARTILE RANK ROW ROWS SMALL STDEV STDEVP SUBTOTAL SUM
        SUMPRODUCT SUMSQ VAR VARP
        """),
        "-",
    ),
    **dict.fromkeys(("", "IFERROR", "IFNA", "SINGLE", "T", "TRANSPOSE"), "s"),
    **dict.fromkeys(("CHOOSE", "HLOOKUP", "HYPERLINK", "IF", "VLOOKUP"), "us"),
    **dict.fromkeys(("FILTER", "INDEX", "OFFSET"), "su"),
    **dict.fromkeys(("AVERAGEIF", "SUMIF"), "uu-"),
    **dict.fromkeys(("AVERAGEIFS", "MAXIFS", "MINIFS", "SUMIFS"), "-u"),
    "XLOOKUP": "uus",
}


class Operand(NamedTuple):
    kind: str  # literal, number, cells, name, table, or computed: cells that INDIRECT picks
    text: str
    sheet: str = ""  # `Jan` or `Jan:Dec`; none for the formula's own
    narrowed: str = ""  # to its first `column` or `row`, where a lookup searches
    whole_columns: bool = False  # the formula works out how far down it goes


class Formula(NamedTuple):
    used: tuple[Operand, ...]
    shown: tuple[Operand, ...]


@dataclass
class _Argument:
    operands: list[Operand] = field(default_factory=list)
    operators: str = ""
    terms: list[str] = field(default_factory=list)  # its tokens outside brackets, as written


def parse_formula(formula: str) -> Formula:
    used: list[Operand] = []
    calls: list[tuple[str, list[_Argument]]] = [("", [_Argument()])]  # plain brackets have no name

    def close() -> list[Operand]:
        return _call(*calls.pop(), used)

    for token in _TOKEN.finditer(formula.removeprefix("=")):
        kind, argument = token.lastgroup or "", calls[-1][1][-1]
        text = token[kind]
        if kind == "function" or token[0] in "({":
            argument.terms.append("(")
            name = re.sub(r"^(?:_XL\w+\.)+|\..*|[({]", "", text.upper())  # _xlfn.STDEV.S is STDEV
            calls.append((name, [_Argument()]))
        elif kind != "sign":
            argument.terms.append(token[0])
            sheet = (token["sheet"] or "").removeprefix("'").removesuffix("'").replace("''", "'")
            argument.operands.append(Operand(kind, text.replace('""', '"'), sheet))
        elif text in ",;":
            calls[-1][1].append(_Argument())
        elif text not in ")}":
            argument.operators += text
        elif len(calls) > 1:
            shown = close()
            calls[-1][1][-1].operands += shown
    while len(calls) > 1:
        used += close()
    shown = close()
    # A literal cannot be translated. Cells that say the same stay too, to agree with it.
    used += (each for each in shown if each.kind == "literal")
    return Formula(_relevant(used), _relevant([each for each in shown if each.kind != "literal"]))


def _relevant(operands: list[Operand]) -> tuple[Operand, ...]:
    """A sheet such as `[1]Prices` is in another workbook."""
    return tuple({each: 0 for each in operands if each.kind != "number" and "[" not in each.sheet})


def _call(name: str, arguments: list[_Argument], used: list[Operand]) -> list[Operand]:
    """The operands whose text the call may return. Those that it computes with go to `used`."""
    values = [_value(argument, used) for argument in arguments]
    written = [each.operators + "".join(each.terms) for each in arguments]
    roles = list(_ROLES.get(name, "u").ljust(len(values), _ROLES.get(name, "u")[-1]))
    if name in ("VLOOKUP", "HLOOKUP") and len(values) > 1:
        edge = "column" if name == "VLOOKUP" else "row"
        used += (each._replace(narrowed=edge) for each in values[1])
    elif name.endswith(("IF", "IFS")) and name not in ("IF", "IFS"):
        first = 0 if roles[0] == "u" else 1  # then come pairs of a range and its criterion
        for index in range(first, len(values) - 1, 2):
            if _WORDLESS_CRITERION.fullmatch(written[index + 1]):
                roles[index] = "-"

    shown: list[Operand] = []
    for role, value in zip(roles, values, strict=False):
        {"u": used, "s": shown, "-": []}[role].extend(value)
    if name == "OFFSET" and set(written[2:3]) <= {"", "0"} and set(written[4:]) <= {"", "1"}:
        return [each._replace(whole_columns=True) for each in shown]
    return [*shown, Operand("computed", name)] if name in ("INDIRECT", "OFFSET") else shown


def _value(argument: _Argument, used: list[Operand]) -> list[Operand]:
    operators, terms = set(argument.operators), argument.terms
    if argument.operators in ("", "+"):  # `=+A1` is a habit from Lotus
        return argument.operands
    if operators == {":"}:  # A2:INDEX(…)
        return [each._replace(whole_columns=True) for each in argument.operands]
    is_comparison = operators <= set("<=>") and len(terms) == 2
    if not (is_comparison and any(re.fullmatch(r'""|[0-9.]+', term) for term in terms)):
        used += argument.operands  # but A1="" and A1>5 come out the same for any words
    return []


def table_columns(reference: str) -> tuple[str, list[str], list[str]]:
    """`Sales[[#All],[Net]:[Tax]]` as its table, its keywords in lower case, and its columns."""
    names = [match[2].strip() for match in _SPECIFIER.finditer(reference) if match[3]]
    keywords = [name.lower() for name in names if name.startswith("#")]
    columns = [_unescape(name) for name in names if name and not name.startswith("#")]
    return reference.partition("[")[0], keywords, columns


def rename_columns(formula: str, rename: Callable[[str, str], str]) -> str:
    """`rename` takes the names of a table and of its column, and gives the column's new name."""

    def in_token(token: re.Match[str]) -> str:
        if not token["table"] or "[" in (token["sheet"] or ""):
            return token[0]
        table, bracket, rest = token["table"].partition("[")

        def in_specifier(match: re.Match[str]) -> str:
            old = _unescape(match[2])
            if not match[3] or match[2].startswith("#") or (new := rename(table, old)) == old:
                return match[0]
            escaped = re.sub(r"[\[\]#'@]", r"'\g<0>", new)
            # A name with punctuation needs brackets of its own.
            is_simple = re.fullmatch(r"\w+" if match[1] else r"\w(?:[\w ]*\w)?", new)
            is_alone = match.start() == 0
            return f"[{match[1]}{f'[{escaped}]' if is_alone and not is_simple else escaped}]"

        before = formula[token.start() : token.start("table")]
        return before + table + _SPECIFIER.sub(in_specifier, bracket + rest)

    return _TOKEN.sub(in_token, formula)


def _unescape(column: str) -> str:
    return re.sub(r"'(.)", r"\1", column, flags=re.DOTALL)


class Area(NamedTuple):
    """A rectangle of cells. Rows and columns count from 1, and both ends are included."""

    top: int
    left: int
    bottom: int
    right: int

    def column(self, index: int) -> "Area":
        return self._replace(left=self.left + index, right=self.left + index)

    def row(self, index: int) -> "Area":
        return self._replace(top=self.top + index, bottom=self.top + index)


def parse_area(reference: str, down: int = 0, across: int = 0) -> Area:
    """`B3`, `$B$3:C9`, `B:C` or `3:9`.

    With `down` and `across`, all that it covers when its formula is copied that far.
    """
    rows: list[int] = []
    columns: list[int] = []
    for corner in reference.split(":"):
        match = _CORNER.match(corner)
        fixed_column, letters, fixed_row, digits = match.groups() if match else ("",) * 4
        if digits:
            rows += int(digits), int(digits) + (0 if fixed_row else down)
        if letters:
            column = column_number(letters)
            columns += column, column + (0 if fixed_column else across)
    rows, columns = rows or [1, LAST_ROW], columns or [1, LAST_COLUMN]
    return Area(min(rows), min(columns), max(rows), max(columns))


def enclosing(references: str) -> Area:
    """Of a list such as `A1:A9 C4`."""
    return parse_area(":".join(references.split()))


@cache
def column_number(letters: str) -> int:
    return column_number(letters[:-1]) * 26 + ord(letters[-1].upper()) - 64 if letters else 0


def column_letters(number: int) -> str:
    return column_letters((number - 1) // 26) + chr(65 + (number - 1) % 26) if number > 0 else ""
