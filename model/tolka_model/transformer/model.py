"""The Transformer of "Attention Is All You Need" (Vaswani et al., 2017), figure 1.

Every activation is [tokens, width]: sentences lie end to end, and a `View` says which tokens see
which. This plain PyTorch is also the reference for `kernels/`, which swaps in faster modules.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn

from tolka_model.transformer.attention import CrossAttention, SelfAttention
from tolka_model.transformer.layers import (
    AddAndNorm,
    Embedding,
    FeedForward,
    OutputLayer,
    make_norm,
)
from tolka_model.transformer.positions import RelativePositionBias
from tolka_model.transformer.recurrence import RecurrentUnit
from tolka_model.transformer.spec import Spec
from tolka_model.transformer.view import View, make_view, packed_slots


@dataclass(frozen=True)
class DecoderBatch:
    """Target tokens, and where in the KV cache to find all that came before them."""

    tokens: Tensor  # [tokens]
    new_slots: Tensor  # [tokens] int64; where their own keys and values go
    target_view: View
    source_view: View
    query_log: list[Tensor] | None = None  # if given, each layer adds cross-attention's queries


class Layer(nn.Module):
    """What encoder and decoder layers share."""

    def __init__(self, spec: Spec, recurrent: bool = False) -> None:
        super().__init__()
        self.self_attention: RecurrentUnit | SelfAttention = (
            RecurrentUnit(spec) if recurrent else SelfAttention(spec)
        )
        self.self_attention_norm = make_norm(spec)
        self.feed_forward = FeedForward(spec)
        self.feed_forward_norm = make_norm(spec)
        self.add_and_norm = AddAndNorm(spec)


class EncoderLayer(Layer):
    def forward(self, x: Tensor, view: View, bias: Tensor | None) -> Tensor:
        x = self.add_and_norm(self.self_attention_norm, self.self_attention, x, view, bias)
        out: Tensor = self.add_and_norm(self.feed_forward_norm, self.feed_forward, x)
        return out


class DecoderLayer(Layer):
    def __init__(self, spec: Spec) -> None:
        super().__init__(spec, spec.recurrent_decoder)
        self.cross_attention = CrossAttention(spec)
        self.cross_attention_norm = make_norm(spec)

    def remember_source(self, states: Tensor, slots: Tensor, cache: Tensor) -> None:
        cache.index_copy_(0, slots, self.cross_attention.key_value(states).to(cache.dtype))

    def forward(self, x: Tensor, batch: DecoderBatch, bias: Tensor | None, cache: Tensor) -> Tensor:
        target = (batch.target_view, bias, cache, batch.new_slots)
        source = (batch.source_view, cache, batch.query_log)
        x = self.add_and_norm(self.self_attention_norm, self.self_attention, x, *target)
        x = self.add_and_norm(self.cross_attention_norm, self.cross_attention, x, *source)
        out: Tensor = self.add_and_norm(self.feed_forward_norm, self.feed_forward, x)
        return out


class Encoder(nn.Module):
    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.embedding = Embedding(spec, spec.vocab_size)
        self.position_bias = _position_bias(spec, causal=False)
        self.layers = nn.ModuleList(EncoderLayer(spec) for _ in range(spec.encoder_layers))
        self.final_norm = make_norm(spec, spec.final_norm)

    def forward(self, tokens: Tensor, lengths: Sequence[int]) -> Tensor:
        """The states of sentences with these lengths: [tokens] to [tokens, width]."""
        view = make_view(packed_slots(lengths), lengths, tokens.device)
        bias = self.position_bias() if self.position_bias else None
        x = self.embedding(tokens, view.position)
        for layer in self.layers:
            x = layer(x, view, bias)
        states: Tensor = self.final_norm(x)
        return states


class Decoder(nn.Module):
    """Its KV cache is an argument: for each layer, [slots, 2 * heads * head_width].

    A slot holds the key and the value of one token, be it of the source or of the target.
    In a recurrent decoder, a target token's slot holds its state instead.
    """

    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.output_scale = spec.width**-0.5 if spec.scale_output else 1.0
        self.embedding = Embedding(spec, spec.output_size, spec.embed_start_token)
        self.position_bias = _position_bias(spec, causal=True)
        self.layers = nn.ModuleList(DecoderLayer(spec) for _ in range(spec.decoder_layers))
        self.final_norm = make_norm(spec, spec.final_norm)
        self.output = OutputLayer(spec.width, spec.output_size, spec.output_bias)

    def remember_source(self, states: Tensor, slots: Tensor, cache: Sequence[Tensor]) -> None:
        """Store cross-attention's keys and values for these encoder states."""
        for layer, memory in zip(self.layers, cache, strict=True):
            cast(DecoderLayer, layer).remember_source(states, slots, memory)

    def forward(self, batch: DecoderBatch, cache: Sequence[Tensor]) -> Tensor:
        """[tokens, width], ready for `output`."""
        bias = self.position_bias() if self.position_bias else None
        x = self.embedding(batch.tokens, batch.target_view.position)
        for layer, memory in zip(self.layers, cache, strict=True):
            x = layer(x, batch, bias, memory)
        states: Tensor = self.final_norm(x) * self.output_scale
        return states


class Transformer(nn.Module):
    def __init__(self, spec: Spec) -> None:
        super().__init__()
        self.spec = spec
        self.encoder = Encoder(spec)
        self.decoder = Decoder(spec)

    def forward(
        self, sources: Tensor | Sequence[Tensor], targets: Tensor | Sequence[Tensor]
    ) -> Tensor:
        """Logits for the token after each target token, all at once, as in training.

        Takes one sentence's ids or a list of sentences, and gives [target tokens, vocabulary].
        The engine instead runs the two halves apart, and the decoder a token at a time.
        """
        sources = [sources] if isinstance(sources, Tensor) else list(sources)
        targets = [targets] if isinstance(targets, Tensor) else list(targets)
        source_lengths, target_lengths = [len(s) for s in sources], [len(t) for t in targets]
        states = self.encoder(torch.cat(sources), source_lengths)

        # A cache just large enough: first every source token, then every target token.
        slots = torch.arange(len(states) + sum(target_lengths), device=states.device)
        shape = (len(slots), 2 * self.spec.attention_width)
        cache = [states.new_zeros(shape) for _ in self.decoder.layers]
        self.decoder.remember_source(states, slots[: len(states)], cache)

        rows = packed_slots(source_lengths + target_lengths)
        batch = DecoderBatch(
            tokens=torch.cat(targets),
            new_slots=slots[len(states) :],
            target_view=make_view(rows[len(sources) :], target_lengths, slots.device, causal=True),
            source_view=make_view(rows[: len(sources)], target_lengths, slots.device),
        )
        logits: Tensor = self.decoder.output(self.decoder(batch, cache))
        return logits


def _position_bias(spec: Spec, *, causal: bool) -> RelativePositionBias | None:
    return RelativePositionBias(spec, causal=causal) if spec.positions == "relative" else None
