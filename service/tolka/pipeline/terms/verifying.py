"""Finds the terms in a translation, inflected or not."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from tolka.pipeline.checking.answer import Answer
from tolka.pipeline.decoding.segment import Segment
from tolka.results import Span
from tolka.text.draft import Draft, Mark
from tolka.text.glossary.forms import find_terms, spelt_like
from tolka.text.words import OBJECT, has_letters, joins_words


def mark_terms(
    translation: Draft, marks: Sequence[Mark], language: str
) -> tuple[Draft, tuple[Mark, ...]]:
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
        edits.append((*place, Draft(form, (Mark(0, len(form), "term", mark.origin),))))
    missing = tuple(mark for place, mark in zip(places, marks, strict=True) if not place)
    return translation.splice(sorted(edits, key=lambda edit: edit[0])), missing


def verify_terms(answer: Answer, segment: Segment) -> Answer:
    """Marks the shown terms in the answer, and lists those that it lacks.

    They are also taken out of what the other checks and the confidence look at: that the model
    copied them says nothing about the rest.
    """
    shown = [mark for mark in answer.source.marks if mark.is_shown]
    if not shown:
        return answer
    language, restored = answer.leg.target_lang, answer.restored
    if restored.draft is not answer.source:  # which a mere copy is, with its marks in place
        draft, missing = mark_terms(restored.draft, shown, language)
        restored = replace(restored, draft=draft, missing_terms=missing)

    find = partial(find_terms, terms=[mark.term for mark in shown if mark.term], language=language)
    text, pieces = segment.decode_pieces(answer.hypothesis.tokens)
    spans = list(filter(None, find(text)))
    copied = {i for i, p in enumerate(pieces) if any(p.start < b and a < p.end for a, b in spans)}
    scores = (None if i in copied else s for i, s in enumerate(answer.hypothesis.token_scores))
    return replace(
        answer,
        hypothesis=replace(answer.hypothesis, token_scores=tuple(scores)),
        asked=_blanked(answer.asked, find(answer.asked)),
        written=_blanked(answer.written, find(answer.written)),
        restored=restored,
    )


def _blanked(text: str, spans: list[Span | None]) -> str:
    for start, end in filter(None, spans):
        text = text[:start] + OBJECT * (end - start) + text[end:]
    return text
