"""What the model knows of a term. Each question is asked once in a request."""

from dataclasses import replace
from functools import partial

from tolka.languages.router import Leg, Route
from tolka.pipeline.decoding.segment import Segment
from tolka.pipeline.session import Session
from tolka.text.draft import Draft, Term
from tolka.text.glossary.forms import find_forms, spelt_like
from tolka.text.rules import rules_for

_BEAMS = 8  # a small model's first guess at a lone word, or at a plural, is often poor


async def is_own_word(term: Term, route: Route, session: Session) -> bool:
    """Whether the glossary's word is among the model's translations of the term alone.

    Not if the model prefers a longer one that would pass for it, as `Fahrkarte` for `Karte`.
    """
    answers = [term.source]
    for leg in route.legs:
        answers = [text.strip(" .") for text in await _ask(answers[0], leg, session)] or [""]
    fits = [(0, len(text)) in find_forms(text, term.target, route.target_lang) for text in answers]
    return fits[0] or (any(fits) and term.target.lower() not in answers[0].lower())


async def find_plural(term: Term, leg: Leg, session: Session) -> str:
    """Has the model translate a sentence that needs the plural. Empty if it writes none."""
    target = term.target
    example = rules_for(leg.source_lang).plural_example.replace("<term>", target)
    forms = [
        spelt_like(target, text[start:end])
        for text in await _ask(example, leg, session)
        for start, end in find_forms(text, target, leg.target_lang)
    ]
    if not forms:  # the model has translated it, which it does to a loanword
        is_loanword = target.lower() == term.source.lower()
        return spelt_like(target, term.written.lower()) if is_loanword else ""
    if forms[0] == target:
        return target
    # The less a form owes to copying, the more it shows what the model knows: of `Vorgangs`,
    # `Vorgange` and `Vorgänge`, the last.
    others = (form for form in forms if form != target)
    return min(others, key=lambda form: (form.startswith(target), form in example))


async def _ask(text: str, leg: Leg, session: Session) -> list[str]:
    """The model's best translations, unchecked."""
    key = leg.checkpoint.name, leg.source_lang, leg.target_lang, text
    return await session.once(key, partial(_search, text, leg, session)) if text else []


async def _search(text: str, leg: Leg, session: Session) -> list[str]:
    segment = Segment(Draft(text), leg, session)
    if len(segment.tokens) > segment.room:
        return []
    request = replace(segment.request, beams=_BEAMS, hypotheses=_BEAMS, length_penalty=1.0)
    return [output.text for output in await segment.run(request)]
