from dataclasses import dataclass
from typing import Literal

Device = Literal["auto", "cpu", "cuda"]
Precision = Literal["auto", "int8", "float32", "bfloat16", "float16"]

CPU_KV_CACHE_MB = 256


@dataclass(frozen=True)
class EngineOptions:
    device: Device = "auto"
    precision: Precision = "auto"
    threads: int | None = None  # None: every core that this process may use
    batch_tokens: int = 512  # source tokens in one encoder batch
    batch_rows: int = 256  # beams in one decoder step
    kv_cache_mb: int | None = None  # for each model. None: 256 on a CPU, what is free on a GPU
    gpu_share: float = 1.0  # the part of the GPU's memory that this stage may use


def fingerprint(revision: str, precision: Precision) -> str:
    """Engines with the same fingerprint can share encoder states and cached answers."""
    return f"{revision}:{precision}"
