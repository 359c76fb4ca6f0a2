"""What stands between the entries of a file: code, comments, keys and markup."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from tolka.formats.entries.reading import EntryFile
from tolka.project.lock import Displaced, Fact
from tolka.project.merging import Edit, with_line_ends
from tolka.results import Span
from tolka.text.digests import digest

_STYLE = re.compile(r"""[\s,"']""")  # what a formatter may change


def layouts(file: EntryFile) -> Iterator[str]:
    """A digest of what stands around each entry, and in a catalogue another of the entry."""
    for entry, gap in zip(file.entries, _gap_digests(file), strict=True):
        yield gap + digest(file.raw(entry))[:6] if file.catalogue else gap


def kept_gaps(
    old: EntryFile, new: EntryFile, kept: Mapping[int, int], unchanged: set[int]
) -> Iterator[Edit]:
    """Between paragraphs that are still neighbours, a document keeps what its translation had.

    `kept` leads from the entries of `new` to those of `old`. The source has not changed the layout
    of those in `unchanged`.
    """
    if old.encoding != new.encoding:  # a page may declare its own
        return
    last = len(new.entries) - 1
    for index in unchanged:
        before = kept[index] - 1
        if kept.get(index - 1, None if index else -1) == before:
            yield *_span(new, index), with_line_ends(_gap(old, before + 1), new)
        if index == last and kept[index] == len(old.entries) - 1:
            yield *_span(new, last + 1), with_line_ends(_gap(old, len(old.entries)), new)


def lost_lines(old: EntryFile, facts: Sequence[Fact], new: EntryFile) -> Iterator[Displaced]:
    """The lines between the entries of `old` that `new` lacks, unless they were the source's."""
    gaps = (_gap(new, index) for index in range(len(new.entries) + 1))
    left = Counter(_STYLE.sub("", line) for gap in gaps for line in gap.splitlines())
    keys = {None, *(entry.key for entry in new.entries)}
    is_copy = [f.layout.startswith(gap) for f, gap in zip(facts, _gap_digests(old), strict=True)]
    is_copy += is_copy[-1:] or [False]  # the end of the file
    for index, entry in enumerate([*old.entries, None]):
        if is_copy[index]:
            continue
        lines = _gap(old, index).split("\n")
        if entry and entry.key not in keys:
            del lines[-1]  # its key, which goes with it
        lost = []
        for line in lines:
            left[bare := _STYLE.sub("", line)] -= 1
            if left[bare] < 0 and re.search(r"\w", re.sub(r"</[\w:-]++>", "", line)):
                lost.append(line.strip())
        if lost:
            yield Displaced("between", entry.where if entry else None, "\n".join(lost))


def _gap_digests(file: EntryFile) -> Iterator[str]:
    """Of what stands before each entry, and after the last."""
    for index, entry in enumerate(file.entries):
        end = _gap(file, index + 1) if entry is file.entries[-1] else ""
        yield digest(_gap(file, index) + end)[:6]


def _span(file: EntryFile, index: int) -> Span:
    """Of what stands before an entry. One past the last gives the end of the file."""
    start = file.entries[index - 1].span[1] if index else 0
    return start, file.entries[index].span[0] if index < len(file.entries) else len(file.text)


def _gap(file: EntryFile, index: int) -> str:
    return file.text[slice(*_span(file, index))]
