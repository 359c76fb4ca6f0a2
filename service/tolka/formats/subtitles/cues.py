"""SubRip and WebVTT. A cue's lines are translated together, and wrapped again."""

import html
import re
from collections.abc import Iterator
from math import ceil

import regex

from tolka.errors import TolkaError
from tolka.formats.inline.flow import Close, Flow, Open
from tolka.formats.inline.nodes import Break, Mark, Node, Text, split_text
from tolka.formats.inline.run import Style
from tolka.formats.markup import tags
from tolka.formats.template import Part, Template, Translations, splice
from tolka.results import Span

LINE_WIDTH = 42

_LINE = re.compile(r"([^\r\n]*+)(?:\r\n?|\n|\Z)")
_TIME = r"(?:\d{1,4}:)?\d{1,2}:\d{1,2}(?:[.,:]\d{1,4})?"
_TIMING = re.compile(rf"\s*+{_TIME}\s*+-->\s*+{_TIME}")
_TAG = r"<(?P<slash>/?)(?P<name>[A-Za-z]++)[^<>\r\n]*+>|<[\d:.]++>|\{\\[^{}\r\n]*+\}"
_STYLES = r"(?:<[^<>\r\n]*+>|\{\\[^{}\r\n]*+\}){0,9}"
# A line that stands apart: another speaker, a sound in brackets, or a line of a song.
_APART = r"[-–—♪♫]|>>|&gt;&gt;|[A-Z][A-Z .]{1,20}+:|\[[^\[\]\r\n]*+\]"
_MARKUP = re.compile(
    rf"(?P<turn>(?:\A|\r\n?|\n)(?={_STYLES}(?:{_APART})|<v[ .])|(?<=[\]♪♫])(?:\r\n?|\n))"
    rf"|(?P<dash>(?<![^\r\n>}}])[-–—]++(?!\d) *+)|(?P<fold>\r\n?|\n)"
    rf"|{_TAG}|(?P<reference>&#?\w{{1,9}};)"
)
# Where a line may end: at a space, or between two characters of a script that has no spaces.
_WRAP = regex.compile(
    rf"{_TAG}|\{{[^{{}}]{{0,100}}\}}"
    r"|(?P<gap> +"
    r"|(?<=[\p{Han}\p{Hiragana}\p{Katakana}，。、！？])(?=\p{Han}|(?<!\p{Katakana})\p{Katakana}))"
)


def _escape_srt(text: str) -> str:
    """SubRip has no escapes, so what would be read as markup is written with a look-alike."""
    return re.sub(r"<(?=[A-Za-z/\d])", "‹", text).replace("{\\", "{∖").replace("-->", "→")


def read_srt(source: str, template: Template) -> Part:
    return _read(source, template, vtt=False)


def read_vtt(source: str, template: Template) -> Part:
    if not source.lstrip().startswith("WEBVTT"):
        raise TolkaError("A WebVTT file must begin with WEBVTT.", "bad_document")
    return _read(source, template, vtt=True)


def _read(source: str, template: Template, vtt: bool) -> Part:
    newline = match[0] if (match := re.search(r"\r\n?|\n", source)) else "\n"
    edits = []
    for label, (start, end) in _cues(source, vtt):
        template.place = f"cue {label}"
        edits.append((start, end, _read_cue(source[start:end], template, newline, vtt)))
    return splice(source, edits)


def _cues(source: str, vtt: bool) -> Iterator[tuple[str, Span]]:
    """Each cue's label, or else its number from 1, and where its text is."""
    lines = list(_LINE.finditer(source))
    timed = [bool(_TIMING.match(line[1])) for line in lines]
    if not vtt and source.strip() and not any(timed):
        raise TolkaError(
            "No subtitle was found. Each needs a line like 00:00:01,000 --> 00:00:02,500.",
            "bad_document",
        )
    in_cue, count, label, next_label = False, 0, "", ""
    span: Span | None = None
    for number, (line, next_is_timed) in enumerate(zip(lines, [*timed[1:], False], strict=True)):
        text = line[1].strip()
        if not timed[number] and re.match(r"\d++:\d\d[:.,][\d:., ]{1,20}+-{1,3} ?>", text):
            raise TolkaError(f"The times on line {number + 1} are not valid.", "bad_document")
        is_label = next_is_timed and (text.isdigit() or (vtt and not lines[number - 1][1].strip()))
        if text and in_cue and not timed[number] and not is_label:
            span = span[0] if span else line.start(), line.end(1)
            continue
        if span:
            yield label, span
        span = None
        if timed[number]:
            count += 1
            label = next_label or str(count)
        next_label = text[:60] if is_label and not timed[number] else ""
        # In SubRip, text after a stray blank line still belongs to the cue.
        in_cue = timed[number] or (in_cue and not (vtt and not line[1]))
    if span:
        yield label, span


def _read_cue(source: str, template: Template, newline: str, vtt: bool) -> Part:
    def node(match: re.Match[str]) -> Node:
        raw = match[0]
        if match["turn"] is not None or match["dash"]:
            return Break(raw)
        if match["fold"]:
            return Text(" ", " ")
        if match["reference"]:
            return Text(raw, html.unescape(raw) if vtt else raw)
        if not match["name"]:
            return Mark(raw)
        return (Close if match["slash"] else Open)(raw, match["name"].lower())

    first = len(template.passages)
    flow = Flow(split_text(source, _MARKUP, node), template)
    source_lines = len(re.split(r"\r\n?|\n", source))

    def render(translations: Translations) -> str:
        text = flow.render(translations, tags.STYLE if vtt else Style(_escape_srt))
        turns = [turn.strip() for turn in re.split(r"[\r\n]+", text) if turn.strip()]
        at_least = source_lines if len(turns) == 1 else 1
        return newline.join(line for turn in turns for line in _wrap(turn, at_least))

    return template.unless_unchanged(first, source, render)


def _wrap(text: str, at_least: int) -> list[str]:
    """Lines of about equal length, and as few as fit the width."""
    gaps: list[tuple[int, Span]] = []  # with the number of visible characters before each
    hidden = 0
    for match in _WRAP.finditer(text):
        if match["gap"] is not None:
            gaps.append((match.start() - hidden, match.span()))
        elif match[0].startswith(("<", "{\\")):
            hidden += len(match[0])
    width = len(text) - hidden
    gaps = [gap for gap in gaps if 0 < gap[0] < width - 1]

    count = max(at_least, ceil(width / LINE_WIDTH))
    lines: list[str] = []
    start = column = index = 0
    while index < len(gaps) and (count > 1 or width - column > LINE_WIDTH):
        ideal = column + (width - column) / max(count, 2)
        while index + 1 < len(gaps) and gaps[index + 1][0] - column <= LINE_WIDTH:
            rest_is_too_long = width - gaps[index][0] - 1 > LINE_WIDTH * max(count - 1, 1)
            if not rest_is_too_long and gaps[index + 1][0] - ideal >= ideal - gaps[index][0]:
                break
            index += 1
        column, (end, following) = gaps[index]
        lines.append(text[start:end])
        start, column, index, count = following, column + following - end, index + 1, count - 1
    return [*lines, text[start:]]
