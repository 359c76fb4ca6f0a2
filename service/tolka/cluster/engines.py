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

from tolka.cluster import doorway
from tolka.cluster.autoscaling import SEGMENTS
from tolka.cluster.edition import edition_of, may_take_over
from tolka.cluster.host import Item, Output, StageHost, StageName
from tolka.cluster.telemetry.replica import Reporting, Telemetry
from tolka.cluster.terminal import log_to
from tolka.errors import TolkaError
from tolka.languages.served import open_models
from tolka.settings import Settings
from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.engine.options import EngineOptions, fingerprint
from tolka_model.engine.runner import Stage

# Engines use every cycle that they get. A gateway on the same cores must still answer at once.
_NICENESS = 8


class _EngineReplica(Reporting):
    """Its methods are `async` so that Serve runs them on the event loop, not in threads."""

    stage_name: ClassVar[StageName]

    async def __init__(self, settings: Settings) -> None:  # type: ignore[misc]
        from tolka_model.engine.precision import resolve

        listener, terminal = doorway.enter()
        if listener:
            listener.close()
        log_to(terminal)
        checkpoints = open_models(settings)
        reserved = ray.get_runtime_context().get_assigned_resources()  # type: ignore[no-untyped-call]
        options = resolve(
            replace(
                settings.engine_options(),
                # Threads that share a core spin against each other, so use only what is reserved.
                threads=settings.threads or max(1, int(reserved.get("CPU", 1))),
                gpu_share=min(1.0, reserved.get("GPU", 1.0)),
            )
        )
        stage = self._load(checkpoints, options)
        os.nice(_NICENESS)
        self._host = StageHost(self.stage_name, stage)
        self._metadata: dict[str, Any] = {
            "edition": edition_of(checkpoints, settings.engine_options()),
            "fingerprints": {
                checkpoint.name: fingerprint(checkpoint.revision, options.precision)
                for checkpoint in checkpoints
            },
        }
        _give_back_memory()
        self.telemetry = Telemetry(
            edition=self._metadata["edition"],
            device=options.device,
            precision=options.precision,
            threads=options.threads,
            gpus=[str(gpu) for gpu in ray.get_gpu_ids()],
            gpu_share=options.gpu_share if "GPU" in reserved else None,
        )
        await self._await_whole_edition()

    async def _await_whole_edition(self) -> None:
        edition = self._metadata["edition"]
        while True:
            with suppress(TolkaError):  # Ray's head is slow to answer
                if may_take_over(edition, await self.telemetry.roster()):
                    return
            await asyncio.sleep(1)

    def _load(self, checkpoints: list[Checkpoint], options: EngineOptions) -> Stage[Any, Any]:
        raise NotImplementedError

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

    def _load(self, checkpoints: list[Checkpoint], options: EngineOptions) -> Stage[Any, Any]:
        from tolka_model.engine.encoder import EncoderStage

        return EncoderStage(checkpoints, options)


class Decoder(_EngineReplica):
    stage_name = "decoder"

    def _load(self, checkpoints: list[Checkpoint], options: EngineOptions) -> Stage[Any, Any]:
        from tolka_model.engine.decoder import DecoderStage

        return DecoderStage(checkpoints, options)


def _give_back_memory() -> None:
    """glibc would keep what loading and packing the weights took."""
    gc.collect()
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
