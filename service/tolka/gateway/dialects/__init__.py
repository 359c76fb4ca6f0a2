"""Other services' protocols. Each turns its requests into calls on the `TranslationHandler`."""

from collections.abc import Callable
from dataclasses import dataclass

from fastapi import APIRouter

from tolka.gateway.handler import TranslationHandler
from tolka.gateway.http.replies import RenderError
from tolka.store.stores import Stores


@dataclass(frozen=True)
class Dialect:
    """Its routes, and what the middleware must know before routing. `registry.py` lists them."""

    routes: Callable[[TranslationHandler, Stores], APIRouter]
    render_error: RenderError
    prefixes: tuple[str, ...] = ()  # every error under these paths is in the dialect's form
    key_schemes: tuple[str, ...] = ()  # of the Authorization header, besides Bearer
    translate_paths: tuple[str, ...] = ()  # no other site's page may call these, even by GET
    stateless_paths: tuple[str, ...] = ()  # they store nothing, so a browser extension may POST
