"""The encoder stage: jobs in, encoder states out."""

from collections import OrderedDict
from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch

from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.engine.checks import find_fault
from tolka_model.engine.cuda.memory import upload
from tolka_model.engine.hosting import SharedStage
from tolka_model.engine.isolation import isolate
from tolka_model.engine.loading import Loader, load_encoder
from tolka_model.engine.messages import Encoded, Failed, Job, Load
from tolka_model.engine.options import EngineOptions, fingerprint
from tolka_model.transformer.model import Encoder

_BACKGROUND_SHARE = 4  # its batches are short, since an interactive job may have to wait for one


class ModelEncoder:
    """One model's encoder. A batch is the oldest jobs that fit the token budget, end to end.

    Background jobs have batches of their own, when no interactive job waits.
    """

    def __init__(
        self, checkpoint: Checkpoint, encoder: Encoder, options: EngineOptions, *, as_bytes: bool
    ) -> None:
        """Without `as_bytes`, the states stay on the device, and nothing waits for it."""
        self._as_bytes = as_bytes
        self._spec = checkpoint.spec
        self._options = options
        self._fingerprint = fingerprint(checkpoint.revision, options.precision)
        self._encoder = encoder
        self._waiting: OrderedDict[str, Job] = OrderedDict()
        self._background: OrderedDict[str, Job] = OrderedDict()
        self._batch_size = 0

    @property
    def busy(self) -> bool:
        return bool(self._waiting or self._background)

    @property
    def has_interactive(self) -> bool:
        return bool(self._waiting)

    @property
    def waiting(self) -> int:
        return len(self._waiting) + len(self._background)

    def refuse(self, job: Job) -> Failed | None:
        fault = find_fault(job.request, self._spec)
        return Failed(job.id, "invalid", fault) if fault else None

    def add(self, job: Job) -> None:
        (self._background if job.request.background else self._waiting)[job.id] = job

    def cancel(self, job_id: str) -> None:
        self._waiting.pop(job_id, None)
        self._background.pop(job_id, None)

    @torch.inference_mode()
    def step(self, contended: bool) -> list[Encoded | Failed]:
        budget = self._options.batch_tokens
        if contended:
            batch = _take_batch(self._waiting, budget)
        else:
            batch = _take_batch(self._background, budget // _BACKGROUND_SHARE)
        self._batch_size = len(batch)
        return list(isolate(self._encode, batch, lambda job, why: Failed(job.id, "internal", why)))

    def load(self) -> Load:
        return Load(waiting=self.waiting, batch_size=self._batch_size)

    def _encode(self, jobs: Sequence[Job]) -> list[Encoded | Failed]:
        lengths = [len(job.request.source) for job in jobs]
        tokens = np.fromiter(chain.from_iterable(job.request.source for job in jobs), np.int64)
        states = self._encoder(upload(torch.from_numpy(tokens), self._options.device), lengths)
        if self._as_bytes:
            states = states.cpu().view(torch.uint8)
        return [
            Encoded(job, self._fingerprint, own.numpy().tobytes() if self._as_bytes else own)
            for job, own in zip(jobs, states.split(lengths), strict=True)
        ]


def _take_batch(queue: OrderedDict[str, Job], budget: int) -> list[Job]:
    batch: list[Job] = []
    for job in queue.values():
        budget -= len(job.request.source)
        if batch and budget < 0:
            break
        batch.append(job)
    return [queue.pop(job.id) for job in batch]


class EncoderStage(SharedStage[Job, Encoded | Failed]):
    parts = ("encoder",)

    @staticmethod
    def _read(checkpoint: Checkpoint, options: EngineOptions, load: Loader) -> Encoder:
        return load_encoder(checkpoint, options, load)

    def _start(self, checkpoint: Checkpoint, read: Encoder, options: EngineOptions) -> ModelEncoder:
        return ModelEncoder(checkpoint, read, options, as_bytes=True)
