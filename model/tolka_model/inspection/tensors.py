"""Reads attention weights and vectors from the recorded calls of one pass over one sentence."""

from collections.abc import Iterable
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor, nn

from tolka_model.inspection.calls import Calls
from tolka_model.inspection.report import Attention, EncoderLayer, Head, Rows, Sublayer, Vectors
from tolka_model.transformer.attention import SelfAttention
from tolka_model.transformer.model import Encoder, Layer

# Whole vectors would make a short sentence's reply megabytes long.
SAMPLE = 32
HEAD_SAMPLE = 16


def attention_weights(sublayers: Iterable[Any], calls: Calls) -> Attention:
    """Of a `SelfAttention` or a `CrossAttention` from each layer."""
    layers = []
    for attend in (sublayer.attend for sublayer in sublayers):
        query, memory, view, bias = calls[attend].inputs
        keys, _ = attend.read(memory, view, query.dtype)
        layers.append(attend.weights(query, keys, view, bias).transpose(0, 1))
    return cast(Attention, _array(torch.stack(layers), decimals=5))


def encoder_vectors(encoder: Encoder, calls: Calls) -> Vectors:
    embedding, bias = encoder.embedding, None
    tokens = calls[embedding.tokens].output
    if encoder.position_bias:
        by_distance = calls[encoder.position_bias].output
        reach = by_distance.shape[1] // 2
        distance = torch.arange(1 - len(tokens), len(tokens)).clamp(-reach, reach)
        bias = _array(by_distance[:, distance + reach])
    return Vectors(
        embeddings=_rows(tokens * embedding.scale),
        positions=_rows(calls[embedding.positions].output) if embedding.positions else None,
        position_bias=bias,
        input=_rows(calls[embedding].output),
        layers=[_layer(cast(Layer, layer), calls) for layer in encoder.layers],
    )


def _layer(layer: Layer, calls: Calls) -> EncoderLayer:
    def sublayer(module: nn.Module, norm: nn.Module) -> Sublayer:
        x = calls[norm if layer.add_and_norm.norm_first else module].inputs[0]
        update = calls[module].output
        return Sublayer(_rows(x), _rows(update), _rows(x + update), _rows(calls[norm].output))

    [hidden] = calls[layer.feed_forward.contract].inputs
    return EncoderLayer(
        heads=_heads(cast(SelfAttention, layer.self_attention), calls),
        attention=sublayer(layer.self_attention, layer.self_attention_norm),
        feed_forward=sublayer(layer.feed_forward, layer.feed_forward_norm),
        hidden=_rows(hidden),
        active=(hidden > 0).sum(1).tolist(),
    )


def _heads(attention: SelfAttention, calls: Calls) -> list[Head]:
    attend, rows = attention.attend, partial(_rows, count=HEAD_SAMPLE)
    (query, memory, view, _), output = calls[attend]
    [keys], [values] = attend.read(memory, view, query.dtype)  # each [heads, tokens, head_width]
    queries, outputs = (x.unflatten(1, (attend.heads, -1)).transpose(0, 1) for x in (query, output))
    return [
        Head(rows(q), rows(k), rows(v), rows(out), products=_array(q @ k.T))
        for q, k, v, out in zip(queries, keys, values, outputs, strict=True)
    ]


def _rows(vectors: Tensor, count: int = SAMPLE) -> Rows:
    stride = max(vectors.shape[1] // count, 1)
    return Rows(_array(vectors[:, ::stride][:, :count]), _array(vectors.norm(dim=1)))


def _array(tensor: Tensor, decimals: int = 2) -> Any:
    """Rounded, so that its JSON is short."""
    return tensor.round(decimals=decimals).contiguous().numpy()
