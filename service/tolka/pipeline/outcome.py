"""The one result of a sentence, or of any other stretch of text."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from operator import is_

from tolka.results import NearMatch, Span, TranslationWarning
from tolka.text.draft import Draft
from tolka.text.sentences import spacing
from tolka.text.warnings import UNTRANSLATED


@dataclass(slots=True)
class Outcome:
    drafts: tuple[Draft, ...]  # the best, and then its alternatives
    warnings: tuple[TranslationWarning, ...] = ()  # about the best
    confidence: float | None = None  # of the least sure part of the best; None without a model
    # Only a whole sentence has these.
    is_remembered: bool = False
    is_corrected: bool = False
    near_match: NearMatch | None = None
    # If this is the larger model's translation: its name, and whether it takes context.
    escalated_to: tuple[str, bool] | None = None

    @property
    def best(self) -> Draft:
        return self.drafts[0]

    def draft(self, rank: int) -> Draft:
        return self.drafts[rank if rank < len(self.drafts) else 0]

    def changed(self, change: Callable[[Draft], Draft]) -> "Outcome":
        drafts = tuple(map(change, self.drafts))
        return self if all(map(is_, drafts, self.drafts)) else replace(self, drafts=drafts)

    def warned(self, *warnings: TranslationWarning) -> "Outcome":
        return replace(self, warnings=(*warnings, *self.warnings)) if warnings else self

    def after(self, earlier: "Outcome") -> "Outcome":
        """With the warnings and the doubts of a step that it builds on."""
        return Outcome(
            self.drafts, earlier.warnings + self.warnings, least_confidence([earlier, self])
        )


def untranslated(source: Draft) -> Outcome:
    return Outcome((source,), (UNTRANSLATED.about(source.text),), confidence=0)


def least_confidence(outcomes: Iterable[Outcome]) -> float | None:
    return min((each.confidence for each in outcomes if each.confidence is not None), default=None)


def join_outcomes(
    source: Draft, spans: Sequence[Span], outcomes: Sequence[Outcome], respace: bool = False
) -> Outcome:
    """The source, with each span replaced. The n-th alternative is made of each span's n-th."""
    if len(spans) == 1 and spans[0] == (0, len(source.text)):
        return outcomes[0]
    drafts = []
    for rank in range(max((len(outcome.drafts) for outcome in outcomes), default=1)):
        parts, done = [], 0
        for index, ((start, end), outcome) in enumerate(zip(spans, outcomes, strict=True)):
            gap = source.cut(done, start)
            if respace and index and not gap.marks:
                before = source.text[slice(*spans[index - 1])]
                gap = Draft(spacing(gap.text, before, outcomes[index - 1].best.text))
            parts += [gap, outcome.draft(rank)]
            done = end
        drafts.append(Draft.join([*parts, source.cut(done)]))
    warnings = tuple(warning for outcome in outcomes for warning in outcome.warnings)
    return Outcome(tuple(drafts), warnings, least_confidence(outcomes))
