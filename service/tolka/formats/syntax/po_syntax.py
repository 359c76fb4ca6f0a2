"""The syntax of a gettext catalogue, as `msgfmt` reads it.

Libraries read less than `msgfmt` does, and do not say where an entry is, which we need to leave
the other lines alone.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field

from tolka.errors import TolkaError
from tolka.results import Span

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_SPACE = r"(?:\s++|\#[~|]++(?=[^\S\n]*+$))*+"  # a bare #~ or #| is no comment
# Line ends mean nothing between tokens: an entry may be on one line, and a keyword alone on its.
_TOKEN = re.compile(
    rf"""{_SPACE} (?P<token>
        (?P<comment> \#.*+ )
      | (?P<keyword> domain | msgctxt | msgid_plural | msgid | msgstr )
        (?: (?<=msgstr) \s*+ \[ \s*+ 0*(?P<index>[0-9]{{1,4}}) \s*+ \] )?
        (?P<strings> (?: {_SPACE} {_STRING} )++ )
      | (?P<junk> . ) | \Z )""",
    re.VERBOSE | re.MULTILINE,
)
_MAY_FOLLOW = {  # "" is the start of an entry
    "domain": {""},
    "msgctxt": {""},
    "msgid": {"", "msgctxt"},
    "msgid_plural": {"msgid"},
    "msgstr": {"msgid", "msgid_plural"},
    "msgstr[]": {"msgid", "msgid_plural", "msgstr[]"},
}
ESCAPED = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))
# The kinds of `#, c-format` in which a percent sign is written `%%`.
_PRINTF_KINDS = re.compile(
    r"(?:possible-)?(?:awk|boost|c|d|elisp|g[cf]c-internal|go|java-printf|javascript|librep|lua"
    r"|modula2|objc|object-pascal|perl|php|python|ruby|smalltalk|tcl|ycp)-format"
)


@dataclass
class Entry:
    start: int = -1  # of the first thing that must follow the flags
    flags: Span | None = None  # what follows the last `#,`, which is the one that counts
    strings: dict[str, str] = field(default_factory=dict)  # by keyword, such as msgstr[0]
    spans: dict[str, Span] = field(default_factory=dict)  # of each keyword with its strings

    @property
    def forms(self) -> list[str]:
        return [keyword for keyword in self.strings if keyword.startswith("msgstr")]

    @property
    def is_header(self) -> bool:
        return self.strings.keys() == {"msgid", "msgstr"} and not self.strings["msgid"]


def line_end(source: str) -> str:
    match = re.search(r"\r?\n", source) or re.search(r"\r", source)
    return match[0] if match else "\n"


def entries(source: str) -> Iterator[Entry]:
    """Those that are not obsolete."""
    lines = source.replace("\r", "\n") if line_end(source) == "\r" else source
    # As in C, a backslash at the end of a line joins the next one to it, even inside a word.
    text = lines.replace("\\\n", "")
    joints = [match.start() - 2 * n for n, match in enumerate(re.finditer(r"\\\n", lines))]

    def in_source(start: int, end: int) -> Span:
        return start + 2 * bisect_right(joints, start), end + 2 * bisect_left(joints, end)

    entry, last = Entry(), ""
    for token in _TOKEN.finditer(text):
        start, end = in_source(*token.span("token"))
        kind = f"{token['keyword']}[]" if token["index"] else token["keyword"]
        if last.startswith("msgstr") and kind != "msgstr[]":
            yield entry
            entry, last = Entry(), ""
        if not token["token"]:
            break
        comment = token["comment"] or ""
        if not comment and last not in _MAY_FOLLOW.get(kind, ()):
            line = lines.count("\n", 0, start) + 1
            raise TolkaError(f"The PO file is not valid at line {line}.", "bad_document")

        if kind == "domain" or (comment.startswith("#~") and not last):
            entry = Entry()  # the comments so far belong to no message, or to an obsolete one
        elif comment.startswith(("#,", "#!")):
            entry.flags = in_source(token.start("token") + 2, token.end())
        elif entry.start < 0 and (kind or comment.startswith("#|")):
            entry.start = start
            while source[entry.start - 1 : entry.start] in (" ", "\t"):  # its indentation
                entry.start -= 1
        if kind and kind != "domain":
            keyword, last = f"msgstr[{token['index']}]" if token["index"] else kind, kind
            quoted = re.findall(_STRING, token["strings"])
            # The bytes of one character may be escaped in two strings, so the strings go together.
            entry.strings[keyword] = _unescape("\n".join(string[1:-1] for string in quoted))
            entry.spans[keyword] = start, end
    if entry.strings:
        raise TolkaError("The PO file's last entry has no msgstr.", "bad_document")


def is_guess(entry: Entry, source: str) -> bool:
    """msgmerge copies the translation of a similar message, whose `msgid` it notes after `#|`."""
    if not entry.flags or "fuzzy" not in source[slice(*entry.flags)]:
        return False
    lines = source[entry.start : entry.spans[entry.forms[0]][0]].splitlines()
    previous, present = (
        "".join(text[1:-1] for line in side for text in re.findall(_STRING, line))
        for side in (
            [line for line in lines if line.lstrip().startswith("#|")],
            [line for line in lines if not line.lstrip().startswith("#")],
        )
    )
    return previous not in ("", present) and any(entry.strings[form] for form in entry.forms)


def flags(entry: Entry, source: str) -> list[str]:
    return re.findall(r"range: \S*\d|[^\s,]++", source[slice(*entry.flags)]) if entry.flags else []


def has_printf_flag(entry: Entry, source: str) -> bool:
    return any(map(_PRINTF_KINDS.fullmatch, flags(entry, source)))


def _unescape(strings: str) -> str:
    """C's strings, one to a line and without their quotes, as one text."""

    def byte(match: re.Match[bytes]) -> bytes:
        octal, hexadecimal, letter = match.groups()
        if octal or hexadecimal:
            return bytes([int(octal, 8) % 256 if octal else int(hexadecimal[-2:], 16)])
        return ESCAPED.get(letter.decode(), match[0].decode()).encode() if letter else b""

    escape = rb'\\(?:([0-7]{1,3})|x([0-9a-fA-F]++)|([a-z"\\]))|\n'
    return re.sub(escape, byte, strings.encode()).decode(errors="replace")
