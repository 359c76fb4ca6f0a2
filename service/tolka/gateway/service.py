"""What a gateway can learn about the service that it is part of."""

from typing import Any, Protocol

from prometheus_client import generate_latest

from tolka.metrics import REGISTRY


class ServiceView(Protocol):
    async def metrics(self) -> bytes:
        """The whole service's metrics, in Prometheus's text format."""

    async def status(self) -> dict[str, Any]:
        """Replicas, nodes and queues, as JSON values."""

    async def node_count(self) -> int: ...

    def missing_stages(self) -> list[str]:
        """The stages, `encoder` or `decoder`, that have no live replica."""


class ThisProcess:
    """The `ServiceView` of a gateway that runs without Ray."""

    async def metrics(self) -> bytes:
        return generate_latest(REGISTRY)

    async def status(self) -> dict[str, Any]:
        return {}

    async def node_count(self) -> int:
        return 1

    def missing_stages(self) -> list[str]:
        return []
