"""Sends the sentences that the first model is unsure of to a larger one."""

import asyncio
import logging
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tolka.errors import TolkaError
from tolka.pipeline.adapter import Adapter, Models
from tolka.pipeline.outcome import Outcome
from tolka.pipeline.plan import Sentence
from tolka.pipeline.sentence import translate_sentence
from tolka.pipeline.session import Session
from tolka.text.warnings import CONTEXT_DROPPED, LOW_CONFIDENCE, REFUSED, UNTRANSLATED

_NO_TRANSLATION = {UNTRANSLATED.code, REFUSED.code, "not_a_translation", "wrong_language"}
_DOUBTS = {LOW_CONFIDENCE.code, CONTEXT_DROPPED.code}  # which name no fault of the words

logger = logging.getLogger(__name__)


@dataclass
class Escalation:
    """The larger model, and how it has been answering. All requests share it."""

    model: str
    below: float  # confidence
    timeout: float  # seconds without any answer, after which it is left alone for as long
    patience: float = math.inf  # seconds from its start, after which a request stops waiting
    answered_at: float = -math.inf
    resting_until: float = -math.inf
    is_failing: bool = False


def is_doubtful(first: Outcome, below: float) -> bool:
    return bool(first.warnings) or (first.confidence is not None and first.confidence < below)


def is_better(second: Outcome, first: Outcome) -> bool:
    """Two models' confidences say little about each other, so the larger one wins a tie.

    If neither gave a translation, the first stays: a chat model may have written anything.
    """
    new, old = _faults(second), _faults(first)
    return new < old if new[0] else new <= old


def _faults(result: Outcome) -> tuple[bool, int, int]:
    codes = [each.code for each in result.warnings]
    is_missing = not _NO_TRANSLATION.isdisjoint(codes)
    return is_missing, sum(code not in _DOUBTS for code in codes), len(codes)


class Escalator:
    """For one request. Once the larger model has failed, no further sentence is sent to it."""

    def __init__(self, escalation: Escalation, models: Models, session: Session) -> None:
        self._larger = escalation
        self._models = models
        self._session = session
        self._options = replace(session.options, model=escalation.model)
        self._has_failed = False
        self._deadline, self._timeout = session.started + escalation.patience, escalation.timeout
        if session.options.background:  # a job gives way to every request, and nobody waits for it
            self._deadline = self._timeout = math.inf

    async def improve(self, sentence: Sentence, first: Outcome, by: Sequence[Adapter]) -> Outcome:
        """`by` are the models that wrote `first`."""
        larger = self._larger
        if not is_doubtful(first, larger.below) or all(each.name == larger.model for each in by):
            return first
        if self._has_failed or not larger.resting_until <= time.monotonic() < self._deadline:
            return first
        if not (legs := self._models.router.legs_of(larger.model, sentence.route)):
            return first
        try:
            async with asyncio.timeout(_seconds_until(self._deadline)):
                adapters = [await self._models.adapter(leg, self._options) for leg in legs]
                last = adapters[-1]
                if self._options.formality in ("more", "less") and not last.takes_formality:
                    return first
                self._session.escalated += 1
                second = await self._translate(sentence, adapters)
        except (TolkaError, TimeoutError) as error:
            if not (self._has_failed or larger.is_failing):
                cause = str(error) or "It is too slow."
                logger.warning("%s failed, so first answers stay. %s", larger.model, cause)
            self._has_failed = larger.is_failing = True
            return first
        larger.answered_at, larger.is_failing = time.monotonic(), False
        if not is_better(second, first):
            return first
        return replace(second, escalated_to=(larger.model, last.takes_context))

    async def _translate(self, sentence: Sentence, adapters: Sequence[Adapter]) -> Outcome:
        """A sentence may wait long in a queue, so an answer to any other gives it more time."""
        larger, began = self._larger, time.monotonic()
        task = asyncio.create_task(translate_sentence(sentence, adapters, self._session))
        try:
            while not task.done():
                limit = max(began, larger.answered_at) + self._timeout
                if time.monotonic() >= limit:
                    larger.resting_until = time.monotonic() + self._timeout
                    raise TimeoutError(f"It gave no answer in {self._timeout:g} seconds.")
                await asyncio.wait([task], timeout=_seconds_until(limit))
            return task.result()
        finally:
            task.cancel()


def _seconds_until(moment: float) -> float | None:
    return None if moment == math.inf else moment - time.monotonic()
