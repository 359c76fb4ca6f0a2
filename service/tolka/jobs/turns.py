"""Shares a worker's slots among keys: which job is next, and which must make room for it."""

import math
import time
from collections import Counter
from collections.abc import Collection, Sequence

from cachetools import TTLCache

from tolka.jobs.run import JobRunner
from tolka.store.jobs.record import Head

TURN_SECONDS = 30
_PUT_BACK_SECONDS = 60
_TURN_PER_START = 4  # a job that is slow to resume gets a turn of four times as long as that took


class Turns:
    def __init__(self, slots: int) -> None:
        self._slots = slots
        self._last_started: dict[str, float] = {}  # by owner
        self._put_back: TTLCache[str, float] = TTLCache(math.inf, _PUT_BACK_SECONDS)  # by job

    def next_job(self, unfinished: Sequence[Head], runs: Collection[JobRunner]) -> Head | None:
        """The oldest job of the key that runs the fewest, or of the one that has waited longest.

        Half of the slots are kept for keys that have none, so that those can start at once.
        A job whose chat server is down goes behind its key's others, which may not need that.
        """
        running = _running(unfinished)
        barred = {run.head.owner for run in runs} if 2 * len(runs) >= self._slots else set()
        ours = {run.head.id for run in runs}
        return min(
            (
                head
                for head in unfinished
                if head.status == "queued" and head.owner not in barred and head.id not in ours
            ),
            key=lambda head: (
                running[head.owner],
                self._last_started.get(head.owner, 0),
                self._put_back.get(head.id, 0),
            ),
            default=None,
        )

    def has_room(self, runs: Collection[JobRunner]) -> bool:
        return len(runs) < self._slots

    def note_start(self, head: Head) -> None:
        self._last_started[head.owner] = time.monotonic()

    def note_end(self, run: JobRunner) -> None:
        if run.waits_for_server:
            self._put_back[run.head.id] = time.monotonic()

    def make_room(
        self, head: Head, unfinished: Sequence[Head], runs: Collection[JobRunner]
    ) -> None:
        """Of the runs that have had their turn, stop the oldest of the key that has the most."""
        if any(run.is_stopping for run in runs):  # it is about to free a slot
            return
        if _running(unfinished)[head.owner]:  # its key is being served
            return
        slots = Counter(run.head.owner for run in runs)
        if over := list(filter(_has_had_its_turn, runs)):
            min(over, key=lambda run: (-slots[run.head.owner], run.started)).stop()


def _running(unfinished: Sequence[Head]) -> Counter[str]:
    """By owner, in all workers."""
    return Counter(head.owner for head in unfinished if head.status == "running")


def _has_had_its_turn(run: JobRunner) -> bool:
    """A turn begins with the first new segment, so that every turn gets the job further."""
    if run.first_saved is None:
        return False
    turn = max(TURN_SECONDS, _TURN_PER_START * (run.first_saved - run.started))
    return time.monotonic() - run.first_saved >= turn
