"""Writes a replica's logs from a background thread, so that a slow reader delays no request."""

import logging
import queue
import select
import threading
from contextlib import suppress
from typing import TextIO

from tolka.gateway.logs import JsonFormatter

MAX_QUEUED_LINES = 10_000
GATHER_SECONDS = 0.2  # waking the thread costs more than a line does


def log_to(stream: TextIO) -> None:
    handler = _BackgroundHandler(stream)
    handler.setFormatter(JsonFormatter())
    for name in (
        "tolka.gateway",
        "tolka.jobs",
        "tolka.store",
        "tolka.models",
        "tolka.adapters",
        "tolka.pipeline",
        "tolka.cluster",
        "tolka_model",
    ):
        logger = logging.getLogger(name)
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        logger.propagate = False


class _BackgroundHandler(logging.Handler):
    """Drops a line if the queue is full or the terminal has closed."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__()
        self._stream = stream
        self._lines: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._urgent = threading.Event()
        threading.Thread(target=self._keep_writing, name="tolka-logs", daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        if self._lines.qsize() < MAX_QUEUED_LINES:
            with suppress(Exception):
                self._lines.put(self.format(record) + "\n")
        if record.levelno >= logging.WARNING:  # the process may be about to end
            self._urgent.set()

    def _keep_writing(self) -> None:
        while True:
            text = self._lines.get()
            self._urgent.wait(GATHER_SECONDS)
            self._urgent.clear()
            while not self._lines.empty():
                line = self._lines.get()
                if len(text) + len(line) > select.PIPE_BUF:  # or replicas' lines could be mixed
                    self._write(text)
                    text = ""
                text += line
            self._write(text)

    def _write(self, text: str) -> None:
        with suppress(OSError, ValueError):
            self._stream.write(text)
            self._stream.flush()
