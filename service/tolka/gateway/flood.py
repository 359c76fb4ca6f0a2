"""Keeps a flood of refusals from taking the cores that the engines need.

A gateway that shares cores with engines wakes to cold caches, and a refusal then costs several
times its usual CPU. So in a flood it does as network drivers do, and polls: it stops its event
loop for a moment, and then answers all that has arrived. The engines have seconds of work queued.
"""

import asyncio
import time
from collections import deque

REFUSALS_A_SECOND = 40  # that make a flood
_GLANCE_SECONDS = 0.002
_NAP_SECONDS = 0.2


class Flood:
    def __init__(self) -> None:
        self._refused_at: deque[float] = deque(maxlen=REFUSALS_A_SECOND)
        self._nap_is_due = False

    @property
    def is_on(self) -> bool:
        times = self._refused_at
        return len(times) == REFUSALS_A_SECOND and time.monotonic() - times[0] < 1

    def note_refusal(self) -> None:
        self._refused_at.append(time.monotonic())
        if not self._nap_is_due and self.is_on:
            self._nap_is_due = True
            self._glance()

    def _glance(self) -> None:
        loop = asyncio.get_running_loop()
        loop.call_later(_GLANCE_SECONDS, self._nap_if_idle, time.thread_time())

    def _nap_if_idle(self, cpu_before: float) -> None:
        """Work that has arrived comes first, so a gateway that needs its core gets all of it."""
        if time.thread_time() - cpu_before > _GLANCE_SECONDS / 4:
            self._glance()
        else:
            self._nap_is_due = False
            time.sleep(_NAP_SECONDS)
