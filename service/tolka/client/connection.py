"""Sends requests with the key, and again while the service is full."""

import random
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

import httpx

from tolka.client.replies import read_error
from tolka.errors import TolkaError

_CONNECT_SECONDS = 10
# A file that is refused as a job goes to /translate/file instead.
_NOT_RETRIED = ("jobs_full", "jobs_unavailable", "model_unavailable")


class Connection:
    def __init__(self, url: str, key: str, timeout: float, patience: float) -> None:
        if not key.isprintable():
            raise TolkaError("The API key has a control character in it.", "invalid_key")
        self._retry_seconds = patience
        self._connect = partial(
            httpx.Client,
            base_url=url if "://" in url else f"http://{url}",
            headers={b"Authorization": f"Bearer {key}".encode()} if key else None,
            timeout=httpx.Timeout(timeout, connect=_CONNECT_SECONDS),
        )
        try:
            self._http = self._connect()
        except httpx.InvalidURL as error:
            raise TolkaError(f"The service's URL is not valid: {error}", "bad_url") from None

    @contextmanager
    def request(self, method: str, path: str, **body: Any) -> Iterator[httpx.Response]:
        """A successful response, still unread. Closing it early cancels the translation."""
        deadline = time.monotonic() + self._retry_seconds
        try:
            while True:
                request = self._http.build_request(method, path, **body)
                with closing(self._http.send(request, stream=True)) as response:
                    if response.is_success:
                        yield response
                        return
                    error = read_error(response)
                if error.retry_after is None or error.code in _NOT_RETRIED:
                    raise error
                if time.monotonic() + error.retry_after > deadline:
                    raise error
                time.sleep(error.retry_after + random.random() / 2)  # jitter
        except KeyboardInterrupt:  # it may have left the pool locked, and cleaning up needs one
            self._http = self._connect()
            raise
        except httpx.RequestError as cause:
            url = self._http.base_url.copy_with(userinfo=b"")
            message = f"No answer from {url}: {str(cause) or type(cause).__name__}"
            raise TolkaError(message, "unreachable", 503) from cause

    def try_once(self, method: str, path: str, seconds: float) -> None:
        """For a request whose failure does not matter."""
        with suppress(httpx.RequestError):
            self._http.request(method, path, timeout=seconds)

    def close(self) -> None:
        self._http.close()
