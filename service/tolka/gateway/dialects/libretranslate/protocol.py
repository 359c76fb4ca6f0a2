"""What LibreTranslate's routes share: the key, the fields and the errors."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from fastapi import Request, Response
from pydantic import BaseModel, BeforeValidator, Field
from starlette.datastructures import ImmutableMultiDict

from tolka.errors import QUOTA_EXCEEDED, TolkaError
from tolka.gateway.access.keys import Account, header_key
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.context import context_of
from tolka.gateway.http.replies import json_reply
from tolka.gateway.routes.schemas import Fields, Texts, validate
from tolka.results import Detection

# Mastodon reads a 403 as a used-up quota, and a 429 as a reason to try again.
_STATUSES = {"missing_key": 400, "invalid_key": 403, QUOTA_EXCEEDED: 403}


class LibreDetectFields(BaseModel):
    q: Texts = Field(description="A string, or in JSON an array of strings.")
    api_key: str | None = None


class LibrePair(BaseModel):
    source: str = Field(max_length=64, description="A language code, or `auto`.", examples=["en"])
    target: str = Field(max_length=64, examples=["de"])


class LibreTranslateFields(LibrePair, LibreDetectFields):
    format: Annotated[
        Literal["text", "html"],
        BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value),
    ] = "text"
    alternatives: int = Field(default=0, description="The most that are wanted.")


class LibreReply(BaseModel):
    """Each field is an array, one item for each text, if `q` was an array."""

    translatedText: str | list[str]
    detectedLanguage: Detection | list[Detection] | None = None
    alternatives: list[str] | list[list[str]] | None = None


class LibreError(BaseModel):
    error: str


def render_error(error: TolkaError) -> Response:
    status = 400 if error.status == 413 else _STATUSES.get(error.code, error.status)
    return json_reply({"error": error.message}, status)


def read(
    handler: TranslationHandler, request: Request, values: Mapping[str, Any], schema: type[Fields]
) -> tuple[Account, Fields]:
    context_of(request).render_error = render_error
    if isinstance(values, ImmutableMultiDict):  # of a repeated field, the first counts
        values = dict(reversed(values.multi_items()))
    given = {name: value for name, value in values.items() if value not in (None, "", [])}
    key = given.get("api_key")
    account = handler.authenticate(request, key if isinstance(key, str) else header_key(request))
    if given.keys() >= {"q", "text"}:
        raise TolkaError("Send either `q` or `text`, not both.", "invalid_request")
    return account, validate(schema, given, strict=False)
