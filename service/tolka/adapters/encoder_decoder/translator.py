"""One sentence through one model: cut into segments, each decoded, checked and repaired."""

from dataclasses import replace
from functools import partial

from tolka.adapters.encoder_decoder.attempts import Attempts
from tolka.adapters.encoder_decoder.model import Model
from tolka.adapters.encoder_decoder.repairs import Repairs, translate_around_marks, translate_parts
from tolka.languages.autonyms import is_autonym
from tolka.pipeline.checking.candidate import Candidate
from tolka.pipeline.outcome import Outcome, join_outcomes, untranslated
from tolka.pipeline.session import Session
from tolka.text.casing import without_capitals
from tolka.text.draft import Draft
from tolka.text.labels import mark_label_number
from tolka.text.punctuation import punctuate
from tolka.text.sentences import as_clause, core, split_in_two
from tolka.text.separators import split_between_values
from tolka.text.words import has_letters
from tolka_model.engine.checks import MAX_BEAMS


class SentenceTranslator:
    def __init__(self, model: Model, session: Session) -> None:
        self._model = model
        self._session = session
        self._alphabet = model.alphabet
        self._attempts = Attempts(model, session)

    async def translate(self, sentence: Draft) -> Outcome:
        """Protects what the tokeniser lacks, translates, and restores capitals and punctuation."""
        names_language = is_autonym(sentence.text, self._model.source_lang)
        if names_language or not has_letters(sentence.blanked()):
            return Outcome((sentence,))
        language = self._model.target_lang
        lowered, restore_capitals = without_capitals(sentence, language, self._alphabet.are_words)
        source, warnings = self._alphabet.mark_unreadable(lowered)
        if source is not sentence and not has_letters(source.blanked()):
            return untranslated(sentence)
        if self._alphabet.knows_placeholders:
            source = mark_label_number(source, self._model.source_lang)
        outcome = await self._translate_part(source)
        outcome = outcome.changed(lambda draft: punctuate(restore_capitals(draft), language))
        return outcome.warned(*warnings)

    async def _translate_part(self, source: Draft) -> Outcome:
        """A sentence or a part of one. Bullets, emoji and dots around it stay as they are."""
        await self._session.yield_if_due()
        start, end = core(source)
        words = source.cut(start, end)
        if not has_letters(words.blanked()):
            return Outcome((source,))
        if parts := split_between_values(words):
            outcome = await translate_parts(self._translate_part, words, parts)
        else:
            outcome = await self._translate_words(words)
        if source.text.startswith(("…", "..."), end):
            outcome = outcome.changed(partial(as_clause, words.text))
        return join_outcomes(source, [(start, end)], [outcome])

    async def _translate_words(self, source: Draft) -> Outcome:
        attempts, translate = self._attempts, self._translate_part
        needs_placeholders = source.marks and not all(mark.is_shown for mark in source.marks)
        if needs_placeholders and not self._alphabet.knows_placeholders:
            return await translate_around_marks(translate, source)
        masked, segment = attempts.prepare(source)
        if len(segment.tokens) > min(self._model.habits.longest, segment.room * 2 // 3):
            if halves := split_in_two(source, anywhere=True):
                return await translate_parts(translate, source, halves)
            return untranslated(source)
        found = await attempts.run(masked, segment)
        if not found:  # a wide search gave nothing that can be trusted
            segment.request = replace(segment.request, beams=1)
            found = await attempts.run(masked, segment)
        best = found[0]
        if not best.severity and self._session.hypotheses == 1:
            return Outcome((best.draft,), best.warnings, best.confidence)
        found = await Repairs(attempts, translate, source, found).run()
        return await self._with_alternatives(found)

    async def _with_alternatives(self, found: list[Candidate]) -> Outcome:
        """They get a search of their own, so that asking for them never changes the best."""
        wanted, best = self._session.hypotheses, found[0]
        for beams in sorted({wanted, min(2 * wanted, MAX_BEAMS)}):
            if best.asked and len(_best_of(found, wanted).drafts) < wanted:
                found += await self._attempts.retry(
                    best.source, beams=beams, marker=best.marker, wanted=wanted
                )
        return _best_of(found, wanted)


def _best_of(found: list[Candidate], count: int) -> Outcome:
    """An alternative carries no warnings, so it is offered only if it passes every check."""
    best, *others = found
    fitting = (each.draft for each in others if not each.severity)
    drafts = {draft.text: draft for draft in fitting if draft.text != best.draft.text}
    return Outcome((best.draft, *drafts.values())[:count], best.warnings, best.confidence)
