"""Apple's `.strings`: `"key" = "value";`, with the comments and escapes of C."""

import re
from collections.abc import Iterator

from tolka.errors import TolkaError
from tolka.formats.document import place_after
from tolka.formats.locales import message, notes
from tolka.formats.locales.keys import child_key
from tolka.formats.locales.removal import Spans
from tolka.formats.template import Edit, Part, Template, splice, then

_COMMENT = re.compile(r"/\*(.*?)\*/|//([^\r\n]*+)", re.DOTALL)
_SPACE = r"(?:\s++|/\*.*?\*/|//[^\r\n]*+)*+"
_STRING = r"""(?:"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|(?!/\*)[\w$/:.\-]++)"""
_ENTRY = re.compile(
    rf"(?P<lead>{_SPACE})"
    rf"(?:(?P<key>{_STRING}){_SPACE}(?:={_SPACE}(?P<value>{_STRING}){_SPACE})?;|(?P<junk>.)|\Z)",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:[Uu]([0-9a-fA-F]{1,4})|([0-7]{1,3})|(.))", re.DOTALL)
_LETTERS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_ESCAPES = str.maketrans(
    {"\\": r"\\", '"': r"\""} | {sign: f"\\{name}" for name, sign in _LETTERS.items()}
)


def read(source: str, template: Template) -> Part:
    edits: list[Edit] = []
    for entry in _ENTRY.finditer(source):
        if entry["junk"]:
            line = place_after(1, source[: entry.start("junk")])
            raise TolkaError(
                f'The strings file is not valid at line {line}. An entry is "key" = "value"; with '
                "straight quotes and a semicolon.",
                "bad_document",
            )
        comments = ["", *map("".join, _COMMENT.findall(entry["lead"]))]
        if not entry["key"] or message.forbids_translation(comments[-1]):
            continue
        key, raw = child_key("", _decode(entry["key"])), entry["value"] or entry["key"]
        part = message.read_keyed(key, _decode(raw), raw, _write, template, note=_note(entry))
        if entry["value"]:
            edits.append((*entry.span("value"), part))
        else:  # `"Open";` is short for `"Open" = "Open";`
            edits.append((*entry.span("key"), then(part, f"{raw} = ".__add__)))
    return splice(source, edits)


def _note(entry: re.Match[str]) -> str:
    """Not a comment that a blank line sets apart, or that ends the line of the entry before."""
    lead = entry["lead"]
    last = [None, *_COMMENT.finditer(lead)][-1]
    if not last or lead.count("\n", last.end()) > 1:
        return ""
    is_trailing = entry.start() and "\n" not in lead[: last.start()] and "\n" in lead[last.end() :]
    note = (last[1] or last[2] or "").strip()
    return "" if is_trailing or note == notes.XCODE_FILLER else note


def remove(source: str, spans: Spans) -> Iterator[Edit]:
    """With their comments. That of the first entry may be the file's."""
    for entry in _ENTRY.finditer(source):
        if entry.span("value" if entry["value"] else "key") in spans:
            yield entry.start() or entry.start("key"), entry.end(), ""


def _decode(raw: str) -> str:
    def character(match: re.Match[str]) -> str:
        number, octal, letter = match.groups()
        if letter:
            return _LETTERS.get(letter, match[3])
        return chr(int(number, 16) if number else int(octal, 8))

    inner = re.sub(r"\r\n?", "\n", raw[1:-1] if raw[0] in "\"'" else raw)
    return message.joined_surrogates(_ESCAPE.sub(character, inner))


def _write(text: str) -> str:
    return f'"{text.translate(_ESCAPES)}"'
