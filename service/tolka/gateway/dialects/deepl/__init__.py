"""DeepL's protocol, under /v2 and /v3."""

from fastapi import APIRouter

from tolka.gateway.dialects import Dialect
from tolka.gateway.dialects.deepl.documents import document_routes
from tolka.gateway.dialects.deepl.glossaries import glossary_routes
from tolka.gateway.dialects.deepl.languages import LanguageLists, language_routes
from tolka.gateway.dialects.deepl.memories import memory_routes
from tolka.gateway.dialects.deepl.memory_transfers import transfer_routes
from tolka.gateway.dialects.deepl.protocol import ERRORS, KEY_SCHEME, render_error
from tolka.gateway.dialects.deepl.translate import add_translate_routes
from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.direct import DirectRoute
from tolka.store.stores import Stores


def deepl_routes(handler: TranslationHandler, stores: Stores) -> APIRouter:
    served = LanguageLists(handler.library)
    routes = APIRouter(tags=["DeepL"], responses=ERRORS, route_class=DirectRoute)
    add_translate_routes(routes, handler, stores)
    routes.include_router(document_routes(handler, stores.jobs))
    routes.include_router(language_routes(handler, served))
    routes.include_router(glossary_routes(handler, stores.glossaries, served))
    routes.include_router(memory_routes(handler, stores.memories))
    routes.include_router(transfer_routes(handler, stores.memories))
    return routes


DIALECT = Dialect(
    deepl_routes,
    render_error,
    prefixes=("/v2/", "/v3/"),
    key_schemes=(KEY_SCHEME,),
    translate_paths=("/v2/translate", "/v2/document"),
    stateless_paths=("/v2/translate", "/v2/languages", "/v2/usage"),
)
