"""DeepL's protocol, under /v2 and /v3."""

from fastapi import APIRouter

from tolka.gateway.dialects import Dialect
from tolka.gateway.dialects.deepl.glossaries import glossary_routes
from tolka.gateway.dialects.deepl.languages import LanguageLists, language_routes
from tolka.gateway.dialects.deepl.openapi import ERRORS
from tolka.gateway.dialects.deepl.protocol import KEY_SCHEME, render_error
from tolka.gateway.dialects.deepl.translate import translate_routes
from tolka.gateway.handler import TranslationHandler
from tolka.store.glossaries.store import GlossaryStore


def deepl_routes(handler: TranslationHandler, glossaries: GlossaryStore) -> APIRouter:
    served = LanguageLists(handler.router)
    routes = APIRouter(tags=["DeepL"], responses=ERRORS)
    routes.include_router(translate_routes(handler, glossaries))
    routes.include_router(language_routes(handler, served))
    routes.include_router(glossary_routes(handler, glossaries, served))
    return routes


DIALECT = Dialect(
    deepl_routes,
    render_error,
    prefixes=("/v2/", "/v3/"),
    key_schemes=(KEY_SCHEME,),
    translate_paths=("/v2/translate",),
)
