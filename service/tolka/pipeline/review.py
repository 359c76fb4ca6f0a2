"""What a reviewer needs: each sentence beside its translation, and the place of each warning."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from tolka.formats.document import Position, Rendered
from tolka.pipeline.compute import cancellable
from tolka.pipeline.outcome import Outcome
from tolka.pipeline.plan import Plan
from tolka.results import Origin, Span, TranslatedSentence, TranslationWarning
from tolka.text.draft import Draft, ProtectedSpan

_LONGEST_KEPT = 200  # characters shown of one kept span, which may be a whole inline image


def placed_warnings(plan: Plan, outcomes: list[Outcome]) -> Iterator[list[TranslationWarning]]:
    """The warnings of each sentence. One about the language of the whole text has no place."""
    starts = ((each.passage, start) for each in plan.passages for start, _ in each.spans)
    for (passage, start), outcome in zip(starts, outcomes, strict=True):
        yield [
            each if each in plan.route.warnings else replace(each, where=passage.where(start))
            for each in outcome.warnings
        ]


def describe_sentences(
    plan: Plan, outcomes: list[Outcome], rendered: Rendered
) -> tuple[TranslatedSentence, ...]:
    format_warnings = _format_warnings(plan, rendered)
    sides = rendered.kept_sources, rendered.kept_targets
    results = zip(outcomes, placed_warnings(plan, outcomes), strict=True)
    described = []
    for index, each in enumerate(plan.passages):
        passage = each.passage
        before, after = (kept_texts(passage.kept, side[index] if side else ()) for side in sides)
        for start, end in cancellable(each.spans):
            outcome, warnings = next(results)
            kept = passage.kept[slice(*(bisect_left(passage.kept, (at,)) for at in (start, end)))]
            marks = tuple(ProtectedSpan(*span, "kept", origin=span).moved(-start) for span in kept)
            source = Draft(passage.text[start:end], marks)
            sentence = TranslatedSentence(
                source=_with_kept_texts(source, before),
                text=_with_kept_texts(outcome.best, after),
                confidence=rounded(outcome.confidence),
                origin=_origin(outcome, source),
                warnings=tuple(dict.fromkeys(warnings + format_warnings[index, start])),
                where=passage.where(start),
                near_match=outcome.near_match,
            )
            described.append(sentence)
    return tuple(described)


def _origin(outcome: Outcome, source: Draft) -> Origin:
    if outcome.is_corrected or outcome.is_remembered:
        return "correction" if outcome.is_corrected else "memory"
    return "model" if outcome.confidence or outcome.best.text != source.text else "unchanged"


def rounded(confidence: float | None) -> float | None:
    return None if confidence is None else round(confidence, 1)


def _format_warnings(
    plan: Plan, rendered: Rendered
) -> defaultdict[Position, list[TranslationWarning]]:
    """By the position at which their sentence starts."""
    found = defaultdict[Position, list[TranslationWarning]](list)
    for warning, (index, offset) in rendered.positions.items():
        if spans := plan.passages[index].spans:
            number = max(bisect_right(spans, offset, key=lambda span: span[0]) - 1, 0)
            found[index, spans[number][0]].append(warning)
    return found


def kept_texts(spans: Sequence[Span], texts: Sequence[str]) -> dict[Span | None, str]:
    """What the document writes for each kept span of a passage: inline code, an image."""
    return {
        span: text[:_LONGEST_KEPT] + "…" * (len(text) > _LONGEST_KEPT)
        for span, text in zip(spans, texts, strict=True)
    }


def _with_kept_texts(draft: Draft, texts: Mapping[Span | None, str]) -> str:
    kept = (mark for mark in draft.marks if mark.kind == "kept")
    return draft.splice((mark.start, mark.end, Draft(texts[mark.origin])) for mark in kept).text
