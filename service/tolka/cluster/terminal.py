"""Gets a replica's logs to the operator without ever making a request wait for them."""

import logging
import queue
import threading
import time
from contextlib import suppress
from typing import TextIO

from tolka.gateway.logs import JsonFormatter

_BACKLOG = 10_000  # lines; past it, the reader has stopped and further ones are dropped
_PAUSE_SECONDS = 0.1  # waking this thread for each line would cost as much as a refusal


def log_to(stream: TextIO) -> None:
    handler = _BackgroundHandler(stream)
    handler.setFormatter(JsonFormatter())
    for name in ("tolka.gateway", "tolka.store", "tolka.cluster", "tolka_model"):
        logger = logging.getLogger(name)
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        logger.propagate = False


class _BackgroundHandler(logging.Handler):
    def __init__(self, stream: TextIO) -> None:
        super().__init__()
        self._stream = stream
        self._lines: queue.SimpleQueue[str] = queue.SimpleQueue()
        threading.Thread(target=self._write, name="tolka-log", daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        if self._lines.qsize() < _BACKLOG:
            self._lines.put(self.format(record))

    def _write(self) -> None:
        while True:
            for line in [self._lines.get() for _ in range(max(1, self._lines.qsize()))]:
                with suppress(OSError):  # a write for each line, or replicas' lines could mix
                    self._stream.write(f"{line}\n")
                    self._stream.flush()
            time.sleep(_PAUSE_SECONDS)
