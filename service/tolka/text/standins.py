"""Hides marked spans from the model behind short labels, and puts them back afterwards."""

from dataclasses import dataclass
from itertools import count

from tolka.results import Span
from tolka.text.draft import Draft
from tolka.text.words import has_letters, joins_words, pattern

LETTERS = "XZ"  # a label is one of these and a number; the second letter is for a second try
_LABELS = {
    letter: pattern(
        rf"[{letter}{letter.lower()}](\d{{1,3}})(?!\d) | (?<!\w){letter}[\ \-](\d\d?)\b"
    )
    for letter in LETTERS
}
_ELISION = pattern(r"(?<=\p{L})'$")


@dataclass(frozen=True)
class _Hidden:
    draft: Draft
    padded: tuple[bool, bool]  # a space was put before it, and after it, to part it from a word

    @property
    def ordered(self) -> bool:
        return any(mark.kind == "ordered" for mark in self.draft.marks)


@dataclass(frozen=True)
class Restored:
    draft: Draft  # has no label, and no span twice
    lost: int = 0  # spans that it lacks
    mended: int = 0  # labels that were doubled, invented or out of order


class Masked:
    """`Hi {name}!` as `Hi X1!`"""

    def __init__(self, source: Draft, letter: str = LETTERS[0]) -> None:
        self._label = _LABELS[letter]
        self._hidden: dict[int, _Hidden] = {}
        # Text that looks like a label is nearly always marked; what is not keeps its number.
        self._taken = {
            int(found[1] or found[2]) for found in self._label.finditer(source.blanked())
        }
        numbers = (number for number in count(1) if number not in self._taken)
        edits = []
        for (start, end), number in zip(hidden_spans(source), numbers, strict=False):
            before, after = joins_words(source.text, start - 1), joins_words(source.text, end)
            self._hidden[number] = _Hidden(source.cut(start, end), (before, after))
            edits.append((start, end, Draft(f"{' ' * before}{letter}{number}{' ' * after}")))
        self.draft = source.splice(edits)

    def without_labels(self, text: str) -> str:
        if not self._hidden:
            return text
        return self._label.sub(
            lambda found: found[0] if int(found[1] or found[2]) in self._taken else " ", text
        )

    def restore(self, output: Draft) -> Restored:
        if not self._hidden:
            return Restored(output)
        places: dict[int, Span] = {}
        surplus = []
        for found in self._label.finditer(output.text):
            number = int(found[1] or found[2])
            if number in self._hidden and number not in places:
                places[number] = found.span()
            elif number not in self._taken:
                surplus.append(found.span())
        ordered = [number for number in places if self._hidden[number].ordered]
        swapped = {
            was: now for was, now in zip(ordered, sorted(ordered), strict=True) if was != now
        }
        edits = [(span, self._hidden[swapped.get(n, n)]) for n, span in places.items()]
        edits += [(span, _Hidden(Draft(""), (span[0] > 0, span[0] == 0))) for span in surplus]
        return Restored(
            _put_back(output, sorted(edits, key=lambda edit: edit[0])),
            lost=len(self._hidden) - len(places),
            mended=len(surplus) + len(swapped),
        )


def hidden_spans(source: Draft) -> list[Span]:
    """Marks with only a space or nothing between them share a label: fewer are lost."""
    spans: list[Span] = []
    for mark in source.marks:
        between = source.text[spans[-1][1] : mark.start] if spans else None
        if between is not None and len(between) <= 3 and not _parts(between):
            spans[-1] = spans[-1][0], mark.end
        else:
            spans.append((mark.start, mark.end))
    return spans


def _parts(between: str) -> bool:
    return has_letters(between) or any(character in between for character in ",，、;0123456789")


def _put_back(output: Draft, places: list[tuple[Span, _Hidden]]) -> Draft:
    text, edits, done = output.text, [], 0
    for (start, end), hidden in places:
        content = hidden.draft
        if hidden.padded[0] and start > done and text[start - 1] == " ":
            start -= 1
        elif content.text[:1] in ("{", "#") and _ELISION.search(text, done, start):
            # In ICU messages a straight apostrophe, as in `d'{name}`, would quote the placeholder.
            start, content = start - 1, Draft.join([Draft("’"), content])
        if hidden.padded[1] and text[end : end + 1] == " ":
            end += 1
        edits.append((start, end, content))
        done = end
    return output.splice(edits)
