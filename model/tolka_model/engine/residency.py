"""Decides which models are loaded. Sizes and times only: `hosting.py` does the loading."""

import time
from dataclasses import dataclass

from tolka_model.engine.messages import ModelKey

# A model that has just answered is likely to get its client's next sentence, so it counts as in use
# for this long.
LINGER_SECONDS = 0.25
# While models in use fill the budget, the loaded ones keep it for a turn, which is long beside a
# load. Otherwise each sentence would cost one.
TURN_SECONDS = 1.0
LONGEST_TURN_SECONDS = 5.0


@dataclass(eq=False, slots=True)
class Resident:
    """A model that has its room in the budget."""

    size: int
    used: float  # when its load began, or it last took a step
    loading: bool = True
    busy: bool = False
    leaving: bool = False  # it finishes its jobs, and takes no more


class Residency:
    """Models get room in the order in which they asked. The least recently used make that room."""

    def __init__(self, budget: int, loads_at_once: int) -> None:
        self.budget = budget
        self.residents: dict[ModelKey, Resident] = {}
        self.line: dict[ModelKey, int] = {}  # the sizes of those that wait for room, oldest first
        self._loads_at_once = loads_at_once
        self._turn_began = 0.0
        self._turn_seconds = TURN_SECONDS

    @property
    def free(self) -> int:
        return self.budget - sum(one.size for one in self.residents.values())

    def ask(self, key: ModelKey, size: int) -> None:
        if not self.line:
            self._turn_began = time.monotonic()
        self.line.setdefault(key, size)

    def admit(self, key: ModelKey, size: int) -> None:
        self.residents[key] = Resident(size, time.monotonic())

    def loaded(self, key: ModelKey) -> None:
        resident, now = self.residents[key], time.monotonic()
        self._turn_seconds = min(max(TURN_SECONDS, 2 * (now - resident.used)), LONGEST_TURN_SECONDS)
        resident.loading, resident.used, self._turn_began = False, now, now

    def arrange(self) -> tuple[list[ModelKey], list[ModelKey]]:
        """The models to drop, and then those to load. Call it often while any is in line."""
        dropped = [key for key, one in self.residents.items() if one.leaving and not one.busy]
        for key in dropped:
            del self.residents[key]
        admitted: list[ModelKey] = []
        loading = sum(one.loading for one in self.residents.values())
        for key in [key for key in self.line if key not in self.residents]:
            if loading + len(admitted) >= self._loads_at_once:
                break
            idle = self._idle_to_drop(self.line[key] - self.free)
            if idle is None:
                if not loading and not admitted:
                    self._end_turn_if_due()
                break  # nobody overtakes, or a large model could wait for ever
            for other in idle:
                del self.residents[other]
            dropped += idle
            self.admit(key, self.line.pop(key))
            admitted.append(key)
        return dropped, admitted

    def _by_last_use(self) -> list[tuple[ModelKey, Resident]]:
        return sorted(self.residents.items(), key=lambda item: item[1].used)

    def _idle_to_drop(self, missing: int) -> list[ModelKey] | None:
        """None if they cannot make that much room."""
        chosen, long_ago = [], time.monotonic() - LINGER_SECONDS
        for key, one in self._by_last_use():
            if missing > 0 and not (one.loading or one.busy) and one.used <= long_ago:
                chosen.append(key)
                missing -= one.size
        return chosen if missing <= 0 else None

    def _end_turn_if_due(self) -> None:
        """Have enough models leave for all in line, so that a long line takes few turns."""
        if time.monotonic() - self._turn_began < self._turn_seconds:
            return
        missing = sum(size for key, size in self.line.items() if key not in self.residents)
        missing -= self.free + sum(one.size for one in self.residents.values() if one.leaving)
        for _, one in self._by_last_use():
            if missing > 0 and not one.leaving:
                one.leaving = True
                missing -= one.size
