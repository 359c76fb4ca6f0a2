from dataclasses import dataclass
from typing import Literal

from tolka_model.engine.blocks import block_bytes, blocks_for
from tolka_model.engine.checks import MAX_BEAMS
from tolka_model.transformer.spec import Spec

Device = Literal["auto", "cpu", "cuda"]
Precision = Literal["auto", "int8", "float32", "bfloat16", "float16"]

CPU_KV_CACHE_MB = 128


@dataclass(frozen=True)
class EngineOptions:
    device: Device = "auto"
    precision: Precision = "auto"
    threads: int | None = None  # None: every core that this process may use
    batch_tokens: int = 512  # source tokens in one encoder batch
    batch_rows: int = 256  # beams in one decoder step
    kv_cache_mb: int | None = None  # for each model. None: see `cpu_cache_bytes`; GPU: the rest
    gpu_share: float = 1.0  # the part of the GPU's memory that this stage may use
    model_memory_mb: int | None = None  # for the loaded models and the KV cache
    pack_apart: bool = False  # pack weights in a child process, so that this one stays quick


def cpu_cache_bytes(spec: Spec, options: EngineOptions) -> int:
    """The setting. Without it, 128 MB, or room for the largest request if that is more."""
    if options.kv_cache_mb:
        return options.kv_cache_mb << 20
    blocks = 1 + blocks_for((1 + MAX_BEAMS) * spec.max_positions)
    largest_request = blocks * block_bytes(spec, 4 if options.precision == "float32" else 2)
    return max(CPU_KV_CACHE_MB << 20, largest_request)


def fingerprint(revision: str, precision: Precision) -> str:
    """Engines with the same fingerprint can share encoder states and cached answers."""
    return f"{revision}:{precision}"
