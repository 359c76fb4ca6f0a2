"""How far a download is, for the log and for `GET /models`."""

import logging
import time

_SECONDS_BETWEEN_LINES = 3

logger = logging.getLogger(__name__)


class DownloadProgress:
    """Give it to a download as `on_progress`. A quick one prints nothing."""

    def __init__(self, name: str) -> None:
        self.done = self.total = 0  # bytes
        self._name = name
        self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES / 3

    def __call__(self, done: int, total: int) -> None:
        self.done, self.total = done, total
        if time.monotonic() >= self._next_line:
            self._next_line = time.monotonic() + _SECONDS_BETWEEN_LINES
            of = f" of {total / 1e6:,.0f}" if total else ""
            # A warning, since Python shows no lower level to a program that sets up no logging.
            logger.warning("Downloading %s: %s%s MB", self._name, f"{done / 1e6:,.0f}", of)
