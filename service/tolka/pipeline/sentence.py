"""One sentence through one model: protect, translate, verify, and repair if need be."""

from dataclasses import replace

from tolka.languages.router import Leg
from tolka.pipeline.alphabet import Alphabet
from tolka.pipeline.candidate import Candidate, judge
from tolka.pipeline.outcome import Outcome, assemble
from tolka.pipeline.search import OnText, search
from tolka.pipeline.segment import Segment
from tolka.pipeline.session import Session
from tolka.results import Span, TranslationWarning
from tolka.text.casing import is_all_caps, to_sentence_case, to_upper_case
from tolka.text.draft import Draft, Mark
from tolka.text.loops import most_repeats
from tolka.text.sentences import core, split_in_two
from tolka.text.standins import LETTERS, Masked, hidden_spans
from tolka.text.warnings import warning
from tolka.text.words import has_ideographs, has_letters, pattern, trimmed

_LONGEST = 160  # tokens; models leave out parts of longer sentences, whatever their limit
_RETRY_BEAMS = 4
_MAY_BE_REWRITTEN = pattern(r"[\d…\p{Cf}] | [^\S\ ] | \ \ | ^\S*+\ ?\S*+$")


class SentenceTranslator:
    def __init__(self, leg: Leg, alphabet: Alphabet, session: Session) -> None:
        self._leg = leg
        self._alphabet = alphabet
        self._session = session

    async def translate(self, sentence: Draft, on_text: OnText | None = None) -> Outcome:
        if not has_letters(sentence.blanked()):
            return Outcome((sentence,))
        shouted = is_all_caps(sentence)
        source = self._alphabet.mark_unreadable(to_sentence_case(sentence) if shouted else sentence)
        outcome = await self._translate(source, None if shouted else on_text)
        if shouted:
            drafts = (to_upper_case(draft, self._leg.target_lang) for draft in outcome.drafts)
            outcome = replace(outcome, drafts=tuple(drafts))
        if len(source.marks) > len(sentence.marks):
            return outcome.warned(*_about_unreadable(sentence, source))
        return outcome

    async def _translate(self, source: Draft, on_text: OnText | None = None) -> Outcome:
        start, end = core(source)
        words = source.cut(start, end)
        if not has_letters(words.blanked()):
            return Outcome((source,))
        outcome = await self._translate_words(words, on_text if start == 0 else None)
        return assemble(source, [(start, end)], [outcome])

    async def _translate_words(self, source: Draft, on_text: OnText | None) -> Outcome:
        if source.marks and not self._alphabet.can_read(f"{LETTERS}0123456789"):
            return await self._around_marks(source)
        masked, segment = self._prepare(source, LETTERS[0])
        if len(segment.pieces) > min(_LONGEST, segment.room * 2 // 3):
            if halves := split_in_two(source, anywhere=True):
                return await self._in_parts(source, halves)
            return _untranslated(source)
        # A plain sentence is never translated afresh, so its words can be sent as they come.
        plain = not (
            source.marks
            or segment.source.text != source.text
            or _MAY_BE_REWRITTEN.search(source.text)
            or most_repeats(source.text) > 1
        )
        found = await self._candidates(source, masked, segment, on_text if plain else None)
        if not found[0].usable or (found[0].faults and not plain):
            return await self._repair(source, found)
        return self._outcome(source, found)

    async def _repair(self, source: Draft, found: list[Candidate]) -> Outcome:
        """Try other ways in turn, the most fluent first."""
        best = min(found, key=lambda candidate: candidate.badness)
        if not best.usable or "protected_span_moved" in best.faults:
            found += await self._retry(source, LETTERS[0], _RETRY_BEAMS)
            if source.marks and not any(each.usable and not each.faults for each in found):
                found += await self._retry(source, LETTERS[1], _RETRY_BEAMS)
        elif best.numbers and not has_ideographs(source.text + best.draft.text):
            pinned = source.marked(Mark(*span, "verbatim") for span in best.numbers)
            found += await self._retry(pinned, LETTERS[0], 1)
        found.sort(key=lambda candidate: candidate.badness)
        best = found[0]
        if best.usable and set(best.faults) <= {"untranslated"}:
            return self._outcome(source, found)
        if halves := split_in_two(source):
            outcome = await self._in_parts(source, halves)
            if not best.usable or len(outcome.warnings) < len(best.faults):
                return outcome
        if best.usable:
            return self._outcome(source, found)
        return await self._around_marks(source) if source.marks else _untranslated(source)

    async def _in_parts(self, source: Draft, spans: list[Span]) -> Outcome:
        outcomes = [await self._translate(source.cut(*span)) for span in spans]
        return assemble(source, spans, outcomes, respace=True)

    async def _around_marks(self, source: Draft) -> Outcome:
        """The last resort: marks stay in place, and the words between go one run at a time."""
        edges = [0, *(edge for span in hidden_spans(source) for edge in span), len(source.text)]
        spans = [trimmed(source.text, *run) for run in zip(edges[::2], edges[1::2], strict=True)]
        outcomes = [await self._translate(source.cut(*span)) for span in spans]
        return assemble(source, spans, outcomes).warned(
            warning("protected_span_moved", source.text)
        )

    def _prepare(self, source: Draft, letter: str) -> tuple[Masked, Segment]:
        masked = Masked(source, letter)
        return masked, Segment(self._alphabet.simplify(masked.draft), self._leg, self._session)

    async def _retry(self, source: Draft, letter: str, beams: int) -> list[Candidate]:
        masked, segment = self._prepare(source, letter)
        if len(segment.pieces) > segment.room:
            return []
        beams = max(beams, segment.request.beams)
        segment.request = replace(segment.request, beams=beams, hypotheses=beams)
        return await self._candidates(source, masked, segment)

    async def _candidates(
        self, source: Draft, masked: Masked, segment: Segment, on_text: OnText | None = None
    ) -> list[Candidate]:
        found = []
        for output in await search(segment, segment.request, on_text):
            draft = await segment.linked(output)
            found.append(judge(source, masked, draft, output.hypothesis.truncated))
            if sum(each.usable and not each.faults for each in found) == self._session.hypotheses:
                break
        return found

    def _outcome(self, source: Draft, found: list[Candidate]) -> Outcome:
        """An alternative carries no warnings, so it is offered only if it needs none of its own."""
        best = found[0]
        others = [
            each.draft for each in found[1:] if each.usable and {*each.faults} <= {*best.faults}
        ]
        drafts = {draft.text: draft for draft in others if draft.text != best.draft.text}
        return Outcome(
            (best.draft, *drafts.values())[: self._session.hypotheses],
            tuple(warning(code, source.text) for code in best.faults),
        )


def _untranslated(source: Draft) -> Outcome:
    return Outcome((source,), (warning("untranslated", source.text),))


def _about_unreadable(sentence: Draft, marked: Draft) -> list[TranslationWarning]:
    """A name needs no translation. A word in lower case does, and so does a whole sentence."""
    if not has_letters(marked.blanked()):
        return [warning("untranslated", sentence.text)]
    new = {(mark.start, mark.end) for mark in marked.marks if mark.kind == "verbatim"}
    new -= {(mark.start, mark.end) for mark in sentence.marks}
    words = (marked.text[start:end] for start, end in sorted(new))
    return [
        warning("unreadable_word", word)
        for word in words
        if word.isalpha() and len(word) > 2 and not word[0].isupper()
    ]
