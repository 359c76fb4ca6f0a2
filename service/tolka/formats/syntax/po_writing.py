"""Spells the strings of a gettext catalogue, in the lines that `msgcat` would give them."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from unicode_segmentation_rs import line_break_units, text_width

from tolka.formats.syntax.po_syntax import ESCAPED, line_end
from tolka.text import printf
from tolka.text.words import pattern

_WIDTH = 79
_ESCAPES = {code: f"\\{code:03o}" for code in range(32)} | {
    ord(character): f"\\{letter}" for letter, character in ESCAPED.items()
}
_STRING_LINE = re.compile(r'(?:#~ )?(?:msg\S++ )?"(.*)"')
_INSIDE_WORD = pattern(r"(?<=\p{lb=IS}) \p{lb=AL}")  # gettext 0.21 breaks `example.org`
_ESCAPE = pattern(r".\\n\Z | \\.")
_ESCAPE_OR_DIRECTIVE = pattern(rf".\\n\Z | \\. | %(?: % | {printf.NAMED} | {printf.UNNAMED} )")


class Style(NamedTuple):
    newline: str = "\n"
    wraps: bool = True  # False after `--no-wrap`

    def field(self, keyword: str, text: str, is_printf: bool = False, prefix: str = "") -> str:
        """`prefix` starts each line, as `#~ ` does in an obsolete entry."""
        room = _WIDTH - len(prefix) - len('""')
        lines = [line.translate(_ESCAPES) for line in re.findall(r"[^\n]*+\n|[^\n]++", text)]

        def wrapped(line: str, column: int = 0) -> list[str]:
            return _fill(_pieces(line, is_printf), room, column) if self.wraps else [line]

        if len(lines) != 1 or len(wrapped(lines[0], len(keyword) + 1)) > 1:
            lines = ["", *(each for line in lines for each in wrapped(line))]
        return f"{prefix}{keyword} " + (self.newline + prefix).join(f'"{each}"' for each in lines)


def style_of(*sources: str) -> Style:
    """That of the first catalogue with a string that is long enough to tell."""
    newline = line_end(sources[0])
    for source in sources:
        broken = too_long = 0
        previous = ""
        for line in re.split(r"\r\n?|\n", source):
            match = _STRING_LINE.fullmatch(line)
            text = match[1] if match else ""
            is_next = line.startswith(('"', '#~ "'))
            broken += is_next and bool(previous) and not previous.endswith("\\n")
            too_long += " " in text.strip() and text_width(line) > _WIDTH
            previous = text
        if broken or too_long:
            return Style(newline, wraps=broken >= too_long)
    return Style(newline)


def _pieces(line: str, is_printf: bool) -> Iterator[str]:
    """The library's own `gettext_wrap` differs from gettext in one long string of ten."""
    breaks = {0, *accumulate(map(len, line_break_units(line)))}
    breaks.update(match.start() for match in _INSIDE_WORD.finditer(line))
    for match in (_ESCAPE_OR_DIRECTIVE if is_printf else _ESCAPE).finditer(line):
        breaks.difference_update(range(match.start() + 1, match.end()))
    return (line[start:end] for start, end in pairwise(sorted(breaks)))


def _fill(pieces: Iterator[str], room: int, column: int) -> list[str]:
    lines = [""]
    for piece in pieces:
        width = text_width(piece)
        if lines[-1] and column + width > room:
            lines.append("")
            column = 0
        lines[-1] += piece
        column += width
    return lines
