"""Both stages in one process."""

from collections.abc import Sequence
from dataclasses import replace

from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.engine.decoder import DecoderStage
from tolka_model.engine.encoder import EncoderStage
from tolka_model.engine.loading import Loader, load_model
from tolka_model.engine.messages import Failed, Job, Load, Update
from tolka_model.engine.options import EngineOptions


class Engine:
    def __init__(
        self, checkpoints: Sequence[Checkpoint], options: EngineOptions, load: Loader = load_model
    ) -> None:
        self._encoder = EncoderStage(checkpoints, options, load)
        self.options = self._encoder.options
        self._decoder = DecoderStage(checkpoints, self.options, load)

    @property
    def busy(self) -> bool:
        return self._encoder.busy or self._decoder.busy

    def add(self, job: Job) -> None:
        self._encoder.add(job)

    def cancel(self, job_id: str) -> None:
        self._encoder.cancel(job_id)
        self._decoder.cancel(job_id)

    def step(self) -> list[Update]:
        updates: list[Update] = []
        for output in self._encoder.step():
            if isinstance(output, Failed):
                updates.append(output)
            else:
                self._decoder.add(output)
        return updates + self._decoder.step()

    def load(self) -> Load:
        load = self._decoder.load()
        return replace(load, waiting=load.waiting + self._encoder.load().waiting)
