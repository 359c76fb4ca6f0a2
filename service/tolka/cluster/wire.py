"""Serve's replica lists and calls, one level below its handles.

A handle picks a replica by its count of calls, and does not say which one it picked. We need to
pick by segments and by edition, and to cancel a part of a call at the replica that has it.
"""

import asyncio
import uuid
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from ray import serve
from ray.serve._private.common import (
    DeploymentID,
    DeploymentTargetInfo,
    RequestMetadata,
    RunningReplicaInfo,
)
from ray.serve._private.long_poll import LongPollClient, LongPollNamespace
from ray.serve._private.request_router.common import PendingRequest
from ray.serve._private.request_router.replica_wrapper import RunningReplica
from ray.serve.context import _get_global_client


class ServeLine:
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


def watch_replicas(listeners: Mapping[str, Callable[[list[ServeLine]], None]]) -> LongPollClient:
    """Tell each listener of its deployment's running replicas, now and whenever they change."""

    def tell(listener: Callable[[list[ServeLine]], None], targets: DeploymentTargetInfo) -> None:
        lines = []
        for info in targets.running_replicas:
            with suppress(ValueError):  # it has died since
                lines.append(ServeLine(info))
        listener(lines)

    context = serve.get_replica_context()
    client: Any = _get_global_client()
    subscriptions: dict[Any, Any] = {}
    for name, listener in listeners.items():
        key = LongPollNamespace.DEPLOYMENT_TARGETS, DeploymentID(name, context.app_name)
        subscriptions[key] = partial(tell, listener)
    return LongPollClient(
        client._controller,
        subscriptions,
        call_in_event_loop=asyncio.get_running_loop(),
        client_id=f"tolka-{context.replica_tag}",
    )
