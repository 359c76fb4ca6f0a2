"""Both stages in one process, within one budget."""

from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.engine.decoder import ModelDecoder
from tolka_model.engine.encoder import ModelEncoder
from tolka_model.engine.hosting import SharedStage
from tolka_model.engine.loading import Loader, load_decoder, load_encoder
from tolka_model.engine.messages import Failed, Job, Load, Update
from tolka_model.engine.options import EngineOptions
from tolka_model.transformer.model import Decoder, Encoder


class WholeModel:
    def __init__(self, encoder: ModelEncoder, decoder: ModelDecoder) -> None:
        self._encoder = encoder
        self._decoder = decoder

    @property
    def busy(self) -> bool:
        return self._encoder.busy or self._decoder.busy

    @property
    def has_interactive(self) -> bool:
        return self._encoder.has_interactive or self._decoder.has_interactive

    def refuse(self, job: Job) -> Failed | None:
        return self._encoder.refuse(job)

    def add(self, job: Job) -> None:
        self._encoder.add(job)

    def cancel(self, job_id: str) -> None:
        self._encoder.cancel(job_id)
        self._decoder.cancel(job_id)

    def step(self, contended: bool) -> list[Update]:
        updates: list[Update] = []
        encoder = self._encoder
        # States take memory while they wait, so the encoder stays only a little ahead.
        wanted = encoder.busy and not self._decoder.has_backlog(encoder.has_interactive)
        for output in encoder.step(encoder.has_interactive) if wanted else ():
            if isinstance(output, Failed):
                updates.append(output)
            elif refusal := self._decoder.refuse(output):
                updates.append(refusal)
            else:
                self._decoder.add(output)
        return updates + self._decoder.step(contended)

    def load(self) -> Load:
        return self._decoder.load(self._encoder.waiting)


class Engine(SharedStage[Job, Update]):
    parts = ("encoder", "decoder")

    @staticmethod
    def _read(
        checkpoint: Checkpoint, options: EngineOptions, load: Loader
    ) -> tuple[Encoder, Decoder]:
        return load_encoder(checkpoint, options, load), load_decoder(checkpoint, options, load)

    def _start(
        self, checkpoint: Checkpoint, read: tuple[Encoder, Decoder], options: EngineOptions
    ) -> WholeModel:
        encoder, decoder = read
        return WholeModel(
            ModelEncoder(checkpoint, encoder, options, as_bytes=False),
            ModelDecoder(checkpoint, decoder, options, self._cache),
        )
