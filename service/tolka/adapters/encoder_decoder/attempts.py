"""One call of the model for a segment, and the checked candidates that come of it."""

from dataclasses import replace
from functools import partial

from tolka.adapters.encoder_decoder.model import Model
from tolka.adapters.encoder_decoder.placeholders import LETTERS, Masked
from tolka.adapters.encoder_decoder.reading import read_output
from tolka.adapters.encoder_decoder.resuming import decode
from tolka.adapters.encoder_decoder.segment import Segment
from tolka.languages.detector import shared_detector
from tolka.pipeline.checking.candidate import Candidate, Fault
from tolka.pipeline.checking.checks import check
from tolka.pipeline.checking.confidence import UNSURE
from tolka.pipeline.session import Session
from tolka.results import Span
from tolka.text.draft import Draft
from tolka.text.names import missing_names
from tolka.text.plausibility import copied_share

_LEAST_INVENTION = 8  # the least surprisal of an invented answer; one uncertain word stays below it
_LEAST_STOCK_PHRASE = 6  # the same, for the likeliest invention that a wide search can find
_FEW_COPIED = 1 / 3  # any two English sentences may share `the` and `was`


class Attempts:
    def __init__(self, model: Model, session: Session) -> None:
        self.model = model
        self._session = session

    def prepare(
        self, source: Draft, letter: str = LETTERS[0], marker: str = ""
    ) -> tuple[Masked, Segment]:
        model = self.model
        numerals = letter == LETTERS[0] and model.habits.has_numerals(model.source_lang)
        masked = Masked(source, letter, numerals)
        return masked, Segment(model.alphabet.simplify(masked.draft), model, self._session, marker)

    async def run(self, masked: Masked, segment: Segment, wanted: int = 1) -> list[Candidate]:
        """Stops at `wanted` candidates without a fault. Only a wide search may give none at all."""
        found = []
        for output in await decode(segment):
            draft = await segment.linked(output)
            candidate, surprisal = read_output(masked, segment, draft, output.hypothesis)
            if segment.request.beams > 1 and self._may_be_stock_phrase(candidate, surprisal):
                continue
            seen = list(candidate.faults)
            if self._is_invented(candidate, surprisal):
                seen.append(Fault.INVENTED)
            if await self.lost_names(candidate):
                seen.append(Fault.LOST_NAME)
            found.append(check(candidate, seen))
            if sum(not each.severity for each in found) == wanted:
                break
        return found

    async def retry(
        self,
        source: Draft,
        letter: str = LETTERS[0],
        beams: int = 1,
        marker: str = "",
        wanted: int = 1,
    ) -> list[Candidate]:
        """With other placeholders, a wider search, or a list marker before the text."""
        if not self.model.alphabet.knows(f"{marker} {letter}1" if source.marks else marker):
            return []
        masked, segment = self.prepare(source, letter, marker)
        if len(segment.tokens) > segment.room:
            return []
        beams = max(beams, segment.request.beams)
        segment.request = replace(segment.request, beams=beams, hypotheses=beams)
        return await self.run(masked, segment, wanted)

    async def lost_names(self, candidate: Candidate) -> list[Span]:
        """Asked for the word alone, a model copies a name and translates `Monday`."""
        model, source = self.model, candidate.source_words
        is_common = model.alphabet.is_one_token if model.habits.one_token_is_common else None
        lost = []
        for start, end in missing_names(
            source, candidate.target_words, model.source_lang, is_common
        ):
            word = source[start:end]
            key = "name", model.name, model.source_lang, model.target_lang, word
            if await self._session.once(key, partial(self._translate_word, word)) == [word]:
                lost.append((start, end))
        return lost

    async def _translate_word(self, word: str) -> list[str]:
        segment = Segment(Draft(word), self.model, self._session)
        if len(segment.tokens) > segment.room:
            return []
        request = segment.request
        if request.beams > 1:
            request = replace(request, beams=1)
        return [output.text for output in await segment.run(request)]

    def _may_be_stock_phrase(self, candidate: Candidate, surprisal: float) -> bool:
        """Whether an answer from a wide search is too doubtful to compete with the greedy one.

        A model gives some fluent sentences a fair probability whatever the source is. Beams find
        them, and they pass the checks. A marker, or placeholders to copy, keep them out.
        """
        if candidate.marker or candidate.source.marks or surprisal < _LEAST_STOCK_PHRASE:
            return False
        return (candidate.confidence or 0) < self.model.habits.stock_phrase_below

    def _is_invented(self, candidate: Candidate, surprisal: float) -> bool:
        if surprisal < _LEAST_INVENTION:
            return False
        if (confidence := candidate.confidence or 0) < UNSURE:
            return confidence < self.model.habits.invented_below or candidate.is_wrong_language
        return (  # another text in the source's language
            candidate.is_wrong_language
            and copied_share(candidate.asked, candidate.written) < _FEW_COPIED
            and shared_detector().rank(candidate.target_words, {})[0][0] == self.model.source_lang
        )
