"""Hands out the KV cache in blocks. Integers only; the tensors are in `kv_cache.py`."""

import heapq

import numpy as np
from numpy.typing import NDArray

from tolka_model.transformer.spec import Spec

BLOCK_SLOTS = 16  # a slot holds one token's keys and values

Slots = NDArray[np.int32]


def blocks_for(slots: int) -> int:
    return -(-slots // BLOCK_SLOTS)


def block_bytes(spec: Spec, value_bytes: int) -> int:
    return spec.decoder_layers * BLOCK_SLOTS * 2 * spec.attention_width * value_bytes


def slots_of(blocks: list[int]) -> Slots:
    firsts = np.array(blocks)[:, None] * BLOCK_SLOTS
    return np.ravel(firsts + np.arange(BLOCK_SLOTS)).astype(np.int32)


class BlockPool:
    """Blocks 1 to `total`. Block 0 belongs to nobody, so that padding can point at it."""

    def __init__(self, total: int) -> None:
        self.total = total
        self._free = list(range(1, total + 1))  # a heap: high blocks stay untouched until needed

    @property
    def used(self) -> int:
        return self.total - len(self._free)

    def can_reserve(self, count: int) -> bool:
        return count <= len(self._free)

    def reserve(self, count: int) -> list[int]:
        return [heapq.heappop(self._free) for _ in range(count)]

    def release(self, blocks: list[int]) -> None:
        for block in blocks:
            heapq.heappush(self._free, block)
