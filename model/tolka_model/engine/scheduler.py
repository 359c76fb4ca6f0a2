"""Decides which sentences are in the decoder's batch. Integers only."""

from collections import OrderedDict

from tolka_model.engine.blocks import BlockPool
from tolka_model.engine.messages import Encoded
from tolka_model.engine.sentence import Sentence, blocks_needed


class Scheduler:
    """First come, first served. A sentence joins at any step at which its rows and blocks fit."""

    def __init__(self, pool: BlockPool, max_rows: int, end_token: int) -> None:
        self.pool = pool
        self.waiting: OrderedDict[str, Encoded] = OrderedDict()
        self.running: dict[str, Sentence] = {}
        self._free_rows = max_rows
        self._end_token = end_token

    def add(self, encoded: Encoded) -> None:
        self.remove(encoded.job.id)  # a job that is sent again starts again
        self.waiting[encoded.job.id] = encoded

    def admit(self) -> list[Sentence]:
        admitted = []
        while self.waiting:
            job = next(iter(self.waiting.values())).job
            blocks = blocks_needed(job.request)
            if job.request.beams > self._free_rows or not self.pool.can_reserve(blocks):
                break  # nobody overtakes, or a long sentence could wait for ever
            self._free_rows -= job.request.beams
            sentence = Sentence(
                self.waiting.pop(job.id), self.pool.reserve(blocks), self._end_token
            )
            self.running[job.id] = sentence
            admitted.append(sentence)
        return admitted

    def remove(self, job_id: str) -> None:
        """The one way out, whether a job finished, failed or was cancelled."""
        self.waiting.pop(job_id, None)
        if sentence := self.running.pop(job_id, None):
            self.pool.release(sentence.blocks)
            self._free_rows += sentence.job.request.beams
