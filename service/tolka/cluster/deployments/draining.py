"""Serve drains all deployments at once, but a replica that drains still needs those it calls."""

from collections.abc import Sequence

from ray import serve

from tolka.cluster.dispatch.pool import ReplicaPool
from tolka.cluster.ray_internals.replicas import ListedReplica


class DrainWatch:
    """Tells this replica's pools when it is being drained: Serve has listed it, then dropped it."""

    def __init__(self, *pools: ReplicaPool) -> None:
        self._pools = pools
        self._was_listed = False

    def update(self, own_deployment: Sequence[ListedReplica]) -> None:
        listed = any(one.name == serve.get_replica_context().replica_tag for one in own_deployment)
        self._was_listed |= listed
        for pool in self._pools:
            pool.set_draining(self._was_listed and not listed)
