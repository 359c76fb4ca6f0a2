"""Hands out the KV cache to sentences of any model. Integers only; `kv_cache.py` has the memory.

The cache is counted in pages of a fixed size, and a sentence gets a run of them. Its model sees
that run as blocks: 16 rows of keys and values for the first layer, then 16 for the second, and so
on. A slot's number is its row in the first layer, counted from the start of the cache.
"""

import heapq
from math import gcd

import numpy as np
from numpy.typing import NDArray

from tolka_model.transformer.spec import Spec

BLOCK_SLOTS = 16  # a slot holds one token's keys and values
PAGE_BYTES = 32 << 10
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
    """Rows, 1 to `total`. Number 0 belongs to nobody, so that padding can point at it."""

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


class PagePool:
    """`total` pages, after `padding` more that belong to nobody and hold every model's slot 0."""

    def __init__(self, total: int, page_bytes: int = PAGE_BYTES, padding: int = 1) -> None:
        self.total, self.page_bytes, self.padding = total, page_bytes, padding
        self.used = 0
        # Models whose next sentence found no room, oldest first, and the pages that it needs.
        self.interactive_line: dict[ModelBlocks, int] = {}
        self.background_line: dict[ModelBlocks, int] = {}
        self._taken = bytearray(padding + total)

    def has_run(self, pages: int) -> bool:
        return self._find(pages) >= 0

    def take(self, pages: int) -> range:
        """The lowest free run, so that high pages stay untouched until they are needed."""
        start = self._find(pages)
        self._taken[start : start + pages] = b"\1" * pages
        self.used += pages
        return range(start, start + pages)

    def give_back(self, run: range) -> None:
        self._taken[run.start : run.stop] = bytes(len(run))
        self.used -= len(run)

    def _find(self, pages: int) -> int:
        first_free = self._taken.find(0, self.padding)  # far quicker than a search for a run
        return first_free if first_free < 0 else self._taken.find(bytes(pages), first_free)


class ModelBlocks:
    """The pool in one model's blocks. A block's number is that of its first slot, over 16."""

    def __init__(self, pool: PagePool, layers: int, block_bytes: int) -> None:
        self.pool = pool
        self.block_bytes = block_bytes
        self._layers = layers
        self._layer_bytes = block_bytes // layers
        # A run starts on a page, and its first block at the next multiple of a layer's bytes.
        self._slack = self._layer_bytes - gcd(self._layer_bytes, pool.page_bytes)
        self._runs: dict[int, range] = {}  # of pages, by the first block

    @property
    def highest(self) -> int:
        """No block has a higher number."""
        size = (self.pool.padding + self.pool.total) * self.pool.page_bytes
        return size // self._layer_bytes - self._layers

    def could_hold(self, count: int) -> bool:
        return self._pages(count) <= self.pool.total

    def can_reserve(self, count: int, background: bool) -> bool:
        """No model overtakes one that waits, or a long sentence could wait for ever."""
        pool = self.pool
        line = pool.interactive_line or (pool.background_line if background else {})
        return next(iter(line), self) is self and pool.has_run(self._pages(count))

    def reserve(self, count: int) -> list[int]:
        run = self.pool.take(self._pages(count))
        first = -(-run.start * self.pool.page_bytes // self._layer_bytes)
        self._runs[first] = run
        return list(range(first, first + count * self._layers, self._layers))

    def release(self, blocks: list[int]) -> None:
        self.pool.give_back(self._runs.pop(blocks[0]))

    def join_line(self, count: int, background: bool) -> None:
        """One that is in this line already keeps its place."""
        lines = self.pool.interactive_line, self.pool.background_line
        lines[not background].pop(self, None)
        lines[background][self] = self._pages(count)

    def leave_line(self) -> None:
        self.pool.interactive_line.pop(self, None)
        self.pool.background_line.pop(self, None)

    def another_needs_room(self) -> bool:
        """Whether another model's interactive sentence is next, and does not fit."""
        first, pages = next(iter(self.pool.interactive_line.items()), (self, 0))
        return first is not self and not self.pool.has_run(pages)

    def _pages(self, count: int) -> int:
        return -(-(count * self.block_bytes + self._slack) // self.pool.page_bytes)
