"""The native routes' OpenAPI descriptions. FastAPI cannot infer them: routes parse bodies."""

from functools import cache
from typing import Any

from fastapi import FastAPI
from pydantic import BaseModel, Field

from tolka.gateway.dialects.libretranslate import protocol as libre
from tolka.gateway.http.replies import CONFIDENCE_HEADER, WARNINGS_HEADER
from tolka.gateway.routes.examples import adapt_examples
from tolka.gateway.routes.schemas import DetectFields, OptionFields, TranslateFields
from tolka.languages.router import Router
from tolka.results import Detection, Language, Reply, TranslatedSentence, TranslationWarning

Responses = dict[int | str, dict[str, Any]]

NEEDS_KEY: dict[str, Any] = {"security": [{"key": []}, {}]}  # {}: a service without keys

_ERRORS = {
    400: "Bad input, or a language pair that is not served.",
    401: "The API key is missing or wrong.",
    403: "The API key is wrong, in a LibreTranslate request.",
    404: "This key has no such glossary, memory or job.",
    408: "The body did not arrive in time.",
    413: "Past a size limit.",
    429: "Past the key's rate limit, or its monthly quota.",
    500: "The service failed.",
    502: "A chat model's server gave no usable answer.",
    503: "The service is full or not ready, or a chat model's server is down.",
    504: "Past the deadline.",
}
_RETRY_AFTER = {"Retry-After": {"description": "Seconds to wait.", "schema": {"type": "integer"}}}
_EVENT = {
    "type": "object",
    "properties": {"event": {"type": "string"}, "data": {"type": "string"}},
}


class Error(BaseModel):
    error: str = Field(description="What is wrong, and how to mend it.")
    code: str = Field(description="A stable name for the cause.", examples=["invalid_request"])


class FileReply(BaseModel):
    content: str = Field(description="The translated file, in base64.")
    warnings: list[TranslationWarning]
    confidence: float | None = Field(description="Of the least sure sentence, from 0 to 100.")
    sentences: list[TranslatedSentence]


def error_responses(*statuses: int, model: Any = Error) -> Responses:
    """Describe the given statuses, or all. 408, 413 and 500 can occur on any route."""
    return {
        status: {"model": model, "description": description}
        | ({"headers": _RETRY_AFTER} if status in (429, 503) else {})
        for status, description in _ERRORS.items()
        if not statuses or status in (*statuses, 408, 413, 500)
    }


def complete_document(app: FastAPI, router: Router) -> None:
    """Add the scheme that `NEEDS_KEY` refers to, and fit the examples to this service."""
    generate = app.openapi

    @cache
    def completed() -> dict[str, Any]:
        document = generate()
        schemes = document["components"].setdefault("securitySchemes", {})
        schemes["key"] = {"type": "http", "scheme": "bearer"}
        adapt_examples(document, router.languages())
        return document

    app.openapi = completed  # type: ignore[method-assign]


def request_body(
    media_type: str, schema: dict[str, Any], **examples: dict[str, Any]
) -> dict[str, Any]:
    named = {name: {"value": value} for name, value in examples.items()}
    content = {media_type: {"schema": schema, "examples": named}}
    return {"requestBody": {"required": True, "content": content}, **NEEDS_KEY}


def upload_body(fields: type[BaseModel]) -> dict[str, Any]:
    """A form with these fields, and a file."""
    schema = fields.model_json_schema()
    schema["required"].append("file")
    file = {"type": "string", "format": "binary", "description": "Read by its extension."}
    schema["properties"] = {"file": file, **schema["properties"]}
    return request_body("multipart/form-data", schema)


def _either(native: type[BaseModel], libretranslate: type[BaseModel]) -> dict[str, Any]:
    return {"anyOf": [native.model_json_schema(), libretranslate.model_json_schema()]}


def _json(model: Any, description: str, example: Any) -> dict[str, Any]:
    content = {"application/json": {"example": example}}
    return {"model": model, "description": description, "content": content}


def translate_route() -> dict[str, Any]:
    house = {"text": "The house is small.", "target_lang": "de"}
    translation = {
        "text": "Das Haus ist klein.",
        "source_lang": "en",
        "target_lang": "de",
        "models": ["google-t5/t5-small"],
        "warnings": [],
        "confidence": 99.0,
    }
    usage = {"characters": 19, "source_tokens": 11, "target_tokens": 6, "escalated": 0}
    success = _json(
        Reply | libre.LibreReply,
        "The translations, in the order given. With `stream`: `delta` events, then one `result` "
        "or `error`.",
        {"translations": [translation], "usage": usage},
    )
    success["content"]["text/event-stream"] = {"schema": _EVENT}
    body = request_body(
        "application/json",
        _either(TranslateFields, libre.LibreTranslateFields),
        sentence=house,
        several={"text": ["Good morning.", "Thank you."], "source_lang": "en", "target_lang": "de"},
        html={"text": "Read <b>the manual</b> first.", "target_lang": "de", "format": "html"},
        glossary=house | {"glossary": {"house": "Gebäude"}},
        context=house | {"context": "An advert for a flat.", "formality": "prefer_more"},
        alternatives=house | {"alternatives": 2, "alignment": True},
        sentences=house | {"sentences": True},
        stream=house | {"stream": True},
        libretranslate={"q": "The house is small.", "source": "en", "target": "de"},
    )
    errors = error_responses(model=Error | libre.LibreError)
    return {"responses": {200: success, **errors}, "openapi_extra": body}


def file_route() -> dict[str, Any]:
    body = upload_body(OptionFields)
    fields = body["requestBody"]["content"]["multipart/form-data"]["schema"]["properties"]
    fields["glossary"] = {
        "type": "string",
        "description": "A JSON object: source term to target term.",
    }
    fields["corrections"] = {
        "type": "string",
        "description": "A JSON list of `where`, `source` and `text`, to be written as given.",
    }
    codes = {"description": "The codes of any warnings.", "schema": {"type": "string"}}
    confidence = {"description": "Of the least sure sentence.", "schema": {"type": "number"}}
    success = {
        "model": FileReply,
        "description": "The translated file. With `sentences`: JSON that holds it. With `stream`: "
        "`progress` events, then one `result` or `error`.",
        "headers": {WARNINGS_HEADER: codes, CONFIDENCE_HEADER: confidence},
        "content": {"application/octet-stream": {}, "text/event-stream": {"schema": _EVENT}},
    }
    return {"responses": {200: success, **error_responses()}, "openapi_extra": body}


def detect_route() -> dict[str, Any]:
    example = [{"language": "de", "confidence": 99.0}]
    success = _json(list[Detection], "Best first. Confidence is from 0 to 100.", example)
    schema = _either(DetectFields, libre.LibreDetectFields)
    body = request_body("application/json", schema, german={"text": "Das Haus ist klein."})
    errors = error_responses(400, 401, 403, 429, model=Error | libre.LibreError)
    return {"responses": {200: success, **errors}, "openapi_extra": body}


def languages_route() -> dict[str, Any]:
    example = [{"code": "en", "name": "English", "targets": ["de", "fr", "ro"]}]
    success = _json(list[Language], "Each language, and those it is translated into.", example)
    return {"responses": {200: success, **error_responses(500)}}
