"""Keeps other sites' pages, in the browser of someone who can reach the service, from using it.

A page can point its own name at the service (DNS rebinding), which `Host` shows. Or it can send
a form to the service's name, which `Origin` and `Sec-Fetch-Site` show. Other clients send neither.
"""

import re
from collections.abc import Set
from typing import Literal

from starlette.datastructures import Headers
from starlette.requests import Request

from tolka.errors import TolkaError
from tolka.settings import Settings
from tolka.settings.hosts import ANY_HOST, host_name, is_loopback

_PROBE_ROUTES = frozenset({"/health", "/healthz", "/readyz", "/metrics"})
_INTERNAL_NAME = re.compile(r"[^.]+|[0-9.]+")  # an address, or a name that no site can register
_USUAL_LOOPBACK = ("127.0.0.1", "localhost")  # known without parsing an address
_PROXY_HEADERS = ("forwarded", "x-forwarded-", "x-real-ip", "via")


def is_forwarded(request: Request) -> bool:
    """Whether a proxy says that it passed the request on. It may have rewritten `Host`."""
    return any(name.startswith(_PROXY_HEADERS) for name in request.headers)


class SiteCheck:
    """`translate_paths` do work even for a GET. `stateless_paths` store nothing."""

    def __init__(
        self, settings: Settings, translate_paths: Set[str], stateless_paths: Set[str]
    ) -> None:
        self._translate_paths = translate_paths
        self._stateless_paths = stateless_paths
        self._names = {host_name(host) for host in settings.allowed_hosts}
        self._on_loopback = is_loopback(settings.host)
        self._any_host = bool(self._names & ANY_HOST or not (self._names or self._on_loopback))
        self._public_hosts = [
            host for host in settings.allowed_hosts if not is_loopback(host_name(host) or host)
        ]
        self._cors_origins = settings.cors_origins
        # A browser adds no key by itself, so with keys a page can do only what its key allows.
        self._any_origin = settings.needs_keys or "*" in settings.cors_origins

    def check(self, request: Request) -> None:
        path = request.scope["path"].removeprefix(request.scope.get("root_path", ""))
        if not self._is_allowed_host(request.headers.get("host"), path):
            message = "The service does not answer to this host. Add it to TOLKA_ALLOWED_HOSTS."
            raise TolkaError(message, "host_not_allowed", 403)
        if not self._is_allowed_origin(request, path):
            message = "This page or extension may not do that. Add it to TOLKA_CORS_ORIGINS."
            raise TolkaError(message, "origin_not_allowed", 403)

    def _is_allowed_host(self, host: str | None, path: str) -> bool:
        if self._any_host or not host:  # every browser sends one
            return True
        if not (name := host_name(host)):
            return False
        if name in self._names or name in _USUAL_LOOPBACK or is_loopback(name):
            return True
        # Probes and Prometheus call a container by its address or its short name.
        is_probe = path in _PROBE_ROUTES and not self._on_loopback
        return is_probe and bool(_INTERNAL_NAME.fullmatch(name))

    def _is_allowed_origin(self, request: Request, path: str) -> bool:
        reads = request.method in ("GET", "HEAD", "OPTIONS")
        if self._any_origin or (reads and path not in self._translate_paths):
            return True  # the browser keeps a reply from another site's page
        sender = self._sender(request.headers)
        return sender == "trusted" or (sender == "extension" and path in self._stateless_paths)

    def _sender(self, headers: Headers) -> Literal["trusted", "extension", "other"]:
        origin, site = headers.get("origin"), headers.get("sec-fetch-site")
        if origin is None:
            return "other" if site in ("cross-site", "same-site") else "trusted"
        if origin in self._cors_origins:
            return "trusted"
        scheme, _, host = origin.lower().partition("://")
        # Installed programs have schemes of their own, as in moz-extension://ID or tauri://NAME.
        if site == "none" or (host and scheme not in ("http", "https")):
            return "extension"
        if site:  # the browser's own verdict, which holds whatever a proxy does to `Host`
            return "trusted" if site == "same-origin" else "other"
        # Over plain HTTP, browsers give that verdict only to loopback.
        own = (headers.get(name, "").lower() for name in ("host", "x-forwarded-host"))
        return "trusted" if host and host in (*own, *self._public_hosts) else "other"
