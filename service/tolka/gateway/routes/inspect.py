"""`POST /inspect`: the numbers of one sentence's way through a model."""

import asyncio
import gzip

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from tolka.gateway.access.keys import header_key
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.parsing import json_object
from tolka.gateway.inspection.inspector import MAX_TOKENS
from tolka.gateway.routes import openapi
from tolka.gateway.routes.schemas import validate
from tolka.pipeline.options import Options
from tolka_model.engine.checks import MAX_BEAMS
from tolka_model.inspection.report import Inspection


class InspectFields(BaseModel):
    model_config = ConfigDict(extra="forbid")

    text: str = Field(description=f"One sentence, of up to {MAX_TOKENS} tokens.")
    target_lang: str = Field(min_length=1, max_length=64, description="A BCP 47 code.")
    source_lang: str = Field(
        default="auto", min_length=1, max_length=64, description="`auto` detects it."
    )
    model: str | None = Field(default=None, max_length=1000, description="A served model's name.")
    beam_size: int | None = Field(default=None, ge=1, le=MAX_BEAMS, description="1 is greedy.")
    vectors: bool = Field(default=False, description="Add samples of the encoder's vectors.")


def inspect_routes(handler: TranslationHandler) -> APIRouter:
    routes = APIRouter(tags=["Translation"])
    example = {"text": "The house is small.", "source_lang": "en", "target_lang": "de"}
    body = openapi.request_body("application/json", InspectFields.model_json_schema(), one=example)

    @routes.post(
        "/inspect",
        response_model=Inspection,
        responses=openapi.error_responses(400, 401, 429, 503, 504),
        openapi_extra=body,
    )
    async def inspect(request: Request) -> Response:
        """Follow one sentence through the model: its tokens, its attention and its search."""
        account = handler.authenticate(request, header_key(request))
        fields = validate(InspectFields, json_object(request))
        options = Options(**fields.model_dump(exclude={"text", "vectors"}))
        content = await handler.inspect(account, fields.text, options, fields.vectors)
        headers = {"Vary": "Accept-Encoding"}
        if "gzip" in request.headers.get("accept-encoding", ""):
            headers["Content-Encoding"] = "gzip"
        else:
            content = await asyncio.to_thread(gzip.decompress, content)
        return Response(content, headers=headers, media_type="application/json")

    return routes
