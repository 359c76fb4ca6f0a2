"""Finds a glossary's terms in a text, as whole words.

forms.py     whether a word is a form of another, and where a translation has a term
places.py    where a term's words are a verb or a part of a command
"""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from tolka.errors import TolkaError
from tolka.text.draft import ProtectedSpan, Term
from tolka.text.glossary.forms import has_ending, is_plural, stem
from tolka.text.words import SPACED, pattern

_UNIT = pattern(rf"[{SPACED}_]++ | [\r\n] | \S")  # a word, or one character of anything else
_NAME = pattern(r"(?<= \b\p{Ll}++\ ) \p{Lu}\p{Ll}")  # `Windows`, unlike `windows`
_IN_HYPHENATED = pattern(
    rf"(?<={SPACED}[\-‐‑]) {SPACED} | (?<={SPACED}) [\-‐‑] {SPACED}"
)  # at a term's edge
_MOST_PATHS = 8  # through the trees at once; each inflected word may double them


@dataclass
class _Node:
    children: dict[str, "_Node"] = field(default_factory=dict)
    entries: dict[str, str] = field(default_factory=dict)  # terms that differ only in case
    stems: dict[str, dict[str, list[str]]] = field(default_factory=dict)  # by language and stem

    def inflected_child(self, word: str, language: str) -> "_Node | None":
        """The child of which this word is another form."""
        if language not in self.stems:
            stems: dict[str, list[str]] = {}
            for key in self.children:
                stems.setdefault(stem(key, language), []).append(key)
            self.stems[language] = stems
        keys = self.stems[language].get(stem(word, language), ())
        return next((self.children[k] for k in keys if has_ending(word, k, language)), None)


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

    def find(self, text: str, language: str) -> Iterator[ProtectedSpan]:
        """Each match, in order. The longest term wins, and then one that is not inflected."""
        if not self._roots:
            return
        units = list(_UNIT.finditer(text))
        keys = [_plain(unit[0]).lower() for unit in units]
        done = 0
        for first, unit in enumerate(units):
            if unit.start() < done:
                continue
            exact, inflected, longest = self._roots, list[_Node](), None
            for last in range(first, len(units)):
                key = keys[last]
                others = (n.inflected_child(key, language) for n in exact + inflected if n.children)
                inflected = [*_children(inflected, key), *filter(None, others)][:_MOST_PATHS]
                exact = _children(exact, key)
                if not exact and not inflected:
                    break
                start, end = unit.start(), units[last].end()
                if not any(node.entries for node in exact + inflected):
                    continue
                written, is_name = _plain(text[start:end]), bool(_NAME.match(text, start))
                term = _look_up(_entries(exact), written)
                term = term or _look_up_inflected(_entries(inflected), written, is_name, language)
                is_part = any(_IN_HYPHENATED.match(text, edge) for edge in (start, end))
                if term and (term.is_name or not is_part):  # `plug` is no word of `plug-in`
                    longest = ProtectedSpan(start, end, "term", term=term)
            if longest:
                done = longest.end
                yield longest


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).replace("’", "'").split())


def _children(nodes: Sequence[_Node], key: str) -> list[_Node]:
    return [node.children[key] for node in nodes if key in node.children]


def _entries(nodes: Sequence[_Node]) -> dict[str, str]:
    """The first node counts most."""
    return dict(item for node in reversed(nodes) for item in node.entries.items())


def _look_up(entries: Mapping[str, str], written: str) -> Term | None:
    if written in entries:
        return Term(written, entries[written], written)
    for source, target in entries.items():
        if source == written.lower() or (source.upper() == written and len(written) > 1):
            return Term(source, target, written)
    return None


def _look_up_inflected(
    entries: Mapping[str, str], written: str, is_name: bool, language: str
) -> Term | None:
    for source, target in entries.items():
        words = list(zip(_UNIT.findall(written), _UNIT.findall(source), strict=False))
        plural = any(a.lower() != b.lower() and is_plural(a, language) for a, b in words)
        term = Term(source, target, written, plural)
        if source == source.lower():
            fits = not is_name
        else:
            fits = written.isupper() or all(a[0] == b[0] for a, b in words)
        if fits and not term.is_name:
            return term
    return None
