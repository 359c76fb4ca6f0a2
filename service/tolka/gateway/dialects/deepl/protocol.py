"""What all of DeepL's routes share: the key, the fields and the errors."""

import re
from typing import Any, get_origin

from fastapi import Request, Response
from pydantic import BaseModel

from tolka.errors import TolkaError
from tolka.gateway.access.keys import Account, header_key
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.parsing import Form, form_fields, is_json, json_object
from tolka.gateway.http.replies import json_reply
from tolka.gateway.routes.openapi import error_responses
from tolka.gateway.routes.schemas import Fields, validate

KEY_SCHEME = "DeepL-Auth-Key"
QUOTA_EXCEEDED = 456
_STATUSES = {
    "missing_key": 403,
    "invalid_key": 403,
    "quota_exceeded": QUOTA_EXCEEDED,
    "too_many_glossaries": QUOTA_EXCEEDED,
    "too_many_jobs": QUOTA_EXCEEDED,
    "job_not_done": 503,
    "job_failed": 400,
}
_MESSAGES = {
    "formality_unsupported": "'formality' is not supported for given 'target_lang'. "
    "Use prefer_more or prefer_less."
}
_ITEM_FIELD = re.compile(r"(\w++)\[([0-9]{1,9})\][.\[](\w++)\]?")  # a[0].b, or PHP's a[0][b]


class DeepLError(BaseModel):
    message: str


ERRORS = error_responses(400, 404, 429, 502, 503, 504, model=DeepLError) | {
    status: {"model": DeepLError, "description": description}
    for status, description in {
        403: "The API key is missing or wrong.",
        QUOTA_EXCEEDED: "The quota is used up, or the key may store no more of these.",
    }.items()
}


def render_error(error: TolkaError) -> Response:
    message = _MESSAGES.get(error.code, error.message)
    return json_reply({"message": message}, _STATUSES.get(error.code, error.status))


def authenticate(
    handler: TranslationHandler, request: Request, form: Form | None = None
) -> Account:
    """`form` saves parsing an upload again, here and in `read`."""
    key = header_key(request, KEY_SCHEME)
    if not key and isinstance(field := (form or form_fields(request)).get("auth_key"), str):
        key = field  # where older clients put it
    return handler.authenticate(request, key)


async def owner_of(handler: TranslationHandler, request: Request) -> str:
    """For a route that reads or changes what is stored. It counts as one request."""
    account = authenticate(handler, request)
    await handler.quotas.spend(account)
    return account.id


def read(request: Request, schema: type[Fields], form: Form | None = None) -> Fields:
    """Read fields from the query and from a JSON or form body, since clients use all three.

    In a form, an array is a repeated field, and an array of objects has numbered fields, as in
    `dictionaries[0].entries`. A field that is null or blank counts as not given.
    """
    form = form or form_fields(request)
    values: dict[str, Any] = {
        name: form.getlist(name) if get_origin(field.annotation) is list else form[name]
        for name, field in schema.model_fields.items()
        if name in form
    }
    values |= _arrays_of_objects(form)
    if is_json(request) and request.method not in ("GET", "DELETE"):
        values |= json_object(request)
    given = {name: value for name, value in values.items() if value not in (None, "")}
    return validate(schema, given, strict=False)


def _arrays_of_objects(form: Form) -> dict[str, list[dict[str, Any]]]:
    arrays: dict[str, dict[int, dict[str, Any]]] = {}
    for name, value in form.items():
        if value != "" and (match := _ITEM_FIELD.fullmatch(name)):
            array, index, field = match.groups()
            arrays.setdefault(array, {}).setdefault(int(index), {})[field] = value
    return {array: [items[n] for n in sorted(items)] for array, items in arrays.items()}
