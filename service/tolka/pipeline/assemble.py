"""The last stage: from the translated sentences to the translation of their text or document."""

from collections.abc import Iterator
from itertools import islice

from tolka.formats import render
from tolka.formats.document import Rendered, TranslatedPassage
from tolka.languages.router import Route
from tolka.pipeline.adapter import AdaptersOf
from tolka.pipeline.outcome import Outcome, join_outcomes, least_confidence
from tolka.pipeline.plan import PassagePlan, Plan
from tolka.pipeline.review import describe_sentences, placed_warnings, rounded
from tolka.results import Translation, TranslationWarning
from tolka.text.draft import Draft
from tolka.text.warnings import summarised
from tolka.text.words import has_letters
from tolka_model.checkpoints.tags import english_name


def assemble(plan: Plan, sentences: list[Outcome], adapters_of: AdaptersOf) -> Translation:
    """`sentences` has an outcome for each of `plan.sentences()`."""
    options, route, rest = plan.options, plan.route, iter(sentences)
    passages = [_join(each, list(islice(rest, len(each.spans)))) for each in plan.passages]
    ranks = range(1, max((len(outcome.drafts) for outcome in passages), default=1))
    others = [_render(plan, passages, rank).text for rank in ranks]
    rendered = _render(plan, passages, 0, with_kept=options.sentences)
    text = rendered.text
    warnings = [warning for each in placed_warnings(plan, sentences) for warning in each]
    warnings += rendered.warnings
    described = describe_sentences(plan, sentences, rendered) if options.sentences else None
    routes: Iterator[Route]
    routes = (r for each in plan.passages if has_letters(each.passage.text) for r in each.routes)
    if all(outcome.is_remembered for outcome in sentences):
        routes = iter(())
    return Translation(
        text=text,
        source_lang=route.source_lang,
        target_lang=route.target_lang,
        models=tuple(dict.fromkeys(model.name for each in routes for model in adapters_of(each))),
        warnings=summarised(warnings),
        alternatives=tuple(dict.fromkeys([text, *others]))[1:] if options.alternatives else None,
        alignment=tuple(passages[0].best.links) if options.alignment else None,
        confidence=rounded(least_confidence(sentences)),
        sentences=described,
    )


def nothing_translated(
    plan: Plan, result: Translation, has_translations: bool
) -> list[TranslationWarning]:
    """A warning for a file of which neither a model nor a memory got a word."""
    if result.confidence is not None or plan.options.skip_lines:  # `--update` has the rest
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


def _join(passage: PassagePlan, sentences: list[Outcome]) -> Outcome:
    if not sentences:
        return Outcome((passage.draft.linked(0) if passage.align else passage.draft,))
    joined = join_outcomes(passage.draft, passage.spans, sentences, respace=True)
    return joined.changed(Draft.packed) if passage.align else joined


def _render(plan: Plan, passages: list[Outcome], rank: int, with_kept: bool = False) -> Rendered:
    if isinstance(plan.source, str):
        return Rendered(passages[0].draft(rank).text)
    return render(plan.source, _translated(plan, passages, rank), with_kept)


def _translated(plan: Plan, passages: list[Outcome], rank: int) -> list[TranslatedPassage]:
    translated = []
    for each, outcome in zip(plan.passages, passages, strict=True):
        draft = outcome.draft(rank)
        now = {mark.origin: (mark.start, mark.end) for mark in draft.marks if mark.kind == "kept"}
        kept = tuple(now[span] for span in each.passage.kept)
        translated.append(TranslatedPassage(draft.text, kept, draft.links))
    return translated
