"""Writes a replica's logs from a background thread, so that a slow reader delays no request."""

import logging
import queue
from logging.handlers import QueueHandler, QueueListener
from typing import TextIO

from tolka.gateway.logs import JsonFormatter

MAX_QUEUED_LINES = 10_000


def log_to(stream: TextIO) -> None:
    logging.raiseExceptions = False  # drop a line if the queue is full or the terminal has closed
    lines: queue.Queue[logging.LogRecord] = queue.Queue(MAX_QUEUED_LINES)
    QueueListener(lines, logging.StreamHandler(stream)).start()
    handler = QueueHandler(lines)
    handler.setFormatter(JsonFormatter())
    for name in ("tolka.gateway", "tolka.store", "tolka.cluster", "tolka_model"):
        logger = logging.getLogger(name)
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        logger.propagate = False
