from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

QUOTA_EXCEEDED = "quota_exceeded"  # the one 429 that waiting does not mend


class TolkaError(Exception):
    """Something that the user can be told: what is wrong, and how to mend it.

    `code` is a stable slug, and `status` the HTTP status that goes with it.
    """

    def __init__(
        self, message: str, code: str, status: int = 400, retry_after: float | None = None
    ) -> None:
        super().__init__(message, code, status, retry_after)  # so that it pickles
        self.message = message
        self.code = code
        self.status = status
        self.retry_after = retry_after

    def __str__(self) -> str:
        return self.message


def job_error(message: str, code: str) -> TolkaError:
    """A failed job's error, with the status that a request would have got. A job stores none."""
    if code in ("internal_error", "engine_failed", "worker_died", "job_lost"):
        return TolkaError(message, code, 500)
    statuses = {"invalid_key": 401, "too_large": 413, QUOTA_EXCEEDED: 429}
    statuses |= {"chat_failed": 502, "model_unavailable": 503}
    return TolkaError(message, code, statuses.get(code, 400))


def describe_faults(error: "ValidationError", most: int = 5) -> str:
    """Each bad field by name, and never its value, which may be a secret."""
    return " ".join(
        f"`{'.'.join(map(str, fault['loc']))}`: {fault['msg'].removeprefix('Value error, ')}."
        for fault in error.errors(include_url=False)[:most]
    )
