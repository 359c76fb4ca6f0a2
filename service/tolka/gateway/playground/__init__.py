"""The pages at / and /inside: static files that use the public API, and nothing from elsewhere."""

import json
from importlib.resources import files
from pathlib import PurePath

from fastapi import APIRouter, HTTPException, Response

from tolka.gateway.playground.source_code import excerpts

_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # or an upgrade would mix old scripts with new
}


def playground_routes() -> APIRouter:
    routes = APIRouter(include_in_schema=False)
    assets = {
        file.name: (file.read_bytes(), _MEDIA_TYPES[suffix])
        for file in (files(__name__) / "static").iterdir()
        if (suffix := PurePath(file.name).suffix) in _MEDIA_TYPES
    }
    assets["inside-code.json"] = json.dumps(excerpts()).encode(), "application/json"

    @routes.get("/playground/{name}")
    async def asset(name: str) -> Response:
        if name not in assets:
            raise HTTPException(404)
        content, media_type = assets[name]
        return Response(content, headers=_HEADERS, media_type=media_type)

    @routes.api_route("/", methods=["GET", "HEAD"])
    async def page() -> Response:
        return await asset("index.html")

    @routes.api_route("/inside", methods=["GET", "HEAD"])
    async def inside() -> Response:
        return await asset("inside.html")

    return routes
