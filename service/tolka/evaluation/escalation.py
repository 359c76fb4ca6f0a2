"""What escalation gains at each threshold, and how many sentences it takes for that."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sacrebleu.metrics.chrf import CHRF

from tolka.evaluation.messages import Message
from tolka.pipeline.backend import Answer, Backend, Call, OnTokens
from tolka.pipeline.options import Options
from tolka.translator import Translator

THRESHOLDS = 0.0, 60.0, 70.0, 80.0, 85.0, 90.0, 95.0, 100.0


@dataclass(frozen=True)
class Point:
    below: float  # the threshold; at 0, only sentences with a warning are escalated
    escalated_share: float  # of the sentences
    chrf: float
    warning_share: float  # of the texts


class _Recording:
    """A `Backend` that asks for nothing twice."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._answers: dict[str, asyncio.Task[Answer]] = {}

    async def generate(
        self, request: Call, *, on_tokens: OnTokens | None = None, cache: str | None = ""
    ) -> Answer:
        if (key := repr(request)) not in self._answers:
            self._answers[key] = asyncio.create_task(self._backend.generate(request, cache=cache))
        return await asyncio.shield(self._answers[key])


class Sweep(Translator):
    """Its own calls do not escalate. It keeps both models' answers to them, for `curve`."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        recording = _Recording(self._pipeline.backend)
        self._pipeline = self._pipeline.with_backend(recording).with_escalation(None)

    def curve(
        self,
        messages: Sequence[Message],
        options: Options,
        thresholds: Sequence[float],
        on_progress: Callable[[int, int], None] = lambda done, total: None,
    ) -> list[Point]:
        """Each point is a run of the whole pipeline, on the answers that were kept."""
        points: list[Point] = []
        metric = CHRF(references=[[message.target for message in messages]])
        sources = [message.source for message in messages]
        escalation = self._library.escalation()
        assert escalation
        for below in thresholds:
            on_progress(len(points), len(thresholds))
            pipeline = self._pipeline.with_escalation(replace(escalation, below=below))
            reply = self._run(pipeline.translate(sources, replace(options, sentences=True)))
            results = reply.translations
            sentences = sum(len(each.sentences or ()) for each in results)
            chrf = metric.corpus_score([each.text for each in results], None).score
            warned = sum(bool(each.warnings) for each in results) / len(results)
            points.append(Point(below, reply.usage.escalated / max(sentences, 1), chrf, warned))
        return points
