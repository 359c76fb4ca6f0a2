"""The Encoder and Decoder deployments. Torch is imported in their replicas and nowhere else."""

import asyncio
import ctypes
import gc
import os
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any, ClassVar

import ray

from tolka.cluster.autoscaling import SEGMENTS
from tolka.cluster.deployments.edition import edition_of, wait_to_take_over
from tolka.cluster.deployments.logs import log_to
from tolka.cluster.deployments.stage_host import StageHost
from tolka.cluster.dispatch.protocol import Item, Output, StageName
from tolka.cluster.local import shared_socket
from tolka.cluster.telemetry.membership import Membership
from tolka.cluster.telemetry.replica import MetricsReporter, ReportsMetrics
from tolka.languages.served import open_models
from tolka.settings import Settings
from tolka_model.engine.options import fingerprint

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
        checkpoints = open_models(settings)
        reserved = ray.get_runtime_context().get_assigned_resources()  # type: ignore[no-untyped-call]
        options = resolve(
            replace(
                settings.engine_options(),
                # Use only the reserved cores: threads that share one waste it in spin locks.
                threads=settings.threads or max(1, int(reserved.get("CPU", 1))),
                gpu_share=min(1.0, reserved.get("GPU", 1.0)),
            )
        )
        stage_class = EncoderStage if self.stage_name == "encoder" else DecoderStage
        stage = stage_class(checkpoints, options)
        os.nice(_NICENESS)
        self._host = StageHost(self.stage_name, stage)
        edition = edition_of(checkpoints, settings.engine_options())
        fingerprints = {
            checkpoint.name: fingerprint(checkpoint.revision, options.precision)
            for checkpoint in checkpoints
        }
        self._metadata = {"edition": edition, "fingerprints": fingerprints}
        _release_freed_memory()
        membership = Membership()
        self.reporter = MetricsReporter(
            membership,
            edition=edition,
            device=options.device,
            precision=options.precision,
            threads=options.threads,
            gpus=[str(gpu) for gpu in ray.get_gpu_ids()],
            gpu_share=options.gpu_share if "GPU" in reserved else None,
        )
        await wait_to_take_over(edition, membership)

    async def run(self, items: list[Item]) -> AsyncIterator[list[Output]]:
        async with aclosing(self._host.run(items)) as messages:
            async for message in messages:
                yield message

    async def cancel(self, job_ids: list[str]) -> None:
        self._host.cancel(job_ids)

    async def hold(self) -> None:
        """Never returns. Serve does not stop a draining replica while a call is open."""
        await asyncio.Event().wait()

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


def _release_freed_memory() -> None:
    """Return the memory that loading the weights used, since glibc would keep it."""
    gc.collect()
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
