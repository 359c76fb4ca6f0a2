"""Puts text from an existing translation into a new one."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from tolka.formats.entries.entry import Entry
from tolka.formats.entries.reading import EntryFile

Edit = tuple[int, int, str]  # a span, and what takes its place

_REST_OF_LINE = re.compile(r"[^\r\n]*+")
_NEWLINE = re.compile(r"\r\n?|\n")


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Insertions at one place keep their order."""
    pieces: list[str] = []
    done = 0
    for start, end, new in sorted(edits, key=lambda edit: edit[:2]):
        pieces += text[done:start], new
        done = end
    return "".join([*pieces, text[done:]])


def moved_text(old: EntryFile, entry: Entry, new: EntryFile, place: Entry) -> str:
    """An entry of `old`, with the line ends of `new`, and indented enough for its place there."""
    first, *rest = _NEWLINE.split(old.raw(entry))
    if not rest:
        return first
    deeper = 0 if new.catalogue else _indentation(new, place) - _indentation(old, entry)
    newline = _NEWLINE.search(new.text) or _NEWLINE.search(old.text)
    lines = [first, *(line and " " * deeper + line for line in rest)]
    return (newline[0] if newline else "\n").join(lines)


def with_line_ends(text: str, file: EntryFile) -> str:
    newline = _NEWLINE.search(file.text)
    return _NEWLINE.sub(newline[0], text) if newline else text


def added_paragraphs(
    old: EntryFile, added: Sequence[int], new: EntryFile, placed: Mapping[int, int]
) -> Iterator[Edit]:
    """Paragraphs that only the translation has, each after the one that it followed there.

    `placed` leads from the entries of `old` to those of `new`.
    """
    wanted, position, following = set(added), 0, 0
    for index in range(len(old.entries)):
        if index in placed:
            position, following = _end(new, placed[index]), placed[index] + 1
        elif index in wanted:
            start = _end(old, index - 1) if index else 0
            # Whole lines before it, such as a block of code, are the source's if `new` has some.
            theirs, ours = _lines_before(old, index, start), _lines_before(new, following, position)
            if theirs and ours:
                start, position = start + theirs, position + ours
            text = old.text[start : _end(old, index)]
            if not position:  # nothing is before it, so it needs the space after it instead
                after = old.text[_end(old, index) :]
                text = text.lstrip("\r\n") + after[: len(after) - len(after.lstrip("\r\n"))]
            yield position, position, text


def _indentation(file: EntryFile, entry: Entry) -> int:
    line = file.text[file.text.rfind("\n", 0, entry.span[0]) + 1 : entry.span[0]]
    return len(line) - len(line.lstrip(" "))


def _lines_before(file: EntryFile, index: int, start: int) -> int:
    """The length of the whole lines from `start` to an entry, or to the end of the file."""
    if index == len(file.entries):
        return len(file.text[start:].rstrip())
    return len(file.text[start : file.entries[index].span[0]].rpartition("\n")[0].rstrip())


def _end(file: EntryFile, index: int) -> int:
    """With the markup that closes the entry on its line."""
    following = file.entries[index + 1 : index + 2]
    limit = following[0].span[0] if following else len(file.text)
    rest = _REST_OF_LINE.match(file.text, file.entries[index].span[1], limit)
    return rest.end() if rest else limit
