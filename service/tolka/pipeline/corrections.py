"""Puts a reviewer's sentences in place of the model's.

A correction has no markup. Its words take the links of the model's words that they keep or replace,
so that the format can put its tags around them.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from rapidfuzz import fuzz, process
from rapidfuzz.distance import Levenshtein

from tolka.formats.document import Rendered
from tolka.pipeline.compute import cancellable
from tolka.pipeline.outcome import Outcome
from tolka.pipeline.plan import Plan
from tolka.pipeline.review import describe_sentences, kept_texts
from tolka.results import Correction, Link, Span, TranslationWarning
from tolka.text.draft import Draft
from tolka.text.warnings import WarningKind
from tolka.text.words import OBJECT, word_spans

UNUSED = WarningKind("correction_unused", "No sentence is {}, so its correction was not used.")
INCOMPLETE = WarningKind(
    "correction_incomplete", "The correction of {} lacks some code, a placeholder or an image."
)

_ALIKE = 65  # of 100: `Haus` and `Hauses`


def apply_corrections(
    plan: Plan, outcomes: list[Outcome], rendered: Rendered
) -> tuple[list[Outcome], list[TranslationWarning]]:
    """`rendered` is of the uncorrected outcomes, with its kept spans. Warns of unused ones."""
    wanted = {(each.source, each.where, each.occurrence): each for each in plan.options.corrections}
    unused = dict(wanted)
    seen: Counter[tuple[str, str | None]] = Counter()
    spellings = [
        kept_texts(each.passage.kept, texts)
        for each, texts in zip(plan.passages, rendered.kept_targets or [()], strict=False)
    ]
    of_sentence = (spellings[n] for n, each in enumerate(plan.passages) for _ in each.spans)
    listed = describe_sentences(plan, outcomes, rendered)
    corrected = []
    for sentence, shown, outcome, kept in cancellable(
        zip(plan.sentences(), listed, outcomes, of_sentence, strict=True)
    ):
        places = dict.fromkeys([(shown.source, shown.where), (shown.source, None)])
        seen.update(places.keys())
        keys = [(*place, n) for place in places for n in (seen[place], None)]  # narrowest first
        found = [wanted[key] for key in keys if key in wanted]
        for key in keys:
            unused.pop(key, None)
        corrected.append(_corrected(sentence.draft, outcome, found[0], kept) if found else outcome)
    return corrected, [replace(UNUSED.about(c.source), where=c.where) for c in unused.values()]


def _corrected(
    source: Draft, outcome: Outcome, correction: Correction, kept: Mapping[Span | None, str]
) -> Outcome:
    old, new, is_whole = outcome.best, Draft(correction.text.replace(OBJECT, "")), True
    marks = [mark for mark in old.marks if mark.kind == "kept"]
    for mark in sorted(marks, key=lambda mark: -len(kept[mark.origin])):  # `%10` before `%1`
        piece = old.cut(mark.start, mark.end)
        piece = Draft(piece.text, piece.marks)
        # An editor may change the line ends in a tag.
        spelling = r"\s+".join(map(re.escape, kept[mark.origin].split()))
        if spelling and (found := re.search(spelling, new.blanked(lambda _: "\0"))):
            new = new.splice([(*found.span(), piece)])
        else:  # the format cannot do without it
            new, is_whole = Draft.join([new, Draft(" "), piece]), False
    names = [source.text[m.start : m.end] for m in source.marks if m.kind in ("name", "ordered")]
    is_whole &= all(new.text.count(name) >= count for name, count in Counter(names).items())
    warnings = () if is_whole else (INCOMPLETE.about(source.text),)
    return Outcome((replace(new, links=_moved_links(old, new.text)),), warnings, is_corrected=True)


def _moved_links(old: Draft, text: str) -> tuple[Link, ...]:
    if not old.links:
        return ()
    before, after = word_spans(old.text), word_spans(text)
    words = [old.text[slice(*s)].lower() for s in before], [text[slice(*s)].lower() for s in after]
    links = list(old.links)
    return tuple(
        Link(link.source, after[new], link.weight)
        for new, was in sorted(_matching_words(*words))
        for link in links
        if link.target[0] < before[was][1] and before[was][0] < link.target[1]
    )


def _matching_words(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Pairs of a new word and an old one: the same, else one like it, else the one in its place."""
    free, unpaired = dict(enumerate(old)), dict(enumerate(new))
    paired: dict[int, int] = {}

    def pair(word: int, was: int) -> None:
        paired[word] = was
        del free[was], unpaired[word]

    for block in Levenshtein.opcodes(old, new).as_matching_blocks():
        for offset in range(block.size):
            pair(block.b + offset, block.a + offset)
    anchors = sorted([(-1, -1), *paired.items(), (len(new), len(old))])
    for least in 100, _ALIKE:
        for word, spelling in list(unpaired.items()):
            if like := process.extractOne(spelling, free, scorer=fuzz.ratio, score_cutoff=least):
                pair(word, like[2])
    yield from paired.items()
    for (left, old_left), (right, old_right) in pairwise(anchors):
        written = [word for word in range(left + 1, right) if word in unpaired]
        dropped = [was for was in range(old_left + 1, old_right) if was in free]
        steps = max(len(written), len(dropped)) if written and dropped else 0
        for step in range(steps):
            yield written[step * len(written) // steps], dropped[step * len(dropped) // steps]
