"""The memory behind the block pool, allocated once."""

import numpy as np
import torch
from torch import Tensor

from tolka_model.engine.blocks import BLOCK_SLOTS
from tolka_model.engine.options import CPU_KV_CACHE_MB, EngineOptions
from tolka_model.errors import ModelError
from tolka_model.transformer.spec import Spec


def cache_budget(options: EngineOptions, models: int) -> int:
    """Bytes for each model's cache."""
    return (options.kv_cache_mb or CPU_KV_CACHE_MB) * 2**20


class KVCache:
    def __init__(self, spec: Spec, budget_bytes: int, dtype: torch.dtype, device: str) -> None:
        row_bytes = 2 * spec.attention_width * dtype.itemsize
        blocks = budget_bytes // (spec.decoder_layers * BLOCK_SLOTS * row_bytes)
        if blocks < 2:
            raise ModelError("The KV cache has no room for one sentence. Raise TOLKA_KV_CACHE_MB.")
        self.usable_blocks = blocks - 1

        shape = (spec.decoder_layers, blocks * BLOCK_SLOTS, row_bytes)
        if device == "cpu":  # NumPy's zeros take memory only once they are written to
            raw = torch.from_numpy(np.zeros(shape, np.uint8))
        else:
            raw = torch.zeros(shape, dtype=torch.uint8, device=device)
        self.layers: list[Tensor] = list(raw.view(dtype))  # each [slots, 2 * attention_width]
