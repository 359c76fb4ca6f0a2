"""Calls to one chosen replica, which bypass Serve's handles.

A handle picks the replica itself, by its count of calls, and cannot reach one that is draining.
A gateway must balance by segments, keep to its own edition, cancel part of a call at the replica
that has it, and use its last engines while Serve drains them. See docs/operations.md.
"""

import asyncio
import uuid
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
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


class ReplicaConnection:
    """Calls to one replica. They count as its ongoing requests, so Serve drains them."""

    def __init__(self, info: RunningReplicaInfo) -> None:
        self.name = info.replica_id.unique_id
        self.metadata: Mapping[str, Any] = info.replica_metadata
        self._replica = RunningReplica(info)

    async def call(self, method: str, *args: Any) -> None:
        result = self._send(method, args, stream=False, large=False)
        try:
            await result.get_async()
        except asyncio.CancelledError:
            result.cancel()
            raise

    async def stream(self, method: str, *args: Any, large: bool) -> AsyncGenerator[Any, None]:
        result = self._send(method, args, stream=True, large=large)
        try:
            while True:  # not `async for`: a result from the object store has no `__aiter__`
                yield await anext(result)
        except StopAsyncIteration:
            return
        except BaseException:
            result.cancel()
            raise

    def _send(self, method: str, args: tuple[Any, ...], *, stream: bool, large: bool) -> Any:
        call_id = uuid.uuid4().hex
        metadata = RequestMetadata(
            request_id=call_id,
            internal_request_id=call_id,
            call_method=method,
            is_streaming=stream,
            _by_reference=large,  # through the object store, which is slower than gRPC but uncapped
            _on_separate_loop=False,
            request_serialization="pickle",
            response_serialization="cloudpickle",
        )
        request = PendingRequest(list(args), {}, metadata)
        return self._replica.try_send_request(request, with_rejection=False)


Listener = Callable[[list[ReplicaConnection]], None]


def watch_replicas(listeners: Mapping[str, Listener]) -> LongPollClient:
    """Tell each listener of its deployment's running replicas, now and whenever they change."""

    def notify(listener: Listener, targets: DeploymentTargetInfo) -> None:
        connections = []
        for info in targets.running_replicas:
            with suppress(ValueError):  # its actor has died since Serve listed it
                connections.append(ReplicaConnection(info))
        listener(connections)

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
