"""The decoder stage: encoder states in, tokens out, by continuous batching."""

from collections.abc import Sequence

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
from tolka_model.engine.kv_cache import KVCache, cache_budgets
from tolka_model.engine.loading import Loader, load_model, prepare_decoder, record_graphs
from tolka_model.engine.messages import Encoded, Failed, Finished, Load, Progress, Result, Update
from tolka_model.engine.options import EngineOptions, fingerprint
from tolka_model.engine.precision import activation_dtype, cache_dtype, resolve
from tolka_model.transformer.model import Decoder

# So many go on beside interactive sentences. On a CPU each one makes a step about a tenth longer.
_BACKGROUND_SENTENCES = {"cpu": 1, "cuda": 32}


class ModelDecoder:
    """One model's decoder. Each step admits what fits, and gives every live beam one token."""

    def __init__(
        self, checkpoint: Checkpoint, decoder: Decoder, options: EngineOptions, cache_bytes: int
    ) -> None:
        self._checkpoint = checkpoint
        self._decoder = decoder
        self._options = options
        self._fingerprint = fingerprint(checkpoint.revision, options.precision)
        self._cache = KVCache(checkpoint.spec, cache_bytes, cache_dtype(options), options.device)
        self._table = BeamTable(options.batch_rows, self._cache.usable_blocks, checkpoint)
        self._scheduler = Scheduler(self._table, _BACKGROUND_SENTENCES[options.device])
        self._stepper = Stepper(decoder, self._cache.layers, self._table)
        self._graphs = record_graphs(decoder, self._cache.layers, self._table, options)
        self._batch_size = 0

    @property
    def busy(self) -> bool:
        scheduler = self._scheduler
        return bool(scheduler.running or scheduler.waiting or scheduler.waiting_background)

    @property
    def has_interactive(self) -> bool:
        return self._scheduler.has_interactive

    def refuse(self, encoded: Encoded) -> Failed | None:
        job, spec = encoded.job, self._checkpoint.spec
        state_bytes = (
            len(job.request.source) * spec.width * activation_dtype(self._options).itemsize
        )
        if encoded.fingerprint != self._fingerprint or len(encoded.states) != state_bytes:
            why = f"The states are from {encoded.fingerprint}, not from {self._fingerprint}."
            return Failed(job.id, "mismatch", why)
        if fault := find_fault(job.request, spec):
            return Failed(job.id, "invalid", fault)
        too_large = blocks_needed(job.request) > self._scheduler.blocks.total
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
        updates = list(isolate(self._remember_sources, scheduler.admit(contended), self._fail))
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

    def load(self) -> Load:
        scheduler, pool = self._scheduler, self._scheduler.blocks
        waiting = len(scheduler.waiting) + len(scheduler.waiting_background)
        return Load(waiting, len(scheduler.running), self._batch_size, pool.used, pool.total)

    def _remember_sources(self, sentences: Sequence[Sentence]) -> list[Update]:
        raw = bytearray().join(sentence.encoded.states for sentence in sentences)
        states = torch.frombuffer(raw, dtype=activation_dtype(self._options))
        slots = torch.from_numpy(np.concatenate([sentence.source_slots for sentence in sentences]))
        self._decoder.remember_source(
            upload(states.view(len(slots), -1), self._options.device),
            upload(slots.long(), self._options.device),
            self._cache.layers,
        )
        return []

    def _extend(self, sentences: Sequence[Sentence]) -> list[Update]:
        self._stepper(self._scheduler.batch(sentences))
        return []

    def _finish(self, sentences: Sequence[Sentence]) -> list[Update]:
        (sentence,) = sentences
        request, attention = sentence.job.request, None
        if request.attention:
            attention = align(self._decoder, self._cache.layers, sentence, self._checkpoint)
        self._scheduler.remove(sentence.job.id)
        hypotheses = tuple(sentence.ended[: request.hypotheses])
        return [Finished(sentence.job.id, Result(hypotheses, attention))]

    def _fail(self, sentence: Sentence, reason: str) -> Update:
        self._scheduler.remove(sentence.job.id)
        return Failed(sentence.job.id, "internal", reason)


class DecoderStage(SharedStage[Encoded, Update]):
    def __init__(
        self, checkpoints: Sequence[Checkpoint], options: EngineOptions, load: Loader = load_model
    ) -> None:
        self.options = options = resolve(options)
        # Weights first: on a GPU, the caches share what they leave.
        halves = [prepare_decoder(c, load(c, options), options) for c in checkpoints]
        budgets = cache_budgets(options, [checkpoint.spec for checkpoint in checkpoints])
        decoders = {
            checkpoint.name: ModelDecoder(checkpoint, half, options, budget)
            for checkpoint, half, budget in zip(checkpoints, halves, budgets, strict=True)
        }
        super().__init__(
            decoders,
            job_of=lambda encoded: encoded.job,
            refuse=lambda encoded: decoders[encoded.job.request.model].refuse(encoded),
        )
