"""Advanced SubStation Alpha, and its forerunner SSA. Only the text of a `Dialogue` changes."""

import re
from collections.abc import Iterator

from tolka.errors import TolkaError
from tolka.formats.inline.flow import Close, Open
from tolka.formats.inline.nodes import Break, Mark, Node, Text
from tolka.formats.inline.run import Style
from tolka.formats.limits import MAX_SIZE
from tolka.formats.subtitles.cues import Cue, Syntax, read_cues, seconds
from tolka.formats.template import Part, Template

_LINE = re.compile(r"[ \t]*+([^\r\n]*+)(?:\r\n?|\n|\Z)")
_USUAL_FIELDS = "Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text"
_TIME = re.compile(r"\d{1,4}:\d{1,2}:\d{1,2}(?:[.,:]\d{1,4})?")
_MARKUP = (
    # From `\p1` to `\p0` come the commands of a drawing.
    r"(?P<drawing>\{(?=[^{}]*?\\p[1-9])[^{}]*+\}(?:[^{]++|\{(?![^{}]*?\\p0)[^{}]*+\})*+)"
    r"|\{\\(?P<name>[bius])(?P<on>[01])\}|\{[^{}]*+\}|(?P<space>\\[hn])"
)
_LOOK_ALIKES = str.maketrans("{}\\", "()∖")  # ASS has no escapes


def read(source: str, template: Template) -> Part:
    style = Style(lambda text: text.translate(_LOOK_ALIKES))
    # A player wraps long lines itself, so only as many breaks are written as the source has.
    syntax = Syntax(_MARKUP, _node, style, r"\{[^{}]*+\}", r" ?\\N", "\\N", width=MAX_SIZE)
    return read_cues(source, list(_cues(source)), syntax, template)


def _node(match: re.Match[str]) -> Node:
    raw = match[0]
    if match["space"]:
        return Text(raw, "\xa0" if raw == "\\h" else " ")
    if match["name"]:
        return (Open if match["on"] == "1" else Close)(raw, match["name"])
    return Break(raw) if match["drawing"] else Mark(raw)


def _cues(source: str) -> Iterator[Cue]:
    names = _field_names(_USUAL_FIELDS)
    section, has_events, count = "", False, 0
    for number, line in enumerate(_LINE.finditer(source), 1):
        kind, _, rest = line[1].partition(":")
        if re.fullmatch(r"\[[\w+ ]++\]\s*+", line[1]):
            section = line[1].strip().lower()
            has_events |= section == "[events]"
        elif section == "[events]" and kind.lower() == "format":
            names = _field_names(rest)
            if names[-1] != "text" or not {"start", "end"} <= set(names):
                raise _refusal(f"The Format on line {number} needs Start, End and, last, Text.")
        elif section == "[events]" and kind.lower() == "dialogue":
            values = rest.split(",", len(names) - 1)
            if len(values) < len(names):
                raise _refusal(f"Line {number} has {len(values)} of {len(names)} fields.")
            fields = dict(zip(names, map(str.strip, values), strict=True))
            times = fields["start"], fields["end"]
            if not all(map(_TIME.fullmatch, times)):
                raise _refusal(f"The times on line {number} are not valid.")
            count += 1
            span = line.end(1) - len(values[-1]), line.end(1)
            speaker = f"{fields.get('style')}, {fields.get('name')}"
            yield Cue(str(count), span, seconds(times[0]), seconds(times[1]), speaker)
    if source.strip() and not has_events:
        raise _refusal("No subtitle was found. An ASS file has them below the line [Events].")


def _field_names(format: str) -> list[str]:
    return [name.strip().lower() for name in format.split(",")]


def _refusal(message: str) -> TolkaError:
    return TolkaError(message, "bad_document")
