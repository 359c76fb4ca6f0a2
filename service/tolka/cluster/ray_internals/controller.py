"""Serve's controller, reached as a Ray driver or through the dashboard. Both check Ray's token."""

import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import ray
from ray import serve
from ray.serve.context import _get_global_client
from ray.serve.schema import ServeDeploySchema

from tolka.errors import TolkaError

Json = dict[str, Any]
Nodes = dict[str, dict[str, float]]  # the total resources of each live node, by its id


class _Driver:
    def __init__(self, address: str) -> None:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
        logging.getLogger("ray.serve").setLevel(logging.ERROR)

    def details(self) -> Json:
        """Serve's instance details: its options, applications, deployments and replicas."""
        client = _get_global_client(raise_if_no_controller_running=False)
        return client.get_serve_details() if client else {"applications": {}}

    def nodes(self) -> Nodes:
        nodes = ray.nodes()  # type: ignore[no-untyped-call]
        return {node["NodeID"]: node["Resources"] for node in nodes if node["Alive"]}

    def apply(self, config: Json) -> None:
        """Make a Serve config the target. Applications that it leaves out are deleted."""
        schema = ServeDeploySchema.model_validate(config)
        if not _get_global_client(raise_if_no_controller_running=False):
            serve.start(schema.proxy_location, schema.http_options.model_dump())
        client: Any = _get_global_client()
        client.deploy_apps(schema)


class _Dashboard:
    def __init__(self, url: str) -> None:
        from ray.dashboard.modules.serve.sdk import ServeSubmissionClient

        self._url = url
        self._client = ServeSubmissionClient(url)

    def details(self) -> Json:
        return {"applications": {}, **self._client.get_serve_details()}

    def nodes(self) -> Nodes:
        from ray.util.state import list_nodes

        nodes = list_nodes(self._url, filters=[("state", "=", "ALIVE")], limit=10_000)
        return {node.node_id: node.resources_total for node in nodes}

    def apply(self, config: Json) -> None:
        self._client.deploy_applications(config)


Controller = _Driver | _Dashboard


@contextmanager
def connect(address: str) -> Iterator[Controller]:
    if address != "auto":
        _check_port_is_open(address)
    try:
        controller = _Dashboard(address) if address.startswith("http") else _Driver(address)
    except Exception as error:  # Ray raises many kinds, with pages of text
        reason = next(iter(str(error).strip().splitlines()), type(error).__name__)
        raise TolkaError(f"Cannot reach Ray at {address}: {reason}", "no_cluster") from None
    try:
        yield controller
    finally:
        ray.shutdown()


def proxy_host() -> str:
    """Called in a replica: the address on which Serve's proxies listen."""
    client: Any = _get_global_client()
    return str(client.http_config.host or "0.0.0.0")


def _check_port_is_open(address: str) -> None:
    """Fail at once, since Ray would retry a closed port for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        port = parts.port or {"http": 80, "https": 443}[parts.scheme]
        socket.create_connection((parts.hostname, port), timeout=5).close()
    except (ValueError, KeyError):
        message = f"{address} is no Ray address. Give auto, HOST:PORT or the dashboard's URL."
        raise TolkaError(message, "no_cluster") from None
    except OSError as error:
        raise TolkaError(f"Cannot reach Ray at {address}: {error}", "no_cluster") from None
