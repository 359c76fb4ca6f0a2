"""Hides marked spans from the model behind short labels, and puts them back afterwards.

A glossary term may be shown in the target language instead: see `pipeline/terms.py`.
"""

from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

from tolka.results import Link, Span
from tolka.text.draft import Draft, ProtectedSpan
from tolka.text.rules import rules_for
from tolka.text.words import has_letters, joins_words, pattern

LETTERS = "XZ"  # a label is one of these and a number; the second letter is for a second try
_LABELS = {  # as a model may write them, and the numerals that may be labels too
    letter: pattern(rf"""
        [{letter}{letter.lower()}] (?P<number>\d{{1,3}})(?!\d)
      | (?<!\w){letter}[\ \-] (?P<number>\d\d?)\b
      | (?<!\d|\d[.,]) (?P<numeral>\d\d?) (?![.,]?\d)
    """)
    for letter in LETTERS
}
_OPENING_TAG = pattern(r"<\w[^<>]*+(?<!/)>$")
_EMPTY_ELEMENT = pattern(r"<(\w++)[^<>]*+> \s*+ </\1>")
_ELISION = pattern(r"(?<=\p{L})'$")

# `X1 files` reads like a kind of file, and becomes `X1-Dateien`. So a count gets a numeral.
_COUNT = pattern(r"""
    \# | %(?:\d\$|\(\w+\))? [\d.']*+ l?l?[diu]
  | [$%]? \{{1,2} \ ? (?i: n | num | num_\w+ | number | \w*?(?<!ac|dis)count | total ) \ ? \}{1,2}
""")
_PLURAL = pattern(rules_for("en").plural_after_count)
_SINGULAR = pattern(rules_for("en").singular_after_count)
_MANY = ("37", "48", "56", "64", "72", "83", "95")
# Every label of a series is shown with one number, and so gets one wording. Unlike `X1`, a numeral
# takes a number's place and signs in the target: `3. fejezet`.
_IN_LABEL = ("3", "4", "5")
_ENDING = pattern(r"[\-'’:]? \p{Ll}")  # of `3rd` or `3-as`, which does not fit another number


@dataclass(frozen=True)
class _Hidden:
    draft: Draft
    padded: tuple[bool, bool]  # a space was put before it, and after it, to part it from a word

    @property
    def ordered(self) -> bool:
        return any(mark.kind == "ordered" for mark in self.draft.marks)


class Restored(NamedTuple):
    draft: Draft  # has no label, and no span twice
    lost: int = 0  # spans that it lacks
    mended: int = 0  # labels that were doubled, invented or out of order, and tags left empty


class Masked:
    """`Hi {name}!` as `Hi X1!`. `numerals` may be asked for only if the source is English."""

    def __init__(self, source: Draft, letter: str = LETTERS[0], numerals: bool = False) -> None:
        self.source = source
        self._letter = letter
        self._hidden: dict[str, _Hidden] = {}  # by label, in the source's order
        self.draft = self._hide(numerals) if source.marks else source

    def _hide(self, numerals: bool) -> Draft:
        source, letter = self.source, self._letter
        self._empty_elements = len(_EMPTY_ELEMENT.findall(source.text))
        # What the text itself has that looks like a label stays text.
        self._taken = {label for label, _ in self._find(source.blanked())}
        labels = (f"{letter}{number}" for number in count(1))
        edits = [(m.start, m.end, _shown(source, m)) for m in source.marks if m.is_shown]
        hidden = tuple(mark for mark in source.marks if not mark.is_shown)
        label_numbers = {(m.start, m.end) for m in hidden if m.kind == "label_number"}
        for start, end in hidden_spans(replace(source, marks=hidden)):
            choices = _numerals_for(source.text, start, end) if numerals else ()
            if letter == LETTERS[0] and (start, end) in label_numbers:
                choices = _IN_LABEL
            label = next(
                each
                for candidates in (choices, labels)
                for each in candidates
                if each not in self._taken and each not in self._hidden
            )
            before, after = joins_words(source.text, start - 1), joins_words(source.text, end)
            self._hidden[label] = _Hidden(source.cut(start, end), (before, after))
            edits.append((start, end, Draft(f"{' ' * before}{label}{' ' * after}")))
        return source.splice(sorted(edits, key=lambda edit: edit[0]))

    @property
    def labels(self) -> dict[str, str]:
        """The text that each label hides, in the source's order."""
        return {label: hidden.draft.text for label, hidden in self._hidden.items()}

    def restore(self, output: Draft) -> Restored:
        if not self._hidden:
            return Restored(output)
        places: dict[str, Span] = {}
        surplus = []
        for label, span in self._find(output.text):
            if label in _IN_LABEL and _ENDING.match(output.text, span[1]):
                continue
            if label in self._hidden and label not in places:
                places[label] = span
            elif label in self._hidden or not (label in self._taken or label.isdigit()):
                surplus.append(span)
        found = [label for label in places if self._hidden[label].ordered]
        wanted = [label for label in self._hidden if label in found]
        swapped = {was: now for was, now in zip(found, wanted, strict=True) if was != now}
        edits = [(span, self._hidden[swapped.get(label, label)]) for label, span in places.items()]
        edits += [(span, _Hidden(Draft(""), (span[0] > 0, span[0] == 0))) for span in surplus]
        draft = _put_back(output, sorted(edits, key=lambda edit: edit[0]))
        emptied = max(len(_EMPTY_ELEMENT.findall(draft.text)) - self._empty_elements, 0)
        return Restored(
            draft,
            lost=len(self._hidden) - len(places),
            mended=len(surplus) + len(swapped) + emptied,
        )

    def _find(self, text: str) -> list[tuple[str, Span]]:
        return [
            (found["numeral"] or f"{self._letter}{found['number']}", found.span())
            for found in _LABELS[self._letter].finditer(text)
        ]


def hidden_spans(source: Draft) -> list[Span]:
    """Marks with only a space or a sign between them share a label: fewer are lost."""
    spans: list[Span] = []
    for mark in source.marks:
        if spans and not _keeps_apart(source.text[spans[-1][1] : mark.start]):
            spans[-1] = spans[-1][0], mark.end
        else:
            spans.append((mark.start, mark.end))
    return spans


def _shown(source: Draft, mark: ProtectedSpan) -> Draft:
    """The target term in ordinary case, and apart from what touches it."""
    assert mark.term is not None
    term, text = mark.term, source.text
    if term.is_in_capitals:
        term = replace(term, written=term.written.lower() if mark.start else term.written.title())
    before = " " * (
        joins_words(text, mark.start - 1) or any(m.end == mark.start for m in source.marks)
    )
    shown = before + term.translation + " " * joins_words(text, mark.end)
    links = (Link(mark.origin, (0, len(shown)), 1),) if source.links and mark.origin else ()
    return Draft(shown, links=links)


def _keeps_apart(between: str) -> bool:
    return len(between) > 3 or has_letters(between) or any(c in ",，、;0123456789" for c in between)


def _numerals_for(text: str, start: int, end: int) -> tuple[str, ...]:
    if not _COUNT.fullmatch(text, start, end) or text[start - 1 : start] not in ("", " ", "("):
        return ()
    return _MANY if _PLURAL.match(text, end) else ("1",) if _SINGULAR.match(text, end) else ()


def _put_back(output: Draft, places: list[tuple[Span, _Hidden]]) -> Draft:
    text, edits, done = output.text, [], 0
    for (start, end), hidden in places:
        content = hidden.draft
        # A model reads `X1 guide` as a compound, but a tag is no part of one.
        before = " -" if content.text.startswith("</") else " "
        after = " -" if _OPENING_TAG.search(content.text) else " "
        if hidden.padded[0] and start > done and text[start - 1] in before:
            start -= 1
        elif content.text[:1] in ("{", "#") and _ELISION.search(text, done, start):
            # In ICU messages a straight apostrophe, as in `d'{name}`, would quote the placeholder.
            start, content = start - 1, Draft.join([Draft("’"), content])
        if hidden.padded[1] and text.startswith(tuple(after), end):
            end += 1
        edits.append((start, end, content))
        done = end
    return output.splice(edits)
