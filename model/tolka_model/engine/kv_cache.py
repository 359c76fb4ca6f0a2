"""The memory behind the block pool, allocated once."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tolka_model.engine.blocks import BLOCK_SLOTS, block_bytes, blocks_for
from tolka_model.engine.cuda.memory import MB, must_fit, no_room, spare_bytes
from tolka_model.engine.options import EngineOptions, cpu_cache_bytes
from tolka_model.engine.precision import cache_dtype
from tolka_model.errors import ModelError
from tolka_model.transformer.spec import Spec


def cache_budgets(options: EngineOptions, specs: Sequence[Spec]) -> list[int]:
    """Bytes for each model's cache. On a GPU, call it once the weights are there."""
    if options.device == "cpu":
        return [cpu_cache_bytes(spec, options) for spec in specs]
    spare = spare_bytes(options, specs)
    if options.kv_cache_mb:
        if options.kv_cache_mb * MB * len(specs) > spare:
            most = spare // len(specs) // MB
            raise ModelError(
                f"The GPU has room for {most} MB of KV cache for each model. "
                "Lower TOLKA_KV_CACHE_MB, or leave it unset."
            )
        return [options.kv_cache_mb * MB for _ in specs]

    # What one row takes at most: the longest source and the longest output. Plus block 0.
    padding = [block_bytes(spec, cache_dtype(options).itemsize) for spec in specs]
    row_bytes = [
        blocks_for(2 * spec.max_positions) * block
        for spec, block in zip(specs, padding, strict=True)
    ]
    rows = min(options.batch_rows, (spare - sum(padding)) / sum(row_bytes))  # more would lie idle
    if rows < 1:
        raise no_room("the KV cache")
    return [int(rows * row) + block for row, block in zip(row_bytes, padding, strict=True)]


class KVCache:
    def __init__(self, spec: Spec, budget_bytes: int, dtype: torch.dtype, device: str) -> None:
        row_bytes = 2 * spec.attention_width * dtype.itemsize
        blocks = budget_bytes // block_bytes(spec, dtype.itemsize)
        if blocks < 2:
            raise ModelError("The KV cache has no room for one sentence. Raise TOLKA_KV_CACHE_MB.")
        self.usable_blocks = blocks - 1

        shape = (spec.decoder_layers, blocks * BLOCK_SLOTS, row_bytes)
        if device == "cpu":  # NumPy's zeros take memory only once they are written to
            raw = torch.from_numpy(np.zeros(shape, np.uint8))
        else:
            with must_fit("the KV cache"):
                raw = torch.zeros(shape, dtype=torch.uint8, device=device)
        self.layers: list[Tensor] = list(raw.view(dtype))  # each [slots, 2 * attention_width]
