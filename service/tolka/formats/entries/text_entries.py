"""The entries of plain text: its lines, or its blocks if it has wrapped prose.

The reader's own paragraphs will not do, since it may see other ones in a translation.
"""

from dataclasses import replace

from tolka.formats import txt
from tolka.formats.document import place_after
from tolka.formats.entries.entry import Entry
from tolka.formats.entries.marking import find_entries


def is_wrapped(text: str) -> bool:
    return any(place_after(0, entry.text) for entry in find_entries(txt.read_file, text))


def lines(text: str) -> list[Entry]:
    return list(find_entries(txt.read, text))


def blocks(text: str) -> list[Entry]:
    """What lies between blank lines."""
    groups: list[list[Entry]] = []
    for entry in find_entries(txt.read_file, text):
        if not groups or place_after(0, text[groups[-1][-1].span[1] : entry.span[0]]) not in (0, 1):
            groups.append([])
        groups[-1].append(entry)
    found = []
    for group in groups:
        start, end = group[0].span[0], group[-1].span[1]
        while start and text[start - 1] not in "\r\n":  # with any bullet
            start -= 1
        passages = tuple(passage for entry in group for passage in entry.passages)
        found.append(replace(group[0], span=(start, end), text=text[start:end], passages=passages))
    return found
