"""Decides which sentences are in the decoder's batch. Integers only."""

from collections import OrderedDict
from collections.abc import Sequence
from itertools import islice

import numpy as np

from tolka_model.engine.blocks import ModelBlocks, PagePool, Pool
from tolka_model.engine.decoding.batch import Batch
from tolka_model.engine.decoding.sentence import Sentence, blocks_needed
from tolka_model.engine.decoding.table import BeamTable
from tolka_model.engine.messages import Encoded, Request


class Scheduler:
    """First come, first served. A sentence joins at any step at which its rows and blocks fit.

    Background sentences give way to interactive ones. While there are any of those, only the oldest
    `background_sentences` go on. The rest pause, and lose their place if that is needed.
    """

    def __init__(
        self, table: BeamTable, blocks: ModelBlocks | None = None, background_sentences: int = 1
    ) -> None:
        """Without `blocks`, it has a pool to itself."""
        self.blocks = blocks or ModelBlocks(PagePool(table.blocks, page_bytes=1), 1, 1)
        self.rows = Pool(table.max_rows)
        self.waiting: OrderedDict[str, Encoded] = OrderedDict()
        self.waiting_background: OrderedDict[str, Encoded] = OrderedDict()
        self.running: dict[str, Sentence] = {}
        self.streaming: dict[str, Sentence] = {}  # those of the running that report their tokens
        self._background: dict[str, Sentence] = {}  # those of the running, oldest first
        self._paused: dict[str, Sentence] = {}  # and those of these that sit out this step
        self._most_background = background_sentences
        self._table = table
        self._is_first = np.zeros(1 + table.max_rows, bool)  # the first rows of the running
        self._batch: Batch | None = None
        self._contended = False

    @property
    def has_interactive(self) -> bool:
        return bool(self.waiting) or len(self.running) > len(self._background)

    def add(self, encoded: Encoded) -> None:
        self.remove(encoded.job.id)  # a job that is sent again starts again
        queue = self.waiting_background if encoded.job.request.background else self.waiting
        queue[encoded.job.id] = encoded

    def admit(self, contended: bool = False) -> list[Sentence]:
        """`contended` says that another model on this device has interactive work."""
        contended = contended or self.has_interactive
        if self._background and contended != self._contended:
            self._batch = None
        self._contended = contended

        while self._background and self.blocks.another_needs_room():
            self._preempt()
        admitted = []
        while queue := self.waiting or self.waiting_background:
            request = next(iter(queue.values())).job.request
            if self._has_rows(request) and self._has_blocks(request):
                admitted.append(self._start(queue.popitem(last=False)[1]))
            elif self._background and not request.background:
                self._preempt()
            else:
                break  # nobody overtakes, or a long sentence could wait for ever
        if admitted or not (queue and self._has_rows(request)):
            self.blocks.leave_line()
        if queue and self._has_rows(request):
            self.blocks.join_line(blocks_needed(request), request.background)
        return admitted

    def stepping(self) -> list[Sentence]:
        """The running sentences that take the next step."""
        if self._batch is None:
            newer = islice(self._background.items(), self._most_background, None)
            self._paused = dict(newer) if self._contended else {}
        if not self._paused:
            return list(self.running.values())
        return [self.running[job_id] for job_id in self.running.keys() - self._paused.keys()]

    def batch(self, sentences: Sequence[Sentence]) -> Batch:
        """Of these sentences, which are all of `stepping()` unless a step has failed."""
        if len(sentences) < len(self.running) - len(self._paused):
            return Batch(self._table, np.array([sentence.rows[0] for sentence in sentences]))
        if self._batch is None:
            is_first = self._is_first.copy()
            is_first[[sentence.rows[0] for sentence in self._paused.values()]] = False
            self._batch = Batch(self._table, is_first.nonzero()[0])
        return self._batch

    def finished(self) -> list[Sentence]:
        """The running sentences whose search is over."""
        table, firsts = self._table, self._is_first.nonzero()[0]
        over = firsts[table.score[firsts] <= table.floor[firsts]]
        return [table.sentences[row] for row in over.tolist()]

    def remove(self, job_id: str) -> None:
        """The one way out, whether a job finished, failed or was cancelled."""
        self.waiting.pop(job_id, None)
        self.waiting_background.pop(job_id, None)
        if not (self.waiting or self.waiting_background):
            self.blocks.leave_line()
        if sentence := self.running.pop(job_id, None):
            for subset in (self.streaming, self._background, self._paused):
                subset.pop(job_id, None)
            self._table.remove(sentence)
            self._is_first[sentence.rows[0]], self._batch = False, None
            self.rows.release(sentence.rows)
            self.blocks.release(sentence.blocks)

    def _has_rows(self, request: Request) -> bool:
        would_pause = self._contended and len(self._background) >= self._most_background
        return not (request.background and would_pause) and self.rows.can_reserve(request.beams)

    def _has_blocks(self, request: Request) -> bool:
        return self.blocks.can_reserve(blocks_needed(request), request.background)

    def _start(self, encoded: Encoded) -> Sentence:
        job = encoded.job
        rows = self.rows.reserve(job.request.beams)
        sentence = Sentence(encoded, rows, self.blocks.reserve(blocks_needed(job.request)))
        self.running[job.id] = sentence
        if job.request.background:
            self._background[job.id] = sentence
        elif job.stream:
            self.streaming[job.id] = sentence
        self._table.add(sentence)
        self._is_first[rows[0]], self._batch = True, None
        return sentence

    def _preempt(self) -> None:
        """The newest background sentence will start again, before the others that wait."""
        sentence = next(reversed(self._background.values()))
        self.add(sentence.encoded)
        self.waiting_background.move_to_end(sentence.job.id, last=False)
