"""Tolka's own API."""

import base64
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import quote

import orjson
from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute

from tolka.errors import TolkaError
from tolka.gateway.access.keys import Account, header_key
from tolka.gateway.dialects.libretranslate import LibreTranslate, with_aliases
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.events import Emit, EventStream
from tolka.gateway.http.parsing import Upload, form_fields, is_json, json_object
from tolka.gateway.http.replies import CONFIDENCE_HEADER, json_reply, reply_fields, warnings_header
from tolka.gateway.routes import openapi
from tolka.gateway.routes.schemas import DetectFields, OptionFields, TranslateFields, validate
from tolka.pipeline.options import Options
from tolka.results import TranslatedFile, json_fields
from tolka.store.stores import Stores


class _PlainRoute(APIRoute):
    """Calls the endpoint directly, which saves the cost of FastAPI's dependency injection."""

    def get_route_handler(self) -> Callable[..., Any]:
        return self.endpoint


def native_routes(handler: TranslationHandler, stores: Stores) -> APIRouter:
    """LibreTranslate also uses /translate and /detect. Its requests have the field `q`."""
    libre = LibreTranslate(handler)
    routes = APIRouter(tags=["Translation"], route_class=_PlainRoute)

    async def options_of(account: Account, fields: OptionFields) -> Options:
        options = fields.options()
        if fields.memory_id is not None:
            memory = await stores.memories.memory(account.id, fields.memory_id)
            options = replace(options, memory=memory)
        if fields.glossary_id is None:
            return options
        pair = options.source_lang, options.target_lang
        stored = await stores.glossaries.prepared(account.id, fields.glossary_id, *pair)
        return replace(options, stored_glossaries=(stored,))

    @routes.post("/translate", **openapi.translate_route())
    async def translate(request: Request) -> Response:
        """Translate one text or several."""
        values = _json_or_q_form(request)
        if "q" in values:
            return await libre.translate(request, values)
        account = handler.authenticate(request, header_key(request))
        fields = validate(TranslateFields, values)
        texts = [fields.text] if isinstance(fields.text, str) else fields.text
        options = await options_of(account, fields)
        if not fields.stream:
            return json_reply(reply_fields(await handler.translate(account, texts, options)))

        async def with_deltas(emit: Emit) -> dict[str, Any]:
            def on_delta(index: int, text: str) -> None:
                emit("delta", {"index": index, "text": text})

            return reply_fields(await handler.translate(account, texts, options, on_delta))

        return EventStream(with_deltas)

    @routes.post("/translate/file", response_class=Response, **openapi.file_route())
    async def translate_file(request: Request) -> Response:
        """Translate a file, and keep its format."""
        account = handler.authenticate(request, header_key(request))
        upload, fields = _read_upload(request)
        arguments = (account, upload.content, upload.filename, await options_of(account, fields))
        if not fields.stream:
            file = await handler.translate_file(*arguments)
            headers = warnings_header(file.warnings)
            if file.confidence is not None:
                headers[CONFIDENCE_HEADER] = str(file.confidence)
            if fields.sentences:  # no header has room for them
                return json_reply(_file_fields(file), headers=headers)
            headers |= _attachment(upload.filename, fields.target_lang)
            return Response(file.content, headers=headers, media_type="application/octet-stream")

        async def with_progress(emit: Emit) -> dict[str, Any]:
            def on_progress(done: int, total: int) -> None:
                emit("progress", {"done": done, "total": total})

            return _file_fields(await handler.translate_file(*arguments, on_progress))

        return EventStream(with_progress)

    @routes.post("/detect", **openapi.detect_route())
    async def detect(request: Request) -> Response:
        """Tell the language of a text."""
        values = _json_or_q_form(request)
        if "q" in values:
            return await libre.detect(request, values)
        account = handler.authenticate(request, header_key(request))
        return json_reply(await handler.detect(account, validate(DetectFields, values).text))

    @routes.get("/languages", **openapi.languages_route())
    async def languages(request: Request) -> Response:
        """List the language pairs that are served."""
        return json_reply(with_aliases(handler.router.languages()))

    return routes


def _json_or_q_form(request: Request) -> Mapping[str, Any]:
    """The native API takes only JSON, and LibreTranslate also takes a form."""
    if not is_json(request) and "q" in (form := form_fields(request)):
        return form
    return json_object(request)


def _read_upload(request: Request) -> tuple[Upload, OptionFields]:
    form = form_fields(request)
    files = form.getlist("file")
    if len(files) != 1 or not isinstance(files[0], Upload):
        message = "Send one file, as the part `file` of a multipart/form-data body."
        raise TolkaError(message, "invalid_request")
    # Browsers send the fields that were left empty.
    values: dict[str, Any] = {name: form[name] for name in form if name != "file" and form[name]}
    if (glossary := form.get("glossary")) is not None:
        with suppress(orjson.JSONDecodeError):  # `validate` then says what a glossary must be
            source = glossary.content if isinstance(glossary, Upload) else glossary
            values["glossary"] = orjson.loads(source)
    return files[0], validate(OptionFields, values, strict=False)


def _file_fields(file: TranslatedFile) -> dict[str, Any]:
    return json_fields(file) | {"content": base64.b64encode(file.content).decode()}


def _attachment(filename: str, language: str) -> dict[str, str]:
    path = PurePosixPath(filename.replace("\\", "/"))
    name = quote(f"{path.stem[:200]}.{language}{path.suffix[:20]}", safe="")
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{name}"}
