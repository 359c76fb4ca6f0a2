"""How a sentence's protected spans and formatting travel through a chat model.

    Hello {name}, read the <g1>new terms</g1> at {x1}.

A placeholder stays as it is, since its name helps the model. One that could be mistaken for
something else gets a label such as `{x1}`. There is no attention to align by, so formatting goes
as tags, and each word that comes back is linked to a source word within the same tags.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from tolka.formats.locales.icu import without_quoting
from tolka.pipeline.checking.candidate import Fault
from tolka.results import Link, Span
from tolka.text.draft import Draft, ProtectedSpan
from tolka.text.marking.protected import find_protected
from tolka.text.words import OBJECT, pattern, word_spans

_TAG = r"</?g\d+>"
_NEEDS_LABEL = re.compile(rf"[<>\[\n{OBJECT}]|\{{x\d|.{{60}}")
# What the model has made up of these could break a program's string. `< 5` is no tag.
_CONTROL = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\u2028\u2029\u202d\u202e\ufffc-\uffff]|\r(?!\n)"
_SYNTAX = [
    re.compile(each)
    for each in (r"\{", r"\}", r"<(?![\s\d])", r"(?<!\s)>", r"\b[gG]\d\b", r"\\", _CONTROL)
]
# A placeholder or an address. `%50` is a percentage in Turkish.
_VALUE = re.compile(r"%(?!\d+$)|\$[^\d$]|www\.|.*(?:://|\w@\w+\.\w|\w\.(?:com|net|org)\b)")
# What a language may write onto a name: the rest of a compound, an ending, or its next words.
_AFFIX = pattern(r"[\p{L}\-]*- | [\-':][\p{L}\-]* | \P{ASCII}.* | .*\P{ASCII}")
_SPACE_IN_TAG = pattern(r"(?<= (?:^|\s) (?:<g\d+>)+ ) \ ++ | \ ++ (?= (?:</g\d+>)++ (?:$|[\s.,]) )")


class _Word(NamedTuple):
    span: Span  # in the sentence
    origin: Span  # in the passage


class Markup:
    def __init__(
        self, source: Draft, tags: Sequence[Span], all_labelled: bool = False, most_tags: int = 40
    ) -> None:
        """`tags` are spans of the passage. A term that `is_shown` stays a word of the text."""
        self.source = source
        strongest = sorted(source.links, key=lambda link: link.weight)
        origins = {link.target: link.source for link in strongest}
        self._words = sorted(map(_Word, origins, origins.values()))
        regions = self._find_regions(tags)  # by the tag's name
        self.drops_tags = len(regions) > most_tags
        self._regions = {} if self.drops_tags else regions
        self._marks = dict(self._label(all_labelled))  # by label, in the source's order
        labels = sorted(self._marks, key=len, reverse=True)
        self._tokens = re.compile(f"({'|'.join([_TAG, *map(_whole, labels)])})")

        edits = [(mark.start, 2, 0, mark.end, label) for label, mark in self._marks.items()]
        for number, (name, (start, end)) in enumerate(self._regions.items()):
            edits += (start, 1, number, start, f"<{name}>"), (end, 0, -number, end, f"</{name}>")
        spliced = ((start, end, Draft(text)) for start, _, _, end, text in sorted(edits))
        self.text = Draft(source.text).splice(spliced).text

    @property
    def has_tags(self) -> bool:
        return bool(self._regions)

    @property
    def is_plain(self) -> bool:
        return not (self._regions or self._marks)

    def _find_regions(self, tags: Sequence[Span]) -> dict[str, Span]:
        """Outer ones first, and around whole words.

        A tag around the whole sentence needs no place, and neither does a drop cap.
        """
        marks = (_Word((m.start, m.end), m.origin) for m in self.source.marks if m.origin)
        words, found = sorted([*self._words, *marks], key=lambda word: word.origin), set()
        for start, end in tags:
            first = bisect_right(words, start, key=lambda word: word.origin[1])
            inside = words[first : bisect_left(words, end, key=lambda word: word.origin[0])]
            if 0 < len(inside) < len(words) and not (end == 1 < inside[0].origin[1]):
                found.add((min(inside).span[0], max(inside).span[1]))
        regions: list[Span] = []
        for start, end in sorted(found, key=lambda span: (span[0], -span[1])):
            if not any(start < b < end for _, b in regions):  # after a pivot, two may cross
                regions.append((start, end))
        return {f"g{number}": span for number, span in enumerate(regions, 1)}

    def _label(self, all_labelled: bool) -> Iterator[tuple[str, ProtectedSpan]]:
        text = self.source.text
        hidden = (mark for mark in self.source.marks if not mark.is_shown)
        for number, mark in enumerate(hidden, 1):
            own = text[mark.start : mark.end]
            changes = mark.kind == "choice" or (mark.term and mark.term.translation != own)
            is_clear = [found.start() for found in re.finditer(_whole(own), text)] == [mark.start]
            stays = is_clear and not (all_labelled or changes or _NEEDS_LABEL.search(own))
            yield (own if stays else f"{{x{number}}}"), mark

    def restore(self, reply: str) -> tuple[Draft, set[Fault]]:
        """The reply with the protected spans put back, and its tags turned into links."""
        pieces = self._tokens.split(_SPACE_IN_TAG.sub("", reply))  # text and tokens, in turns
        labels = [each for each in pieces[1::2] if each in self._marks]
        if Counter(labels) != Counter(self._marks.keys()):
            return Draft(reply), {Fault.LOST_SPAN}
        # `%s` and `%d` are filled in by their order, so that must stay.
        written = [each for each in labels if self._marks[each].kind == "ordered"]
        wanted = dict(zip(written, (each for each in self._marks if each in written), strict=True))
        faults = {Fault.MOVED_SPAN for was, now in wanted.items() if was != now}

        parts, length = [], 0
        tags: list[tuple[str, int]] = []  # each with its offset
        for index, piece in enumerate(pieces):
            if index % 2 and piece not in self._marks:
                tags.append((piece, length))
                continue
            mark = self._marks[wanted.get(piece, piece)] if index % 2 else None
            parts.append(self.source.cut(mark.start, mark.end) if mark else Draft(piece))
            length += len(parts[-1].text)
        draft = Draft.join(parts)
        if _has_new_syntax(draft, self.source) or _lengthens_a_mark(draft, self.source):
            faults.add(Fault.LOST_SPAN)
        regions = self._paired(tags)
        if regions is None or self.drops_tags:
            faults.add(Fault.LOST_TAGS)
        text = without_quoting(draft.text, self.source.text)  # of the same length
        return Draft(text, draft.marks, tuple(self._links(draft, regions or {}))), faults

    def _paired(self, tags: list[tuple[str, int]]) -> dict[str, Span] | None:
        """None unless each tag is there once, around some text, and inside the same others."""
        regions: dict[str, Span] = {}
        opened: list[tuple[str, int]] = []
        for tag, offset in tags if self._regions else ():
            name = tag.strip("</>")
            if name not in self._regions or name in regions:
                return None
            if tag[1] != "/":
                opened.append((name, offset))
            elif opened and opened[-1][0] == name and opened[-1][1] < offset:
                regions[name] = opened.pop()[1], offset
                around = _around(self._regions[name], self._regions)
                if around[:-1] != [each for each, _ in opened]:
                    return None
            else:
                return None
        return None if opened or len(regions) < len(self._regions) else regions

    def _links(self, draft: Draft, regions: dict[str, Span]) -> Iterator[Link]:
        """To the same word, or else to the one that is as far into the same tags."""
        if not self._words:
            return
        own = {name: self._regions[name] for name in regions}
        sources, targets = defaultdict(list), defaultdict(list)
        for word in self._words:
            sources[frozenset(_around(word.span, own))].append(word)
        edges = {edge for span in regions.values() for edge in span}
        words = [part for span in word_spans(draft.blanked()) for part in _cut(span, edges)]
        for span in words:
            targets[frozenset(_around(span, regions))].append(span)
        origins = {}
        for tags, spans in targets.items():
            theirs = sources[tags]
            same = {self.source.text[slice(*word.span)]: word for word in theirs}
            for number, span in enumerate(spans if theirs else ()):
                as_far = theirs[round(number * (len(theirs) - 1) / max(len(spans) - 1, 1))]
                origins[span] = same.get(draft.text[slice(*span)], as_far).origin
        yield from (Link(origins[span], span, 1) for span in words if span in origins)


def _whole(label: str) -> str:
    """A pattern by which `id` is not found in `ids`, though `%s` is in `%s을`."""
    before = "(?<![A-Za-z0-9_])" if label[0].isalnum() else ""
    after = "(?![A-Za-z0-9_])" if label[-1].isalnum() else ""
    return before + re.escape(label) + after


def _around(span: Span, regions: dict[str, Span]) -> list[str]:
    return [name for name, (start, end) in regions.items() if start <= span[0] and span[1] <= end]


def _cut(word: Span, edges: set[int]) -> Iterator[Span]:
    """A tag may end inside a compound."""
    points = [word[0], *(at for at in range(word[0] + 1, word[1]) if at in edges), word[1]]
    return pairwise(points)


def _has_new_syntax(draft: Draft, source: Draft) -> bool:
    written, asked = draft.blanked(), source.blanked()
    if any(len(sign.findall(written)) > len(sign.findall(asked)) for sign in _SYNTAX):
        return True
    made_up = (written[m.start : m.end] for m in find_protected(written))
    return any(_VALUE.match(each) and each not in asked for each in made_up)


def _lengthens_a_mark(draft: Draft, source: Draft) -> bool:
    """Whether `{name}` has become `${name}`, or an address has become the start of another."""
    text, asked = draft.text, source.blanked()
    for found in find_protected(text) if draft.marks else ():
        inside = [m for m in draft.marks if m.start < found.end and found.start < m.end]
        if inside and text[found.start : found.end] not in source.text:
            added = text[found.start : inside[0].start], text[inside[-1].end : found.end]
            if any(each not in asked and not _AFFIX.fullmatch(each) for each in added):
                return True
    return False
