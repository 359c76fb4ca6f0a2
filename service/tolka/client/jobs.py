"""Takes a file through /jobs: sends it, waits for it, fetches it and deletes it."""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

import httpx

from tolka.client.connection import Connection
from tolka.client.replies import read_json
from tolka.errors import TolkaError, job_error

T = TypeVar("T")

_FIRST_PAUSE_SECONDS = 0.1
_LONGEST_PAUSE_SECONDS = 1.0
_DELETE_SECONDS = 5  # short, since the user may be waiting after Ctrl-C
_OUTAGES = (502, 503, 504)  # of the service, or of a proxy before it
_NO_ROOM = ("too_many_jobs", "jobs_full", "jobs_unavailable", "jobs_unsafe")


def takes_no_job(refusal: TolkaError) -> bool:
    """Whether the service has no /jobs, or no room there."""
    return refusal.status == 404 or refusal.code in _NO_ROOM


class Jobs:
    """Several threads may use it. A job is given up after `outage_seconds` without an answer."""

    def __init__(self, connection: Connection, outage_seconds: float) -> None:
        self._connection = connection
        self._outage_seconds = outage_seconds
        self._ids: set[str] = set()  # not deleted yet
        self._closed = threading.Event()

    def submit(self, **form: Any) -> str:
        with self._connection.request("POST", "/jobs", **form) as response:
            job_id = str(read_json(response)["job_id"])
        self._ids.add(job_id)
        return job_id

    def result(
        self, job_id: str, on_progress: Callable[[int, int], None]
    ) -> tuple[dict[str, Any], bytes]:
        """The job's last status, and the body of its result. The job is deleted."""
        try:
            job = self._wait(job_id, on_progress)
            if error := job["error"]:
                raise job_error(error["message"], error["code"])
            return job, self._get(f"/jobs/{job_id}/result", httpx.Response.read)
        finally:
            self._delete(job_id)

    def close(self) -> None:
        """Ends the waits of other threads, and deletes their jobs."""
        self._closed.set()
        for job_id in list(self._ids):
            self._delete(job_id)

    def _wait(self, job_id: str, on_progress: Callable[[int, int], None]) -> dict[str, Any]:
        pause = _FIRST_PAUSE_SECONDS
        while True:
            self._sleep(pause)
            pause = min(1.5 * pause, _LONGEST_PAUSE_SECONDS)
            job: dict[str, Any] = self._get(f"/jobs/{job_id}", read_json)
            if job["total"]:
                on_progress(job["done"], job["total"])
            if job["status"] in ("done", "failed"):
                return job

    def _get(self, path: str, read: Callable[[httpx.Response], T]) -> T:
        """Asks again while the service is down, since the job outlives a restart."""
        deadline = time.monotonic() + self._outage_seconds
        while True:
            try:
                with self._connection.request("GET", path) as response:
                    return read(response)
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
