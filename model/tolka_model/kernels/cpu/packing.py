"""Turns float weights into the structures that the C kernels read."""

from collections.abc import Container
from ctypes import CDLL, Structure
from typing import cast

import torch
from torch import Tensor, nn

from tolka_model.kernels.cpu import library as c
from tolka_model.kernels.cpu.image import Image, ImageBuilder
from tolka_model.kernels.cpu.screen import CANDIDATES, Screen
from tolka_model.transformer.attention import CrossAttention, SelfAttention
from tolka_model.transformer.layers import Embedding, FeedForward, OutputLayer
from tolka_model.transformer.model import Decoder, DecoderLayer, Encoder, Layer
from tolka_model.transformer.recurrence import RecurrentUnit

_ROWS_AT_ONCE = 4096  # bounds the memory for a copy of a large table


class Half(Structure):
    """The root of an image. An encoder has no output."""

    _fields_ = (("stack", c.Stack), ("output", c.Output))


def pack_half(
    kernels: CDLL,
    half: Encoder | Decoder,
    sparse: Container[nn.Module] = (),
    screen: Screen | None = None,
) -> Image:
    """`sparse` has the feed-forward layers that take the sparse product."""
    packer = Packer(kernels, sparse)
    root = Half(packer.stack(half))
    if isinstance(half, Decoder):
        root.output = packer.output(half.output, screen)
    return packer.image.finish(root)


def pack_output(kernels: CDLL, layer: OutputLayer, screen: Screen | None = None) -> Image:
    packer = Packer(kernels)
    return packer.image.finish(Half(output=packer.output(layer, screen)))


def _round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def int8_scale(weight: Tensor) -> float | None:
    """If the weights are 8-bit integers times one scale, as Firefox's are, that scale.

    Such integers are kept. Rounding them again, to scales of our own, would only add error.
    """
    parts = torch.split(weight, _ROWS_AT_ONCE)
    sizes = parts[0][parts[0] != 0].abs()
    scale = float(sizes.min()) if len(sizes) else 1.0
    for part in parts:
        integers = part.float() / scale
        if not torch.allclose(integers, integers.round().clamp(-128, 127), rtol=0, atol=1e-3):
            return None
    return scale


class Packer:
    """Its structures hold offsets into the image, and not yet addresses."""

    def __init__(self, kernels: CDLL, sparse: Container[nn.Module] = ()) -> None:
        self.kernels = kernels
        self._sparse = sparse
        self.image = ImageBuilder()
        self._keep = self.image.add_tensor
        self._last_table, self._last_offset = torch.empty(0), 0

    def stack(self, half: Encoder | Decoder) -> c.Stack:
        embedding = self._embedding(half.embedding)
        layers = [self._layer(cast(Layer, layer)) for layer in half.layers]
        packed = c.Stack(
            embedding=embedding,
            layers=self.image.add_structures(layers),
            layer_count=len(layers),
            width=layers[0].width,
            final_norm=self._norm(half.final_norm),
            output_scale=half.output_scale if isinstance(half, Decoder) else 1.0,
        )
        if half.position_bias is not None:
            table = half.position_bias().float()
            packed.position_bias = c.PositionBias(self._keep(table), table.shape[1] // 2)
        return packed

    def half_table(self, weight: Tensor) -> tuple[int, float]:
        """A float16 copy, and its scale. An output layer tied to the embedding shares its copy."""
        scale = int8_scale(weight)
        table = (weight / scale).round_().half() if scale else weight.half()
        if not torch.equal(table, self._last_table):
            self._last_table, self._last_offset = table, self._keep(table)
        return self._last_offset, scale or 1.0

    def output(self, layer: OutputLayer, screen: Screen | None) -> c.Output:
        bias = torch.zeros(layer.out_features) if layer.bias is None else layer.bias.float()
        packed = c.Output(bias=self._keep(bias), width=layer.in_features)
        packed.weights, packed.weights_scale = self.half_table(layer.weight)
        if screen is None:
            packed.rough, packed.candidates = self.matrix(layer), c.MOST_WANTED
        else:
            packed.projection = self._matrix(screen.projection, screen.projection_bias)
            packed.rough, packed.candidates = self._matrix(screen.weights, screen.bias), CANDIDATES
            packed.mean_weights = self._keep(screen.mean_weights.float())
        packed.rough.columns = _round_up(layer.out_features, self.kernels.panel_width())
        return packed

    def _embedding(self, module: Embedding) -> c.Embedding:
        tokens, scale = self.half_table(module.tokens.weight)
        packed = c.Embedding(
            tokens=tokens,
            token_count=module.tokens.num_embeddings,
            embed_first=module.embed_first,
            scale=module.scale * scale,
            norm=self._norm(module.norm),
        )
        if module.positions is not None:
            packed.positions = self._keep(module.positions.table.float())
            packed.position_count = len(module.positions.table)
        return packed

    def _layer(self, layer: Layer) -> c.Layer:
        packed = c.Layer(
            width=layer.feed_forward.expand.in_features, norm_first=layer.add_and_norm.norm_first
        )
        own, norm = layer.self_attention, layer.self_attention_norm
        if isinstance(own, RecurrentUnit):
            matrices = self.matrix(own.candidate), self.matrix(own.forget)
            packed.recurrent_unit = c.RecurrentUnit(self._norm(norm), *matrices)
        else:
            packed.self_attention = self._attention(own, norm)
        packed.feed_forward = self._feed_forward(layer.feed_forward, layer.feed_forward_norm)
        if isinstance(layer, DecoderLayer):
            cross = self._attention(layer.cross_attention, layer.cross_attention_norm)
            packed.cross_attention = cross
        return packed

    def _norm(self, norm: nn.Module) -> c.Norm:
        if not isinstance(norm, nn.LayerNorm | nn.RMSNorm):
            return c.Norm()
        bias = self._keep(norm.bias.float()) if isinstance(norm, nn.LayerNorm) else None
        return c.Norm(self._keep(norm.weight.float()), bias, norm.eps)

    def matrix(self, linear: nn.Linear, part: slice = slice(None), stacked: int = 1) -> c.Matrix:
        bias = None if linear.bias is None else linear.bias[part]
        return self._matrix(linear.weight[part], bias, stacked)

    def _matrix(self, weight: Tensor, bias: Tensor | None, stacked: int = 1) -> c.Matrix:
        """`stacked` is the number of the checkpoint's matrices in it."""
        weight = weight.float().contiguous()
        columns, depth = weight.shape
        padded = _round_up(columns, self.kernels.panel_width())
        panels = torch.full((padded, _round_up(depth, c.SPAN)), 128, dtype=torch.uint8)
        scales = torch.zeros(padded)
        for own_scales, own in zip(
            scales[:columns].chunk(stacked), weight.chunk(stacked), strict=True
        ):
            own_scales.fill_(int8_scale(own) or 0)
        needs_wide_sums = self.kernels.pack_weights(
            weight.data_ptr(), columns, depth, panels.data_ptr(), scales.data_ptr()
        )
        padded_bias = torch.full((padded,), -torch.inf)  # padding is never the best token
        padded_bias[:columns] = 0 if bias is None else bias
        return c.Matrix(
            *map(self._keep, (panels, scales, padded_bias)), columns, depth, needs_wide_sums
        )

    def _sparse_matrix(self, linear: nn.Linear) -> c.SparseMatrix:
        weight = linear.weight.float().T  # a row for each hidden unit
        depth, columns = weight.shape
        if scale := int8_scale(weight):
            scales, row_scales = torch.full((columns,), scale), torch.ones(depth)
        else:
            scales = weight.abs().amax(0).clamp(min=1e-15)
            row_scales = (weight / scales).abs().amax(1).clamp(min=1e-15) / 127
        rows = torch.zeros(depth, _round_up(columns, c.SPARSE_COLUMNS), dtype=torch.int8)
        rows[:, :columns] = (weight / scales / row_scales[:, None]).round()
        bias = torch.zeros(columns) if linear.bias is None else linear.bias.float()
        return c.SparseMatrix(*map(self._keep, (rows, row_scales, scales, bias)), columns, depth)

    def _attention(self, module: SelfAttention | CrossAttention, norm: nn.Module) -> c.Attention:
        if isinstance(module, SelfAttention):
            query = self.matrix(module.query_key_value, slice(module.widths[0]))
            key_value = self.matrix(module.query_key_value, slice(module.widths[0], None), 2)
        else:
            query, key_value = self.matrix(module.query), self.matrix(module.key_value, stacked=2)
        output, attend = self.matrix(module.output), module.attend
        return c.Attention(
            self._norm(norm),
            query,
            key_value,
            output,
            attend.heads,
            attend.head_width,
            attend.scale,
        )

    def _feed_forward(self, module: FeedForward, norm: nn.Module) -> c.FeedForward:
        packed = c.FeedForward(
            norm=self._norm(norm),
            expand=self.matrix(module.expand),
            activation=c.ACTIVATIONS.index(module.activation),
        )
        if module.gate is not None:
            packed.gate = self.matrix(module.gate)
        if module in self._sparse:
            packed.sparse_contract = self._sparse_matrix(module.contract)
        else:
            packed.contract = self.matrix(module.contract)
        return packed
