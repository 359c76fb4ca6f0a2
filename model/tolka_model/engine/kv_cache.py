"""The memory behind the page pool, allocated once for all models."""

import numpy as np
import torch
from torch import Tensor

from tolka_model.engine.blocks import BLOCK_SLOTS, PAGE_BYTES, ModelBlocks, PagePool, block_bytes
from tolka_model.engine.budget import MB
from tolka_model.engine.cuda.memory import must_fit
from tolka_model.errors import ModelError
from tolka_model.transformer.spec import Spec

_PADDING_BYTES = 32 * MB  # any model's block 0: twice that of MADLAD-10B in float32
_ALIGNMENT = 4096  # so that no vector straddles two of the processor's cache lines


class KVCache:
    """Raw bytes. A sentence reads only slots that it has written, and slot 0, which pads."""

    def __init__(self, size: int, device: str, page_bytes: int = PAGE_BYTES) -> None:
        padding = min(size, _PADDING_BYTES) // page_bytes
        self.pool = PagePool(size // page_bytes, page_bytes, padding)
        size = (padding + self.pool.total) * page_bytes
        if device == "cpu":  # NumPy's zeros take memory only once they are written to
            zeros = np.zeros(size + _ALIGNMENT, np.uint8)
            self._bytes = torch.from_numpy(zeros[-zeros.ctypes.data % _ALIGNMENT :][:size])
        else:
            with must_fit("the KV cache"):
                self._bytes = torch.zeros(size, dtype=torch.uint8, device=device)
        self._padded_by: ModelBlocks | None = None

    def view(self, spec: Spec, dtype: torch.dtype) -> tuple[ModelBlocks, list[Tensor]]:
        """A model's blocks, and its layers, each [slots, 2 * attention_width].

        Each layer starts 16 rows after the last, so the layers interleave within every block.
        """
        blocks = ModelBlocks(self.pool, spec.decoder_layers, block_bytes(spec, dtype.itemsize))
        if blocks.block_bytes > self.pool.padding * self.pool.page_bytes:
            raise ModelError("The KV cache has no room for one sentence. Raise TOLKA_KV_CACHE_MB.")
        row_bytes = 2 * spec.attention_width * dtype.itemsize
        count = len(self._bytes) // row_bytes
        rows = self._bytes[: count * row_bytes].view(dtype).view(count, -1)
        slots = (1 + blocks.highest) * BLOCK_SLOTS
        return blocks, [rows[n * BLOCK_SLOTS :][:slots] for n in range(spec.decoder_layers)]

    def switch_to(self, blocks: ModelBlocks, writes_padding: bool) -> None:
        """Call before a model computes. A graph's idle rows write to slot 0, and another model
        could read those bytes as NaN, which no mask removes."""
        if self._padded_by is not None and self._padded_by is not blocks:
            self._bytes[: self._padded_by.block_bytes].zero_()
        self._padded_by = blocks if writes_padding else None
