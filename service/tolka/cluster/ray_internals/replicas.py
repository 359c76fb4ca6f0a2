"""Serve's list of running replicas, and calls to a chosen one. A handle offers neither.

Clients must balance by segments, keep to their own edition, and use their last engines while Serve
drains them. See docs/operations.md.
"""

import asyncio
import uuid
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import ray
from ray import serve
from ray.serve._private.common import (
    DeploymentID,
    DeploymentTargetInfo,
    RequestMetadata,
    RunningReplicaInfo,
)
from ray.serve._private.constants import SERVE_NAMESPACE
from ray.serve._private.long_poll import LongPollClient, LongPollNamespace
from ray.serve.context import _get_global_client
from ray.serve.request_router import PendingRequest, RunningReplica


class ListedReplica:
    def __init__(self, info: RunningReplicaInfo) -> None:
        self.name = info.replica_id.unique_id
        self.metadata: Mapping[str, Any] = info.replica_metadata
        self._info = info

    @cached_property
    def _replica(self) -> RunningReplica:
        return RunningReplica(self._info)

    async def stream(self, method: str) -> AsyncGenerator[Any, None]:
        """The call counts as an ongoing request of the replica, so Serve drains it."""
        call_id = uuid.uuid4().hex
        metadata = RequestMetadata(
            request_id=call_id,
            internal_request_id=call_id,
            call_method=method,
            is_streaming=True,
            _by_reference=False,
            _on_separate_loop=False,
        )
        request = PendingRequest([], {}, metadata)
        result: Any = self._replica.try_send_request(request, with_rejection=False)
        try:
            async for message in result:
                yield message
        except BaseException:
            result.cancel()
            raise


Listener = Callable[[list[ListedReplica]], None]


def watch_replicas(listeners: Mapping[str, Listener]) -> LongPollClient:
    """Tell each listener of its deployment's running replicas, now and whenever they change."""

    def notify(listener: Listener, targets: DeploymentTargetInfo) -> None:
        listener([ListedReplica(info) for info in targets.running_replicas])

    context = serve.get_replica_context()
    client: Any = _get_global_client()
    subscriptions: dict[Any, Any] = {}
    for name, listener in listeners.items():
        key = LongPollNamespace.DEPLOYMENT_TARGETS, DeploymentID(name, context.app_name)
        subscriptions[key] = partial(notify, listener)
    return LongPollClient(
        client._controller,
        subscriptions,
        call_in_event_loop=asyncio.get_running_loop(),
        client_id=f"tolka-{context.replica_tag}",
    )


def own_actor_name() -> str:
    return serve.get_replica_context().replica_id.to_full_id_str()


def run_in_replicas(names: Iterable[str], function: Callable[..., None]) -> dict[str, Future[None]]:
    """Call actors by name. Serve does not see these calls, so they are no load to autoscaling."""
    calls = {}
    for name in names:
        with suppress(ValueError):  # the actor has died
            actor: Any = ray.get_actor(name, namespace=SERVE_NAMESPACE)
            calls[name] = actor.__ray_call__.remote(function).future()
    return calls
