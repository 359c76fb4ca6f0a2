"""Decides which spans of a passage the model must not touch."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace

from tolka.text.draft import Draft, ProtectedSpan
from tolka.text.glossary import Glossary
from tolka.text.glossary.places import find_commands
from tolka.text.marking.icu import find_choices
from tolka.text.marking.literals import find_literals
from tolka.text.marking.protected import find_protected
from tolka.text.words import has_letters, pattern

_COUNT = pattern(r"\#")


def mark_passage(
    passage: Draft, offset: int, glossary: Glossary, language: str = "und", counted: bool = False
) -> Draft:
    """Add choices, glossary terms, literals and protected spans to those that a format keeps.

    The text may be a branch of a choice, which starts at `offset` of the whole passage, and in
    which `#` is a placeholder if it is `counted`.
    """
    if choices := list(find_choices(passage.blanked())):
        marks = [ProtectedSpan(*span, "choice", content=passage.cut(*span)) for span in choices]
        passage = Draft(passage.text, tuple(_outside(passage.marks, marks))).marked(marks)
    text = passage.blanked()
    protected = list(find_protected(text))
    if counted:
        counts = (ProtectedSpan(*found.span(), "name") for found in _COUNT.finditer(text))
        protected = sorted([*protected, *_outside(counts, protected)], key=lambda m: m.start)
    literals = [m for m in find_literals(text) if not _cuts_one(protected, m.start, m.end)]
    # A term may contain an identifier, as `S3 bucket` does, but is never part of a URL.
    terms = [
        mark
        for mark in glossary.find(text, language)
        if text[mark.start : mark.end] == passage.text[mark.start : mark.end]
        and not _cuts_one(protected, mark.start, mark.end)
    ]
    if terms:
        commands = [ProtectedSpan(*span, "name") for span in find_commands(text)]
        terms = [
            t for t in terms if not any(_is_part(text, t, each) for each in (commands, literals))
        ]
        literals = [mark for mark in literals if not _overlaps(terms, mark)]
    outer = sorted([*terms, *literals], key=lambda mark: mark.start)
    if not (passage.marks or outer or protected):
        return passage
    marks = [
        mark if mark.origin else replace(mark, origin=(offset + mark.start, offset + mark.end))
        for mark in passage.marked([*outer, *_outside(protected, outer)]).marks
    ]
    return Draft(passage.text, tuple(marks))


def _around(marks: Sequence[ProtectedSpan], index: int) -> ProtectedSpan | None:
    after = bisect_right(marks, index, key=lambda mark: mark.start)
    return marks[after - 1] if after and index < marks[after - 1].end else None


def _cuts_one(marks: Sequence[ProtectedSpan], start: int, end: int) -> bool:
    return any((mark := _around(marks, at)) and mark.start < at for at in (start, end))


def _is_part(text: str, term: ProtectedSpan, marks: Sequence[ProtectedSpan]) -> bool:
    """Whether the term is in one of these marks, and is not all of it."""
    outer = _around(marks, term.start)
    if outer is None or term.end > outer.end:
        return False
    is_inflected = term.term is not None and term.term.is_inflected
    return is_inflected or has_letters(text[outer.start : term.start] + text[term.end : outer.end])


def _overlaps(marks: Sequence[ProtectedSpan], other: ProtectedSpan) -> bool:
    return any(_around(marks, at) for at in range(other.start, other.end))


def _outside(
    marks: Iterable[ProtectedSpan], others: Sequence[ProtectedSpan]
) -> list[ProtectedSpan]:
    return [mark for mark in marks if _around(others, mark.start) is None]
