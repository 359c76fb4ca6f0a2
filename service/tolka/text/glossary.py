"""Finds a glossary's terms in a text, as whole words."""

import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from tolka.errors import TolkaError
from tolka.text.words import SPACED, pattern

_UNIT = pattern(rf"[{SPACED}_]++ | [\r\n] | \S")  # a word, or one character of anything else


@dataclass
class _Node:
    children: dict[str, "_Node"] = field(default_factory=dict)
    entries: dict[str, str] = field(default_factory=dict)  # terms that differ only in case


class Glossary:
    """A tree of terms, word by word, so that a search costs the same for any number of them.

    A term in lower case matches any case. One with capitals matches as written, or in ALL CAPS:
    an entry for `Apple` leaves apples alone.

    The terms of the `prepared` glossaries are found too, and their trees are not built again.
    """

    def __init__(self, entries: Mapping[str, str], *prepared: "Glossary") -> None:
        root = _Node()
        for term, translation in entries.items():
            if not term.strip() or not translation.strip():
                raise TolkaError(
                    f"The glossary entry {term!r}: {translation!r} has an empty side.",
                    "bad_glossary",
                )
            node = root
            for unit in _UNIT.findall(_plain(term)):
                node = node.children.setdefault(unit.lower(), _Node())
            node.entries[_plain(term)] = translation.strip()
        self.characters = sum(map(len, entries))
        self._roots: list[_Node] = [root] if entries else []
        self._roots += [tree for other in prepared for tree in other._roots]

    def find(self, text: str) -> Iterator[tuple[int, int, str]]:
        """Start, end and translation of each match, in order. The longest term wins."""
        if not self._roots:
            return
        units = list(_UNIT.finditer(text))
        keys = [_plain(unit[0]).lower() for unit in units]
        done = 0
        for first, unit in enumerate(units):
            if unit.start() < done:
                continue
            nodes, longest = self._roots, None
            for last in range(first, len(units)):
                nodes = [node.children[keys[last]] for node in nodes if keys[last] in node.children]
                if not nodes:
                    break
                start, end = unit.start(), units[last].end()
                entries = dict(item for node in reversed(nodes) for item in node.entries.items())
                if entries and (found := _look_up(entries, _plain(text[start:end]))):
                    longest = start, end, found
            if longest:
                done = longest[1]
                yield longest


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).replace("’", "'").split())


def _look_up(entries: Mapping[str, str], written: str) -> str | None:
    if written in entries:
        return entries[written]
    for term, translation in entries.items():
        if written == term.upper() and len(written) > 1:
            return translation.upper()
        if written.lower() == term:
            capitalise = written[0].isupper() and translation.islower()
            return translation[0].upper() + translation[1:] if capitalise else translation
    return None
