"""Glossary terms on their way through a model.

A model that sees `X1` cannot know the gender or the number of the term. So the model is given the
first of these that leads to a translation with the term in it:

    The name of the tray      if the glossary's word is the model's own
    The name of the Ablage    which it copies, with the article and the ending that it needs
    The name of the X1        `repairs.hide_terms`

asking.py       whether a term is the model's own word, and what its plural is
verifying.py    finds the terms in a translation
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from tolka.languages.router import Leg, Route
from tolka.pipeline.outcome import Outcome
from tolka.pipeline.session import Session
from tolka.pipeline.terms.asking import find_plural, is_own_word
from tolka.pipeline.terms.verifying import mark_terms
from tolka.text.draft import Draft, Mark, Term
from tolka.text.glossary.forms import find_terms, is_words, verb_root
from tolka.text.glossary.places import is_verb
from tolka.text.rules import Rules, rules_for
from tolka.text.warnings import TERM_MISSING

Translate = Callable[[Draft], Awaitable[Outcome]]  # through every model of the route


async def translate_with_terms(
    source: Draft, route: Route, session: Session, translate: Translate
) -> Outcome:
    source, doubtful = _without_nouns_for_verbs(source, route)
    own = [m for m in source.marks if m.term and await _is_own(m.term, route, session)]
    outcome = await _in_own_words(source, own, route.target_lang, translate) if own else None
    outcome = outcome or await translate(source)
    if not all(find_terms(outcome.best.text, doubtful, route.target_lang)):
        outcome = outcome.warned(TERM_MISSING.about(source.text))
    return outcome


async def show_terms(source: Draft, leg: Leg, session: Session) -> Draft:
    """For the last leg of a route. Names, and what the model cannot read, keep their stand-ins."""
    alphabet, marks = session.alphabets[leg.checkpoint.name], []
    for mark in source.marks:
        term = mark.term
        if term and not term.is_name and is_words(term.target):
            is_readable = not alphabet.mark_unreadable(Draft(term.target))[0].marks
            plural = await find_plural(term, leg, session) if term.is_plural and is_readable else ""
            mark = replace(mark, term=replace(term, is_shown=is_readable, plural_target=plural))
        marks.append(mark)
    return replace(source, marks=tuple(marks))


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


async def _is_own(term: Term, route: Route, session: Session) -> bool:
    is_ordinary = not term.is_name and is_words(term.written) and is_words(term.target)
    return is_ordinary and await is_own_word(term, route, session)


async def _in_own_words(
    source: Draft, own: list[Mark], language: str, translate: Translate
) -> Outcome | None:
    """Translates these terms as ordinary words. None if the best translation then lacks one."""
    starts = {mark.start for mark in own}
    plain = replace(source, marks=tuple(m for m in source.marks if m.start not in starts))
    outcome = await translate(plain)
    checked = [mark_terms(draft, own, language) for draft in outcome.drafts]
    if checked[0][1]:
        return None
    return replace(outcome, drafts=tuple(draft for draft, missing in checked if not missing))
