"""LibreTranslate's protocol. routes/native.py passes on the requests that have the field `q`."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, BeforeValidator, Field
from starlette.datastructures import ImmutableMultiDict

from tolka.errors import TolkaError
from tolka.gateway.access.keys import Account, header_key
from tolka.gateway.dialects import Dialect
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.context import context_of
from tolka.gateway.http.replies import json_reply, warnings_header
from tolka.gateway.routes.examples import example_pair
from tolka.gateway.routes.schemas import Texts, validate
from tolka.languages.pairs import READ_AS
from tolka.languages.router import is_auto
from tolka.pipeline.options import Options
from tolka.results import Detection, Language, Translation

# Discourse looks for exactly these codes in /languages.
_ALIASES = {"iw": "he", "no": "nb", "pt": "pt-BR"}
_STATUSES = {"missing_key": 400, "invalid_key": 403}
_TYPING_PAUSE_MILLISECONDS = 500


class LibreDetectFields(BaseModel):
    q: Texts = Field(description="A string, or in JSON an array of strings.")
    api_key: str | None = None


class LibreTranslateFields(LibreDetectFields):
    source: str = Field(max_length=64, description="A language code, or `auto`.", examples=["en"])
    target: str = Field(max_length=64, examples=["de"])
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


_Fields = TypeVar("_Fields", bound=LibreDetectFields)


def render_error(error: TolkaError) -> Response:
    status = 400 if error.status == 413 else _STATUSES.get(error.code, error.status)
    return json_reply({"error": error.message}, status)


def with_aliases(languages: Sequence[Language]) -> list[Any]:
    """The rows of GET /languages."""
    by_code = {language.code: language for language in languages}
    aliases = [
        vars(by_code[code]) | {"code": alias, "alias_of": code}
        for alias, code in _ALIASES.items()
        if code in by_code and alias not in by_code
    ]
    return [*languages, *aliases]


class LibreTranslate:
    def __init__(self, handler: TranslationHandler) -> None:
        self._handler = handler

    async def translate(self, request: Request, values: Mapping[str, Any]) -> Response:
        account, fields, texts = self._read(request, values, LibreTranslateFields)
        most = self._handler.settings.max_beams - 1 if fields.format == "text" else 0
        options = Options(
            fields.target,
            fields.source,
            fields.format,
            alternatives=min(max(fields.alternatives, 0), most),
        )
        translations = (await self._handler.translate(account, texts, options)).translations

        reply: dict[str, list[Any]] = {"translatedText": [t.text for t in translations]}
        if is_auto(fields.source):
            detections = map(self._detected, texts, translations)
            reply["detectedLanguage"] = await asyncio.to_thread(list, detections)
        if fields.alternatives > 0:
            reply["alternatives"] = [t.alternatives or () for t in translations]
        if isinstance(fields.q, str):
            reply = {name: items[0] for name, items in reply.items()}
        warnings = (warning for t in translations for warning in t.warnings)
        return json_reply(reply, headers=warnings_header(warnings))

    async def detect(self, request: Request, values: Mapping[str, Any]) -> Response:
        account, _, texts = self._read(request, values, LibreDetectFields)
        ranking = await self._handler.detect(account, "\n".join(texts))
        return json_reply([Detection(self._listed(d.language), d.confidence) for d in ranking])

    def routes(self) -> APIRouter:
        """The routes that it does not share with the native API."""
        routes = APIRouter(tags=["LibreTranslate"])

        @routes.get("/health")
        async def libretranslate_health() -> Response:
            """Answers while the gateway runs."""
            return json_reply({"status": "ok"})

        @routes.get("/frontend/settings")
        async def frontend_settings() -> Response:
            """Limits and features, for a user interface."""
            return json_reply(self._frontend_settings())

        @routes.post("/translate_file", include_in_schema=False)
        async def translate_file() -> Response:
            message = "File translation is off in this protocol. Use POST /translate/file."
            return json_reply({"error": message}, 403)

        @routes.post("/suggest", include_in_schema=False)
        async def suggest() -> Response:
            return json_reply({"error": "Suggestions are off on this server."}, 403)

        return routes

    def _read(
        self, request: Request, values: Mapping[str, Any], schema: type[_Fields]
    ) -> tuple[Account, _Fields, list[str]]:
        context_of(request).render_error = render_error
        if isinstance(values, ImmutableMultiDict):  # of a repeated field, the first counts
            values = dict(reversed(values.multi_items()))
        given = {name: value for name, value in values.items() if value not in (None, "", [])}
        key = given.get("api_key")
        account = self._handler.authenticate(
            request, key if isinstance(key, str) else header_key(request)
        )
        if "text" in given:
            raise TolkaError("Send either `q` or `text`, not both.", "invalid_request")
        fields = validate(schema, given, strict=False)
        return account, fields, [fields.q] if isinstance(fields.q, str) else fields.q

    def _detected(self, text: str, translation: Translation) -> Detection:
        confidences = {d.language: d.confidence for d in self._handler.router.detect(text)}
        language = translation.source_lang
        return Detection(self._listed(language), confidences.get(language, 0.0))

    def _listed(self, code: str) -> str:
        """The code under which /languages lists a language, since clients look it up there."""
        if code in READ_AS and all(x.code != code for x in self._handler.router.languages()):
            return READ_AS[code]
        return code

    def _frontend_settings(self) -> dict[str, Any]:
        settings = self._handler.settings
        source, target = example_pair(self._handler.router.languages())
        return {
            "charLimit": settings.max_characters,
            "frontendTimeout": _TYPING_PAUSE_MILLISECONDS,
            "apiKeys": bool(settings.api_keys),
            "keyRequired": bool(settings.api_keys),
            "suggestions": False,
            "filesTranslation": False,
            "supportedFilesFormat": [],
            "language": {
                "source": {"code": source.code, "name": source.name},
                "target": {"code": target.code, "name": target.name},
            },
        }


DIALECT = Dialect(lambda handler, _: LibreTranslate(handler).routes(), render_error)
