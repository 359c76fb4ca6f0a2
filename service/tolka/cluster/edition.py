"""Which replicas can work together, and when a new set of them may replace the old."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.engine.options import EngineOptions

_PARTS = ("gateway", "encoder", "decoder")


def edition_of(checkpoints: Sequence[Checkpoint], options: EngineOptions) -> str:
    """A name that replicas share if they can work together: same weights, same arithmetic.

    A rolling update runs two editions side by side, and a request stays within one.
    """
    arithmetic = replace(
        options, threads=None, batch_tokens=0, batch_rows=0, kv_cache_mb=None, gpu_share=1.0
    )
    models = sorted((checkpoint.name, checkpoint.revision) for checkpoint in checkpoints)
    return hashlib.sha256(repr((models, arithmetic)).encode()).hexdigest()[:12]


def may_take_over(edition: str, roster: Sequence[Mapping[str, Any]]) -> bool:
    """Whether a replica that has loaded may tell Serve so, given all those that have.

    Serve updates each deployment by itself. If new encoders replaced the old while the new
    decoders failed to load, neither edition would be whole.
    """
    loaded = {(one["edition"], one["deployment"]) for one in roster}
    whole = {name for name, _ in loaded if all((name, part) in loaded for part in _PARTS)}
    return edition in whole or not whole
