"""A client of a running service, with the methods of `tolka.Translator`."""

import base64
import json
import os
import random
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import httpx
from pydantic import TypeAdapter

from tolka.errors import TolkaError
from tolka.interface import Interface
from tolka.results import Detection, Language, TranslatedFile, Translation

if TYPE_CHECKING:
    from tolka.memory.memory import Memory

_CONNECT_SECONDS = 10
_DETECTIONS = TypeAdapter(list[Detection])
_FILE = TypeAdapter(TranslatedFile)
_LANGUAGES = TypeAdapter(list[Language])
_TRANSLATIONS = TypeAdapter(list[Translation])


class Client(Interface):
    """`api_key` defaults to TOLKA_API_KEY.

    After a 429 or a 503 it waits as Retry-After says and retries, for up to `patience` seconds.
    `timeout` is the longest wait for the next byte of a reply.
    """

    def __init__(
        self, url: str, api_key: str | None = None, *, timeout: float = 330, patience: float = 60
    ) -> None:
        key = (api_key or os.environ.get("TOLKA_API_KEY", "")).strip()
        if not key.isprintable():
            raise TolkaError("The API key has a control character in it.", "invalid_key")
        self._retry_seconds = patience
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
            for name, value in _without_none(options, target_lang=target_lang, stream=True).items()
        }
        # A name from the file system may hold bytes that are not UTF-8.
        files = {"file": (filename.encode(errors="replace").decode(), content)}
        report = on_progress or (lambda done, total: None)
        with self._request("POST", "/translate/file", data=fields, files=files) as response:
            result = _read_events(
                response, lambda progress: report(progress["done"], progress["total"])
            )
        return _FILE.validate_python(result | {"content": base64.b64decode(result["content"])})

    def languages(self) -> list[Language]:
        with self._request("GET", "/languages") as response:
            rows = [row for row in _json(response) if "alias_of" not in row]
        return _LANGUAGES.validate_python(rows)

    def detect(self, text: str) -> list[Detection]:
        with self._request("POST", "/detect", **_json_body({"text": text})) as response:
            return _DETECTIONS.validate_python(_json(response))

    def store_memory(self, memory: "Memory", name: str) -> str:
        """Store a copy in the service. The result is the `memory_id` for later calls."""
        from tolka.memory.export import write_tmx  # slow to import, and seldom needed

        pairs, source = memory.pairs(), memory.source_lang
        if source == "auto":
            source = self.detect(" ".join(text[:50] for text, _ in pairs[:100]))[0].language
        fields = {"name": name, "source_lang": source, "target_lang": memory.target_lang}
        files = {"file": ("memory.tmx", write_tmx(pairs, source, memory.target_lang))}
        with self._request("POST", "/memories", data=fields, files=files) as response:
            return str(_json(response)["memory_id"])

    def delete_memory(self, memory_id: str) -> None:
        with self._request("DELETE", f"/memories/{quote(memory_id, safe='')}"):
            pass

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
        fields = _without_none(
            options, text=texts, target_lang=target_lang, stream=on_delta is not None
        )
        with self._request("POST", "/translate", **_json_body(fields)) as response:
            if on_delta is None:
                reply = _json(response)
            else:
                reply = _read_events(
                    response, lambda delta: on_delta(delta["index"], delta["text"])
                )
        return _TRANSLATIONS.validate_python(reply["translations"])

    @contextmanager
    def _request(self, method: str, path: str, **body: Any) -> Iterator[httpx.Response]:
        """A successful response, still unread. Closing it early cancels the translation."""
        deadline = time.monotonic() + self._retry_seconds
        try:
            while True:
                request = self._http.build_request(method, path, **body)
                with closing(self._http.send(request, stream=True)) as response:
                    if response.is_success:
                        yield response
                        return
                    error = _error(response)
                if error.retry_after is None or time.monotonic() + error.retry_after > deadline:
                    raise error
                time.sleep(error.retry_after + random.random() / 2)  # jitter
        except httpx.RequestError as cause:
            url = self._http.base_url.copy_with(userinfo=b"")
            message = f"No answer from {url}: {str(cause) or type(cause).__name__}"
            raise TolkaError(message, "unreachable", 503) from cause


def _without_none(options: dict[str, Any], **fields: Any) -> dict[str, Any]:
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
    # Escaped to ASCII, so that a lone surrogate reaches the service, which reports it.
    return {"content": _dumps(fields), "headers": {"Content-Type": "application/json"}}


def _json(response: httpx.Response) -> Any:
    try:
        return json.loads(response.read())
    except ValueError:
        raise _bad_reply(response) from None


def _bad_reply(response: httpx.Response, retry_after: float | None = None) -> TolkaError:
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
        return _bad_reply(response, retry_after)


def _read_events(response: httpx.Response, on_event: Callable[[Any], None]) -> Any:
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
                status = 504 if data["code"] == "deadline_exceeded" else 500
                raise TolkaError(data["error"], data["code"], status)
            if name == "result":
                result = data  # reading on to the end keeps the connection for the next request
            elif name in ("delta", "progress"):
                on_event(data)
    if result is None:
        raise TolkaError("The stream ended before its result.", "unreachable", 503)
    return result
