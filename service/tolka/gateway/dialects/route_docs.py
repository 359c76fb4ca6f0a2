"""Describes a dialect's route in the OpenAPI document, from the models of its fields."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from tolka.gateway.routes.openapi import NEEDS_KEY, upload_body


def route_docs(
    reply: type[BaseModel] | Any = None,
    status: int = 200,
    *,
    body: type[BaseModel] | None = None,
    upload: type[BaseModel] | None = None,
    query: type[BaseModel] | None = None,
) -> dict[str, Any]:
    """A route's part of the OpenAPI document."""
    extra = dict(NEEDS_KEY) if upload is None else upload_body(upload)
    if body is not None:
        schema = _inline_schema(body)
        content = {"application/json": {"schema": schema, "example": _example(schema)}}
        extra["requestBody"] = {"required": True, "content": content}
    if query is not None:
        schema = _inline_schema(query)
        extra["parameters"] = [
            {"name": name, "in": "query", "required": name in schema.get("required", ())}
            | {"schema": field, "example": _example(schema).get(name)}
            for name, field in schema["properties"].items()
        ]
    return {"status_code": status, "response_model": reply, "openapi_extra": extra}


def _example(schema: dict[str, Any]) -> Any:
    """Only the fields that are required or have an example. Swagger UI would invent the rest."""
    if "examples" in schema:
        return schema["examples"][0]
    if "items" in schema:
        return [_example(schema["items"])]
    return {
        name: _example(field)
        for name, field in schema["properties"].items()
        if "examples" in field or name in schema.get("required", ())
    }


def _inline_schema(model: type[BaseModel]) -> Any:
    """The model's schema without `$ref`s, which would not resolve in the OpenAPI document."""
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
