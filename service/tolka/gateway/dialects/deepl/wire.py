"""What all of DeepL's routes share: the key, the fields, the errors and their description."""

from collections.abc import Mapping
from typing import Any, get_origin

from fastapi import Request, Response
from pydantic import BaseModel

from tolka.errors import TolkaError
from tolka.gateway.desk import Desk
from tolka.gateway.keys import Account, header_key
from tolka.gateway.openapi import NEEDS_KEY, error_responses
from tolka.gateway.payload import form_fields, is_json, json_object
from tolka.gateway.replies import json_reply
from tolka.gateway.schemas import Fields, validate

_QUOTA_EXCEEDED = 456
_STATUSES = {"missing_key": 403, "invalid_key": 403, "too_many_glossaries": _QUOTA_EXCEEDED}


class DeepLError(BaseModel):
    message: str


ERRORS = error_responses(400, 404, 429, 503, 504, model=DeepLError) | {
    status: {"model": DeepLError, "description": description}
    for status, description in {
        403: "The API key is missing or wrong.",
        _QUOTA_EXCEEDED: "This key has stored as many glossaries as it may.",
    }.items()
}


def render_error(error: TolkaError) -> Response:
    return json_reply({"message": error.message}, _STATUSES.get(error.code, error.status))


def authenticate(desk: Desk, request: Request) -> Account:
    key = header_key(request, "DeepL-Auth-Key") or header_key(request)
    if not key and isinstance(field := form_fields(request).get("auth_key"), str):
        key = field  # where older clients put it
    return desk.authenticate(request, key)


def read(request: Request, schema: type[Fields]) -> Fields:
    """From the query and a body, JSON or form, whatever the method: clients differ.

    A form repeats a field to give an array. A field that is null or blank counts as not given.
    """
    form = form_fields(request)
    values: dict[str, Any] = {
        name: form.getlist(name) if get_origin(field.annotation) is list else form[name]
        for name, field in schema.model_fields.items()
        if name in form
    }
    if is_json(request) and request.method not in ("GET", "DELETE"):
        values |= json_object(request)
    given = {name: value for name, value in values.items() if value not in (None, "")}
    return validate(schema, given, strict=False)


def described(
    reply: type[BaseModel] | Any = None,
    status: int = 200,
    *,
    body: type[BaseModel] | None = None,
    query: type[BaseModel] | None = None,
) -> dict[str, Any]:
    """A route's part of the OpenAPI document."""
    extra = dict(NEEDS_KEY)
    if body is not None:
        content = {"application/json": {"schema": _inline_schema(body)}}
        extra["requestBody"] = {"required": True, "content": content}
    if query is not None:
        schema = _inline_schema(query)
        extra["parameters"] = [
            {"name": name, "in": "query", "required": name in schema.get("required", ())}
            | {"schema": field}
            for name, field in schema["properties"].items()
        ]
    return {"status_code": status, "response_model": reply, "openapi_extra": extra}


def _inline_schema(model: type[BaseModel]) -> Any:
    """Pydantic's references would point nowhere inside a larger document."""
    schema = model.model_json_schema()
    definitions = schema.pop("$defs", {})

    def inline(node: Any) -> Any:
        if isinstance(node, list):
            return [inline(item) for item in node]
        if not isinstance(node, Mapping):
            return node
        if "$ref" in node:
            return inline(definitions[node["$ref"].rpartition("/")[2]])
        return {name: inline(value) for name, value in node.items()}

    return inline(schema)
