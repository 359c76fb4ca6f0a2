"""Sends the sentences that the first model is unsure of to a larger one."""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from tolka.errors import TolkaError
from tolka.pipeline.adapter import Models
from tolka.pipeline.outcome import Outcome
from tolka.pipeline.plan import Sentence
from tolka.pipeline.sentence import translate_sentence
from tolka.pipeline.session import Session
from tolka.results import TranslationWarning
from tolka.text.warnings import LOW_CONFIDENCE, REFUSED, UNTRANSLATED

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Escalation:
    model: str
    below: float  # confidence
    patience: float | None = None  # seconds from its start, after which a request stops waiting


class Checked(Protocol):
    @property
    def warnings(self) -> Sequence[TranslationWarning]: ...

    @property
    def confidence(self) -> float | None: ...


def is_doubtful(first: Checked, below: float) -> bool:
    return bool(first.warnings) or (first.confidence is not None and first.confidence < below)


def is_better(second: Checked, first: Checked) -> bool:
    """Two models' confidences say little about each other, so the larger one wins a tie."""
    return _faults(second) <= _faults(first)


def _faults(result: Checked) -> tuple[bool, int, int]:
    codes = [each.code for each in result.warnings]
    is_missing = UNTRANSLATED.code in codes or REFUSED.code in codes
    return is_missing, len(codes) - codes.count(LOW_CONFIDENCE.code), len(codes)


class Escalator:
    """For one request. Once the larger model has failed, its other sentences do not wait for it."""

    def __init__(self, escalation: Escalation, models: Models, session: Session) -> None:
        self._escalation = escalation
        self._models = models
        self._session = session
        self._options = replace(session.options, model=escalation.model)
        patience = None if session.options.background else escalation.patience
        self._deadline = patience and session.started + patience
        self._has_failed = False

    async def improve(self, sentence: Sentence, first: Outcome) -> Outcome:
        if self._has_failed or not is_doubtful(first, self._escalation.below):
            return first
        route, name = sentence.route, self._escalation.model
        legs = self._models.router.legs_of(name, route)
        if not legs or [leg.model for leg in route.legs] == [name]:
            return first
        try:
            async with asyncio.timeout(self._deadline and self._deadline - time.monotonic()):
                adapters = [await self._models.adapter(leg, self._options) for leg in legs]
                self._session.escalated += 1
                second = await translate_sentence(sentence, adapters, self._session)
        except (TolkaError, TimeoutError) as error:
            if not self._has_failed:
                cause = str(error) or "It is too slow."
                logger.warning("Escalation to %s failed, so first answers stay. %s", name, cause)
            self._has_failed = True
            return first
        return replace(second, escalated_to=name) if is_better(second, first) else first
