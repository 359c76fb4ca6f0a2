import hashlib
from collections.abc import Sequence
from dataclasses import replace

from tolka_model.checkpoints.checkpoint import Checkpoint
from tolka_model.engine.options import EngineOptions


def edition_of(checkpoints: Sequence[Checkpoint], options: EngineOptions) -> str:
    """A name that replicas share if they can work together: same weights, same arithmetic.

    A rolling update runs two editions side by side, and a request stays within one.
    """
    arithmetic = replace(
        options, threads=None, batch_tokens=0, batch_rows=0, kv_cache_mb=None, gpu_share=1.0
    )
    models = sorted((checkpoint.name, checkpoint.revision) for checkpoint in checkpoints)
    return hashlib.sha256(repr((models, arithmetic)).encode()).hexdigest()[:12]
