"""Replacements for the encoder and the decoder that call the C kernels.

Activations are contiguous float32. The KV cache is float16.
"""

import threading
from collections.abc import Callable, Container, Sequence
from ctypes import CDLL, Array, addressof, c_void_p
from functools import partial

import torch
from torch import Tensor, nn

from tolka_model.kernels.cpu import library as c
from tolka_model.kernels.cpu.image import Image, huge_pages
from tolka_model.kernels.cpu.packing import Half, pack_half
from tolka_model.transformer.model import Decoder, DecoderBatch, Encoder
from tolka_model.transformer.view import View, make_view, packed_slots


def int8_module_for(
    library: CDLL, sparse: Container[nn.Module], module: nn.Module
) -> nn.Module | None:
    match module:
        case Encoder():
            return Int8Encoder(library, pack_half(library, module, sparse))
        case Decoder():
            return Int8Decoder(library, pack_half(library, module, sparse))
    return None


class Scratch(threading.local):
    """A kernel's working memory, for each thread that calls it.

    It is kept between calls, as fresh pages would cost faults.
    """

    def __init__(self, bytes_for: Callable[[int], int]) -> None:
        self._bytes_for = bytes_for
        self._memory = torch.empty(0, dtype=torch.uint8)
        self._rows = 0

    def __call__(self, rows: int) -> int:
        """The address of enough for so many rows."""
        if rows > self._rows:
            size = self._bytes_for(rows)
            if size > len(self._memory):
                self._memory = huge_pages(size)
            self._rows = rows
        return self._memory.data_ptr()


class Int8Stack(nn.Module):
    """Embedding, layers and final norm in one call."""

    def __init__(self, kernels: CDLL, image: Image) -> None:
        super().__init__()
        self.kernels = kernels
        self.image = image  # owns the memory that `packed` points to
        self.packed = image.root(Half).stack
        self.scratch = Scratch(partial(kernels.scratch_bytes, self.packed.layers))

    def run(self, tokens: Tensor, batch: c.Batch) -> Tensor:
        tokens = tokens.int()
        states = torch.empty(batch.count, self.packed.width, dtype=torch.float32)
        if self.kernels.run_stack(
            addressof(self.packed),
            tokens.data_ptr(),
            addressof(batch),
            states.data_ptr(),
            self.scratch(batch.count),
            torch.get_num_threads(),
        ):
            raise IndexError("a token or a position has no embedding")
        return states


class Int8Encoder(Int8Stack):
    def forward(self, tokens: Tensor, lengths: Sequence[int]) -> Tensor:
        view = make_view(packed_slots(lengths), lengths, tokens.device)
        return self.run(tokens, c.Batch(tokens.shape[0], _c_view(view)))


class Int8Decoder(Int8Stack):
    def __init__(self, kernels: CDLL, image: Image) -> None:
        super().__init__(kernels, image)
        cross = self.packed.layers[0].cross_attention
        self.query_width = cross.heads * cross.head_width
        self.output = Int8OutputLayer(kernels, image)

    def remember_source(self, states: Tensor, slots: Tensor, cache: Sequence[Tensor]) -> None:
        self.kernels.remember_source(
            addressof(self.packed),
            states.data_ptr(),
            len(states),
            _addresses(cache),
            slots.data_ptr(),
            self.scratch(len(states)),
            torch.get_num_threads(),
        )

    def forward(self, batch: DecoderBatch, cache: Sequence[Tensor]) -> Tensor:
        count, caches = batch.tokens.shape[0], _addresses(cache)
        views = _c_view(batch.target_view), _c_view(batch.source_view)
        packed = c.Batch(count, *views, addressof(caches), batch.new_slots.data_ptr())
        if batch.query_log is not None:
            queries = torch.empty(len(cache), count, self.query_width, dtype=torch.float32)
            packed.source_queries = queries.data_ptr()
            batch.query_log.extend(queries)
        return self.run(batch.tokens, packed)


class Int8OutputLayer(nn.Module):
    def __init__(self, kernels: CDLL, image: Image) -> None:
        super().__init__()
        self.kernels = kernels
        self.image = image  # owns the memory that `packed` points to
        self.packed = image.root(Half).output
        self.scratch = Scratch(partial(kernels.output_scratch_bytes, addressof(self.packed)))

    @property
    def screened(self) -> bool:
        return bool(self.packed.projection.panels)

    def best(self, states: Tensor, count: int, banned: Tensor) -> tuple[Tensor, Tensor]:
        """At most `MOST_WANTED` tokens, which is enough for 8 beams."""
        rows, count = states.shape[0], min(count, c.MOST_WANTED)
        log_probabilities = torch.empty(rows, count, dtype=torch.float32)
        tokens = torch.empty(rows, count, dtype=torch.int64)
        self.kernels.best_tokens(
            addressof(self.packed),
            states.data_ptr(),
            rows,
            banned.data_ptr(),
            banned.shape[1],
            count,
            log_probabilities.data_ptr(),
            tokens.data_ptr(),
            self.scratch(rows),
            torch.get_num_threads(),
        )
        return log_probabilities, tokens


def _addresses(tensors: Sequence[Tensor]) -> Array[c_void_p]:
    return (c_void_p * len(tensors))(*[tensor.data_ptr() for tensor in tensors])


def _c_view(view: View) -> c.View:
    return c.View(
        view.slots.data_ptr(),
        view.group.data_ptr(),
        view.visible.data_ptr(),
        view.position.data_ptr(),
        view.slots.stride(0),
    )
