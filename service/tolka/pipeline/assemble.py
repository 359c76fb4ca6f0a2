"""The last stage: from the translated sentences to the translation of their text or document."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from tolka.formats.document import Rendered, TranslatedPassage, Translations
from tolka.pipeline.adapter import AdaptersOf
from tolka.pipeline.compute import cancellable
from tolka.pipeline.outcome import Outcome, join_outcomes, least_confidence
from tolka.pipeline.plan import PassagePlan, Plan
from tolka.pipeline.review import describe_sentences, placed_warnings, rounded
from tolka.results import Translation, TranslationWarning
from tolka.text.warnings import summarised
from tolka.text.words import has_letters
from tolka_model.checkpoints.tags import english_name


@dataclass(slots=True)
class Joined:
    """A text or a document whose passages are translated, and not yet rendered."""

    plan: Plan
    sentences: list[Outcome]  # one for each of `plan.sentences()`
    ranked: list[Translations]  # the best, and then the alternatives
    warnings: Sequence[TranslationWarning] = ()  # that belong to no sentence


def join_sentences(plans: list[Plan], outcomes: list[Outcome]) -> list[Joined]:
    rest = iter(outcomes)
    return [_joined(plan, list(islice(rest, plan.sentence_count))) for plan in plans]


def assemble(joined: Joined, ranked: Sequence[Rendered], adapters_of: AdaptersOf) -> Translation:
    """`ranked` has each of `joined.ranked`, rendered."""
    plan, sentences, rendered = joined.plan, joined.sentences, ranked[0]
    options, route = plan.options, plan.route
    placed = placed_warnings(plan, sentences) if any(each.warnings for each in sentences) else ()
    warnings = [warning for each in placed for warning in each]
    warnings += *rendered.warnings, *joined.warnings
    described = describe_sentences(plan, sentences, rendered) if options.sentences else None
    models = dict(_models_used(plan, sentences, adapters_of))
    if options.context and (deaf := [name for name, takes in models.items() if not takes]):
        message = f"{' and '.join(deaf)} cannot use context, which needs a chat model."
        warnings.append(TranslationWarning("context_ignored", message))
    texts = tuple(dict.fromkeys(each.text for each in ranked))
    return Translation(
        text=rendered.text,
        source_lang=route.source_lang,
        target_lang=route.target_lang,
        models=tuple(models),
        warnings=summarised(warnings) if warnings else (),
        alternatives=texts[1:] if options.alternatives else None,
        alignment=tuple(joined.ranked[0][0].links) if options.alignment else None,
        confidence=rounded(least_confidence(sentences)),
        sentences=described,
    )


def _models_used(
    plan: Plan, sentences: list[Outcome], adapters_of: AdaptersOf
) -> Iterator[tuple[str, bool]]:
    """Each model's name, and whether it takes context."""
    rest = iter(sentences)
    for each in plan.passages:
        is_text = has_letters(each.passage.text)
        for route, outcome in zip(each.routes, rest, strict=False):
            if outcome.escalated_to:
                yield outcome.escalated_to
            elif is_text and not outcome.is_remembered:
                yield from ((model.name, model.takes_context) for model in adapters_of(route))


def nothing_translated(
    plan: Plan, result: Translation, has_translations: bool
) -> list[TranslationWarning]:
    """A warning for a file of which neither a model nor a memory got a word."""
    options = plan.options  # with `skip_lines`, `--update` has the rest
    if result.confidence is not None or options.skip_lines or options.corrections:
        return []
    routes = [r for each in plan.passages if has_letters(each.passage.text) for r in each.routes]
    if any(route.legs or route.warnings for route in routes):  # those warnings say why
        return []
    if routes:
        why = (
            f"its language is taken to be {english_name(plan.route.source_lang)} already. "
            "If that is wrong, give the source language"
        )
    elif has_translations:
        why = (
            "every entry has a translation already. If those are in another language, send a "
            "file that has only the sources"
        )
    else:
        why = "it has no text, or only what is never translated, such as code and images"
    message = f"Nothing in the file was translated, since {why}."
    return [TranslationWarning("nothing_translated", message)]


def _joined(plan: Plan, sentences: list[Outcome]) -> Joined:
    rest = iter(sentences)
    passages = [
        _join(each, list(islice(rest, len(each.spans)))) for each in cancellable(plan.passages)
    ]
    ranks = range(max((len(outcome.drafts) for outcome in passages), default=1))
    return Joined(plan, sentences, [_translated(plan, passages, rank) for rank in ranks])


def _join(passage: PassagePlan, sentences: list[Outcome]) -> Outcome:
    if not sentences:
        return Outcome((passage.draft.linked(0) if passage.align else passage.draft,))
    return join_outcomes(passage.draft, passage.spans, sentences, respace=True)


def _translated(plan: Plan, passages: list[Outcome], rank: int) -> Translations:
    translated = []
    for each, outcome in zip(plan.passages, passages, strict=True):
        draft = outcome.draft(rank)
        now = {mark.origin: (mark.start, mark.end) for mark in draft.marks if mark.kind == "kept"}
        kept = tuple(now[span] for span in each.passage.kept)
        translated.append(TranslatedPassage(draft.text, kept, draft.links))
    return translated
