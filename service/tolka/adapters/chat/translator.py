"""One sentence through a chat model: asked, checked, and asked again more plainly if need be."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from tolka.adapters.chat import round_trip
from tolka.adapters.chat.lengths import usual_ratio
from tolka.adapters.chat.markup import Markup
from tolka.adapters.chat.model import ChatModel
from tolka.adapters.chat.reply import defused, find_translation, without_thinking
from tolka.errors import TolkaError
from tolka.languages.autonyms import is_autonym
from tolka.pipeline.adapter import OnText
from tolka.pipeline.backend import ChatRequest, Ending
from tolka.pipeline.checking.candidate import Candidate, Fault, Severity
from tolka.pipeline.checking.checks import check
from tolka.pipeline.checking.confidence import Scale
from tolka.pipeline.context import Context
from tolka.pipeline.outcome import Outcome, join_outcomes, untranslated
from tolka.pipeline.session import Session
from tolka.pipeline.terms import mark_terms
from tolka.text.draft import Draft
from tolka.text.loops import find_loop
from tolka.text.plausibility import length_in_letters
from tolka.text.punctuation import punctuate
from tolka.text.sentences import as_clause, core, split_in_two
from tolka.text.warnings import CONTEXT_DROPPED, REFUSED, TRUNCATED
from tolka.text.words import has_letters
from tolka_model.checkpoints.prompts import Pair
from tolka_model.checkpoints.tags import english_name

_LONGEST = 2000  # characters of a text in one call
_LONGEST_HINT = 500
_SHORTEST_ECHO = 12  # characters; a shorter hint may be in a translation by chance
_THINKING_TOKENS = 4096
_MOST_LETTERS = 12  # of a token. A longer reply has not heeded the limit.
_OTHER_TEXTS = ("title", "before", "after", "examples")  # which a model most often mixes in
_DEMANDS = ("context", "note", "counts", "max_length")  # never left out without a warning

Known = Mapping[str, object]  # values for the profile's templates


class ChatAdapter:
    """An `Adapter`."""

    takes_context = takes_formality = True

    def __init__(self, model: ChatModel, source_lang: str, target_lang: str) -> None:
        self.name = model.name
        self.source_lang = source_lang
        self.target_lang = target_lang
        self._profile = model.profile
        self._pair = source_lang, target_lang
        self._scale = Scale(length_ratio=usual_ratio(*self._pair))
        self._wording = self._profile.wording(self._pair)
        # A prompt in the target language may share words by chance, and a user's may hold terms.
        self._may_use_wording = (
            model.has_users_profile or target_lang == self._profile.language_names_in
        )

    async def look_up(self, term: str, session: Session) -> list[str]:
        return []

    def check_fits(self, text: str) -> None:
        if len(text) > _LONGEST:
            raise TolkaError(
                f"A raw text is one segment, and this one has more than the {_LONGEST} characters "
                f"that {self.name} is sent. Shorten it, or leave out raw to have it split.",
                "segment_too_long",
                413,
            )

    async def translate(
        self, sentence: Draft, context: Context, session: Session, on_text: OnText | None = None
    ) -> Outcome:
        if session.options.raw:
            return await self._translate_raw(sentence.text, session)
        await session.yield_if_due()
        start, end = core(sentence)
        words = sentence.cut(start, end)
        if is_autonym(sentence.text, self.source_lang) or not has_letters(words.blanked()):
            return Outcome((sentence,))
        fits = len(words.text) <= _LONGEST and not Markup(words, context.tags).drops_tags
        if fits or not (halves := split_in_two(words, anywhere=True)):
            outcome = await self._translate_words(words, context, session)
        else:
            parts = [await self.translate(words.cut(*half), context, session) for half in halves]
            parts[0] = self._as_part(words.text[slice(*halves[0])], parts[0])
            outcome = join_outcomes(words, halves, parts, respace=True)
        if context.after:
            outcome = self._as_part(words.text, outcome)
        if session.options.alignment:  # our links serve to place tags, and are no alignment
            outcome = outcome.changed(lambda draft: replace(draft, links=()))
        return join_outcomes(sentence, [(start, end)], [outcome])

    def _as_part(self, source: str, outcome: Outcome) -> Outcome:
        """A long sentence is cut at a comma, and a model ends each part with a full stop."""
        if source[-1] not in ",，、،" or not outcome.best.text.endswith((".", "。")):
            return outcome
        return outcome.changed(lambda draft: punctuate(as_clause(source, draft), self.target_lang))

    async def _translate_raw(self, text: str, session: Session) -> Outcome:
        known = _wishes(session) | {"context": _hint(session.options.context)}
        written, ending, scores = await self._ask(text, self._pair, known, session)
        if ending == "refused":
            return Outcome((Draft(text),), (REFUSED.about(text),), confidence=0)
        if not written:
            return untranslated(Draft(text))
        warnings = (TRUNCATED.about(text),) if ending == "cut_off" else ()
        return Outcome((Draft(written),), warnings, self._confidence(text, written, scores))

    async def _translate_words(self, source: Draft, context: Context, session: Session) -> Outcome:
        """Each further try leaves out more of what may have caused the faults of the first."""
        tags = context.tags
        markup = Markup(source, tags)
        background = self._background(source, context, session)
        found: list[Candidate] = []
        tried: list[tuple[str, Known]] = []

        async def attempt(markup: Markup, known: Known) -> None:
            is_settled = any(each.severity < Severity.WRONG for each in found)
            if not is_settled and (markup.text, known) not in tried:
                tried.append((markup.text, known))
                found.append(await self._attempt(markup, known, session))

        await attempt(markup, background)
        if found[0].severity >= Severity.WRONG:
            if Fault.MISSING_TERM in found[0].faults:
                source = _with_hidden_terms(source)  # a label comes back, and the term replaces it
            plainer = Markup(source, tags, all_labelled=True)
            await attempt(plainer, {k: v for k, v in background.items() if k not in _OTHER_TEXTS})
            await attempt(plainer, {})
        if markup.has_tags and not any(each.usable for each in found):
            await attempt(Markup(source, tags, all_labelled=True, most_tags=0), {})
        best, (_, known) = min(zip(found, tried, strict=True), key=lambda each: each[0].severity)
        if best.usable:
            outcome = Outcome((best.draft,), best.warnings, best.confidence)
            is_heeded = all(name in known for name in _DEMANDS if name in background)
            return outcome if is_heeded else outcome.warned(CONTEXT_DROPPED.about(source.text))
        if any(Fault.REFUSED in each.faults for each in found):
            return Outcome((source,), (REFUSED.about(source.text),), confidence=0)
        return untranslated(source)

    def _background(self, source: Draft, context: Context, session: Session) -> Known:
        options = session.options
        texts = {
            "title": context.title,
            "key": context.key,
            "note": context.hints.note,
            "column": context.hints.column,
            "before": context.before,
            "after": context.after,
        }
        known: dict[str, object] = {
            name: _hint(text[:_LONGEST_HINT]) for name, text in texts.items()
        }
        known["context"] = _hint(options.context)
        if self.target_lang == context.target_lang:  # the rest is about the last leg's language
            known |= {"counts": context.counts, "max_length": context.max_length}
            if options.memory and (near := options.memory.find_near(source.text)):
                known["examples"] = [(_hint(each.source), _hint(each.text)) for each in near]
        return {name: value for name, value in known.items() if value}

    async def _attempt(self, markup: Markup, background: Known, session: Session) -> Candidate:
        source = markup.source
        shown = [mark for mark in source.marks if mark.is_shown]
        terms = {_hint(m.term.source): _hint(m.term.target) for m in shown if m.term}
        known = {"terms": list(terms.items()), "has_markup": not markup.is_plain}
        known = {**background, **known, **_wishes(session)}
        text, ending, scores = await self._ask(markup.text, self._pair, known, session)
        ratio = self._scale.length_ratio
        reply = find_translation(text, markup.text, english_name(self.target_lang), ratio)
        draft, faults = markup.restore(reply.text)
        while (loop := find_loop(draft.text, source.text)) and not draft.cut(*loop.surplus).marks:
            draft = draft.splice([(*loop.surplus, Draft(""))])
            faults.add(Fault.DROPPED_LOOP)
        asked, written = source.blanked(), draft.blanked()
        if shown:
            asked = replace(
                source, marks=tuple(m for m in source.marks if not m.is_shown)
            ).blanked()
        draft, missing = mark_terms(draft, shown, self.target_lang) if shown else (draft, ())
        is_echo = any(each in written and each not in asked for each in self._wording)
        is_certain_echo = is_echo and not self._may_use_wording
        faults |= {
            fault
            for fault, is_found in (
                (Fault.REFUSED, ending == "refused"),
                (Fault.TRUNCATED, ending == "cut_off" and not reply.had_remark),
                (Fault.INVENTED, is_certain_echo or _repeats(background, draft.text, source.text)),
                (Fault.REMARK, reply.had_remark),
            )
            if is_found
        }
        is_refusal = round_trip.sounds_like_refusal(reply.text)
        is_refusal &= not round_trip.sounds_like_refusal(asked)
        if (
            has_letters(written)
            and (is_refusal or faults.isdisjoint((Fault.LOST_SPAN, Fault.INVENTED)))
            and (is_echo or round_trip.is_in_doubt(asked, written, self._pair, background))
            and not await self._survives_round_trip(source, draft, background, session)
        ):
            fault = Fault.INVENTED if is_echo else Fault.NO_TRANSLATION
            faults.add(Fault.REFUSED if is_refusal else fault)
        confidence = self._confidence(asked, written, scores)
        candidate = Candidate(self._pair, source, draft, confidence, missing_terms=missing)
        candidate = replace(candidate, asked=asked, written=written, usual_length_ratio=ratio)
        return check(candidate, faults)

    def _confidence(self, asked: str, written: str, scores: Sequence[float]) -> float | None:
        if not scores:
            return None
        return self._scale.confidence(self._scale.doubt(asked, written, tuple(scores)))

    async def _survives_round_trip(
        self, source: Draft, draft: Draft, background: Known, session: Session
    ) -> bool:
        written, pair = Markup(draft, []).text, (self.target_lang, self.source_lang)
        text, _, _ = await self._ask(written, pair, {}, session)
        back = find_translation(
            text, written, english_name(self.source_lang), usual_ratio(*pair)
        ).text
        return round_trip.says_the_same(Markup(source, []).text, written, back, background)

    async def _ask(
        self, text: str, pair: Pair, known: Known, session: Session
    ) -> tuple[str, Ending, list[float]]:
        """The reply without its thinking, how it ended, and the scores of its tokens."""
        messages = self._profile.messages(defused(text), pair, known)
        room = 48 + 2 * length_in_letters(text)  # some scripts take more than a token a letter
        request = ChatRequest(self.name, messages, room, self._profile.parameters)
        completion = await session.call_chat(request)
        written, scores = without_thinking(completion, text)
        if completion.ending == "cut_off" and len(written) < 2 * len(text):  # it thought first
            request = replace(request, max_tokens=room + _THINKING_TOKENS)
            longer = await session.call_chat(request)
            if longer.ending != "rejected":  # as more than the server has room for
                completion, (written, scores) = longer, without_thinking(longer, text)
        if len(written) > _MOST_LETTERS * room:
            return written[: _MOST_LETTERS * room], "cut_off", scores
        return written, completion.ending, scores


def _wishes(session: Session) -> dict[str, object]:
    formality = session.options.formality
    return {} if formality == "default" else {"formality": formality.removeprefix("prefer_")}


def _hint(text: str) -> str:
    return defused(" ".join(text.split()))


def _repeats(background: Known, written: str, source: str) -> bool:
    """Whether the reply has, beside other words, a whole text that the model was only told."""
    told = (each for each in background.values() if isinstance(each, str))
    return any(
        _SHORTEST_ECHO <= len(each) < len(written) and each in written and each not in source
        for each in told
    )


def _with_hidden_terms(source: Draft) -> Draft:
    marks = (
        replace(mark, term=replace(mark.term, is_shown=False)) if mark.term else mark
        for mark in source.marks
    )
    return replace(source, marks=tuple(marks))
