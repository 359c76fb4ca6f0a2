"""DeepL's protocol, under /v2 and /v3."""

from fastapi import APIRouter

from tolka.gateway.desk import Desk
from tolka.gateway.dialects.deepl.glossaries import glossary_routes
from tolka.gateway.dialects.deepl.languages import Listings, language_routes
from tolka.gateway.dialects.deepl.openapi import ERRORS
from tolka.gateway.dialects.deepl.translate import translate_routes
from tolka.gateway.dialects.deepl.wire import render_error
from tolka.store.glossaries.library import Library

ERROR_RENDERERS = {"/v2/": render_error, "/v3/": render_error}


def deepl_routes(desk: Desk, library: Library) -> APIRouter:
    listings = Listings(desk.router)
    routes = APIRouter(tags=["DeepL"], responses=ERRORS)
    routes.include_router(translate_routes(desk, library))
    routes.include_router(language_routes(desk, listings))
    routes.include_router(glossary_routes(desk, library, listings))
    return routes
