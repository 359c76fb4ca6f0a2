"""Java's `.properties`, as `Properties.load` reads them."""

import re
from collections.abc import Iterator
from functools import partial

from tolka.errors import TolkaError
from tolka.formats.document import place_after
from tolka.formats.locales import message, notes
from tolka.formats.locales.keys import child_key
from tolka.formats.locales.removal import Spans
from tolka.formats.template import Edit, Part, Template, splice

_JOINT = r"\\(?:\r\n?|\n)[ \t\f]*+"  # the line goes on
_SPACE = rf"(?:[ \t\f]|{_JOINT})*+"
_LINE = re.compile(
    rf"""[ \t\f\r\n]*+ (?: [\#!] (?P<comment>[^\r\n]*+)
      | (?P<key> (?:{_JOINT}|\\.|[^\\=:\ \t\f\r\n])*+ ) {_SPACE} [=:]? {_SPACE}
        (?P<value> (?:{_JOINT}|\\.?|[^\\\r\n]++)*+ ) )""",
    re.VERBOSE,
)
_ESCAPE = re.compile(rf"{_JOINT}|\\u(?P<number>[0-9a-fA-F]{{4}})|\\(?P<letter>.?)")
_LETTERS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}
_ESCAPES = str.maketrans({"\\": r"\\"} | {sign: f"\\{name}" for name, sign in _LETTERS.items()})
_ARGUMENT = re.compile(r"\{\d++[,}]|''")
_CHOICE = re.compile(r"\{\d++\s*+,\s*+choice\s*+,")
_QUOTING = re.compile(r"''|'[{}][^']{0,200}+'|'")


def read(source: str, template: Template) -> Part:
    in_ascii = source.isascii()  # which every version of Java reads alike
    edits: list[Edit] = []
    comment = ""
    for line in _LINE.finditer(source):
        if line["value"] and not message.forbids_translation(comment):
            key, text = child_key("", _decode(line, "key")), _decode(line, "value")
            quoting = set(_QUOTING.findall(text))
            # A lone apostrophe shows that the text does not go through MessageFormat.
            is_pattern = bool(_ARGUMENT.search(text)) and "'" not in quoting
            write = partial(_write, in_ascii, quoting - {"''"} if is_pattern else None)
            text = text.replace("''", "'") if is_pattern else text
            note = notes.in_lines_above(source, line.start("key"), "#!")
            part = message.read_keyed(key, text, line["value"], write, template, note=note)
            edits.append((*line.span("value"), part))
            if _CHOICE.search(text):
                template.warn("untranslated", "The words inside {0,choice,…} are not translated.")
        comment = line["comment"] or ""
    return splice(source, edits)


def remove(source: str, spans: Spans) -> Iterator[Edit]:
    return ((*line.span(), "") for line in _LINE.finditer(source) if line.span("value") in spans)


def _decode(line: re.Match[str], group: str) -> str:
    def character(match: re.Match[str]) -> str:
        letter = match["letter"] or ""
        if letter == "u":
            number = place_after(1, line.string[: line.start(group) + match.start()])
            raise TolkaError(
                f"Line {number} has \\u without four hex digits. Write a backslash as \\\\.",
                "bad_document",
            )
        return chr(int(match["number"], 16)) if match["number"] else _LETTERS.get(letter, letter)

    return message.joined_surrogates(_ESCAPE.sub(character, line[group]))


def _write(in_ascii: bool, quoted: set[str] | None, text: str) -> str:
    """`quoted` are the quoted braces of a MessageFormat pattern, whose other apostrophes double."""
    if quoted is not None:
        text = _QUOTING.sub(lambda m: m[0] if m[0] in quoted else m[0].replace("'", "''"), text)
    text = re.sub(r"\A(?=[ =:])", r"\\", text.translate(_ESCAPES))
    return re.sub(r"[^ -~]", _by_number, text) if in_ascii else text


def _by_number(match: re.Match[str]) -> str:
    return "".join(f"\\u{unit}" for unit in match[0].encode("utf-16-be").hex(" ", 2).split())
