"""A replica's part in telemetry: it publishes its own counts, and can gather everyone's."""

import asyncio
import logging
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import ray
from ray import serve
from ray._raylet import GcsClient  # type: ignore[attr-defined]
from ray.exceptions import RayActorError, RayError
from ray.serve._private.constants import SERVE_NAMESPACE

from tolka import metrics
from tolka.cluster.telemetry.ledger import Ledger
from tolka.cluster.telemetry.snapshot import Snapshot, render, service_total, take_snapshot
from tolka.errors import TolkaError

T = TypeVar("T")

PUBLISH_SECONDS = 1.0  # a replica that is killed takes at most this much of its counts with it
ANSWER_SECONDS = 2.0  # a scrape then goes on with what a slow replica published last
HEAD_SECONDS = 3.0
FORMAT_VERSION = 1

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Census:
    live: dict[str, Snapshot]
    gone: list[Snapshot]
    slow: set[str]


class Telemetry:
    """`details` are facts about the replica for `replicas()` to show, as JSON values."""

    def __init__(self, **details: Any) -> None:
        context = serve.get_replica_context()
        self._name = context.replica_id.to_full_id_str()  # its actor's name too
        self._about = {
            "deployment": context.deployment.lower(),
            "replica": context.replica_tag,
            "node": ray.get_runtime_context().get_node_id(),
            "address": ray.util.get_node_ip_address(),  # type: ignore[no-untyped-call]
            "pid": os.getpid(),
            **details,
        }
        self._ledger = Ledger(_HeadStore(f"tolka-telemetry-{FORMAT_VERSION}-{context.app_name}"))
        self._published: Snapshot | None = None
        self._publishing = threading.Lock()  # an older snapshot must not overtake a newer one
        self._closed = threading.Event()
        # Calls to a dead head block. They must not use up the threads that serve requests.
        self._head_calls = ThreadPoolExecutor(1, thread_name_prefix="tolka-scrape")
        metrics.REPLICAS.labels(self._about["deployment"]).set(1)
        metrics.REPLICA_STARTS.labels(self._about["deployment"]).inc()
        self.publish()
        threading.Thread(target=self._keep_publishing, name="tolka-telemetry", daemon=True).start()

    async def scrape(self) -> bytes:
        """The whole service's metrics. They include all that was counted before this call."""
        census = await self._census()
        total = service_total(census.live.values(), census.gone)
        return await self._off_loop(lambda: render(total, metrics.REGISTRY))

    async def replicas(self) -> list[dict[str, Any]]:
        """Where each live replica runs, and how full it is."""
        census = await self._census()
        return [
            {
                **snapshot.about,
                "responding": name not in census.slow,
                "queue": int(snapshot.value("tolka_queue_depth")),
                "running": int(snapshot.value("tolka_running_segments")),
                "cache_hits": int(snapshot.value("tolka_cache_lookups_total", result="hit")),
                "cache_lookups": int(snapshot.value("tolka_cache_lookups_total")),
                "kv_blocks_used": int(snapshot.value("tolka_kv_blocks", state="used")),
                "kv_blocks_total": int(snapshot.value("tolka_kv_blocks")),
            }
            for name, snapshot in census.live.items()
        ]

    async def roster(self) -> list[Mapping[str, Any]]:
        """What each live replica has said of itself, even one that Serve has yet to list."""
        living = await self._off_loop(self._retire_the_dead)
        books = await self._off_loop(self._ledger.read)
        return [snapshot.about for name, snapshot in books.replicas.items() if name in living]

    def publish(self) -> None:
        """Store this replica's counts if they have changed. A failure only delays them."""
        if not self._publishing.acquire(timeout=ANSWER_SECONDS):
            return
        try:
            snapshot = take_snapshot(metrics.REGISTRY, self._about)
            if snapshot != self._published:
                self._ledger.publish(self._name, snapshot)
                self._published = snapshot
        except RayError as error:
            logger.debug("Metrics were not published: %s", error)
        finally:
            self._publishing.release()

    def close(self) -> None:
        self._closed.set()
        self.publish()
        self._head_calls.shutdown(wait=False, cancel_futures=True)

    def _keep_publishing(self) -> None:
        with suppress(RayError):
            self._retire_the_dead()  # keeps the store small even if nobody ever scrapes
        while not self._closed.wait(PUBLISH_SECONDS):
            self.publish()

    async def _census(self) -> _Census:
        calls = await self._off_loop(self._ask_to_publish)
        answers = {name: asyncio.wrap_future(call.future()) for name, call in calls.items()}
        try:
            if answers:
                await asyncio.wait(answers.values(), timeout=ANSWER_SECONDS)
        finally:
            slow = {name for name, answer in answers.items() if not answer.done()}
            for name in slow:
                answers[name].add_done_callback(_actor_is_gone)  # so that no error goes unread
        alive = {name for name in answers if name in slow or not _actor_is_gone(answers[name])}
        books = await self._off_loop(self._ledger.read)
        live = {name: snapshot for name, snapshot in books.replicas.items() if name in alive}
        gone = [snapshot for name, snapshot in books.replicas.items() if name not in alive]
        return _Census(live, [books.retired, *gone], slow)

    def _ask_to_publish(self) -> dict[str, Any]:
        """Call each replica's actor directly.

        Serve's handles would leave out replicas that are draining, and show the autoscaler a
        scrape as load.
        """
        calls: dict[str, Any] = {}
        for name in self._retire_the_dead():
            with suppress(ValueError):  # it has died since
                actor = ray.get_actor(name, namespace=SERVE_NAMESPACE)
                calls[name] = actor.__ray_call__.remote(_publish_now)
        return calls

    def _retire_the_dead(self) -> set[str]:
        """Returns the living. Only Ray's word counts as death: a silent replica may come back."""
        known = self._ledger.replicas()  # first, or a newborn would seem to have no actor
        actors: list[Any] = ray.util.list_named_actors(all_namespaces=True)
        living = known & {actor["name"] for actor in actors}
        if dead := known - living:
            self._ledger.retire(dead)
        return living

    async def _off_loop(self, call: Callable[[], T]) -> T:
        try:
            async with asyncio.timeout(HEAD_SECONDS * 2):
                return await asyncio.get_running_loop().run_in_executor(self._head_calls, call)
        except (TimeoutError, RayError) as error:
            message = "Ray's head does not answer, so the replicas' metrics cannot be added up."
            raise TolkaError(message, "unavailable", status=503, retry_after=5) from error


class Reporting:
    """A deployment that makes its `telemetry` in its constructor, once it has loaded."""

    telemetry: Telemetry

    def __del__(self) -> None:
        if hasattr(self, "telemetry"):  # the constructor may have failed
            self.telemetry.close()


def _publish_now(_actor: object) -> None:
    """Runs in the replica that is asked. One that is still starting has just published."""
    if telemetry := getattr(serve.get_replica_context().servable_object, "telemetry", None):
        telemetry.publish()


def _actor_is_gone(answer: asyncio.Future[None]) -> bool:
    return not answer.cancelled() and isinstance(answer.exception(), RayActorError)


class _HeadStore:
    """A namespace in the key-value store of Ray's head. It outlives every replica."""

    def __init__(self, namespace: str) -> None:
        self._head = GcsClient(address=ray.get_runtime_context().gcs_address)
        self._scope = {"namespace": namespace.encode(), "timeout": HEAD_SECONDS}

    def put(self, key: str, value: bytes, *, overwrite: bool) -> None:
        self._head.internal_kv_put(key.encode(), value, overwrite, **self._scope)

    def keys(self) -> list[str]:
        return [key.decode() for key in self._head.internal_kv_keys(b"", **self._scope)]

    def get_many(self, keys: Sequence[str]) -> dict[str, bytes]:
        found = self._head.internal_kv_multi_get([key.encode() for key in keys], **self._scope)
        return {key.decode(): value for key, value in found.items()}

    def delete(self, key: str) -> None:
        self._head.internal_kv_del(key.encode(), False, **self._scope)
