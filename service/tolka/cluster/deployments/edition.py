"""An edition is a hash of arithmetic and the named models. Replicas work only with their own."""

import asyncio
import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from tolka.cluster.telemetry.membership import Membership
from tolka.errors import TolkaError
from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.engine.options import EngineOptions

_DEPLOYMENTS = ("gateway", "encoder", "decoder")
_MESSAGE_VERSION = 4  # raise it when what gateways, encoders and decoders send each other changes


def edition_of(checkpoints: Sequence[Checkpoint], options: EngineOptions) -> str:
    """A rolling update runs two editions side by side, and a request stays within one.

    `checkpoints` are the named models, since a folder cannot be fetched again by its revision.
    A catalogue's model can, so each request names the revision that it wants.
    """
    arithmetic = options.device, options.precision
    models = sorted((checkpoint.name, checkpoint.revision) for checkpoint in checkpoints)
    described = repr((models, arithmetic, _MESSAGE_VERSION))
    return hashlib.sha256(described.encode()).hexdigest()[:12]


def may_take_over(edition: str, replicas: Sequence[Mapping[str, Any]]) -> bool:
    """Whether a loaded replica may report itself ready, which makes Serve stop an old one.

    Serve updates each deployment by itself. If new encoders replaced the old while the new
    decoders failed to load, neither edition would have all three deployments.
    """
    loaded = {(one["edition"], one["deployment"]) for one in replicas}
    complete = {name for name, _ in loaded if all((name, one) in loaded for one in _DEPLOYMENTS)}
    return edition in complete or not complete


async def wait_to_take_over(edition: str, membership: Membership) -> None:
    while True:
        with suppress(TolkaError):  # Ray's head is slow to answer
            if may_take_over(edition, await membership.descriptions()):
                return
        await asyncio.sleep(1)
