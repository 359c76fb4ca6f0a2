"""Takes a file through /jobs: sends it, waits for it, fetches it and deletes it."""

import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, wait
from contextlib import suppress
from typing import Any

import httpx

from tolka.client.connection import Connection
from tolka.client.replies import read_json
from tolka.errors import TolkaError, job_error

OnProgress = Callable[[int, int], None]  # sentences done, and in all

_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 1.0
_SECONDS_PER_SENTENCE = 1  # a job that is slower than this gets next to no capacity
_DELETE_SECONDS = 5  # short, since the user may be waiting after Ctrl-C
_OUTAGES = (502, 503, 504)  # of the service, or of a proxy before it
_OF_ANY_ROUTE = ("unreachable", "overloaded", "rate_limited")  # and already waited for


class Stalled(Exception):
    """The service had no spare capacity for the job, which has been deleted."""


class Jobs:
    """Several threads may use it. A job is given up after `outage_seconds` without an answer."""

    def __init__(self, connection: Connection, outage_seconds: float) -> None:
        self._connection = connection
        self._outage_seconds = outage_seconds
        self._ids: set[str] = set()  # not deleted yet
        self._posts: set[Future[str | None]] = set()  # whose job's id has not arrived
        self._closed = threading.Event()
        self._sentences = 0  # that all our jobs have done, since one may wait behind another

    def submit(self, form: Mapping[str, Any]) -> str | None:
        """The job's id. None if it is refused, as by a service without /jobs or without room."""
        post: Future[str | None] = Future()

        def send() -> None:
            try:
                post.set_result(self._post(form))
            except Exception as error:
                post.set_exception(error)

        self._posts.add(post)
        try:
            # Ctrl-C interrupts only the wait, since it takes the reply to delete the job.
            threading.Thread(target=send, daemon=True).start()
            return post.result()
        except KeyboardInterrupt:
            with suppress(TolkaError, TimeoutError):
                if job_id := post.result(_DELETE_SECONDS):
                    self._delete(job_id)
            raise
        finally:
            self._posts.discard(post)

    def result(
        self, job_id: str, on_progress: OnProgress, stall_seconds: float
    ) -> tuple[dict[str, Any], httpx.Response]:
        """The job's last status, and its result. The job is deleted.

        It is `Stalled` after `stall_seconds`, but each sentence that any of our jobs gets done
        extends that. An outage does not count.
        """
        try:
            job = self._wait(job_id, on_progress, stall_seconds)
            if error := job["error"]:
                raise job_error(error["message"], error["code"])
            return job, self._get(f"/jobs/{job_id}/result")
        finally:
            self._delete(job_id)

    def close(self) -> None:
        """Ends the waits of other threads, and deletes their jobs."""
        self._closed.set()
        wait(list(self._posts), _DELETE_SECONDS)
        for job_id in list(self._ids):
            self._delete(job_id)

    def _post(self, form: Mapping[str, Any]) -> str | None:
        try:
            with self._connection.request("POST", "/jobs", **form) as response:
                job_id = str(read_json(response)["job_id"])
        except TolkaError as error:
            if error.code in _OF_ANY_ROUTE:
                raise
            return None
        self._ids.add(job_id)
        return job_id

    def _wait(self, job_id: str, on_progress: OnProgress, stall_seconds: float) -> dict[str, Any]:
        pause, waited, done, sentences_before = _FIRST_PAUSE_SECONDS, 0.0, 0, self._sentences
        while True:
            self._sleep(pause)
            waited += pause
            pause = min(1.5 * pause, _LONGEST_PAUSE_SECONDS)
            job: dict[str, Any] = read_json(self._get(f"/jobs/{job_id}"))
            self._sentences += job["done"] - done
            done = job["done"]
            if job["total"]:
                on_progress(job["done"], job["total"])
            if job["status"] in ("done", "failed"):
                return job
            if waited > stall_seconds + _SECONDS_PER_SENTENCE * (
                self._sentences - sentences_before
            ):
                raise Stalled

    def _get(self, path: str) -> httpx.Response:
        """Asks again while the service is down, since the job outlives a restart."""
        deadline = time.monotonic() + self._outage_seconds
        while True:
            try:
                with self._connection.request("GET", path) as response:
                    response.read()
                    return response
            except TolkaError as error:
                if error.status not in _OUTAGES or time.monotonic() > deadline:
                    raise
            self._sleep(_LONGEST_PAUSE_SECONDS)

    def _sleep(self, seconds: float) -> None:
        if self._closed.wait(seconds):
            raise TolkaError("The client is closed.", "closed")

    def _delete(self, job_id: str) -> None:
        """If this fails, the job expires instead."""
        if job_id in self._ids:
            self._connection.try_once("DELETE", f"/jobs/{job_id}", _DELETE_SECONDS)
            self._ids.discard(job_id)
