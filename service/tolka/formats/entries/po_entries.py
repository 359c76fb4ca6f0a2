"""The entries of a gettext catalogue, each with its comments."""

import re
from collections.abc import Iterator

from tolka.formats.entries.entry import Catalogue, Entry
from tolka.formats.syntax import po_syntax

_BEFORE = re.compile(r"\s*+(?:(?:#[^\r\n]*+\s*+)*#~[^\r\n]*+\s*+)?")  # with obsolete entries
_FROM_CODE = re.compile(r"^#[.:].*\n", re.MULTILINE)  # comments that xgettext writes
_BY_TRANSLATOR = re.compile(r"(?:#(?![.:,|]).*\n)*+")
_PREVIOUS = re.compile(r"^#\|.*\n", re.MULTILINE)


def _entries(text: str, language: str) -> Iterator[Entry]:
    found, done = list(po_syntax.entries(text)), 0
    if not any(entry.is_header for entry in found):  # a place for that of a translation
        yield Entry("", "", (0, 0), "", source="\0\0")
    for entry in found:
        before = _BEFORE.match(text, done)
        start = min(before.end() if before else done, entry.start)
        done = entry.spans[entry.forms[-1]][1]
        strings = entry.strings
        forms = [strings[form] for form in entry.forms]
        cleared = _cleared(entry, text, start) if po_syntax.is_guess(entry, text) else None
        sources = strings["msgid"], strings.get("msgid_plural", "")
        context = f"{strings['msgctxt']}|" if "msgctxt" in strings else ""
        yield Entry(
            key=context + strings["msgid"],
            where=context + strings["msgid"],
            span=(start, done),
            text="" if cleared else "\n".join(forms),
            passages=() if entry.is_header else sources,
            source="\0".join([context, *sources]),
            is_unfinished=not entry.is_header and (cleared is not None or not all(forms)),
            cleared=cleared,
        )


def _cleared(entry: po_syntax.Entry, text: str, start: int) -> str:
    head = text[start : entry.spans[entry.forms[0]][0]]
    newline = po_syntax.line_end(text)
    return _PREVIOUS.sub("", head) + newline.join(f'{form} ""' for form in entry.forms)


def _carry_over(old: str, new: str, language: str) -> str:
    """The translator's entry, with the comments that point into today's code."""
    if old and not new:  # a header, which the source lacks
        return old + po_syntax.line_end(old) * 2
    old = _FROM_CODE.sub("", old)
    notes = _BY_TRANSLATOR.match(old)
    at = notes.end() if notes else 0
    return old[:at] + "".join(_FROM_CODE.findall(new)) + old[at:]


CATALOGUE = Catalogue(_entries, _carry_over)
