"""Logs as lines of JSON. A message is the event's name, and `extra={"fields": ...}` the rest."""

import logging
import traceback
from datetime import UTC, datetime

import orjson


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[1]:
            line |= failure_fields(record.exc_info[1])
        return orjson.dumps(line).decode()


def failure_fields(error: BaseException) -> dict[str, object]:
    """The exception's type and stack. Its message is left out: it may quote a user's text."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    stack = stack_of(error) + getattr(error, "worker_stack", [])
    return {"exception": type(error).__name__, "stack": stack}


def stack_of(error: BaseException) -> list[str]:
    frames = traceback.extract_tb(error.__traceback__)
    return [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in frames]
