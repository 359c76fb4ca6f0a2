"""What is known about one request, from its first byte to its line in the log."""

import os
import re
import time
from dataclasses import dataclass, field

from starlette.requests import Request

from tolka.errors import TolkaError
from tolka.gateway.http.replies import RenderError

SCOPE_KEY = "tolka.context"
TEXT_ROUTES = ("/translate", "/v2/translate")  # known by their paths, before routing

_PLAIN_ID = re.compile(rb"[\w.:-]{1,64}")


@dataclass(slots=True)
class RequestContext:
    id: str
    render_error: RenderError  # a handler may put its own dialect's here
    started: float = field(default_factory=time.perf_counter)
    body: bytes = b""
    key_number: int | None = None
    status: int | None = None  # None until the reply starts
    answered: bool = False  # the reply's last byte was sent
    error: TolkaError | None = None

    def public_error(self, error: Exception) -> TolkaError:
        """What the client learns of an error: of an unforeseen one, only where to look it up."""
        if isinstance(error, TolkaError):
            return error
        message = f"The service failed. Its log has the details, under request id {self.id}."
        return TolkaError(message, "internal_error", 500)


def identify(given: bytes) -> tuple[str, list[tuple[bytes, bytes]]]:
    """A request's id, and the headers that tell the client of it."""
    if _PLAIN_ID.fullmatch(given):  # Ray's proxy gives an id, and sends it back itself
        return given.decode(), []
    made = os.urandom(12).hex()
    return made, [(b"x-request-id", made.encode())]


def context_of(request: Request) -> RequestContext:
    context: RequestContext = request.scope[SCOPE_KEY]
    return context
