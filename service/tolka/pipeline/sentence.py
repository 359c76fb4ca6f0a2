"""One sentence through each model of its route, and then its ICU choices and terms."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from tolka.pipeline.adapter import Adapter, OnText
from tolka.pipeline.compute import compute
from tolka.pipeline.context import Context
from tolka.pipeline.outcome import Outcome, join_outcomes, untranslated
from tolka.pipeline.plan import Sentence
from tolka.pipeline.session import Session
from tolka.pipeline.terms import show_terms, translate_with_terms
from tolka.results import Link, Span
from tolka.text.draft import Draft, ProtectedSpan
from tolka.text.marking import mark_passage
from tolka.text.marking.icu import counts, find_branches, plural_selector
from tolka.text.marking.protected import words_run_together
from tolka.text.sentences import split_sentences
from tolka.text.warnings import UNTRANSLATED

_DEEPEST_CHOICE = 8

Nesting = tuple[bool, ...]  # for each choice around a sentence, whether it gives `#` a meaning


async def translate_sentence(
    sentence: Sentence,
    adapters: Sequence[Adapter],
    session: Session,
    on_text: OnText | None = None,
    nesting: Nesting = (),
) -> Outcome:
    source, route = sentence.draft, sentence.route
    draft = source.linked(sentence.offset) if sentence.align else source
    if not adapters:
        return Outcome((draft,), tuple(route.warnings))
    translate = partial(_through_legs, adapters, sentence.context, session, on_text)
    if any(mark.term for mark in source.marks):
        outcome = await translate_with_terms(draft, route, adapters, session, translate)
    else:
        outcome = await translate(draft)
    if nesting:
        outcome = outcome.changed(lambda draft: _without_new_syntax(draft, source))
    if not source.marks:
        return outcome
    outcome = outcome.warned(*map(UNTRANSLATED.about, words_run_together(source)))
    choices = {}
    for mark in source.marks:
        if mark.kind == "choice":
            choices[mark.origin] = await _translate_choice(
                mark, sentence, adapters, session, nesting
            )
            outcome = outcome.after(choices[mark.origin])
    ranks = range(max(len(each.drafts) for each in (outcome, *choices.values())))
    drafts = (_filled_in(outcome.draft(rank), choices, rank, sentence.align) for rank in ranks)
    return replace(outcome, drafts=tuple(drafts))


async def _through_legs(
    adapters: Sequence[Adapter],
    context: Context,
    session: Session,
    on_text: OnText | None,
    source: Draft,
) -> Outcome:
    last, earlier = adapters[-1], None
    if len(adapters) > 1:  # the route goes through English
        earlier = await adapters[0].translate(source, context, session)
        source = earlier.best
    draft = show_terms(source) if source.marks else source
    outcome = await last.translate(draft, context, session, on_text)
    return outcome.after(earlier) if earlier else outcome


async def _translate_choice(
    mark: ProtectedSpan,
    around: Sentence,
    adapters: Sequence[Adapter],
    session: Session,
    nesting: Nesting,
) -> Outcome:
    """Each branch of `{n, plural, one {…} other {…}}` is a passage of its own."""
    assert mark.content is not None and mark.origin is not None
    choice, text = mark.content, mark.content.blanked()
    branches = await compute(len(text), find_branches, text)
    if not branches or len(nesting) == _DEEPEST_CHOICE:
        return untranslated(choice)
    nesting = (*nesting, counts(text))

    def split(branch: Draft, offset: int) -> tuple[Draft, list[Span]]:
        language = around.route.source_lang
        marked = mark_passage(branch, offset, around.glossary, language, any(nesting))
        return marked, split_sentences(marked, language, session.options.split)

    outcomes = []
    for start, end in branches:
        await asyncio.sleep(0)  # there may be thousands that need no model
        offset = mark.origin[0] + start
        branch, spans = await compute(end - start, split, choice.cut(start, end), offset)
        selector = plural_selector(text, start) or around.context.selector
        # The rest of the sentence becomes the text before and after the branch.
        context = replace(around.context, span=mark.origin, selector=selector)
        inner = replace(around, context=context)
        sentences = (replace(inner, draft=branch.cut(a, b), offset=offset + a) for a, b in spans)
        translated = [
            await translate_sentence(each, adapters, session, None, nesting) for each in sentences
        ]
        outcomes.append(join_outcomes(branch, spans, translated, respace=True))
    return join_outcomes(choice, branches, outcomes)


def _without_new_syntax(draft: Draft, source: Draft) -> Draft:
    """A brace or `#` that the model made up would change the meaning of the choice around it."""
    new = set("{}#") - set(source.blanked())
    return draft.splice((at, at + 1, Draft("")) for at, c in enumerate(draft.blanked()) if c in new)


def _filled_in(draft: Draft, choices: dict[Span | None, Outcome], rank: int, link: bool) -> Draft:
    """Replaces terms and ICU choices by their translations. Other marks align as one word."""
    edits = []
    for mark in draft.marks:
        if mark.origin is None:
            continue
        if mark.kind == "choice":
            content = choices[mark.origin].draft(rank)
        else:
            text = mark.term.translation if mark.term else draft.text[mark.start : mark.end]
            kept = (
                (ProtectedSpan(0, len(text), "kept", mark.origin),) if mark.kind == "kept" else ()
            )
            content = Draft(text, kept, (Link(mark.origin, (0, len(text)), 1),) if link else ())
        edits.append((mark.start, mark.end, content))
    return draft.splice(edits)
