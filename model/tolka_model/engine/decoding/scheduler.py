"""Decides which sentences are in the decoder's batch. Integers only."""

from collections import OrderedDict
from collections.abc import Sequence

import numpy as np

from tolka_model.engine.blocks import Pool
from tolka_model.engine.decoding.batch import Batch
from tolka_model.engine.decoding.sentence import Sentence, blocks_needed
from tolka_model.engine.decoding.table import BeamTable
from tolka_model.engine.messages import Encoded


class Scheduler:
    """First come, first served. A sentence joins at any step at which its rows and blocks fit."""

    def __init__(self, table: BeamTable) -> None:
        self.blocks = Pool(table.blocks)
        self.rows = Pool(table.max_rows)
        self.waiting: OrderedDict[str, Encoded] = OrderedDict()
        self.running: dict[str, Sentence] = {}
        self.streaming: dict[str, Sentence] = {}  # those of the running that report their tokens
        self._table = table
        self._is_first = np.zeros(1 + table.max_rows, bool)  # the first rows of the running
        self._batch: Batch | None = None

    def add(self, encoded: Encoded) -> None:
        self.remove(encoded.job.id)  # a job that is sent again starts again
        self.waiting[encoded.job.id] = encoded

    def admit(self) -> list[Sentence]:
        admitted = []
        while self.waiting:
            job = next(iter(self.waiting.values())).job
            rows, blocks = job.request.beams, blocks_needed(job.request)
            if not (self.rows.can_reserve(rows) and self.blocks.can_reserve(blocks)):
                break  # nobody overtakes, or a long sentence could wait for ever
            sentence = Sentence(
                self.waiting.pop(job.id), self.rows.reserve(rows), self.blocks.reserve(blocks)
            )
            self.running[job.id] = sentence
            if job.stream:
                self.streaming[job.id] = sentence
            self._table.add(sentence)
            self._is_first[sentence.rows[0]], self._batch = True, None
            admitted.append(sentence)
        return admitted

    def batch(self, sentences: Sequence[Sentence]) -> Batch:
        """Of these running sentences, which are all of them unless a step has failed."""
        if len(sentences) < len(self.running):
            return Batch(self._table, np.array([sentence.rows[0] for sentence in sentences]))
        if self._batch is None:
            self._batch = Batch(self._table, self._is_first.nonzero()[0])
        return self._batch

    def finished(self) -> list[Sentence]:
        """The running sentences whose search is over."""
        table, firsts = self._table, self._is_first.nonzero()[0]
        over = firsts[table.score[firsts] <= table.floor[firsts]]
        return [table.sentences[row] for row in over.tolist()]

    def remove(self, job_id: str) -> None:
        """The one way out, whether a job finished, failed or was cancelled."""
        self.waiting.pop(job_id, None)
        if sentence := self.running.pop(job_id, None):
            self.streaming.pop(job_id, None)
            self._table.remove(sentence)
            self._is_first[sentence.rows[0]], self._batch = False, None
            self.rows.release(sentence.rows)
            self.blocks.release(sentence.blocks)
