"""A client of a running service, with the methods of `tolka.Translator`."""

import base64
import json
import math
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from pydantic import TypeAdapter

from tolka.client.connection import Connection
from tolka.client.jobs import Jobs, OnProgress, Stalled
from tolka.client.replies import read_events, read_json
from tolka.errors import TolkaError
from tolka.interface import Interface
from tolka.results import Detection, Language, TranslatedFile, Translation

if TYPE_CHECKING:
    from tolka.memory.memory import Memory

_LARGE_FILE_BYTES = 32 << 10  # about 300 sentences; a job costs less than losing more
_STALL_SECONDS = 60  # that a job may stand still before its file is sent as a request
_DETECTIONS = TypeAdapter(list[Detection])
_FILE = TypeAdapter(TranslatedFile)
_LANGUAGES = TypeAdapter(list[Language])
_TRANSLATIONS = TypeAdapter(list[Translation])


class Client(Interface):
    """`api_key` defaults to TOLKA_API_KEY.

    After a 429 or a 503 it waits as Retry-After says and retries, for up to `patience` seconds.
    `timeout` is the longest wait for the next byte of a reply, and for a service that has gone
    down while it has a job of ours.
    """

    def __init__(
        self, url: str, api_key: str | None = None, *, timeout: float = 330, patience: float = 60
    ) -> None:
        key = (api_key or os.environ.get("TOLKA_API_KEY", "")).strip()
        self._connection = Connection(url, key, timeout, patience)
        self._request = self._connection.request
        self._jobs = Jobs(self._connection, outage_seconds=timeout)

    def translate_file(
        self,
        content: bytes,
        filename: str,
        target_lang: str,
        *,
        on_progress: OnProgress | None = None,
        **options: Any,
    ) -> TranslatedFile:
        """A large file is sent as a job, if the service takes one, and so outlives a restart."""
        fields = {
            name: value if isinstance(value, str) else _dumps(value)
            for name, value in _without_none(options, target_lang=target_lang).items()
        }
        # A name from the file system may hold bytes that are not UTF-8.
        files = {"file": (filename.encode(errors="replace").decode(), content)}
        report = on_progress or (lambda done, total: None)
        form = {"data": fields, "files": files}
        # `cache=False` asks that the text is not stored, and a job would store it.
        if len(content) < _LARGE_FILE_BYTES or options.get("cache") is False:
            return self._file_by_request(form, report)
        with suppress(Stalled):
            return self._file_by_job(form, report, _STALL_SECONDS)
        try:  # a request gets its share of a busy service, and a job does not
            return self._file_by_request(form, report)
        except TolkaError as error:
            if error.code not in ("overloaded", "deadline_exceeded"):
                raise
        return self._file_by_job(form, report, math.inf)

    def languages(self) -> list[Language]:
        with self._request("GET", "/languages") as response:
            rows = [row for row in read_json(response) if "alias_of" not in row]
        return _LANGUAGES.validate_python(rows)

    def detect(self, text: str) -> list[Detection]:
        with self._request("POST", "/detect", **_json_body({"text": text})) as response:
            return _DETECTIONS.validate_python(read_json(response))

    def store_memory(self, memory: "Memory", name: str, *, temporary: bool = False) -> str:
        """Store a copy in the service. The result is the `memory_id` for later calls.

        A `temporary` one is not listed, and expires 24 hours after its last use.
        """
        from tolka.memory.export import write_tmx  # slow to import, and seldom needed

        pairs, source = memory.pairs(), memory.source_lang
        if source == "auto":
            source = self.detect(" ".join(text[:50] for text, _ in pairs[:100]))[0].language
        fields = {"name": name, "source_lang": source, "target_lang": memory.target_lang}
        if temporary:
            fields["temporary"] = "true"
        files = {"file": ("memory.tmx", write_tmx(pairs, source, memory.target_lang))}
        with self._request("POST", "/memories", data=fields, files=files) as response:
            return str(read_json(response)["memory_id"])

    def delete_memory(self, memory_id: str) -> None:
        with self._request("DELETE", f"/memories/{quote(memory_id, safe='')}"):
            pass

    def status(self) -> dict[str, Any]:
        """The service's replicas, nodes and queues."""
        with self._request("GET", "/status") as response:
            return dict(read_json(response))

    def close(self) -> None:
        self._jobs.close()
        self._connection.close()

    def _file_by_request(self, form: dict[str, Any], report: OnProgress) -> TranslatedFile:
        data = form["data"] | {"stream": "true"}
        with self._request("POST", "/translate/file", data=data, files=form["files"]) as response:
            return _file(read_events(response, lambda event: report(event["done"], event["total"])))

    def _file_by_job(
        self, form: dict[str, Any], report: OnProgress, stall_seconds: float
    ) -> TranslatedFile:
        if (job_id := self._jobs.submit(form)) is None:
            return self._file_by_request(form, report)  # which also reports any fault of the file
        job, result = self._jobs.result(job_id, report, stall_seconds)
        if result.headers.get("Content-Type") == "application/json":  # with `sentences`
            return _file(read_json(result))
        return _FILE.validate_python(job | {"content": result.content})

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
                reply = read_json(response)
            else:
                reply = read_events(response, lambda delta: on_delta(delta["index"], delta["text"]))
        return _TRANSLATIONS.validate_python(reply["translations"])


def _file(fields: dict[str, Any]) -> TranslatedFile:
    return _FILE.validate_python(fields | {"content": base64.b64decode(fields["content"])})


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
