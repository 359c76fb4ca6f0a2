"""The routes that LibreTranslate does not share with the native API."""

from typing import Any

from fastapi import APIRouter, Response

from tolka.formats import EXTENSIONS, file_format, is_package
from tolka.gateway.dialects import Dialect
from tolka.gateway.dialects.libretranslate.files import file_routes
from tolka.gateway.dialects.libretranslate.protocol import render_error
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.replies import json_reply
from tolka.gateway.routes.examples import example_pair
from tolka.store.stores import Stores

_TYPING_PAUSE_MILLISECONDS = 500


def libretranslate_routes(handler: TranslationHandler, stores: Stores) -> APIRouter:
    routes = APIRouter(tags=["LibreTranslate"])
    routes.include_router(file_routes(handler, stores.jobs))

    @routes.get("/health")
    async def libretranslate_health() -> Response:
        """Answers while the gateway runs."""
        return json_reply({"status": "ok"})

    @routes.get("/frontend/settings")
    async def frontend_settings() -> Response:
        """Limits and features, for a user interface."""
        return json_reply(_frontend_settings(handler))

    @routes.post("/suggest", include_in_schema=False)
    async def suggest() -> Response:
        return json_reply({"error": "Suggestions are off on this server."}, 403)

    return routes


def _frontend_settings(handler: TranslationHandler) -> dict[str, Any]:
    settings = handler.settings
    source, target = example_pair(handler.router.languages())
    return {
        "charLimit": settings.max_characters,
        "frontendTimeout": _TYPING_PAUSE_MILLISECONDS,
        "apiKeys": settings.needs_keys,
        "keyRequired": settings.needs_keys,
        "suggestions": False,
        "filesTranslation": True,
        "supportedFilesFormat": EXTENSIONS,
        # Tolka's own fields, for the playground
        "fileSizeLimit": max(settings.max_document_bytes, settings.max_file_bytes),
        "documentFormats": [each for each in EXTENSIONS if is_package(file_format(f"a{each}"))],
        "textFileSizeLimit": settings.max_file_bytes,
        "hasChatModels": handler.library.has_chat_models,
        "language": {
            "source": {"code": source.code, "name": source.name},
            "target": {"code": target.code, "name": target.name},
        },
    }


DIALECT = Dialect(
    libretranslate_routes,
    render_error,
    prefixes=("/translate_file", "/download_file/"),
    translate_paths=("/translate_file",),
)
