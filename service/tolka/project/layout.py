"""Carries text from an existing translation into a new one, with what stands between its units."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from tolka.formats.document import Document, Unit
from tolka.formats.template import fill, splice
from tolka.project.lock import Displaced, LockEntry
from tolka.results import Span
from tolka.text.digests import digest

Edit = tuple[int, int, str]  # a span, and what takes its place

_REST_OF_LINE = re.compile(r"[^\r\n]*+")
_NEWLINE = re.compile(r"\r\n?|\n")
_STYLE = re.compile(r"""[\s,"'{}]""")  # what a formatter may change


def digests(file: Document) -> Iterator[str]:
    """A digest of what stands around each unit, and in a bilingual file another of the unit."""
    for unit, gap in zip(file.units, _gap_digests(file), strict=True):
        yield gap + digest(file.raw(unit))[:6] if file.is_bilingual else gap


def same_gap(one: str, other: str) -> bool:
    """Whether two of the `digests` agree on what stands around the unit."""
    return one[:6] == other[:6]


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Insertions at one place keep their order."""
    return fill(splice(text, sorted(edits, key=lambda edit: edit[:2])), [])


def moved_text(old: Document, unit: Unit, new: Document, place: Unit) -> str:
    """A unit of `old`, with the line ends of `new`, and indented enough for its place there."""
    first, *rest = _NEWLINE.split(old.raw(unit))
    if not rest:
        return first
    deeper = 0 if new.is_bilingual else _indentation(new, place) - _indentation(old, unit)
    newline = _NEWLINE.search(new.text) or _NEWLINE.search(old.text)
    lines = [first, *(line and " " * deeper + line for line in rest)]
    return (newline[0] if newline else "\n").join(lines)


def added_paragraphs(
    old: Document, added: Sequence[int], new: Document, placed: Mapping[int, int]
) -> Iterator[Edit]:
    """Paragraphs that only the translation has, each after the one that it followed there.

    `placed` leads from the units of `old` to those of `new`.
    """
    wanted, position, following = set(added), 0, 0
    for index in range(len(old.units)):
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


def kept_gaps(
    old: Document, new: Document, kept: Mapping[int, int], unchanged: set[int]
) -> Iterator[Edit]:
    """Between paragraphs that are still neighbours, a document keeps what its translation had.

    `kept` leads from the units of `new` to those of `old`. The source has not changed the layout
    of those in `unchanged`.
    """
    if old.encoding != new.encoding:  # a page may declare its own
        return
    last = len(new.units) - 1
    for index in unchanged:
        before = kept[index] - 1
        if kept.get(index - 1, None if index else -1) == before:
            yield *_span(new, index), _with_line_ends(_gap(old, before + 1), new)
        if index == last and kept[index] == len(old.units) - 1:
            yield *_span(new, last + 1), _with_line_ends(_gap(old, len(old.units)), new)


def lost_lines(old: Document, entries: Sequence[LockEntry], new: Document) -> Iterator[Displaced]:
    """The lines between the units of `old` that `new` lacks, unless they were the source's."""
    gaps = (_gap(new, index) for index in range(len(new.units) + 1))
    left = Counter(_STYLE.sub("", line) for gap in gaps for line in gap.splitlines())
    keys = {None, *(unit.key for unit in new.units)}
    is_copy = [f.layout.startswith(gap) for f, gap in zip(entries, _gap_digests(old), strict=True)]
    is_copy += is_copy[-1:] or [False]  # the end of the file
    for index, unit in enumerate([*old.units, None]):
        if is_copy[index]:
            continue
        lines = _gap(old, index).split("\n")
        if unit and unit.key not in keys:
            del lines[-1]  # its key, which goes with it
        lost = []
        for line in lines:
            left[bare := _STYLE.sub("", line)] -= 1
            if left[bare] < 0 and re.search(r"\w", re.sub(r"</[\w:-]++>", "", line)):
                lost.append(line.strip())
        if lost:
            yield Displaced("between", unit.place if unit else None, "\n".join(lost))


def _with_line_ends(text: str, file: Document) -> str:
    newline = _NEWLINE.search(file.text)
    return _NEWLINE.sub(newline[0], text) if newline else text


def _indentation(file: Document, unit: Unit) -> int:
    line = file.text[file.text.rfind("\n", 0, unit.span[0]) + 1 : unit.span[0]]
    return len(line) - len(line.lstrip(" "))


def _lines_before(file: Document, index: int, start: int) -> int:
    """The length of the whole lines from `start` to a unit, or to the end of the file."""
    if index == len(file.units):
        return len(file.text[start:].rstrip())
    return len(file.text[start : file.units[index].span[0]].rpartition("\n")[0].rstrip())


def _end(file: Document, index: int) -> int:
    """With the markup that closes the unit on its line."""
    following = file.units[index + 1 : index + 2]
    limit = following[0].span[0] if following else len(file.text)
    rest = _REST_OF_LINE.match(file.text, file.units[index].span[1], limit)
    return rest.end() if rest else limit


def _gap_digests(file: Document) -> Iterator[str]:
    """Of what stands before each unit, and after the last."""
    for index, unit in enumerate(file.units):
        end = _gap(file, index + 1) if unit is file.units[-1] else ""
        yield "" if unit.file_digest else digest(_gap(file, index) + end)[:6]


def _span(file: Document, index: int) -> Span:
    """Of what stands before a unit. One past the last gives the end of the file."""
    start = file.units[index - 1].span[1] if index else 0
    return start, file.units[index].span[0] if index < len(file.units) else len(file.text)


def _gap(file: Document, index: int) -> str:
    return file.text[slice(*_span(file, index))]
