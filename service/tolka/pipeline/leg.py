"""One sentence through one model, which is one leg of its route: decode, check and repair."""

from dataclasses import replace
from functools import partial

from tolka.languages.router import Leg
from tolka.pipeline.checking import repairs
from tolka.pipeline.checking.answer import read_answer
from tolka.pipeline.checking.candidate import Candidate
from tolka.pipeline.checking.checks import CHECKS, check
from tolka.pipeline.decoding.resuming import OnText, decode
from tolka.pipeline.decoding.segment import Segment
from tolka.pipeline.outcome import Outcome, join_outcomes
from tolka.pipeline.session import Session
from tolka.text.casing import without_capitals
from tolka.text.draft import Draft
from tolka.text.loops import most_repeats
from tolka.text.punctuation import punctuate, punctuate_unfinished
from tolka.text.sentences import as_clause, core, split_in_two
from tolka.text.separators import has_separators
from tolka.text.standins import LETTERS, Masked
from tolka.text.warnings import UNTRANSLATED
from tolka.text.words import has_letters, pattern

_LONGEST = 90  # tokens; models leave out parts of longer sentences, whatever their limit
# Numbers, typography that is put back afterwards, and texts of one or two words.
_MAY_BE_REWRITTEN = pattern(r"[\d…\p{Cf}] | [^\S\ ] | \ \ | ^\S*+\ ?\S*+$")
_RESUMES = [each.resume for each in CHECKS if each.resume]


class LegTranslator:
    def __init__(self, leg: Leg, session: Session) -> None:
        self._leg = leg
        self._session = session
        self._alphabet = session.alphabets[leg.checkpoint.name]

    async def translate(self, sentence: Draft, on_text: OnText | None = None) -> Outcome:
        """Hides from the model what it cannot read, and writes what it cannot write."""
        if not has_letters(sentence.blanked()):
            return Outcome((sentence,))
        await self._session.yield_if_due()
        language = self._leg.target_lang
        lowered, restore_capitals = without_capitals(sentence, language, self._alphabet.are_words)
        source, warnings = self._alphabet.mark_unreadable(lowered)
        listener = on_text and (lambda words: on_text(punctuate_unfinished(words, language)))
        outcome = await self.translate_part(source, listener if lowered is sentence else None)
        outcome = outcome.changed(lambda draft: punctuate(restore_capitals(draft), language))
        return outcome.warned(*warnings)

    async def translate_part(self, source: Draft, on_text: OnText | None = None) -> Outcome:
        """A sentence or a part of one. Bullets, emoji and dots around it stay as they are."""
        await self._session.yield_if_due()
        start, end = core(source)
        words = source.cut(start, end)
        if not has_letters(words.blanked()):
            return Outcome((source,))
        trails_off = source.text.startswith(("…", "..."), end)
        outcome = await self._translate_words(words, None if start or trails_off else on_text)
        if trails_off:
            outcome = outcome.changed(partial(as_clause, words.text))
        return join_outcomes(source, [(start, end)], [outcome])

    async def _translate_words(self, source: Draft, on_text: OnText | None) -> Outcome:
        if source.marks and not self._alphabet.knows(f"{LETTERS[0]}1"):
            return await repairs.translate_around_marks(self, source)
        masked, segment = self._prepare(source, LETTERS[0])
        if len(segment.pieces) > min(_LONGEST, segment.room * 2 // 3):
            if halves := split_in_two(source, anywhere=True):
                return await repairs.translate_parts(self, source, halves)
            return Outcome((source,), (UNTRANSLATED.about(source.text),))

        is_streamable = _is_streamable(source, segment)
        found = await self._decode_and_check(
            source, masked, segment, on_text if is_streamable else None
        )
        if not (is_streamable and found[0].usable):
            found = await self._repair(source, found)
        return _best_of(found, self._session.hypotheses)

    async def _repair(self, source: Draft, found: list[Candidate]) -> list[Candidate]:
        """Tries the repairs of the gravest fault until a candidate has none. Best first."""
        found = sorted(found, key=lambda candidate: candidate.badness)
        for repair in found[0].faults[0].repairs if found[0].faults else ():
            found += await repair(self, source, found[0])
            found.sort(key=lambda candidate: candidate.badness)
            if not found[0].badness[1]:
                break
        return found

    async def retry(self, source: Draft, letter: str, beams: int) -> list[Candidate]:
        """Decodes again, with other stand-ins or a wider search."""
        masked, segment = self._prepare(source, letter)
        if len(segment.pieces) > segment.room:
            return []
        beams = max(beams, segment.request.beams)
        segment.request = replace(segment.request, beams=beams, hypotheses=beams)
        return await self._decode_and_check(source, masked, segment, None)

    def _prepare(self, source: Draft, letter: str) -> tuple[Masked, Segment]:
        is_english = self._leg.source_lang.partition("-")[0] == "en"
        masked = Masked(source, letter, numerals=is_english and letter == LETTERS[0])
        return masked, Segment(self._alphabet.simplify(masked.draft), self._leg, self._session)

    async def _decode_and_check(
        self, source: Draft, masked: Masked, segment: Segment, on_text: OnText | None
    ) -> list[Candidate]:
        found = []
        for output in await decode(segment, _RESUMES, on_text):
            draft = await segment.linked(output)
            found.append(check(read_answer(source, masked, draft, output.hypothesis, self._leg)))
            if sum(not each.faults for each in found) == self._session.hypotheses:
                break
        return found


def _best_of(found: list[Candidate], count: int) -> Outcome:
    """An alternative carries no warnings, so it is offered only if it needs none of its own."""
    best, *others = found
    fitting = (each.draft for each in others if each.usable and each.codes <= best.codes)
    drafts = {draft.text: draft for draft in fitting if draft.text != best.draft.text}
    return Outcome((best.draft, *drafts.values())[:count], best.warnings, best.scores)


def _is_streamable(source: Draft, segment: Segment) -> bool:
    """Such a sentence is never translated afresh, so its words can be sent as they come.

    That holds whether or not anyone listens: a stream has the same result as any other request.
    """
    return not (
        source.marks
        or segment.source.text != source.text
        or _MAY_BE_REWRITTEN.search(source.text)
        or most_repeats(source.text) > 1
        or has_separators(source)
    )
