"""Replies and errors, as JSON."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import orjson
from starlette.requests import Request
from starlette.responses import Response

from tolka.errors import QUOTA_EXCEEDED, TolkaError
from tolka.results import Reply, TranslationWarning, json_fields

RenderError = Callable[[TolkaError], Response]

WARNINGS_HEADER = "X-Tolka-Warnings"
MODELS_HEADER = "X-Tolka-Models"
CONFIDENCE_HEADER = "X-Tolka-Confidence"


def json_reply(content: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    """`content` may hold dataclasses."""
    return Response(orjson.dumps(content), status, headers, "application/json")


def reply_fields(reply: Reply) -> dict[str, Any]:
    """Alternatives, alignment and sentences are left out unless they were asked for."""
    return {"translations": list(map(json_fields, reply.translations)), "usage": reply.usage}


def error_fields(error: TolkaError) -> dict[str, str]:
    return {"error": error.message, "code": error.code}


def render_error(error: TolkaError) -> Response:
    challenge = {"WWW-Authenticate": "Bearer"} if error.status == 401 else None
    return json_reply(error_fields(error), error.status, challenge)


def error_reply(error: TolkaError, render: RenderError) -> Response:
    """The error in the dialect's form, with Retry-After where a retry can succeed."""
    response = render(error)
    if error.status in (429, 503) and error.code != QUOTA_EXCEEDED:
        response.headers["Retry-After"] = str(math.ceil(error.retry_after or 1))
    return response


def base_url(request: Request) -> str:
    """Where the client reaches this service, for a link in a reply. It ends in a slash."""
    base = request.base_url
    if request.headers.get("x-forwarded-proto") == "https":  # behind a proxy that ends TLS
        base = base.replace(scheme="https")
    return str(base)


def warnings_header(warnings: Iterable[TranslationWarning]) -> dict[str, str]:
    """The warnings' codes, for a reply whose body has no field for them."""
    codes = dict.fromkeys(warning.code for warning in warnings)
    return {WARNINGS_HEADER: ", ".join(codes)} if codes else {}
