"""Stand-ins for the Transformer's modules that call the C kernels.

Between modules, activations are contiguous float32. The KV cache is float16.
"""

from ctypes import CDLL, addressof

import torch
from torch import Tensor, nn

from tolka_model.kernels.cpu import library as c
from tolka_model.kernels.cpu.packing import Packer
from tolka_model.transformer.layers import OutputLayer
from tolka_model.transformer.model import DecoderBatch, DecoderLayer, EncoderLayer, Layer
from tolka_model.transformer.positions import RelativePositionBias
from tolka_model.transformer.view import View


class Int8Kernels:
    """A `StandIn` for one encoder or decoder, whose layers take turns with its scratch memory."""

    def __init__(self, library: CDLL) -> None:
        self.library = library
        self.packer = Packer(library)
        self._scratch = torch.empty(0, dtype=torch.uint8)
        self._scratch_rows = 0
        self._last_batch: tuple[DecoderBatch, c.Batch] | None = None
        self._last_table = torch.empty(0)

    def __call__(self, module: nn.Module) -> nn.Module | None:
        match module:
            case EncoderLayer():
                return Int8EncoderLayer(module, self)
            case DecoderLayer():
                return Int8DecoderLayer(module, self)
            case OutputLayer():
                return Int8OutputLayer(module, self)
            case nn.LayerNorm() | nn.RMSNorm():
                return RowNorm(module, self)
            case RelativePositionBias():
                return FrozenBias(module)
            case nn.Embedding():
                return HalfEmbedding(self.half_table(module.weight))
        return None

    def half_table(self, weight: Tensor) -> Tensor:
        """A float16 copy. An output layer that is tied to the embedding shares its copy."""
        table = weight.to(torch.float16, copy=True).contiguous()
        if not torch.equal(table, self._last_table):
            self._last_table = table
        return self._last_table

    def scratch(self, layer: c.Layer, rows: int) -> int:
        if rows > self._scratch_rows:
            size = self.library.scratch_bytes(addressof(layer), rows)
            self._scratch, self._scratch_rows = torch.empty(size, dtype=torch.uint8), rows
        return self._scratch.data_ptr()

    def decoder_batch(self, batch: DecoderBatch, bias: Tensor | None) -> c.Batch:
        """Made by a step's first layer, and used again by the others."""
        if self._last_batch is None or self._last_batch[0] is not batch:
            packed = _c_batch(batch.target_view, bias)
            packed.source_view = _c_view(batch.source_view)
            packed.new_slots = batch.new_slots.data_ptr()
            self._last_batch = batch, packed
        return self._last_batch[1]


class Int8Layer(nn.Module):
    def __init__(self, reference: Layer, kernels: Int8Kernels) -> None:
        super().__init__()
        self.kernels = kernels
        self.packed = kernels.packer.layer(reference)

    def run(self, x: Tensor, batch: c.Batch) -> Tensor:
        scratch = self.kernels.scratch(self.packed, batch.count)
        self.kernels.library.run_layer(
            addressof(self.packed), x.data_ptr(), addressof(batch), scratch, torch.get_num_threads()
        )
        return x


class Int8EncoderLayer(Int8Layer):
    def forward(self, x: Tensor, view: View, bias: Tensor | None) -> Tensor:
        return self.run(x, _c_batch(view, bias))


class Int8DecoderLayer(Int8Layer):
    def __init__(self, reference: DecoderLayer, kernels: Int8Kernels) -> None:
        super().__init__(reference, kernels)
        self.attend = reference.cross_attention.attend

    def forward(self, x: Tensor, batch: DecoderBatch, bias: Tensor | None, cache: Tensor) -> Tensor:
        packed_batch = self.kernels.decoder_batch(batch, bias)
        packed_batch.cache = cache.data_ptr()
        if batch.attention_log is None:
            return self.run(x, packed_batch)

        queries = torch.empty(len(x), self.attend.heads * self.attend.head_width, dtype=x.dtype)
        packed_batch.source_queries = queries.data_ptr()
        self.run(x, packed_batch)
        batch.attention_log.append(self.attend.explain(queries, cache, batch.source_view))
        return x

    def remember_source(self, states: Tensor, slots: Tensor, cache: Tensor) -> None:
        self.kernels.library.remember_source(
            addressof(self.packed),
            states.data_ptr(),
            len(states),
            cache.data_ptr(),
            slots.data_ptr(),
            self.kernels.scratch(self.packed, len(states)),
            torch.get_num_threads(),
        )


class Int8OutputLayer(nn.Module):
    def __init__(self, reference: OutputLayer, kernels: Int8Kernels) -> None:
        super().__init__()
        self.kernels = kernels
        self.packed = kernels.packer.matrix(reference)
        self.table = kernels.half_table(reference.weight)

    def best(self, states: Tensor, count: int, banned: Tensor) -> tuple[Tensor, Tensor]:
        """At most `FINALISTS` tokens, which is enough for 8 beams."""
        rows = states.shape[0]
        log_probabilities = torch.empty(rows, c.FINALISTS, dtype=torch.float32)
        tokens = torch.empty(rows, c.FINALISTS, dtype=torch.int64)
        failed = self.kernels.library.best_tokens(
            addressof(self.packed),
            self.table.data_ptr(),
            states.data_ptr(),
            rows,
            banned.data_ptr(),
            banned.shape[1],
            log_probabilities.data_ptr(),
            tokens.data_ptr(),
            torch.get_num_threads(),
        )
        if failed:
            raise MemoryError(f"no room to rank the tokens of {rows} rows")
        return log_probabilities[:, :count], tokens[:, :count]


class RowNorm(nn.Module):
    def __init__(self, reference: nn.Module, kernels: Int8Kernels) -> None:
        super().__init__()
        self.kernels = kernels
        self.packed = kernels.packer.norm(reference)

    def forward(self, x: Tensor) -> Tensor:
        self.kernels.library.normalize(addressof(self.packed), x.data_ptr(), *x.shape, x.data_ptr())
        return x


class HalfEmbedding(nn.Module):
    """The largest table of a model, in half the memory."""

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        self.table = table

    def forward(self, tokens: Tensor) -> Tensor:
        return self.table.index_select(0, tokens).float()


class FrozenBias(nn.Module):
    def __init__(self, reference: RelativePositionBias) -> None:
        super().__init__()
        self.table: Tensor = reference().float().contiguous()

    def forward(self) -> Tensor:
        return self.table


def _c_batch(view: View, bias: Tensor | None) -> c.Batch:
    batch = c.Batch(count=view.group.shape[0], view=_c_view(view))
    if bias is not None:
        batch.bias, batch.reach = bias.data_ptr(), bias.shape[1] // 2
    return batch


def _c_view(view: View) -> c.View:
    return c.View(
        view.slots.data_ptr(),
        view.group.data_ptr(),
        view.visible.data_ptr(),
        view.position.data_ptr(),
        view.slots.shape[1],
    )
