"""Shares a stage's time among its busy models. Times only: `hosting.py` takes the steps."""

from collections.abc import Collection
from dataclasses import dataclass

# A model goes on until it is this far ahead, since its weights are in the processor's cache.
LEAD_SECONDS = 0.01
BACKGROUND_WEIGHT = 8  # beside a model with interactive jobs, one with none gets 1 part in 9


@dataclass(eq=False, slots=True)
class Share:
    """A model's last step."""

    began: float = 0.0  # on the clock of `Turns`
    seconds: float = 0.0


class Turns:
    """Fair queueing. Equal numbers of steps would make a small batch wait for every large one."""

    def __init__(self) -> None:
        self._clock = 0.0  # the time that a model would have had, if it were always busy
        self._last: Share | None = None

    def choose(self, busy: Collection[Share], interactive: Collection[Share]) -> Share:
        """The caller sets its `seconds`. Time that a model left unused is not saved up."""

        def due(share: Share) -> float:
            weight = BACKGROUND_WEIGHT if interactive and share not in interactive else 1
            return max(self._clock, share.began + weight * share.seconds)

        chosen = min(busy, key=due)
        self._clock = due(chosen)
        if self._last and self._last in busy and due(self._last) < self._clock + LEAD_SECONDS:
            chosen = self._last
        chosen.began, self._last = due(chosen), chosen
        return chosen
