"""Routes that the middleware calls itself. FastAPI's routing and dependency injection would cost
a request of one sentence more than its parsing and its reply do.
"""

from collections.abc import Callable, Iterable
from typing import Any

from fastapi import APIRouter
from fastapi.routing import APIRoute


class DirectRoute(APIRoute):
    """Its path has no parameters. Its endpoint takes the `Request` alone, returns a `Response`,
    and refuses only with a `TolkaError`. FastAPI still documents it, and gives its 405.
    """

    def get_route_handler(self) -> Callable[..., Any]:
        return self.endpoint


def direct_routes(routers: Iterable[APIRouter]) -> dict[tuple[str, str], DirectRoute]:
    """By method and path. A route of a router within one of these is left to FastAPI."""
    return {
        (method, route.path): route
        for router in routers
        for route in router.routes
        if isinstance(route, DirectRoute)
        for method in route.methods or ()
    }
