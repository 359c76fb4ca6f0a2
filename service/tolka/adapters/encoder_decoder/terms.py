"""What the model knows of a term. Each question is asked once in a request."""

from dataclasses import replace
from functools import partial

from tolka.adapters.encoder_decoder.model import Model
from tolka.adapters.encoder_decoder.segment import Segment
from tolka.pipeline.session import Session
from tolka.text.draft import Draft, Term
from tolka.text.glossary.forms import find_forms, spelt_like
from tolka.text.rules import rules_for

_BEAMS = 8  # a small model's first guess at a lone word, or at a plural, is often poor


async def with_readable_terms(source: Draft, model: Model, session: Session) -> Draft:
    """A term is shown in the number that it needs, and not at all if the model cannot read it."""
    marks = []
    for mark in source.marks:
        if (term := mark.term) and term.is_shown:
            is_readable = not model.alphabet.mark_unreadable(Draft(term.target))[0].marks
            needs_plural = term.is_plural and is_readable
            plural = await _find_plural(term, model, session) if needs_plural else ""
            mark = replace(mark, term=replace(term, is_shown=is_readable, plural_target=plural))
        marks.append(mark)
    return replace(source, marks=tuple(marks))


async def _find_plural(term: Term, model: Model, session: Session) -> str:
    """Has the model translate a sentence that needs the plural. Empty if it writes none."""
    target = term.target
    example = rules_for(model.source_lang).plural_example.replace("<term>", target)
    forms = [
        spelt_like(target, text[start:end])
        for text in await search(example, model, session)
        for start, end in find_forms(text, target, model.target_lang)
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


async def search(text: str, model: Model, session: Session) -> list[str]:
    """The model's best translations, unchecked."""
    key = model.name, model.source_lang, model.target_lang, text
    return await session.once(key, partial(_run_search, text, model, session)) if text else []


async def _run_search(text: str, model: Model, session: Session) -> list[str]:
    segment = Segment(Draft(text), model, session)
    if len(segment.tokens) > segment.room:
        return []
    request = replace(segment.request, beams=_BEAMS, hypotheses=_BEAMS, length_penalty=1.0)
    return [output.text for output in await segment.run(request)]
