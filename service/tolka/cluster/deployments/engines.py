"""The Encoder and Decoder deployments. Torch is imported in their replicas and nowhere else."""

import os
from dataclasses import asdict, replace
from typing import Any, ClassVar

import ray
from ray import serve

from tolka.cluster.autoscaling import SEGMENTS
from tolka.cluster.deployments.draining import DrainWatch
from tolka.cluster.deployments.edition import edition_of, wait_to_take_over
from tolka.cluster.deployments.garbage import collect_rarely
from tolka.cluster.deployments.logs import log_to
from tolka.cluster.deployments.stage_host import DecoderHost, StageHost
from tolka.cluster.dispatch.pool import ReplicaPool
from tolka.cluster.dispatch.protocol import StageName
from tolka.cluster.local import shared_socket
from tolka.cluster.ray_internals.replicas import watch_replicas
from tolka.cluster.telemetry.membership import Membership
from tolka.cluster.telemetry.replica import MetricsReporter, ReportsMetrics
from tolka.models.downloads import Finder
from tolka.models.named import open_named
from tolka.settings import Settings
from tolka_model.engine.runner import Stage

# Engines run at a lower priority, so that a gateway on the same cores still answers at once.
_NICENESS = 8


class _EngineReplica(ReportsMetrics):
    """Its methods are `async` so that Serve runs them on the event loop, not in threads."""

    stage_name: ClassVar[StageName]

    async def __init__(self, settings: Settings) -> None:  # type: ignore[misc]
        from tolka_model.engine.decoder import DecoderStage
        from tolka_model.engine.encoder import EncoderStage
        from tolka_model.engine.precision import resolve

        listener, terminal = shared_socket.receive()
        if listener:
            listener.close()
        log_to(terminal)
        checkpoints = open_named(settings)
        reserved = ray.get_runtime_context().get_assigned_resources()  # type: ignore[no-untyped-call]
        options = resolve(
            replace(
                settings.engine_options(),
                # Use only the reserved cores: threads that share one waste it in spin locks.
                threads=settings.threads or max(1, int(reserved.get("CPU", 1))),
                gpu_share=min(1.0, reserved.get("GPU", 1.0)),
                pack_apart=True,
            )
        )
        stage_class = EncoderStage if self.stage_name == "encoder" else DecoderStage
        stage = stage_class(checkpoints, options, find=Finder(settings))
        os.nice(_NICENESS)
        edition = edition_of(checkpoints, settings.engine_options())
        host = self._host = self._make_host(stage, edition)
        endpoint = await self._host.listen(ray.util.get_node_ip_address())  # type: ignore[no-untyped-call]
        self._metadata = {
            "edition": edition,
            "precision": options.precision,
            "endpoint": asdict(endpoint),
        }
        collect_rarely()
        membership = Membership()
        self.reporter = MetricsReporter(
            membership,
            lambda: {"models": sorted(host.models)},
            edition=edition,
            device=options.device,
            precision=options.precision,
            threads=options.threads,
            gpus=[str(gpu) for gpu in ray.get_gpu_ids()],
            gpu_share=options.gpu_share if "GPU" in reserved else None,
        )
        await wait_to_take_over(edition, membership)

    async def __del__(self) -> None:  # type: ignore[override]
        """Serve waits for this, for `graceful_shutdown_timeout_s` at most, and then ends us."""
        if hasattr(self, "_host"):  # the constructor may have failed
            await self._host.drain()
        super().__del__()

    def _make_host(self, stage: Stage[Any, Any], edition: str) -> StageHost:
        return StageHost(self.stage_name, stage)

    async def check_health(self) -> None:
        self._host.check_health()

    async def record_replica_metadata(self) -> dict[str, Any]:
        return self._metadata

    async def record_autoscaling_stats(self) -> dict[str, float]:
        return {SEGMENTS: self._host.segments}


class Encoder(_EngineReplica):
    stage_name = "encoder"


class Decoder(_EngineReplica):
    stage_name = "decoder"

    def _make_host(self, stage: Stage[Any, Any], edition: str) -> StageHost:
        encoders = ReplicaPool("encoder", edition)
        own = serve.get_replica_context().deployment
        self._watch = watch_replicas(
            {Encoder.__name__: encoders.update, own: DrainWatch(encoders).update}
        )
        return DecoderHost(stage, encoders)
