"""Hands out the KV cache in blocks. Integers only; the tensors are in `kv_cache.py`."""

import heapq

import numpy as np
from numpy.typing import NDArray

from tolka_model.transformer.spec import Spec

BLOCK_SLOTS = 16  # a slot holds one token's keys and values
_WITHIN_BLOCK = np.arange(BLOCK_SLOTS, dtype=np.int32)

Slots = NDArray[np.int32]


def blocks_for(slots: int) -> int:
    return -(-slots // BLOCK_SLOTS)


def block_bytes(spec: Spec, value_bytes: int) -> int:
    return spec.decoder_layers * BLOCK_SLOTS * 2 * spec.attention_width * value_bytes


def slots_of(blocks: list[int]) -> Slots:
    firsts = np.array(blocks, np.int32)[:, None] * BLOCK_SLOTS
    return (firsts + _WITHIN_BLOCK).ravel()


class Pool:
    """Blocks or rows, 1 to `total`. Number 0 belongs to nobody, so that padding can point at it."""

    def __init__(self, total: int) -> None:
        self.total = total
        self._free = list(range(1, total + 1))  # a heap: high ones stay untouched until needed

    @property
    def used(self) -> int:
        return self.total - len(self._free)

    def can_reserve(self, count: int) -> bool:
        return count <= len(self._free)

    def reserve(self, count: int) -> list[int]:
        return [heapq.heappop(self._free) for _ in range(count)]

    def release(self, numbers: list[int]) -> None:
        for number in numbers:
            heapq.heappush(self._free, number)
