"""The state of one request, which the middleware and the route share."""

import time
from dataclasses import dataclass, field

from starlette.requests import Request

from tolka.errors import TolkaError
from tolka.gateway.http.replies import RenderError

SCOPE_KEY = "tolka.context"


@dataclass(slots=True)
class RequestContext:
    id: str
    render_error: RenderError  # a route that several dialects share may replace it
    started: float = field(default_factory=time.perf_counter)
    body: bytes = b""
    key_label: str | int | None = None
    status: int | None = None  # None until the reply starts
    answered: bool = False  # the reply's last byte was sent
    error: TolkaError | None = None

    def public_error(self, error: Exception) -> TolkaError:
        """The error to send to the client. An unexpected one reveals only the request's id."""
        if isinstance(error, TolkaError):
            return error
        message = f"The service failed. Its log has the details, under request id {self.id}."
        return TolkaError(message, "internal_error", 500)


def context_of(request: Request) -> RequestContext:
    context: RequestContext = request.scope[SCOPE_KEY]
    return context
