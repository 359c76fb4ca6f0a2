"""A simulated model. A step sleeps, as a host does that waits for a GPU, and computes nothing.

Its answers are those that a real model gave, so a gateway's checks and repairs do real work.
"""

import asyncio
import time
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from tolka.gateway.readiness import Readiness
from tolka.models.library import Library
from tolka.models.offered import offered_by
from tolka.pipeline.backend import OnTokens
from tolka.pipeline.options import Options
from tolka.pipeline.pipeline import Pipeline
from tolka.settings import Settings
from tolka_model.engine.messages import Encoded, Finished, Job, Load, ModelKey, Request, Result

Answers = Mapping[Request, Result]


@dataclass(frozen=True)
class Device:
    """The defaults are a GPU that decodes 200,000 tokens a second with t5-base in bfloat16."""

    step_seconds: float = 0.005
    batch_rows: int = 1024  # in a decoder's step
    batch_tokens: int = 8192  # in an encoder's step
    state_bytes: int = 2 * 768  # for each source token


def record_answers(settings: Settings, texts: Sequence[str]) -> Answers:
    """Everything that the pipeline asks a real model, to translate these texts to German."""
    from tolka.pipeline.local import LocalBackend  # imports torch

    answers: dict[Request, Result] = {}

    class Recorder(LocalBackend):
        async def generate(
            self, request: Request, *, on_tokens: OnTokens | None = None, cache: str | None = ""
        ) -> Result:
            return answers.setdefault(request, await super().generate(request))

    offered = offered_by(settings)
    recorder = Recorder(offered.named, settings.engine_options())
    library = Library(offered, settings, recorder)
    pipeline = Pipeline(library, library)

    async def translate() -> None:
        await Readiness(pipeline, offered).warm_up
        await pipeline.translate(texts, Options("de", "en"))

    asyncio.run(translate())
    return answers


def steps_for(result: Result) -> int:
    return len(result.hypotheses[0].tokens) + 1  # the end token


def _models_of(answers: Answers) -> frozenset[ModelKey]:
    return frozenset(ModelKey(one.model, one.revision, one.full_precision) for one in answers)


class SimulatedEncoder:
    def __init__(self, device: Device, answers: Answers) -> None:
        self._device = device
        self._models = _models_of(answers)
        self._waiting: OrderedDict[str, Job] = OrderedDict()

    @property
    def busy(self) -> bool:
        return bool(self._waiting)

    def add(self, job: Job) -> None:
        self._waiting[job.id] = job

    def on_work(self, wake: Callable[[], None]) -> None:
        """Only `add` gives it work."""

    def cancel(self, job_id: str) -> None:
        self._waiting.pop(job_id, None)

    def step(self) -> list[Encoded]:
        outputs, budget = [], self._device.batch_tokens
        while self._waiting and budget > 0:
            _, job = self._waiting.popitem(last=False)
            tokens = len(job.request.source)
            budget -= tokens
            outputs.append(Encoded(job, "simulated", bytes(tokens * self._device.state_bytes)))
        time.sleep(self._device.step_seconds)
        return outputs

    def load(self) -> Load:
        return Load(waiting=len(self._waiting), models=self._models)


class SimulatedDecoder:
    """A sentence holds a row for as many steps as its answer has tokens."""

    def __init__(self, device: Device, answers: Answers) -> None:
        self._device = device
        self._answers = answers
        self._models = _models_of(answers)
        self._waiting: OrderedDict[str, Job] = OrderedDict()
        self._running: set[str] = set()
        self._endings: defaultdict[int, list[Finished]] = defaultdict(list)  # by step
        self._steps = 0

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._running)

    def add(self, encoded: Encoded) -> None:
        self._waiting[encoded.job.id] = encoded.job

    def on_work(self, wake: Callable[[], None]) -> None:
        """Only `add` gives it work."""

    def cancel(self, job_id: str) -> None:
        self._waiting.pop(job_id, None)
        self._running.discard(job_id)

    def step(self) -> list[Finished]:
        while self._waiting and len(self._running) < self._device.batch_rows:
            _, job = self._waiting.popitem(last=False)
            result = self._answers[job.request]
            self._running.add(job.id)
            self._endings[self._steps + steps_for(result)].append(Finished(job.id, result))
        time.sleep(self._device.step_seconds)
        self._steps += 1
        ended = [one for one in self._endings.pop(self._steps, []) if one.id in self._running]
        self._running.difference_update(one.id for one in ended)
        return ended

    def load(self) -> Load:
        running = len(self._running)
        return Load(len(self._waiting), running, batch_size=running, models=self._models)
