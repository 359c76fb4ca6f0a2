"""Glossary terms on their way through a model.

A model that sees `X1` cannot know the gender or the number of the term. So the model is given the
first of these that leads to a translation with the term in it:

    The name of the tray      if the glossary's word is the model's own
    The name of the Ablage    which it copies, with the article and the ending that it needs
    The name of the X1        and the term is put in afterwards
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from tolka.languages.router import Route
from tolka.pipeline.adapter import Adapter
from tolka.pipeline.outcome import Outcome
from tolka.pipeline.session import Session
from tolka.text.draft import Draft, ProtectedSpan, Term
from tolka.text.glossary.forms import find_forms, find_terms, is_words, spelt_like, verb_root
from tolka.text.glossary.places import is_verb
from tolka.text.rules import Rules, rules_for
from tolka.text.warnings import TERM_MISSING
from tolka.text.words import has_letters, joins_words

Translate = Callable[[Draft], Awaitable[Outcome]]  # through every model of the route


async def translate_with_terms(
    source: Draft, route: Route, adapters: Sequence[Adapter], session: Session, translate: Translate
) -> Outcome:
    source, doubtful = _without_nouns_for_verbs(source, route)
    own = [m for m in source.marks if m.term and await _is_own(m.term, adapters, session)]
    outcome = await _in_own_words(source, own, route.target_lang, translate) if own else None
    outcome = outcome or await translate(source)
    if not all(find_terms(outcome.best.text, doubtful, route.target_lang)):
        outcome = outcome.warned(TERM_MISSING.about(source.text))
    return outcome


def show_terms(source: Draft) -> Draft:
    """For the last leg of a route, whose language the terms are in. Names stay hidden."""
    marks = tuple(
        replace(mark, term=replace(mark.term, is_shown=True))
        if mark.term and not mark.term.is_name and is_words(mark.term.target)
        else mark
        for mark in source.marks
    )
    return replace(source, marks=marks)


def mark_terms(
    translation: Draft, marks: Sequence[ProtectedSpan], language: str
) -> tuple[Draft, tuple[ProtectedSpan, ...]]:
    """The translation with the terms of these source marks marked, and the marks that it lacks."""
    text, terms = translation.text, [mark.term for mark in marks if mark.term]
    places, edits = find_terms(translation.blanked(), terms, language), []
    for place, mark, term in zip(places, marks, terms, strict=True):
        # A part of a word stays ordinary text, which attention links to the source.
        if not place or joins_words(text, place[0] - 1) or joins_words(text, place[1]):
            continue
        was_first_word = mark.start == 0 and has_letters(text[: place[0]])
        form = spelt_like(term.target, text[slice(*place)], keep_capital=not was_first_word)
        form = form.upper() if term.is_in_capitals else form
        edits.append((*place, Draft(form, (ProtectedSpan(0, len(form), "term", mark.origin),))))
    missing = tuple(mark for place, mark in zip(places, marks, strict=True) if not place)
    return translation.splice(sorted(edits, key=lambda edit: edit[0])), missing


def _without_nouns_for_verbs(source: Draft, route: Route) -> tuple[Draft, list[Term]]:
    """Leaves a verb to the model, unless the glossary has a verb for it.

    Also gives the terms left out that may be verbs, where the language's rules cannot tell.
    """
    text, marks, doubtful = source.blanked(), [], []
    for mark in source.marks:
        term = mark.term
        if (
            not term
            or term.is_name
            or not is_words(term.written)
            or not is_verb(text, (mark.start, mark.end), term.is_inflected, route.source_lang)
        ):
            marks.append(mark)
        elif term.source == term.target or verb_root(term.target, route.target_lang) is not None:
            marks.append(replace(mark, term=replace(term, is_verb=True, is_plural=False)))
        elif rules_for(route.target_lang).infinitive == Rules.infinitive:
            doubtful.append(term)
    return replace(source, marks=tuple(marks)), doubtful


async def _is_own(term: Term, adapters: Sequence[Adapter], session: Session) -> bool:
    """Whether the glossary's word is among the models' translations of the term alone.

    Not if they prefer a longer one that would pass for it, as `Fahrkarte` for `Karte`.
    """
    if term.is_name or not (is_words(term.written) and is_words(term.target)):
        return False
    answers, language = [term.source], adapters[-1].target_lang
    for adapter in adapters:
        answers = [text.strip(" .") for text in await adapter.look_up(answers[0], session)] or [""]
    fits = [(0, len(text)) in find_forms(text, term.target, language) for text in answers]
    return fits[0] or (any(fits) and term.target.lower() not in answers[0].lower())


async def _in_own_words(
    source: Draft, own: list[ProtectedSpan], language: str, translate: Translate
) -> Outcome | None:
    """Translates these terms as ordinary words. None if the best translation then lacks one."""
    starts = {mark.start for mark in own}
    plain = replace(source, marks=tuple(m for m in source.marks if m.start not in starts))
    outcome = await translate(plain)
    checked = [mark_terms(draft, own, language) for draft in outcome.drafts]
    if checked[0][1]:
        return None
    return replace(outcome, drafts=tuple(draft for draft, missing in checked if not missing))
