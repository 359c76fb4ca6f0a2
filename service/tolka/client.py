"""A client of a running service, with the methods of `tolka.Translator`."""

import base64
import json
import os
import random
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any

import httpx

from tolka.errors import TolkaError
from tolka.interface import Interface
from tolka.results import (
    Detection,
    Language,
    Link,
    TranslatedFile,
    Translation,
    TranslationWarning,
)

_CONNECT_SECONDS = 10


class Client(Interface):
    """`api_key` defaults to TOLKA_API_KEY.

    A service that is full or over its rate limit is asked again, when it says to, for up to
    `patience` seconds. `timeout` is the longest that it may stay silent.
    """

    def __init__(
        self, url: str, api_key: str | None = None, *, timeout: float = 330, patience: float = 60
    ) -> None:
        key = (api_key or os.environ.get("TOLKA_API_KEY", "")).strip()
        if not key.isprintable():
            raise TolkaError("The API key has a control character in it.", "invalid_key")
        self._patience = patience
        try:
            self._http = httpx.Client(
                base_url=url if "://" in url else f"http://{url}",
                headers={b"Authorization": f"Bearer {key}".encode()} if key else None,
                timeout=httpx.Timeout(timeout, connect=_CONNECT_SECONDS),
            )
        except httpx.InvalidURL as error:
            raise TolkaError(f"The service's URL is not valid: {error}", "bad_url") from None

    def translate_file(
        self,
        content: bytes,
        filename: str,
        target_lang: str,
        *,
        on_progress: Callable[[int, int], None] | None = None,
        **options: Any,
    ) -> TranslatedFile:
        fields = {
            name: value if isinstance(value, str) else _dumps(value)
            for name, value in _given(options, target_lang=target_lang, stream=True).items()
        }
        # A name from the file system may hold bytes that are not UTF-8.
        files = {"file": (filename.encode(errors="replace").decode(), content)}
        report = on_progress or (lambda done, total: None)
        with self._request("POST", "/translate/file", data=fields, files=files) as response:
            result = _follow(response, lambda progress: report(progress["done"], progress["total"]))
        return TranslatedFile(base64.b64decode(result["content"]), _warnings(result))

    def languages(self) -> list[Language]:
        with self._request("GET", "/languages") as response:
            rows = [row for row in _json(response) if "alias_of" not in row]
        return [Language(row["code"], row["name"], tuple(row["targets"])) for row in rows]

    def detect(self, text: str) -> list[Detection]:
        with self._request("POST", "/detect", **_json_body({"text": text})) as response:
            return [Detection(x["language"], x["confidence"]) for x in _json(response)]

    def status(self) -> dict[str, Any]:
        """The service's replicas, nodes and queues."""
        with self._request("GET", "/status") as response:
            return dict(_json(response))

    def close(self) -> None:
        self._http.close()

    def _translate(
        self,
        texts: list[str],
        target_lang: str,
        options: dict[str, Any],
        on_delta: Callable[[int, str], None] | None,
    ) -> list[Translation]:
        fields = _given(options, text=texts, target_lang=target_lang, stream=on_delta is not None)
        with self._request("POST", "/translate", **_json_body(fields)) as response:
            if on_delta is None:
                reply = _json(response)
            else:
                reply = _follow(response, lambda delta: on_delta(delta["index"], delta["text"]))
        return [_translation(fields) for fields in reply["translations"]]

    @contextmanager
    def _request(self, method: str, path: str, **body: Any) -> Iterator[httpx.Response]:
        """A successful response, still unread. Leaving early hangs up, which frees the work."""
        give_up = time.monotonic() + self._patience
        try:
            while True:
                request = self._http.build_request(method, path, **body)
                with closing(self._http.send(request, stream=True)) as response:
                    if response.is_success:
                        yield response
                        return
                    error = _error(response)
                if error.retry_after is None or time.monotonic() + error.retry_after > give_up:
                    raise error
                time.sleep(error.retry_after + random.random() / 2)  # not all clients at once
        except httpx.RequestError as cause:
            url = self._http.base_url.copy_with(userinfo=b"")
            message = f"No answer from {url}: {str(cause) or type(cause).__name__}"
            raise TolkaError(message, "unreachable", 503) from cause


def _given(options: dict[str, Any], **fields: Any) -> dict[str, Any]:
    return {name: value for name, value in (options | fields).items() if value is not None}


def _dumps(value: object) -> str:
    def as_dict(other: object) -> object:
        if not isinstance(other, Mapping):  # a glossary may be any mapping
            raise TypeError(f"a {type(other).__name__} cannot be sent")
        return dict(other)

    try:
        return json.dumps(value, default=as_dict)
    except TypeError as error:
        raise TolkaError(f"Bad argument: {error}.", "invalid_request") from None


def _json_body(fields: dict[str, Any]) -> dict[str, Any]:
    # Escaped to ASCII, so that a lone surrogate gets the service's error and no other.
    return {"content": _dumps(fields), "headers": {"Content-Type": "application/json"}}


def _json(response: httpx.Response) -> Any:
    try:
        return json.loads(response.read())
    except ValueError:
        raise _foreign(response) from None


def _foreign(response: httpx.Response, retry_after: float | None = None) -> TolkaError:
    answer = f"{response.status_code} {response.reason_phrase}"
    message = f"The answer to {response.url.path} ({answer}) is not Tolka's. Check the URL."
    status = response.status_code if response.is_error else 502
    return TolkaError(message, "bad_reply", status, retry_after)


def _error(response: httpx.Response) -> TolkaError:
    wait = response.headers.get("Retry-After", "")
    retry_after = float(wait) if wait.isdecimal() else None
    try:
        fields = json.loads(response.read())
        return TolkaError(fields["error"], fields["code"], response.status_code, retry_after)
    except (ValueError, KeyError, TypeError):
        return _foreign(response, retry_after)


def _follow(response: httpx.Response, on_event: Callable[[Any], None]) -> Any:
    """Pass on a stream's events, and return its result."""
    if not response.headers.get("Content-Type", "").startswith("text/event-stream"):
        raise _foreign(response)
    name, result = "", None
    for line in response.iter_lines():
        if line.startswith("event: "):
            name = line.removeprefix("event: ")
        elif line.startswith("data: "):
            data = json.loads(line.removeprefix("data: "))
            if name == "error":
                status = 504 if data["code"] == "deadline_exceeded" else 500
                raise TolkaError(data["error"], data["code"], status)
            if name == "result":
                result = data  # reading on to the end keeps the connection for the next request
            elif name in ("delta", "progress"):
                on_event(data)
    if result is None:
        raise TolkaError("The stream ended before its result.", "unreachable", 503)
    return result


def _warnings(fields: dict[str, Any]) -> tuple[TranslationWarning, ...]:
    return tuple(TranslationWarning(x["code"], x["message"]) for x in fields["warnings"])


def _translation(fields: dict[str, Any]) -> Translation:
    alternatives, links = fields.get("alternatives"), fields.get("alignment")
    if links is not None:
        links = tuple(Link(tuple(x["source"]), tuple(x["target"]), x["weight"]) for x in links)
    return Translation(
        text=fields["text"],
        source_lang=fields["source_lang"],
        target_lang=fields["target_lang"],
        models=tuple(fields["models"]),
        warnings=_warnings(fields),
        alternatives=None if alternatives is None else tuple(alternatives),
        alignment=links,
    )
