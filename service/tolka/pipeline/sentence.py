"""One sentence through one model: protect, translate, verify, and repair if need be."""

from dataclasses import replace
from functools import partial

from tolka.languages.router import Leg
from tolka.pipeline.alphabet import Alphabet
from tolka.pipeline.candidate import Candidate, judge
from tolka.pipeline.outcome import Outcome, assemble
from tolka.pipeline.search import OnText, search
from tolka.pipeline.segment import Segment
from tolka.pipeline.session import Session
from tolka.results import Span, TranslationWarning
from tolka.text.casing import find_capitals, is_all_caps, to_sentence_case, to_upper_case
from tolka.text.draft import Draft, Mark
from tolka.text.loops import most_repeats
from tolka.text.punctuation import punctuate, punctuate_unfinished
from tolka.text.sentences import as_clause, core, split_in_two
from tolka.text.separators import has_separators, label_items
from tolka.text.standins import LETTERS, Masked, hidden_spans
from tolka.text.warnings import warning
from tolka.text.words import has_ideographs, has_letters, pattern, trimmed

_LONGEST = 90  # tokens; models leave out parts of longer sentences, whatever their limit
_RETRY_BEAMS = 4
# Numbers, typography that is put back afterwards, and texts of one or two words.
_MAY_BE_REWRITTEN = pattern(r"[\d…\p{Cf}] | [^\S\ ] | \ \ | ^\S*+\ ?\S*+$")


class SentenceTranslator:
    def __init__(self, leg: Leg, alphabet: Alphabet, session: Session) -> None:
        self._leg = leg
        self._alphabet = alphabet
        self._session = session
        self._is_english = leg.source_lang.partition("-")[0] == "en"

    async def translate(self, sentence: Draft, on_text: OnText | None = None) -> Outcome:
        if not has_letters(sentence.blanked()):
            return Outcome((sentence,))
        await self._session.take_turn()
        language = self._leg.target_lang
        outcome = await self._keeping_capitals(
            sentence, on_text and (lambda words: on_text(punctuate_unfinished(words, language)))
        )
        return outcome.changed(lambda draft: punctuate(draft, language))

    async def _keeping_capitals(self, sentence: Draft, on_text: OnText | None) -> Outcome:
        language = self._leg.target_lang
        if is_all_caps(sentence):
            outcome = await self._read(to_sentence_case(sentence, [(0, len(sentence.text))]))
            return outcome.changed(lambda draft: to_upper_case(draft, language))
        runs = [run for run in find_capitals(sentence) if self._are_words(sentence.cut(*run).text)]
        if not runs:
            return await self._read(sentence, on_text)
        # Attention tells which words of the translation to put in capitals.
        linked = sentence if sentence.links else sentence.linked(0)
        origins = {link.source for run in runs for link in linked.cut(*run).links}
        outcome = await self._read(to_sentence_case(linked, runs))
        outcome = outcome.changed(lambda draft: to_upper_case(draft, language, origins))
        return outcome if sentence.links else outcome.changed(lambda d: replace(d, links=()))

    def _are_words(self, capitals: str) -> bool:
        """A vocabulary spells acronyms best in capitals, and ordinary words in small letters."""
        count = self._alphabet.count_tokens
        return 3 * count(capitals.lower()) <= 2 * count(capitals)

    async def _read(self, sentence: Draft, on_text: OnText | None = None) -> Outcome:
        source = self._alphabet.mark_unreadable(sentence)
        outcome = await self._translate(source, on_text)
        if len(source.marks) > len(sentence.marks):
            return outcome.warned(*_about_unreadable(sentence, source))
        return outcome

    async def _translate(self, source: Draft, on_text: OnText | None = None) -> Outcome:
        await self._session.take_turn()
        start, end = core(source)
        words = source.cut(start, end)
        if not has_letters(words.blanked()):
            return Outcome((source,))
        trails_off = source.text.startswith(("…", "..."), end)
        outcome = await self._translate_words(words, None if start or trails_off else on_text)
        if trails_off:
            outcome = outcome.changed(partial(as_clause, words.text))
        return assemble(source, [(start, end)], [outcome])

    async def _translate_words(self, source: Draft, on_text: OnText | None) -> Outcome:
        if source.marks and not self._alphabet.knows(f"{LETTERS[0]}1"):
            return await self._around_marks(source)
        masked, segment = self._prepare(source, LETTERS[0])
        if len(segment.pieces) > min(_LONGEST, segment.room * 2 // 3):
            if halves := split_in_two(source, anywhere=True):
                return await self._in_parts(source, halves)
            return _untranslated(source)
        if on_text and not _is_plain(source, segment):
            on_text = None
        found = await self._candidates(source, masked, segment, on_text)
        if not found[0].usable or (found[0].faults and not _is_plain(source, segment)):
            return await self._repair(source, found)
        if found[0].draft.text == source.text and (items := label_items(source)):
            return await self._in_parts(source, items)  # a row of capitals passed for a name
        return self._outcome(source, found)

    async def _repair(self, source: Draft, found: list[Candidate]) -> Outcome:
        """Try other ways in turn, the most fluent first."""
        best = min(found, key=lambda candidate: candidate.badness)
        if not best.usable or {"protected_span_moved", "untranslated"} & {*best.faults}:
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
        if parts := label_items(source) or split_in_two(source):
            outcome = await self._in_parts(source, parts)
            if not best.usable or len(outcome.warnings) < len(best.faults):
                return outcome
        if best.usable:
            return self._outcome(source, found)
        return await self._around_marks(source) if source.marks else _untranslated(source)

    async def _in_parts(self, source: Draft, spans: list[Span]) -> Outcome:
        parts = [source.cut(*span) for span in spans]
        outcomes = [await self._translate(part) for part in parts]
        for index, part in enumerate(parts[:-1]):
            outcomes[index] = outcomes[index].changed(partial(as_clause, part.text))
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
        masked = Masked(source, letter, numerals=self._is_english and letter == LETTERS[0])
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
            truncated = output.hypothesis.truncated
            found.append(judge(source, masked, draft, truncated, self._leg))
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


def _is_plain(source: Draft, segment: Segment) -> bool:
    """A plain sentence is never translated afresh, so its words can be sent as they come.

    That holds whether or not anyone listens: a stream has the same result as any other request.
    """
    return not (
        source.marks
        or segment.source.text != source.text
        or _MAY_BE_REWRITTEN.search(source.text)
        or most_repeats(source.text) > 1
        or has_separators(source)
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
