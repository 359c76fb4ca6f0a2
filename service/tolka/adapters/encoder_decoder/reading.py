"""Turns what the model wrote into text that can be shipped, for the checks to look at."""

from functools import partial

from tolka.adapters.encoder_decoder.placeholders import Masked
from tolka.adapters.encoder_decoder.segment import Segment
from tolka.pipeline.checking.candidate import Candidate, Fault
from tolka.pipeline.terms import mark_terms
from tolka.results import Span
from tolka.text.draft import Draft, ProtectedSpan
from tolka.text.glossary.forms import find_terms
from tolka.text.loops import added_bullet, find_loop
from tolka.text.words import HOLE, OBJECT, WORD, pattern
from tolka_model.engine.messages import Hypothesis

_DOTS = pattern(r"\.\.\.")
_LOOSE_STOP = pattern(r"(?<=\d) \  (?=[.,](?!\S))")
_TIED = pattern(r"(\d) ([\u00a0\u202f]) (?=(\S))")


def read_output(
    masked: Masked, segment: Segment, output: Draft, hypothesis: Hypothesis
) -> tuple[Candidate, float]:
    """The candidate, with only those faults that reading it shows, and its surprisal."""
    model, marker, source, asked = segment.model, segment.marker, masked.source, masked.draft.text
    output = output.cut(len(output.text) - len(output.text.removeprefix(marker).lstrip()))
    faults = [Fault.TRUNCATED] * hypothesis.truncated
    if output.text == " ".join(asked.split()) and not hypothesis.truncated:
        written, draft = asked, source
    else:
        output, dropped = _tidied(output, masked)
        written = output.text
        draft, lost, mended = masked.restore(_with_tied_units(output, asked))
        faults += dropped + [Fault.LOST_SPAN] * bool(lost) + [Fault.MOVED_SPAN] * bool(mended)

    scores = hypothesis.token_scores
    missing: tuple[ProtectedSpan, ...] = ()
    if shown := [mark for mark in source.marks if mark.is_shown]:
        if draft is not source:  # which a mere copy is, with its marks in place
            draft, missing = mark_terms(draft, shown, model.target_lang)
        # That the model copied the terms says nothing about the rest, so they are left out of
        # what the checks and the confidence look at.
        terms = [mark.term for mark in shown if mark.term]
        find = partial(find_terms, terms=terms, language=model.target_lang)
        text, pieces = segment.decode_pieces(hypothesis.tokens)
        spans = list(filter(None, find(text)))
        copied = {i for i, p in enumerate(pieces) for a, b in spans if p.start < b and a < p.end}
        scores = tuple(None if i in copied else score for i, score in enumerate(scores))
        asked, written = _blanked(asked, find(asked)), _blanked(written, find(written))

    scale, scores = model.scale, scores[len(segment.prompt.forced) :]
    weight = model.habits.marker_doubt if marker else 1
    candidate = Candidate(
        (model.source_lang, model.target_lang),
        source,
        draft,
        scale.confidence(weight * scale.doubt(asked, written, scores)),
        faults=tuple(faults),
        asked=asked,
        written=written,
        missing_terms=missing,
        marker=marker,
        usual_length_ratio=scale.length_ratio,
    )
    return candidate, weight * scale.surprisal(scores)


def _tidied(output: Draft, masked: Masked) -> tuple[Draft, list[Fault]]:
    asked, faults = masked.draft.text, []
    if HOLE in output.text:
        output = _without(output, [w.span() for w in WORD.finditer(output.text) if HOLE in w[0]])
        faults.append(Fault.DROPPED_WORD)
    output = output.cut(added_bullet(output.text, asked))
    while loop := find_loop(output.text, asked):
        output = output.splice([(*loop.surplus, Draft(""))])
        if not loop.is_whole:
            faults.append(Fault.DROPPED_LOOP)
    if "…" in asked and "..." not in asked:
        output = output.splice((*dots.span(), Draft("…")) for dots in _DOTS.finditer(output.text))
    if masked.source.marks and not _LOOSE_STOP.search(asked):  # models like to write `X1 .`
        gaps = _LOOSE_STOP.finditer(output.text)
        output = output.splice((*gap.span(), Draft("")) for gap in gaps)
    return output, faults


def _with_tied_units(output: Draft, asked: str) -> Draft:
    """Tokenisers read the no-break space of `5 kg` as an ordinary one."""
    if asked.isascii():
        return output
    ties = {f"{digit} {unit}": space for digit, space, unit in _TIED.findall(asked)}
    if not ties:
        return output
    text = output.text
    return output.respelt([ties.get(text[at - 1 : at + 2], old) for at, old in enumerate(text)])


def _without(draft: Draft, words: list[Span]) -> Draft:
    """Each word goes with the space before it, or at the start with the space after it."""
    edits = [(start - (draft.text[start - 1 : start] == " "), end) for start, end in words]
    draft = draft.splice((start, end, Draft("")) for start, end in edits)
    return draft.cut(len(draft.text) - len(draft.text.lstrip()))


def _blanked(text: str, spans: list[Span | None]) -> str:
    for start, end in filter(None, spans):
        text = text[:start] + OBJECT * (end - start) + text[end:]
    return text
