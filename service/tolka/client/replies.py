"""Reads the service's replies: JSON, errors and events."""

import json
from collections.abc import Callable
from typing import Any

import httpx

from tolka.errors import TolkaError

_STREAM_STATUSES = {"chat_failed": 502, "chat_unavailable": 503, "deadline_exceeded": 504}


def read_json(response: httpx.Response) -> Any:
    try:
        return json.loads(response.read())
    except ValueError:
        raise _bad_reply(response) from None


def _bad_reply(response: httpx.Response, retry_after: float | None = None) -> TolkaError:
    answer = f"{response.status_code} {response.reason_phrase}"
    message = f"The answer to {response.url.path} ({answer}) is not Tolka's. Check the URL."
    status = response.status_code if response.is_error else 502
    return TolkaError(message, "bad_reply", status, retry_after)


def read_error(response: httpx.Response) -> TolkaError:
    wait = response.headers.get("Retry-After", "")
    retry_after = float(wait) if wait.isdecimal() else None
    try:
        fields = json.loads(response.read())
        return TolkaError(fields["error"], fields["code"], response.status_code, retry_after)
    except (ValueError, KeyError, TypeError):
        return _bad_reply(response, retry_after)


def read_events(response: httpx.Response, on_event: Callable[[Any], None]) -> Any:
    """Pass on a stream's events, and return its result."""
    if not response.headers.get("Content-Type", "").startswith("text/event-stream"):
        raise _bad_reply(response)
    name, result = "", None
    for line in response.iter_lines():
        if line.startswith("event: "):
            name = line.removeprefix("event: ")
        elif line.startswith("data: "):
            data = json.loads(line.removeprefix("data: "))
            if name == "error":
                status = _STREAM_STATUSES.get(data["code"], 500)
                raise TolkaError(data["error"], data["code"], status)
            if name == "result":
                result = data  # reading on to the end keeps the connection for the next request
            elif name in ("delta", "progress"):
                on_event(data)
    if result is None:
        raise TolkaError("The stream ended before its result.", "unreachable", 503)
    return result
