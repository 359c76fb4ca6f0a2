"""`tolka status`: the replicas, nodes, queues and caches of a running service."""

from typing import Annotated, Any

import httpx
from rich.console import Console
from typer import Option

from tolka.errors import TolkaError
from tolka.settings import load_settings


def status(
    url: Annotated[
        str | None, Option(envvar="TOLKA_URL", help="The service: http://127.0.0.1:8000.")
    ] = None,
    api_key: Annotated[
        str | None, Option(envvar="TOLKA_API_KEY", help="A key, if the service wants one.")
    ] = None,
) -> None:
    """Show replicas, nodes, queues and cache use."""
    Console(highlight=False, markup=False).print(_fetch(url or load_settings().url, api_key))


def _fetch(url: str, api_key: str | None) -> dict[str, Any]:
    headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
    try:
        response = httpx.get(f"{url.rstrip('/')}/status", headers=headers, timeout=30)
        report: dict[str, Any] = response.json()
    except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
        raise TolkaError(f"No Tolka service answers at {url}: {error}", "unreachable") from None
    if response.is_error:
        raise TolkaError(report.get("error", f"{url} is not a Tolka service."), "unreachable")
    return report
