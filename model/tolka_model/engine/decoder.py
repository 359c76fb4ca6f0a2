"""The decoder stage: encoder states in, tokens out, by continuous batching."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.engine.checks import find_fault
from tolka_model.engine.cuda.memory import upload
from tolka_model.engine.decoding.alignment import align
from tolka_model.engine.decoding.hypotheses import newly_certain_tokens
from tolka_model.engine.decoding.scheduler import Scheduler
from tolka_model.engine.decoding.sentence import Sentence, blocks_needed
from tolka_model.engine.decoding.step import Stepper
from tolka_model.engine.decoding.table import BeamTable
from tolka_model.engine.hosting import SharedStage
from tolka_model.engine.isolation import isolate
from tolka_model.engine.kv_cache import KVCache
from tolka_model.engine.loading import Loader, load_decoder, record_graphs
from tolka_model.engine.messages import Encoded, Failed, Finished, Load, Progress, Result, Update
from tolka_model.engine.options import EngineOptions, fingerprint
from tolka_model.engine.precision import activation_dtype, cache_dtype
from tolka_model.transformer.model import Decoder

# So many go on beside interactive sentences. On a CPU each one makes a step about a tenth longer.
_BACKGROUND_SENTENCES = {"cpu": 1, "cuda": 32}
_BACKLOG_SHARE = 4  # of a full batch; fewer sentences than that end in a usual step


class ModelDecoder:
    """One model's decoder. Each step admits what fits, and gives every live beam one token."""

    def __init__(
        self, checkpoint: Checkpoint, decoder: Decoder, options: EngineOptions, cache: KVCache
    ) -> None:
        self._checkpoint = checkpoint
        self._decoder = decoder
        self._options = options
        self._fingerprint = fingerprint(checkpoint.revision, options.precision)
        self._cache = cache
        self._blocks, self._layers = cache.view(checkpoint.spec, cache_dtype(options))
        self._table = BeamTable(options.batch_rows, self._blocks.highest, checkpoint)
        self._scheduler = Scheduler(
            self._table, self._blocks, _BACKGROUND_SENTENCES[options.device]
        )
        self._stepper = Stepper(decoder, self._layers, self._table)
        cache.switch_to(self._blocks, writes_padding=True)
        self._graphs = record_graphs(decoder, self._layers, self._table, options)
        # The int8 kernels keep the scratch of their largest call, for as long as they are loaded.
        self._source_tokens = options.batch_tokens if options.precision == "int8" else math.inf
        self._batch_size = 0

    @property
    def busy(self) -> bool:
        scheduler = self._scheduler
        return bool(scheduler.running or scheduler.waiting or scheduler.waiting_background)

    @property
    def has_interactive(self) -> bool:
        return self._scheduler.has_interactive

    def has_backlog(self, interactive: bool) -> bool:
        """Whether a new sentence of this kind would wait behind many others."""
        scheduler = self._scheduler
        ahead = len(scheduler.waiting) + (0 if interactive else len(scheduler.waiting_background))
        return ahead > self._options.batch_rows // _BACKLOG_SHARE

    def refuse(self, encoded: Encoded) -> Failed | None:
        job, spec = encoded.job, self._checkpoint.spec
        states, dtype = encoded.states, activation_dtype(self._options)
        size = len(states) if isinstance(states, bytes) else states.nbytes
        expected_size = len(job.request.source) * spec.width * dtype.itemsize
        if encoded.fingerprint != self._fingerprint or size != expected_size:
            why = f"The states are from {encoded.fingerprint}, not from {self._fingerprint}."
            return Failed(job.id, "mismatch", why)
        if fault := find_fault(job.request, spec):
            return Failed(job.id, "invalid", fault)
        too_large = not self._blocks.could_hold(blocks_needed(job.request))
        if too_large or job.request.beams > self._options.batch_rows:
            why = "The decoder cannot hold this sentence. Use fewer beams, or a larger KV cache."
            return Failed(job.id, "invalid", why)
        return None

    def add(self, encoded: Encoded) -> None:
        self._scheduler.add(encoded)

    def cancel(self, job_id: str) -> None:
        self._scheduler.remove(job_id)

    @torch.inference_mode()
    def step(self, contended: bool = False) -> list[Update]:
        scheduler = self._scheduler
        self._cache.switch_to(self._blocks, writes_padding=self._graphs is not None)
        updates: list[Update] = []
        for admitted in _batches(scheduler.admit(contended), self._source_tokens):
            updates += isolate(self._remember_sources, admitted, self._fail)
        running = scheduler.stepping()
        self._batch_size = len(running)
        if not (running and self._graphs and self._graphs.step(scheduler.batch(running))):
            updates += isolate(self._extend, running, self._fail)
        for job_id, sentence in scheduler.streaming.items():
            if tokens := newly_certain_tokens(self._table, sentence):
                updates.append(Progress(job_id, tokens))
        for sentence in scheduler.finished():
            updates += isolate(self._finish, [sentence], self._fail)
        return updates

    def load(self, not_encoded: int = 0) -> Load:
        scheduler, pool = self._scheduler, self._cache.pool
        waiting = not_encoded + len(scheduler.waiting) + len(scheduler.waiting_background)
        return Load(waiting, len(scheduler.running), self._batch_size, pool.used, pool.total)

    def _remember_sources(self, sentences: Sequence[Sentence]) -> list[Update]:
        device = self._options.device
        slots = torch.from_numpy(np.concatenate([sentence.source_slots for sentence in sentences]))
        parts: list[Any] = [sentence.encoded.states for sentence in sentences]
        if isinstance(parts[0], bytes):
            raw = torch.frombuffer(bytearray().join(parts), dtype=activation_dtype(self._options))
            states = upload(raw.view(len(slots), -1), device)
        else:
            states = torch.cat(parts)
        self._decoder.remember_source(states, upload(slots.long(), device), self._layers)
        return []

    def _extend(self, sentences: Sequence[Sentence]) -> list[Update]:
        self._stepper(self._scheduler.batch(sentences))
        return []

    def _finish(self, sentences: Sequence[Sentence]) -> list[Update]:
        (sentence,) = sentences
        request, attention = sentence.job.request, None
        if request.attention:
            attention = align(self._decoder, self._layers, sentence, self._checkpoint)
        self._scheduler.remove(sentence.job.id)
        hypotheses = tuple(sentence.ended[: request.hypotheses])
        return [Finished(sentence.job.id, Result(hypotheses, attention))]

    def _fail(self, sentence: Sentence, reason: str) -> Update:
        self._scheduler.remove(sentence.job.id)
        return Failed(sentence.job.id, "internal", reason)


def _batches(sentences: Sequence[Sentence], most_tokens: float) -> Iterator[Sequence[Sentence]]:
    start = tokens = 0
    for index, sentence in enumerate(sentences):
        tokens += len(sentence.source_slots)
        if index > start and tokens > most_tokens:
            yield sentences[start:index]
            start, tokens = index, len(sentence.source_slots)
    yield sentences[start:]


class DecoderStage(SharedStage[Encoded, Update]):
    parts = ("decoder",)

    @staticmethod
    def _read(checkpoint: Checkpoint, options: EngineOptions, load: Loader) -> Decoder:
        return load_decoder(checkpoint, options, load)

    def _start(self, checkpoint: Checkpoint, read: Decoder, options: EngineOptions) -> ModelDecoder:
        return ModelDecoder(checkpoint, read, options, self._cache)
