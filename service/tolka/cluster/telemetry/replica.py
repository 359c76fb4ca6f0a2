"""Publishes one replica's metrics, and adds up those of all replicas.

Each replica counts in its own registry, and writes a snapshot to the key-value store of Ray's head.
A scrape asks every replica to write now, then adds up what is stored.
"""

import logging
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import ray
from ray import serve
from ray.exceptions import RayError

from tolka import metrics
from tolka.cluster.ray_internals.replicas import own_actor_name
from tolka.cluster.telemetry.membership import PROBE_SECONDS, Membership
from tolka.cluster.telemetry.snapshot import Snapshot, render, service_total, take_snapshot
from tolka.cluster.telemetry.store import Stored

PUBLISH_SECONDS = 1.0  # a killed replica loses at most this much of its counts

logger = logging.getLogger(__name__)


class MetricsReporter:
    """`details` are JSON values that describe the replica in `/status`.

    `changing` gives more of them, and is called from any thread.
    """

    def __init__(
        self, membership: Membership, changing: Callable[[], dict[str, Any]] = dict, **details: Any
    ) -> None:
        self._changing = changing
        context = serve.get_replica_context()
        self._name = own_actor_name()
        self._about = {
            "deployment": context.deployment.lower(),
            "replica": context.replica_tag,
            "node": ray.get_runtime_context().get_node_id(),
            "address": ray.util.get_node_ip_address(),  # type: ignore[no-untyped-call]
            "pid": os.getpid(),
            **details,
        }
        self._membership = membership
        self._published: Snapshot | None = None
        self._publishing = threading.Lock()  # an older snapshot must not overwrite a newer one
        self._closed = threading.Event()
        metrics.REPLICAS.labels(self._about["deployment"]).set(1)
        metrics.REPLICA_STARTS.labels(self._about["deployment"]).inc()
        self.publish()
        threading.Thread(target=self._keep_publishing, name="tolka-telemetry", daemon=True).start()

    async def scrape(self) -> bytes:
        """The whole service's metrics. They include all that was counted before this call."""
        stored, responding = await self._collect()
        live = [snapshot for name, snapshot in stored.replicas.items() if name in responding]
        dead = [snapshot for name, snapshot in stored.replicas.items() if name not in responding]
        total = service_total(live, [stored.retired, *dead])
        return await self._membership.in_thread(lambda: render(total, metrics.REGISTRY))

    async def replicas(self) -> list[dict[str, Any]]:
        """Where each live replica runs, and how full it is."""
        stored, responding = await self._collect()
        return [
            {
                **snapshot.about,
                "responding": responding[name],
                "queue": int(snapshot.value("tolka_queue_depth")),
                "running": int(snapshot.value("tolka_running_segments")),
                "cache_hits": int(snapshot.value("tolka_cache_lookups_total", result="hit")),
                "cache_lookups": int(snapshot.value("tolka_cache_lookups_total")),
                "kv_blocks_used": int(snapshot.value("tolka_kv_blocks", state="used")),
                "kv_blocks_total": int(snapshot.value("tolka_kv_blocks")),
            }
            for name, snapshot in stored.replicas.items()
            if name in responding
        ]

    def publish(self) -> None:
        """Store this replica's counts if they have changed. A failure only delays them."""
        if not self._publishing.acquire(timeout=PROBE_SECONDS):
            return
        try:
            snapshot = take_snapshot(metrics.REGISTRY, self._about | self._changing())
            if snapshot != self._published:
                self._membership.store.publish(self._name, snapshot)
                self._published = snapshot
        except RayError as error:
            logger.debug("Metrics were not published: %s", error)
        finally:
            self._publishing.release()

    def close(self) -> None:
        self._closed.set()
        self.publish()

    def _keep_publishing(self) -> None:
        with suppress(RayError):
            self._retire_dead()  # keeps the store small even if nobody ever scrapes
        while not self._closed.wait(PUBLISH_SECONDS):
            self.publish()

    async def _collect(self) -> tuple[Stored, dict[str, bool]]:
        """Fresh snapshots, and for each live replica whether it published in time."""
        alive = await self._membership.in_thread(self._retire_dead)
        responding = await self._membership.probe(alive, _publish_now)
        return await self._membership.in_thread(self._membership.store.read), responding

    def _retire_dead(self) -> set[str]:
        """Move dead replicas' counters into the running total. Returns the live replicas."""
        alive, dead = self._membership.alive_and_dead()
        if dead:
            self._membership.store.retire(dead)
        return alive


class ReportsMetrics:
    """The base of each deployment. Its constructor sets `reporter` once the replica has loaded."""

    reporter: MetricsReporter

    def __del__(self) -> None:
        if hasattr(self, "reporter"):  # the constructor may have failed
            self.reporter.close()


def _publish_now(_actor: object) -> None:
    """Runs in the probed replica. One that is still in its constructor has just published."""
    if reporter := getattr(serve.get_replica_context().servable_object, "reporter", None):
        reporter.publish()
