"""How much of a run's time is left, and when a checkpoint is due."""

import time

CHECKPOINTS_IN_A_RUN = 15
CHECKPOINT_SHARE = 0.05  # of the time
LONGEST_INTERVAL = 600  # seconds between checkpoints, as in the paper


def checkpoint_interval(run_seconds: float, cost: float) -> float:
    """Longer where a checkpoint costs many seconds, so that most of the time goes to learning."""
    return min(max(run_seconds / CHECKPOINTS_IN_A_RUN, cost / CHECKPOINT_SHARE), LONGEST_INTERVAL)


class Clock:
    """In seconds. `spent` changes only after a step or a checkpoint, so checks in between agree."""

    def __init__(self, total: float, spent: float) -> None:
        self.total, self.spent = total, spent
        self._started = time.monotonic() - spent
        self._checkpoint_due = spent + checkpoint_interval(total, cost=0)

    @property
    def share_left(self) -> float:
        return 1 - self.spent / self.total if self.spent < self.total else 0

    @property
    def checkpoint_is_due(self) -> bool:
        return self.spent >= min(self._checkpoint_due, self.total)

    def after_step(self) -> float:
        self.spent = time.monotonic() - self._started
        return self.spent

    def after_checkpoint(self) -> float:
        before, self.spent = self.spent, time.monotonic() - self._started
        self._checkpoint_due = self.spent + checkpoint_interval(self.total, self.spent - before)
        return self.spent
