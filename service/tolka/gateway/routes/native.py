"""Tolka's own API."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from tolka.gateway.access.keys import Account, header_key
from tolka.gateway.dialects.libretranslate.text import LibreTranslate, with_aliases
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.direct import DirectRoute
from tolka.gateway.http.events import Emit, EventStream
from tolka.gateway.http.parsing import form_fields, is_json, json_object
from tolka.gateway.http.replies import json_reply, reply_fields
from tolka.gateway.routes import openapi
from tolka.gateway.routes.files import file_fields, file_reply, read_upload
from tolka.gateway.routes.schemas import DetectFields, OptionFields, TranslateFields, validate
from tolka.pipeline.options import Options
from tolka.results import ModelInfo, json_fields
from tolka.store.stores import Stores


class ModelList(BaseModel):
    models: list[ModelInfo]


def native_routes(handler: TranslationHandler, stores: Stores) -> APIRouter:
    """LibreTranslate also uses /translate and /detect. Its requests have the field `q`."""
    libre = LibreTranslate(handler)
    routes = APIRouter(tags=["Translation"], route_class=DirectRoute)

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
        upload, fields = await read_upload(request)
        arguments = (account, upload.content, upload.filename, await options_of(account, fields))
        if not fields.stream:
            file = await handler.translate_file(*arguments)
            return file_reply(file, upload.filename, fields.target_lang)

        async def with_progress(emit: Emit) -> dict[str, Any]:
            def on_progress(done: int, total: int) -> None:
                emit("progress", {"done": done, "total": total})

            return file_fields(await handler.translate_file(*arguments, on_progress))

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

    @routes.get(
        "/models",
        response_model=ModelList,
        responses=openapi.error_responses(401),
        openapi_extra=openapi.NEEDS_KEY,
    )
    async def models(request: Request) -> Response:
        """List the models in rank, each with its pairs and its state."""
        handler.authenticate(request, header_key(request))
        return json_reply({"models": list(map(json_fields, await handler.library.describe()))})

    return routes


def _json_or_q_form(request: Request) -> Mapping[str, Any]:
    """The native API takes only JSON, and LibreTranslate also takes a form."""
    if not is_json(request) and "q" in (form := form_fields(request)):
        return form
    return json_object(request)
