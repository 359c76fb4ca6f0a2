from dataclasses import dataclass
from typing import Literal

Device = Literal["auto", "cpu", "cuda"]
Precision = Literal["auto", "int8", "float32", "bfloat16", "float16"]


@dataclass(frozen=True)
class EngineOptions:
    device: Device = "auto"
    precision: Precision = "auto"
    threads: int | None = None  # None: every core that this process may use
    batch_tokens: int = 512  # source tokens in one encoder batch. 0: see `precision.py`
    batch_rows: int = 256  # beams in one decoder step. 0: likewise
    kv_cache_mb: int | None = None  # one for all models. None: see `budget.py`
    gpu_share: float = 1.0  # the part of the GPU's memory that this stage may use
    model_memory_mb: int | None = None  # for the loaded models and the KV cache. None: likewise
    pack_apart: bool = False  # pack weights in a child process, so that this one stays quick


def fingerprint(revision: str, precision: Precision) -> str:
    """Engines with the same fingerprint can share encoder states and cached answers."""
    return f"{revision}:{precision}"
