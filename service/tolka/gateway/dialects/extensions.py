"""What browser extensions speak: DeepLX, and the custom APIs of kiss-translator and Immersive
Translate. Numbered tags and placeholders need nothing here: plain text keeps them.
"""

import random
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from tolka.errors import TolkaError
from tolka.gateway.access.admission import estimate_work
from tolka.gateway.access.keys import Account, header_key
from tolka.gateway.dialects import Dialect
from tolka.gateway.dialects.deepl.protocol import KEY_SCHEME
from tolka.gateway.dialects.route_docs import route_docs
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.context import context_of
from tolka.gateway.http.direct import DirectRoute
from tolka.gateway.http.parsing import json_object
from tolka.gateway.http.replies import json_reply, warnings_header
from tolka.gateway.routes.openapi import error_responses
from tolka.gateway.routes.schemas import Fields, validate
from tolka.pipeline.options import Options
from tolka.results import Translation
from tolka.store.glossaries import base_language
from tolka.store.stores import Stores

_PATHS = ("/deeplx", "/kiss", "/imme")
_REGIONAL_CODES = {"zh": "zh-CN", "zh-Hans": "zh-CN", "zh-Hant": "zh-TW"}

_Source = Annotated[str, Field(max_length=64, examples=["en"])]
_Target = Annotated[str, Field(max_length=64, examples=["de"])]
_HOUSE = "The house is small."


class DeepLXFields(BaseModel):
    text: str = Field(examples=[_HOUSE])
    source_lang: _Source = "auto"
    target_lang: _Target
    tag_handling: Literal["html", "xml"] | None = None


class DeepLXReply(BaseModel):
    code: int
    id: int
    data: str
    alternatives: list[str]
    source_lang: str
    target_lang: str
    method: str


class KissFields(BaseModel):
    text: str | None = Field(default=None, examples=[_HOUSE])
    texts: list[str] | None = Field(default=None, fail_fast=True, description="In place of `text`.")
    source: _Source = Field(default="auto", alias="from")
    to: _Target


class KissTranslation(BaseModel):
    text: str
    src: str


class KissBatch(BaseModel):
    translations: list[KissTranslation]


class ImmersiveFields(BaseModel):
    text_list: list[str] = Field(fail_fast=True, examples=[[_HOUSE]])
    source_lang: _Source = "auto"
    target_lang: _Target


class ImmersiveTranslation(BaseModel):
    text: str
    detected_source_lang: str


class ImmersiveReply(BaseModel):
    translations: list[ImmersiveTranslation]


class ExtensionError(BaseModel):
    code: int = Field(description="The status.")
    message: str


def extension_routes(handler: TranslationHandler, stores: Stores) -> APIRouter:
    errors = error_responses(400, 401, 429, 502, 503, 504, model=ExtensionError)
    routes = APIRouter(tags=["Browser extensions"], responses=errors, route_class=DirectRoute)

    def read(request: Request, schema: type[Fields]) -> tuple[Account, Fields]:
        key = request.query_params.get("token") or header_key(request, KEY_SCHEME)
        account = handler.authenticate(request, key)
        given = {
            name: value
            for name, value in json_object(request).items()
            if value is not None and (value != "" or name == "text")
        }
        return account, validate(schema, given)

    async def translate(
        request: Request, account: Account, texts: list[str], options: Options
    ) -> tuple[Translation, ...]:
        """An extension sends a whole page at once and shows a 503 as a failure, so it waits."""
        characters = handler.limits.check_texts(texts)
        handler.router.check(options.source_lang, options.target_lang)
        work = estimate_work(characters, len(texts), handler.settings.beam_size, options)
        line, held_bytes = (account.id, options.target_lang), len(context_of(request).body)
        async with handler.admission.turn(line, work, held_bytes, handler.settings.request_timeout):
            return (await handler.translate(account, texts, options)).translations

    @routes.post("/deeplx", **route_docs(DeepLXReply, body=DeepLXFields))
    async def deeplx(request: Request) -> Response:
        """DeepLX's /translate. The key may also be sent as `?token=`."""
        account, fields = read(request, DeepLXFields)
        options = Options(fields.target_lang, fields.source_lang, fields.tag_handling or "text")
        [translation] = await translate(request, account, [fields.text], options)
        reply = {
            "code": 200,
            "id": random.randrange(10**9),
            "data": translation.text,
            "alternatives": [],
            "source_lang": base_language(translation.source_lang).upper(),
            "target_lang": fields.target_lang.upper(),
            "method": "Free",
        }
        return _reply(reply, translation)

    @routes.post("/kiss", **route_docs(KissTranslation | KissBatch, body=KissFields))
    async def kiss_translator(request: Request) -> Response:
        """kiss-translator's Custom API. The key may also be sent as `?token=`."""
        account, fields = read(request, KissFields)
        if (fields.text is None) == (fields.texts is None):
            raise TolkaError("Send either `text` or `texts`.", "invalid_request")
        texts = (fields.texts or []) if fields.text is None else [fields.text]
        translations = await translate(request, account, texts, Options(fields.to, fields.source))
        items = [{"text": each.text, "src": _detected(each)} for each in translations]
        return _reply({"translations": items} if fields.text is None else items[0], *translations)

    @routes.post("/imme", **route_docs(ImmersiveReply, body=ImmersiveFields))
    async def immersive_translate(request: Request) -> Response:
        """Immersive Translate's custom API. The key may also be sent as `?token=`."""
        account, fields = read(request, ImmersiveFields)
        options = Options(fields.target_lang, fields.source_lang)
        translations = await translate(request, account, fields.text_list, options)
        items = [{"text": t.text, "detected_source_lang": _detected(t)} for t in translations]
        return _reply({"translations": items}, *translations)

    return routes


def _detected(translation: Translation) -> str:
    """The extensions name Chinese by its region."""
    return _REGIONAL_CODES.get(translation.source_lang, translation.source_lang)


def _reply(content: dict[str, Any], *translations: Translation) -> Response:
    warnings = (warning for each in translations for warning in each.warnings)
    return json_reply(content, headers=warnings_header(warnings))


def _render_error(error: TolkaError) -> Response:
    """DeepLX's form. The other two protocols define none."""
    return json_reply({"code": error.status, "message": error.message}, error.status)


DIALECT = Dialect(
    extension_routes, _render_error, prefixes=_PATHS, translate_paths=_PATHS, stateless_paths=_PATHS
)
