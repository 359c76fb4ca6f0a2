"""SubRip and WebVTT."""

import html
import re
from collections.abc import Iterator

from tolka.errors import TolkaError
from tolka.formats.inline.flow import Close, Open
from tolka.formats.inline.nodes import Mark, Node, Text
from tolka.formats.inline.run import Style
from tolka.formats.markup import tags
from tolka.formats.subtitles.cues import Cue, Syntax, read_cues, seconds
from tolka.formats.template import Part, Template
from tolka.results import Span

LINE_WIDTH = 42

_LINE = re.compile(r"([^\r\n]*+)(?:\r\n?|\n|\Z)")
_TIME = r"(?:\d{1,4}:)?\d{1,2}:\d{1,2}(?:[.,:]\d{1,4})?"
_TIMING = re.compile(rf"\s*+({_TIME})\s*+-->\s*+({_TIME})")
_TAG = r"<[A-Za-z/\d][^<>\r\n]*+>|\{\\[^{}\r\n]*+\}"
_MARKUP = (
    r"<(?P<slash>/?)(?P<name>[A-Za-z]++)[^<>\r\n]*+>|<[\d:.]++>|\{\\[^{}\r\n]*+\}"
    r"|(?P<reference>&#?\w{1,9};)"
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

    def node(match: re.Match[str]) -> Node:
        raw = match[0]
        if match["reference"]:
            return Text(raw, html.unescape(raw) if vtt else raw)
        if not match["name"]:
            return Mark(raw)
        return (Close if match["slash"] else Open)(raw, match["name"].lower())

    style = tags.STYLE if vtt else Style(_escape_srt)
    syntax = Syntax(_MARKUP, node, style, _TAG, r"\r\n?|\n", newline, LINE_WIDTH)
    return read_cues(source, list(_cues(source, vtt)), syntax, template)


def _cues(source: str, vtt: bool) -> Iterator[Cue]:
    lines = list(_LINE.finditer(source))
    timed = [_TIMING.match(line[1]) for line in lines]
    if not vtt and source.strip() and not any(timed):
        raise TolkaError(
            "No subtitle was found. Each needs a line like 00:00:01,000 --> 00:00:02,500.",
            "bad_document",
        )
    in_cue, count, label, next_label = False, 0, "", ""
    span: Span | None = None
    times = 0.0, 0.0
    for number, (line, next_is_timed) in enumerate(zip(lines, [*timed[1:], None], strict=True)):
        text = line[1].strip()
        if not timed[number] and re.match(r"\d++:\d\d[:.,][\d:., ]{1,20}+-{1,3} ?>", text):
            raise TolkaError(f"The times on line {number + 1} are not valid.", "bad_document")
        is_label = next_is_timed and (text.isdigit() or (vtt and not lines[number - 1][1].strip()))
        if text and in_cue and not timed[number] and not is_label:
            span = span[0] if span else line.start(), line.end(1)
            continue
        if span:
            yield Cue(label, span, *times)
        span = None
        if timing := timed[number]:
            count += 1
            times = seconds(timing[1]), seconds(timing[2])
            label = next_label or str(count)
        next_label = text[:60] if is_label and not timed[number] else ""
        # In SubRip, text after a stray blank line still belongs to the cue.
        in_cue = bool(timing) or (in_cue and not (vtt and not line[1]))
    if span:
        yield Cue(label, span, *times)
