"""One sentence through one model, which is one leg of its route: decode, check and repair."""

from dataclasses import replace
from functools import partial

from tolka.languages.autonyms import is_autonym
from tolka.languages.router import Leg
from tolka.pipeline.checking import repairs
from tolka.pipeline.checking.answer import read_answer
from tolka.pipeline.checking.candidate import Candidate
from tolka.pipeline.checking.checks import CHECKS, check, may_be_stock_phrase
from tolka.pipeline.decoding.resuming import decode
from tolka.pipeline.decoding.segment import Segment, with_marker
from tolka.pipeline.outcome import Outcome, join_outcomes, untranslated
from tolka.pipeline.session import Session
from tolka.pipeline.terms.verifying import verify_terms
from tolka.text.casing import without_capitals
from tolka.text.draft import Draft
from tolka.text.punctuation import punctuate
from tolka.text.sentences import as_clause, core, split_in_two
from tolka.text.separators import split_between_values
from tolka.text.standins import LETTERS, Masked
from tolka.text.words import has_letters
from tolka_model.engine.checks import MAX_BEAMS

_LONGEST = 90  # tokens; models leave out parts of longer sentences, whatever their limit
_RESUMES = [each.resume for each in CHECKS if each.resume]


class LegTranslator:
    def __init__(self, leg: Leg, session: Session) -> None:
        self._leg = leg
        self._session = session
        self._alphabet = session.alphabets[leg.checkpoint.name]

    async def translate(self, sentence: Draft) -> Outcome:
        """Protects what the tokeniser lacks, translates, and restores capitals and punctuation."""
        if not has_letters(sentence.blanked()) or is_autonym(sentence.text, self._leg.source_lang):
            return Outcome((sentence,))
        await self._session.yield_if_due()
        language = self._leg.target_lang
        lowered, restore_capitals = without_capitals(sentence, language, self._alphabet.are_words)
        source, warnings = self._alphabet.mark_unreadable(lowered)
        if not has_letters(source.blanked()):
            return untranslated(sentence)
        outcome = await self.translate_part(source)
        outcome = outcome.changed(lambda draft: punctuate(restore_capitals(draft), language))
        return outcome.warned(*warnings)

    async def translate_part(self, source: Draft) -> Outcome:
        """A sentence or a part of one. Bullets, emoji and dots around it stay as they are."""
        await self._session.yield_if_due()
        start, end = core(source)
        words = source.cut(start, end)
        if not has_letters(words.blanked()):
            return Outcome((source,))
        if parts := split_between_values(words):
            outcome = await repairs.translate_parts(self, words, parts)
        else:
            outcome = await self._translate_words(words)
        if source.text.startswith(("…", "..."), end):
            outcome = outcome.changed(partial(as_clause, words.text))
        return join_outcomes(source, [(start, end)], [outcome])

    async def _translate_words(self, source: Draft) -> Outcome:
        needs_standins = not all(mark.is_shown for mark in source.marks)
        if needs_standins and not self._alphabet.knows(f"{LETTERS[0]}1"):
            return await repairs.translate_around_marks(self, source)
        masked, segment = self._prepare(source, LETTERS[0], self._leg)
        if len(segment.tokens) > min(_LONGEST, segment.room * 2 // 3):
            halves = split_in_two(source, anywhere=True)
            return (
                await repairs.translate_parts(self, source, halves)
                if halves
                else untranslated(source)
            )
        found = await self._decode_and_check(source, masked, segment)
        if not found:  # a wide search gave nothing that can be trusted
            segment.request = replace(segment.request, beams=1)
            found = await self._decode_and_check(source, masked, segment)
        return await self._with_alternatives(await self._repair(source, found))

    async def _with_alternatives(self, found: list[Candidate]) -> Outcome:
        """They get a search of their own, so that asking for them never changes the best."""
        wanted, answer = self._session.hypotheses, found[0].answer
        for beams in sorted({wanted, min(2 * wanted, MAX_BEAMS)}):
            if answer and len(_best_of(found, wanted).drafts) < wanted:
                found += await self.retry(
                    answer.source, beams=beams, marker=answer.marker, wanted=wanted
                )
        return _best_of(found, wanted)

    async def _repair(self, source: Draft, found: list[Candidate]) -> list[Candidate]:
        """Tries the repairs of the gravest fault until a candidate has none. Best first."""
        found = sorted(found, key=lambda candidate: candidate.rank)
        for repair in found[0].faults[0].repairs if found[0].faults else ():
            found += await repair(self, source, found[0])
            found.sort(key=lambda candidate: candidate.rank)
            if not found[0].severity:
                break
        if found[0].warnings and any(mark.is_shown for mark in source.marks):
            found += await repairs.hide_terms(self, source, found[0])
            found.sort(key=lambda candidate: candidate.rank)
        return found

    async def retry(
        self,
        source: Draft,
        letter: str = LETTERS[0],
        beams: int = 1,
        marker: str = "",
        wanted: int = 1,
    ) -> list[Candidate]:
        """Decodes again: with other stand-ins, a wider search, or a list marker before the text."""
        if not self._alphabet.knows(f"{marker} {letter}1" if source.marks else marker):
            return []
        masked, segment = self._prepare(source, letter, with_marker(self._leg, marker))
        if len(segment.tokens) > segment.room:
            return []
        beams = max(beams, segment.request.beams)
        segment.request = replace(segment.request, beams=beams, hypotheses=beams)
        return await self._decode_and_check(source, masked, segment, marker, wanted)

    async def is_name(self, word: str) -> bool:
        """Asked for the word alone, a model copies a name and translates `Monday`."""
        if self._alphabet.is_common_word(word):
            return False
        segment = Segment(Draft(word), self._leg, self._session)
        if len(segment.tokens) > segment.room:
            return False
        outputs = await segment.run(replace(segment.request, beams=1, hypotheses=1))
        return outputs[0].text == word

    def _prepare(self, source: Draft, letter: str, leg: Leg) -> tuple[Masked, Segment]:
        is_english = leg.source_lang.partition("-")[0] == "en"
        masked = Masked(source, letter, numerals=is_english and letter == LETTERS[0])
        return masked, Segment(self._alphabet.simplify(masked.draft), leg, self._session)

    async def _decode_and_check(
        self, source: Draft, masked: Masked, segment: Segment, marker: str = "", wanted: int = 1
    ) -> list[Candidate]:
        """Stops at `wanted` answers without a fault. Only a wide search may give none at all."""
        found = []
        for output in await decode(segment, _RESUMES):
            draft, hypothesis = await segment.linked(output), output.hypothesis
            scale = await self._session.scale(self._leg, hypothesis)
            answer = read_answer(source, masked, draft, hypothesis, segment.leg, scale, marker)
            if segment.request.beams > 1 and may_be_stock_phrase(answer):
                continue
            found.append(await check(self, verify_terms(answer, segment)))
            if sum(not each.faults for each in found) == wanted:
                break
        return found


def _best_of(found: list[Candidate], count: int) -> Outcome:
    """An alternative carries no warnings, so it is offered only if it passes every check."""
    best, *others = found
    fitting = (each.draft for each in others if not each.severity)
    drafts = {draft.text: draft for draft in fitting if draft.text != best.draft.text}
    return Outcome((best.draft, *drafts.values())[:count], best.warnings, best.confidence)
