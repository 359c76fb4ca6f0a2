"""Plain text. The pipeline keeps lines and indentation, so only wrapped prose needs work here."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, groupby, pairwise

import regex
from rich.cells import cell_len

from tolka.formats.document import Passage, Unit, line_places, place_after
from tolka.formats.template import (
    Gap,
    Label,
    Part,
    Template,
    Translations,
    fill,
    locate_units,
    splice,
)
from tolka.text.words import IDEOGRAPH, pattern

_NARROWEST, _WIDEST = 30, 132  # columns that people wrap at
_FULL = 0.8  # of the width: people who wrap by hand do not fill every line
_LONG = 50  # columns; a line as long that stops after a small word is no title and no address

_LINE = re.compile(
    r"(?P<margin>[ \t>]*+)(?P<bullet>(?:[-*+•–#]++|\(?(?:\d{1,3}|[a-z])[.)]|\[[\dx ]{1,3}\]) ++)?"
    r"(?P<text>[^\r\n]*+)(?P<newline>\r\n?|\n|\Z)"
)
_WORDS_OF_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
_LABEL = regex.compile(r"\p{L}[\w-]*+(?: [\w-]++)?: ")  # `Phone: 123`
_COLUMNS = re.compile(r"\t|   | \| |[-=_*.]{4}|[{};]\Z(?<![a-z];)")  # a table, a rule or code
_ENDS_SENTENCE = regex.compile(r"(?r)[.!?:。！？：…؟।][\p{Pe}\p{Pf}\"']*+")
_ENDS_PARAGRAPH = regex.compile(rf"{_ENDS_SENTENCE.pattern}|;(?: \p{{Ll}}{{1,4}})?")  # `…; and`
_STARTS_SMALL = regex.compile(r"[\p{Ps}\p{Pi}\"']?[\p{Ll}\p{Lo}]")
_ENDS_SMALL = regex.compile(r"(?r) \p{Ll}++")
_WIDE = rf"[{IDEOGRAPH}，。、；：！？）」]"
_UNSPACED_BREAK = pattern(rf"{_WIDE}{{2}} | \p{{L}}-\p{{L}}")
_PIECE = pattern(rf"\ *+ (?: {IDEOGRAPH}\p{{P}}*+ | [^\ {IDEOGRAPH}]++ ) (?: \ [:;!?»](?!\S) )?")


@dataclass(frozen=True)
class _Line:
    start: int  # of its text
    margin: str  # indentation, and the `>` of a quoted letter
    bullet: str
    text: str
    newline: str

    @property
    def width(self) -> int:
        return cell_len((self.margin + self.bullet).expandtabs() + self.text)

    @property
    def may_be_prose(self) -> bool:
        return 0 < len(self.text) <= _WIDEST and not _COLUMNS.search(self.text)


def read(source: str, template: Template) -> Part:
    """Line by line."""
    index = template.add(Passage(source, places=tuple(line_places(source, template.place))))
    return Gap(lambda translations: translations[index].text, _lines(template.passages[index]))


def _lines(passage: Passage) -> Iterator[Part]:
    """Each line is a unit, unless the passage is within one."""
    places, done = dict(passage.places), 0  # by the offset of a line's first letter
    for line in _WORDS_OF_LINE.finditer(passage.text):
        yield passage.text[done : line.start()]
        label = Label(places.get(line.start(), places[0]), [Passage(line[0])])
        yield Gap(partial(fill, line[0]), [line[0]], label)
        done = line.end()
    yield passage.text[done:]


def read_file(source: str, template: Template) -> Part:
    """Line by line, but a paragraph that was wrapped is translated whole, and wrapped again."""
    in_blocks = template.options.in_blocks
    paragraphs = [] if in_blocks is False else list(_paragraphs(source))
    edits, done = [], 0

    def read_up_to(end: int) -> None:
        if source[done:end].strip():
            edits.append((done, end, read(source[done:end], template)))
        template.place = place_after(template.place, source[done:end])

    for lines in paragraphs:
        start, end = lines[0].start, lines[-1].start + len(lines[-1].text)
        read_up_to(start - len(lines[0].margin + lines[0].bullet))
        edits.append((start, end, _read_paragraph(source[start:end], lines, template)))
        template.place, done = place_after(template.place, source[start:end]), end
    read_up_to(len(source))
    body = splice(source, edits)
    template.options = replace(template.options, in_blocks=bool(in_blocks or paragraphs))
    if template.options.in_blocks:
        template.units = list(_blocks(source, locate_units(source, body)))
    return body


def _blocks(source: str, units: Sequence[Unit]) -> Iterator[Unit]:
    """What lies between blank lines. Paragraphs would not pair up with those of a translation."""
    groups: list[list[Unit]] = []
    for unit in units:
        if not groups or place_after(0, source[groups[-1][-1].span[1] : unit.span[0]]) not in (
            0,
            1,
        ):
            groups.append([])
        groups[-1].append(unit)
    for group in groups:
        start, end = group[0].span[0], group[-1].span[1]
        while start and source[start - 1] not in "\r\n":  # with any bullet
            start -= 1
        text, passages = source[start:end], tuple(each for of in group for each in of.passages)
        yield group[0]._replace(
            source=text, passages=passages, span=(start, end), text=text, basis=text
        )


def _paragraphs(source: str) -> Iterator[Sequence[_Line]]:
    """Lines that are full, that break a sentence at least once, and whose last one ends it."""
    every = (
        _Line(m.start("text"), m["margin"], m["bullet"] or "", m["text"].rstrip(), m["newline"])
        for m in _LINE.finditer(source)
    )
    for may_be_prose, group in groupby(every, key=lambda line: line.may_be_prose):
        for lines in _full_lines(list(group)) if may_be_prose else ():
            while lines and not _ENDS_PARAGRAPH.match(lines[-1].text):
                lines.pop()
            if any(_breaks_sentence(*pair) for pair in pairwise(lines)):
                yield lines


def _full_lines(block: Sequence[_Line]) -> Iterator[list[_Line]]:
    """Cuts after each line that had room for the next word."""
    lines = [block[0]]
    for index, (line, following) in enumerate(pairwise(block)):
        width = max(each.width for each in block[max(index - 2, 0) : index + 3])
        word = _PIECE.match(following.text)
        needed = line.width + 1 + cell_len(word[0] if word else "")
        has_ended = _ENDS_SENTENCE.match(line.text)
        is_full = width >= _NARROWEST and needed > width * (1 if has_ended else _FULL)
        same_quote = line.margin.count(">") == following.margin.count(">")
        lines_up = line.margin == following.margin or (len(lines) == 1 and same_quote)
        is_label = _LABEL.match(following.text) and (
            following.text[0].isupper() or _LABEL.match(line.text)
        )
        if not is_full or not lines_up or following.bullet or is_label:
            yield lines
            lines = []
        lines.append(following)
    yield lines


def _breaks_sentence(line: _Line, following: _Line) -> bool:
    if _ENDS_SENTENCE.match(line.text):
        return False
    in_capitals = line.text.isupper() and following.text.isupper()
    is_cut_off = line.width >= _LONG and (in_capitals or _ENDS_SMALL.match(line.text))
    return bool(is_cut_off or _STARTS_SMALL.match(following.text))


def _read_paragraph(source: str, lines: Sequence[_Line], template: Template) -> Part:
    pieces = [
        line.text + " " * (not _is_unspaced(line.text, following.text))
        for line, following in pairwise(lines)
    ]
    places = (place for _, place in line_places(source, template.place))
    offsets = accumulate(map(len, pieces), initial=0)
    text = "".join([*pieces, lines[-1].text])
    index = template.add(Passage(text, places=tuple(zip(offsets, places, strict=False))))
    width = max(line.width for line in lines)

    def render(translations: Translations) -> str:
        wrapped: list[str] = []
        column = cell_len((lines[0].margin + lines[0].bullet).expandtabs())
        for piece in _PIECE.findall(translations[index].text):
            column += cell_len(piece)
            if wrapped and column > width:
                column = cell_len(lines[1].margin.expandtabs() + piece.lstrip(" "))
                piece = lines[0].newline + lines[1].margin + piece.lstrip(" ")
            wrapped.append(piece)
        return "".join(wrapped)

    return template.unless_unchanged(index, source, render)


def _is_unspaced(before: str, after: str) -> bool:
    """Whether the line broke within Chinese or Japanese, or after a word's hyphen."""
    edges = before[-1] + after[0], before[-2:] + after[0]
    return any(map(_UNSPACED_BREAK.fullmatch, edges))
